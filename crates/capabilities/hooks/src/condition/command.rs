//! `Bash(pattern)`: whether any command of a command line fits.

use serde_json::Value;

use super::fits_words;
use crate::shell::{self, Script, Word};

pub(super) fn accepts(pattern: &str, input: &Value) -> bool {
    match input.get("command").or(input.get("cmd")).unwrap_or(input) {
        Value::String(line) => line_fits(pattern, line, 0),
        Value::Array(words) => {
            let words: Vec<_> = words.iter().filter_map(Value::as_str).map(shell::quoted).collect();
            line_fits(pattern, &words.join(" "), 0)
        }
        _ => false,
    }
}

/// What cannot be told counts as fitting, so that a guard is not passed by being obscure.
fn line_fits(pattern: &str, line: &str, depth: usize) -> bool {
    let script = Script::read(line);
    let command_fits = |command: &Vec<Word>| {
        shell::invocations(command).any(|words| {
            invocation_fits(pattern, words)
                || shell::code_arguments(words)
                    .iter()
                    .any(|code| line_fits(pattern, &code.text, depth + 1))
        })
    };
    script.is_unclear
        || depth > shell::MOST_NESTED_SHELLS
        || fits_words(pattern, line.trim())
        || script.commands.iter().any(command_fits)
}

fn invocation_fits(pattern: &str, words: &[Word]) -> bool {
    let Some(program) = words.first() else { return false };
    let line = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    let without_folder = &line[program.text.len() - program.file_name().len()..];
    program.is_one_expansion() || fits_words(pattern, &line) || fits_words(pattern, without_folder)
}
