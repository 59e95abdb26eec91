//! `Bash(pattern)`: whether a command line may run a command that matches.
//!
//! The answer is no only if the whole line was read, and each command in it is ruled out. What a
//! program does of its own accord, such as `make` with its makefile, is beyond any reader.

use serde_json::Value;

use super::line::{self, Command, Word};
use super::{Match, wildcard_match, wildcard_match_words};
use crate::shell::{self, POSIX_SHELLS};

/// These never run a command that is given in their arguments or input.
const INERT: &str = "cat cd cmp cp cut date df diff dirname basename du echo egrep false fgrep file \
    grep head jq ls mkdir mv pwd realpath rm rmdir sleep stat tail tee touch tr true uniq wc which";
const INERT_IN_GIT: &str =
    "add blame branch checkout commit diff log restore rev-parse show stash status switch tag";
/// These never take commands from their input, though an option may name one.
const FILTERS: &str = "base64 column less more nl rg sha256sum shasum sort xxd";
const WRITERS: &str = "cp install ln mv tee";
/// These run code that the line does not show as commands. They count anywhere in a command, since
/// any program may be a wrapper.
const INTERPRETERS: &str = "sh bash zsh dash ksh ash csh tcsh fish nu busybox pwsh powershell cmd \
    python pypy ipython node nodejs deno bun tsx ts-node perl ruby php lua luajit tclsh expect \
    osascript rscript awk gawk mawk eval iex invoke-expression xargs parallel \
    -exec -execdir -ok -okdir --exec --exec-batch --exec-path --config-env";
/// In first place, these are grammar or change how the shell reads what follows.
const SHELL_WORDS: &str = ". ! [[ alias bind builtin case command compgen complete coproc declare do \
    done elif else emulate enable esac exec fc fi for foreach function hash if let local mapfile \
    noglob read readarray readonly repeat select setopt shopt source then trap typeset until while";
/// These run their arguments, so a path among those may be a script.
const WRAPPERS: &str = "caffeinate chroot doas env flock ionice nice nohup runuser setsid stdbuf \
    strace su sudo taskset time timeout watch";
/// Variables that choose which code a program name stands for. A final `_` is a prefix.
const CODE_VARIABLES: &str = "PATH IFS ENV BASH_ENV PROMPT_COMMAND PS4 LD_ DYLD_ GIT_CONFIG_ \
    GIT_EXEC_PATH";
/// A program in one of these is what its name says.
const SYSTEM_FOLDERS: &str = "/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin";

pub(super) fn evaluate(pattern: &str, input: &Value) -> Match {
    match input.get("command").or(input.get("cmd")).unwrap_or(input) {
        Value::String(line) => evaluate_line(pattern, line),
        Value::Array(items) => {
            let words: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
            match words.as_deref() {
                Some([shell, "-c" | "-lc", line]) if POSIX_SHELLS.contains(shell) => {
                    evaluate_line(pattern, line)
                }
                Some(words) => {
                    let quoted: Vec<_> = words.iter().map(|word| shell::quoted(word)).collect();
                    evaluate_line(pattern, &quoted.join(" "))
                }
                None => Match::Maybe,
            }
        }
        _ => Match::Maybe,
    }
}

fn evaluate_line(pattern: &str, line: &str) -> Match {
    if wildcard_match_words(pattern, line.trim()) {
        return Match::Yes;
    }
    let Some(commands) = line::read(line) else {
        return Match::Maybe;
    };
    let rule = Rule::new(pattern);
    let verdict = commands.iter().map(|command| rule.evaluate(command)).max().unwrap_or(Match::No);
    // One command may write the file that another takes its commands from.
    let writes = |command: &Command| command.writes_a_file || is_listed(WRITERS, command.program());
    let may_run_what_it_wrote = commands.iter().any(writes)
        && !commands.iter().all(is_inert)
        && rule.is_spelled_by(commands.iter().flat_map(Command::tokens));
    if may_run_what_it_wrote { verdict.max(Match::Maybe) } else { verdict }
}

struct Rule<'a> {
    written: &'a str,
    /// Without quotes, and with single spaces.
    plain: String,
    /// Its words in lower case, but for those that are only `*`.
    tokens: Vec<String>,
}

impl<'a> Rule<'a> {
    fn new(written: &'a str) -> Self {
        let unquoted = written.replace(['"', '\''], "");
        let plain = unquoted.split_whitespace().collect::<Vec<_>>().join(" ");
        let tokens = line::tokens(plain.strip_suffix(":*").unwrap_or(&plain));
        let tokens = tokens.into_iter().filter(|token| token != "*").collect();
        Self { written, plain, tokens }
    }

    fn evaluate(&self, command: &Command) -> Match {
        let words = command.invocation();
        let without_folder = joined(command.program(), words.get(1..).unwrap_or_default());
        let whole = words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(" ");
        if wildcard_match_words(self.written, command.source.trim())
            || [&whole, &without_folder].iter().any(|text| wildcard_match_words(&self.plain, text))
        {
            return Match::Yes;
        }
        // Some file systems find `GIT` for `git`.
        let is_in_other_case =
            wildcard_match_words(&self.plain.to_lowercase(), &without_folder.to_lowercase())
                && command.program().contains(char::is_uppercase);
        let may_match = if is_inert(command) {
            self.may_match_once_expanded(command)
        } else {
            is_in_other_case || may_run_anything(command) || self.is_spelled_inside(command)
        };
        if may_match { Match::Maybe } else { Match::No }
    }

    /// Whether the words before the first variable or glob agree with the start of the pattern.
    fn may_match_once_expanded(&self, command: &Command) -> bool {
        let words = command.invocation();
        let Some(first) = words.iter().position(|word| word.is_expanded) else {
            return false;
        };
        let known = joined(command.program(), words.get(1..first).unwrap_or_default());
        let start = self.plain.split('*').next().unwrap_or_default().trim_end_matches([' ', ':']);
        known.starts_with(start) || start.starts_with(&known)
    }

    /// Whether the pattern's words come in order anywhere, as they do after a wrapper, around a
    /// program's global options, and inside an argument that is itself a command.
    fn is_spelled_inside(&self, command: &Command) -> bool {
        let tokens = command.tokens();
        // If the command starts with them, the plain comparison has judged that place already.
        let is_at_start = !self.plain.contains('*')
            && command.words.iter().map(|word| &word.text).take(self.tokens.len()).eq(&self.tokens);
        self.is_spelled_by(tokens.into_iter().skip(usize::from(is_at_start)))
    }

    fn is_spelled_by(&self, tokens: impl Iterator<Item = String>) -> bool {
        let mut wanted = self.tokens.iter().peekable();
        for token in tokens {
            if wanted.next_if(|word| wildcard_match(word, &token)).is_some() {
                continue;
            }
            // A word may be part of a path, of a script for `sed`, or of the program `git-push`.
            let spaced = token.replace("git-", "git/");
            for piece in spaced.split(['/', ',', ':', '[', ']']).map(program_name) {
                // An option may have its value attached, as in `env -Sgit`.
                wanted.next_if(|word| {
                    wildcard_match(word, piece)
                        || piece.starts_with('-') && piece.ends_with(word.as_str())
                });
            }
        }
        wanted.peek().is_none()
    }
}

fn is_inert(command: &Command) -> bool {
    let is_in_git = command.program() == "git"
        && command.words.get(1).is_some_and(|word| is_listed(INERT_IN_GIT, &word.text));
    command.words.len() == command.invocation().len()
        && !has_unknown_program(command)
        && (is_listed(INERT, command.program()) || is_in_git)
}

fn has_unknown_program(command: &Command) -> bool {
    command.invocation().first().is_some_and(|word| word.is_expanded || is_script(&word.text))
}

fn is_script(word: &str) -> bool {
    word.rsplit_once('/').is_some_and(|(folder, _)| !is_listed(SYSTEM_FOLDERS, folder))
}

/// Whether a command that is not inert has anything that hides what it runs.
fn may_run_anything(command: &Command) -> bool {
    // Another shell may expand what this one has left alone.
    let is_open = |word: &Word| {
        word.is_expanded
            || word.text.contains(['$', '`', '\\'])
            || word.text.contains(char::is_whitespace) && word.text.contains(['*', '?', '[', '{'])
    };
    let is_interpreter = |token: &String| {
        let name = program_name(token).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        is_listed(INTERPRETERS, name) || token.starts_with("alias.")
    };
    let wraps_a_script = is_listed(WRAPPERS, command.program())
        && command.invocation().iter().any(|word| is_script(&word.text));
    command.takes_input && !is_listed(FILTERS, command.program())
        || has_unknown_program(command)
        || wraps_a_script
        || is_listed(SHELL_WORDS, command.program())
        || command.words.iter().any(|word| is_open(word) || sets_code_variable(word))
        || command.tokens().iter().any(is_interpreter)
}

fn sets_code_variable(word: &Word) -> bool {
    word.assigned_name().is_some_and(|name| {
        let is_match =
            |known: &str| name == known || known.ends_with('_') && name.starts_with(known);
        CODE_VARIABLES.split_whitespace().any(is_match)
    })
}

fn program_name(token: &str) -> &str {
    let name = token.rsplit('/').next().unwrap_or(token);
    name.strip_suffix(".exe").unwrap_or(name)
}

fn joined(program: &str, arguments: &[Word]) -> String {
    arguments.iter().fold(program.to_owned(), |line, word| line + " " + &word.text)
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
