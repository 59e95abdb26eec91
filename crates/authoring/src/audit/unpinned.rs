//! Finds the commands that fetch code and run it, with nothing to say which code.
//!
//! Invariant: a finding follows from the text alone. A name or version that comes from a variable
//! is not reported.

use super::shell::{self, SUBSTITUTION, SimpleCommand};
use Packages::{AllOperands, FirstOperand, OnlyOptions};
use Registry::{Container, Deno, Go, Npm, Python};

/// How deeply `sh -c` and substitutions are followed.
const MAX_DEPTH: usize = 4;
/// Words that stand before the program without being it.
const PREFIXES: &[&str] = &[
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "exec", "env", "sudo", "nohup",
    "time", "timeout", "cmd", "/c",
];
const DOWNLOADERS: &[&str] =
    &["curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "pwsh", "powershell"];
const INTERPRETERS: &[&str] = &[
    "python",
    "python3",
    "node",
    "ruby",
    "perl",
    "php",
    "eval",
    "source",
    ".",
    "iex",
    "invoke-expression",
];
/// With one of these, a runner downloads nothing.
const OFFLINE_OPTIONS: &[&str] =
    &["--no-install", "--no", "--offline", "--no-index", "--pull=never"];

/// A program that fetches a package and runs it.
struct Runner {
    commands: &'static [&'static str],
    registry: Registry,
    packages: Packages,
}

/// Which of a runner's operands name packages.
#[derive(Clone, Copy, PartialEq)]
enum Packages {
    FirstOperand,
    AllOperands,
    OnlyOptions,
}

#[derive(Clone, Copy, PartialEq)]
enum Registry {
    Npm,
    Python,
    Container,
    Deno,
    Go,
}

#[rustfmt::skip]
const RUNNERS: &[Runner] = &[
    Runner { registry: Npm, packages: FirstOperand, commands: &[
        "npx", "bunx", "pnpx", "npm exec", "npm x", "bun x", "pnpm dlx", "yarn dlx",
    ] },
    Runner { registry: Npm, packages: AllOperands, commands: &["npm install", "npm i"] },
    Runner { registry: Python, packages: FirstOperand, commands: &["uvx", "uv tool run", "pipx run"] },
    Runner { registry: Python, packages: AllOperands, commands: &[
        "pip install", "pip3 install", "python -m pip install", "python3 -m pip install",
        "uv pip install", "uv tool install", "pipx install",
    ] },
    Runner { registry: Python, packages: OnlyOptions, commands: &["uv run"] },
    Runner { registry: Container, packages: FirstOperand, commands: &["docker run", "podman run"] },
    Runner { registry: Deno, packages: FirstOperand, commands: &["deno run"] },
    Runner { registry: Go, packages: FirstOperand, commands: &["go run"] },
];

/// Code that a command runs, and that is not in the plugin.
#[derive(Debug, PartialEq)]
pub(super) struct Unpinned {
    /// The package or address, as written.
    pub(super) source: String,
    /// The program that runs it.
    pub(super) program: String,
    /// How to pin it.
    pub(super) hint: &'static str,
}

pub(super) fn find(text: &str) -> Vec<Unpinned> {
    let mut found = Vec::new();
    search(text, 0, &mut found);
    found
}

fn search(text: &str, depth: usize, found: &mut Vec<Unpinned>) {
    if depth > MAX_DEPTH {
        return;
    }
    let mut piped_download = None;
    for command in shell::commands(text) {
        for inner in &command.substitutions {
            search(inner, depth + 1, found);
        }
        if !command.is_piped {
            piped_download = None;
        }
        let Some((program, arguments)) = invocation(&command) else { continue };
        let is_shell = SHELLS.contains(&&*program);
        if is_shell || INTERPRETERS.contains(&&*program) {
            let operand = script_operand(arguments);
            let download = match operand {
                None => piped_download.take(),
                Some(SUBSTITUTION) => command.substitutions.first().and_then(|it| download_in(it)),
                Some(_) => None,
            };
            if let Some(source) = download {
                let hint = "put the script into the plugin, and run that file";
                found.push(Unpinned { source, program: program.clone(), hint });
            }
            if is_shell && let Some(script) = inline_script(arguments) {
                search(script, depth + 1, found);
            }
        }
        piped_download = download(&command).or(piped_download);
        for runner in RUNNERS {
            runner.check(&program, arguments, found);
        }
    }
}

/// The program's bare name in lower case, and its arguments.
fn invocation(command: &SimpleCommand) -> Option<(String, &[String])> {
    let is_prefix = |word: &String| {
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        is_assignment
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || PREFIXES.contains(&&**word)
            || word.ends_with("/env")
    };
    let start = command.words.iter().position(|word| !is_prefix(word))?;
    let name = command.words[start].rsplit(['/', '\\']).next()?.to_ascii_lowercase();
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    Some((name.to_owned(), &command.words[start + 1..]))
}

/// What an interpreter is told to run. `None` means its standard input.
fn script_operand(arguments: &[String]) -> Option<&str> {
    let own = arguments.iter().take_while(|word| !matches!(word.as_str(), "-" | "--" | "-s"));
    own.map(String::as_str).find(|word| !word.starts_with('-') || word.starts_with("-m"))
}

/// The text after a shell's `-c`, `-lc` or `-Command`.
fn inline_script(arguments: &[String]) -> Option<&str> {
    let is_option = |word: &str| {
        word.eq_ignore_ascii_case("-command")
            || (word.starts_with('-') && !word.starts_with("--") && word.ends_with('c'))
    };
    arguments.windows(2).find(|two| is_option(&two[0])).map(|two| two[1].as_str())
}

/// The address that the command downloads.
fn download(command: &SimpleCommand) -> Option<String> {
    let (program, arguments) = invocation(command)?;
    if !DOWNLOADERS.contains(&&*program) {
        return None;
    }
    let address = arguments.iter().find(|word| word.contains("://"));
    address.or_else(|| arguments.iter().rfind(|word| !word.starts_with('-'))).cloned()
}

fn download_in(text: &str) -> Option<String> {
    shell::commands(text).first().and_then(download)
}

impl Runner {
    fn check(&self, program: &str, arguments: &[String], found: &mut Vec<Unpinned>) {
        for command in self.commands {
            let words: Vec<_> = command.split(' ').collect();
            let Some((subcommand, rest)) = arguments.split_at_checked(words.len() - 1) else {
                continue;
            };
            if words[0] != program || *subcommand != words[1..] {
                continue;
            }
            for package in self.packages_in(rest) {
                if self.registry.is_unpinned(package) {
                    let source = package.to_owned();
                    let hint = self.registry.hint();
                    found.push(Unpinned { source, program: (*command).to_owned(), hint });
                }
            }
        }
    }

    fn packages_in<'a>(&self, arguments: &'a [String]) -> Vec<&'a str> {
        let mut packages = Vec::new();
        let mut operand_is_package = self.packages != OnlyOptions;
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if OFFLINE_OPTIONS.contains(&word) {
                return Vec::new();
            }
            if !word.starts_with('-') {
                if operand_is_package {
                    packages.push(word);
                }
                if self.packages == AllOperands {
                    continue;
                }
                break;
            }
            let (option, mut value) = word.split_once('=').unzip();
            let option = option.unwrap_or(word);
            if value.is_none() && self.registry.takes_value(option) {
                value = words.next();
            }
            match (self.registry, option) {
                (Npm, "-p" | "--package") | (Python, "--from" | "--spec") => {
                    packages.extend(value);
                    operand_is_package = false;
                }
                (Python, "--with") => packages.extend(value),
                _ => {}
            }
        }
        packages
    }
}

impl Registry {
    /// Whether the word after `option` is its value.
    fn takes_value(self, option: &str) -> bool {
        let is_in = |list: &str| list.split_whitespace().any(|known| known == option);
        match self {
            Npm => is_in(
                "-p --package -c --call -w --workspace --registry --cache --prefix --userconfig \
                 --loglevel --node-options --omit --include --tag",
            ),
            Python => is_in(
                "--from --spec --with --with-editable --with-requirements -p --python --index -i \
                 --index-url --extra-index-url --default-index --index-strategy -f --find-links -r \
                 --requirement -c --constraint --constraints -e --editable -t --target --prefix \
                 --directory --project --env-file --cache-dir --exclude-newer --prerelease --extra \
                 --group --refresh-package --pip-args --only-binary --no-binary --timeout",
            ),
            // Nearly all of Docker's options take one.
            Container => {
                let is_switch = option[1..].chars().all(|c| "-ditPq".contains(c))
                    || is_in(
                        "--rm --init --interactive --tty --detach --privileged --read-only --quiet \
                         --publish-all --no-healthcheck --replace",
                    );
                let has_value_attached = !option.starts_with("--") && option.len() > 2;
                !is_switch && !has_value_attached
            }
            Deno => is_in("-c --config --import-map --cert"),
            Go => false,
        }
    }

    fn is_unpinned(self, package: &str) -> bool {
        let is_local = package.is_empty()
            || package.starts_with(['.', '/', '~'])
            || package.starts_with("file:")
            || package.get(1..2) == Some(":");
        let is_archive =
            [".tgz", ".tar.gz", ".whl", ".zip"].iter().any(|end| package.ends_with(end));
        let mut hashes = package.split(|c: char| !c.is_ascii_hexdigit());
        if is_local || is_archive || package.contains('$') || hashes.any(|hash| hash.len() >= 40) {
            return false;
        }
        // The `@` that opens a scope's name starts no version.
        let after_at = package.rsplit_once('@').filter(|(name, _)| !name.is_empty());
        let version = after_at.map(|(_, rest)| rest.split('/').next().unwrap_or(rest));
        let is_from_git = package.starts_with("git+") || package.starts_with("github:");
        match self {
            Npm => is_from_git || !version.is_some_and(is_exact_version),
            Python => {
                let version = package.split_once("==").map(|(_, version)| version).or(version);
                let is_exact = |it: &str| it.starts_with(char::is_numeric) && !it.contains('*');
                is_from_git || !version.is_some_and(is_exact)
            }
            Container => {
                let name = package.rsplit('/').next().unwrap_or(package);
                name.split_once(':').is_none_or(|(_, tag)| tag == "latest")
            }
            Deno => package.contains(':') && !version.is_some_and(is_exact_version),
            Go => version.is_some_and(|version| !is_exact_version(version)),
        }
    }

    fn hint(self) -> &'static str {
        match self {
            Npm | Deno => "name an exact version, as in `name@1.2.3`, or a full commit hash",
            Python => "name an exact version, as in `name==1.2.3`, or a full commit hash",
            Container => "name a version, as in `image:1.2.3`, or better a digest",
            Go => "name an exact version, as in `module@v1.2.3`",
        }
    }
}

fn is_exact_version(version: &str) -> bool {
    let release =
        version.trim_start_matches(['v', '=']).split(['-', '+']).next().unwrap_or(version);
    release.split('.').count() == 3 && release.split('.').all(|part| part.parse::<u64>().is_ok())
}
