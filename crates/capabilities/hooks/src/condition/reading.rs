//! Tells the command lines that certainly do no more than read files.

use super::line::{self, Command};
use crate::ForwardedEvent;

/// The programs that have no option to write a file or to start another program.
const READERS: &[&str] =
    &["cat", "cd", "cut", "echo", "grep", "head", "ls", "nl", "pwd", "stat", "tail", "true", "wc"];
/// How the options begin with which `find` writes or starts a program.
const FIND_ACTIONS: &[&str] = &["-delete", "-exec", "-fls", "-fprint", "-ok"];
/// The same for `rg`.
const RIPGREP_ACTIONS: &[&str] = &["--hostname-bin", "--pre"];

impl ForwardedEvent {
    /// Whether the call's `command` is known to only read. Anything in doubt does not count.
    pub fn command_only_reads(&self) -> bool {
        let input = self.event().fields.get("tool_input");
        let commands = input.and_then(|input| line::read(input["command"].as_str()?));
        commands.is_some_and(|commands| commands.iter().all(only_reads))
    }
}

fn only_reads(command: &Command<'_>) -> bool {
    let Some((program, arguments)) = command.words.split_first() else { return false };
    if command.writes_a_file {
        return false;
    }
    if READERS.contains(&program.text.as_str()) {
        return true;
    }
    // A variable or a glob could turn out to be any option.
    if arguments.iter().any(|word| word.is_expanded) {
        return false;
    }
    let arguments: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let lacks = |options: &[&str]| {
        !arguments.iter().any(|word| options.iter().any(|option| word.starts_with(option)))
    };
    match (program.text.as_str(), &arguments[..]) {
        ("find", _) => lacks(FIND_ACTIONS),
        ("rg", _) => lacks(RIPGREP_ACTIONS),
        ("sed", ["-n", script, files @ ..]) => {
            prints_lines(script) && !files.iter().any(|file| file.starts_with('-'))
        }
        _ => false,
    }
}

/// Whether a script for `sed` has the form `10,20p`.
fn prints_lines(script: &str) -> bool {
    let is_of_a_range = |c: char| c.is_ascii_digit() || c == ',' || c == '$';
    script.strip_suffix('p').is_some_and(|range| range.chars().all(is_of_a_range))
}
