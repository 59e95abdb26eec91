//! Enough of the shell's grammar to find the commands of a handler, and how their variables are
//! quoted. It is lenient, so it must not decide whether a guard runs: `condition` does that.

mod folders;
mod read;

use std::ops::Range;

pub(crate) use self::folders::{for_posix, for_powershell};

/// How far `sh -c` and `eval` are followed into each other.
const MAX_NESTED_SHELLS: usize = 4;
pub(crate) const POSIX_SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh"];

const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "!", "{"];
/// Programs that run their arguments, each with its options that take a value.
const WRAPPERS: &[(&str, &[&str])] = &[
    ("builtin", &[]),
    ("command", &[]),
    ("env", &["-u", "-C"]),
    ("exec", &["-a"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("sudo", &["-u", "-g"]),
    ("time", &[]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-n", "-I", "-P", "-L", "-d"]),
];
const MAX_WRAPPERS: usize = 8;

/// A command line, taken apart.
#[derive(Default)]
pub(crate) struct Script {
    /// Every simple command, those in substitutions too, without its redirections.
    pub(crate) commands: Vec<Vec<Word>>,
    /// Where a variable would not give one whole value.
    fragile_spans: Vec<(Range<usize>, Quoting)>,
}

/// How a stretch of the source is quoted.
#[derive(Clone, Copy)]
enum Quoting {
    /// A variable outside quotes.
    Unquoted,
    /// The inside of single quotes, which open with this text.
    Literal(&'static str),
}

#[derive(Default)]
pub(crate) struct Word {
    /// The word without its quotes. Expansions stay as written.
    pub(crate) text: String,
    /// Where it is in the source.
    pub(crate) span: Range<usize>,
    /// Where its expansions are in `text`.
    expansions: Vec<Range<usize>>,
}

impl Word {
    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_assignment(&self) -> bool {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(is_name_character);
        self.text.split_once('=').is_some_and(|(name, _)| is_name(name.trim_end_matches('+')))
    }

    /// Its value, if that depends on nothing but these variables.
    pub(crate) fn value(&self, variables: &[(&str, String)]) -> Option<String> {
        let mut value = String::new();
        let mut position = 0;
        let is_plain = |text: &&str| !text.contains(['*', '?', '[', '{', '~', '$']);
        for expansion in &self.expansions {
            let name = self.text[expansion.clone()].trim_matches(['$', '{', '}']);
            value.push_str(self.text.get(position..expansion.start).filter(is_plain)?);
            value.push_str(&variables.iter().find(|(known, _)| *known == name)?.1);
            position = expansion.end;
        }
        Some(value + self.text.get(position..).filter(is_plain)?)
    }
}

/// The command after its keywords and assignments, then each command that it wraps.
pub(crate) fn invocations(command: &[Word]) -> impl Iterator<Item = &[Word]> {
    std::iter::successors(from_program(command), |words| {
        let (program, mut rest) = words.split_first()?;
        let (_, options_with_value) =
            WRAPPERS.iter().find(|(name, _)| *name == program.file_name())?;
        // A number here is a duration or a priority.
        while let Some(option) = rest
            .first()
            .filter(|word| word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit()))
        {
            rest =
                rest.get(1 + usize::from(options_with_value.contains(&option.text.as_str()))..)?;
        }
        from_program(rest)
    })
    .take(MAX_WRAPPERS)
}

fn from_program(words: &[Word]) -> Option<&[Word]> {
    let start = words
        .iter()
        .position(|word| !word.is_assignment() && !KEYWORDS.contains(&word.text.as_str()))?;
    words.get(start..)
}

/// The arguments that the program reads as shell code.
fn code_arguments(invocation: &[Word]) -> &[Word] {
    let Some((program, arguments)) = invocation.split_first() else {
        return &[];
    };
    let is_flag = |word: &Word| {
        word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains('c')
    };
    let code = match program.file_name() {
        "eval" => Some(arguments),
        "trap" => arguments.get(..1),
        name if POSIX_SHELLS.contains(&name) => {
            arguments.iter().position(is_flag).and_then(|at| arguments.get(at + 1..at + 2))
        }
        _ => None,
    };
    code.unwrap_or_default()
}

/// The text as one word in single quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
