//! Puts arguments into a skill's shell command, so that the shell reads them as text.
//!
//! Invariant: a value enters the command itself only if no shell gives any of its characters a
//! meaning. Any other is assigned to a variable ahead of the command, where guards and the user
//! see it. So a misreading of the author's quotes can spoil a word, but never runs one.

use plugwright_manifest::text::wildcard_match;

use crate::substitution::{self, Replacement, Template};

/// Stands on both sides of a value's number. The text of a skill never has it.
const MARK: char = '\0';
/// With these a shell reads a value again, as code or as arithmetic, or does not expand it at all.
const REREADING: &[&str] =
    &["*<<*", "*((*", "*[[*", "*$[*", "*eval *", "*sh -*c *", "* let *", "let *", "*declare *"];

struct Value {
    text: String,
    is_many_words: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Single,
    Double,
}

/// The command with its placeholders filled, or the reason why it must not run.
pub(crate) fn command_line(template: &mut Template<'_>, command: &str) -> Result<String, String> {
    let mut values = Vec::new();
    let marked = template.fill_with(command, |replacement| {
        values.push(match replacement {
            Replacement::Arguments(text) => Value { text: text.to_owned(), is_many_words: true },
            Replacement::Word(text) => Value { text: text.to_owned(), is_many_words: false },
        });
        format!("{MARK}{}{MARK}", values.len() - 1)
    });
    let mut line = Line { marked: &marked, variables: Vec::new(), quoting: Quoting::None };
    let mut script = String::new();
    for (position, piece) in marked.split(MARK).enumerate() {
        let number = if position % 2 == 1 { piece.parse::<usize>().ok() } else { None };
        match number.and_then(|number| values.get(number)) {
            Some(value) if value.is_many_words && line.quoting == Quoting::None => {
                let words = substitution::words(&value.text).into_iter();
                script += &words.map(|word| line.word(word)).collect::<Vec<_>>().join(" ");
            }
            Some(value) => script += &line.word(&value.text),
            None => {
                line.follow_quotes(piece);
                script += piece;
            }
        }
    }
    if line.variables.is_empty() {
        return Ok(script);
    }
    if line.variables.iter().any(|value| value.contains(MARK)) {
        return Err("an argument has a NUL character".to_owned());
    }
    if REREADING.iter().any(|pattern| wildcard_match(pattern, &marked)) {
        return Err("it could read an argument with special characters as code".to_owned());
    }
    let assignment = |(number, value): (usize, &String)| {
        format!("skill_value_{number}='{}'; ", value.replace('\'', r"'\''"))
    };
    Ok(line.variables.iter().enumerate().map(assignment).chain([script]).collect())
}

struct Line<'a> {
    /// The command with marks for its values.
    marked: &'a str,
    variables: Vec<String>,
    /// The quotes that are open where the next value goes.
    quoting: Quoting,
}

impl Line<'_> {
    fn follow_quotes(&mut self, piece: &str) {
        let mut characters = piece.chars();
        while let Some(character) = characters.next() {
            match (self.quoting, character) {
                (Quoting::None | Quoting::Double, '\\') => {
                    characters.next();
                }
                (Quoting::None, '\'') => self.quoting = Quoting::Single,
                (Quoting::None, '"') => self.quoting = Quoting::Double,
                (Quoting::Single, '\'') | (Quoting::Double, '"') => self.quoting = Quoting::None,
                _ => {}
            }
        }
    }

    /// What to write for a value that is one word.
    fn word(&mut self, value: &str) -> String {
        let is_quoted = self.quoting != Quoting::None;
        let is_plain =
            |c: char| c.is_alphanumeric() || "_-./:=@%+,".contains(c) || (c == ' ' && is_quoted);
        if value.chars().all(is_plain) && !self.may_end_a_here_document(value) {
            return value.to_owned();
        }
        let variable = format!("${{skill_value_{}}}", self.variables.len());
        self.variables.push(value.to_owned());
        match self.quoting {
            Quoting::None => format!("\"{variable}\""),
            Quoting::Single => format!("'\"{variable}\"'"),
            Quoting::Double => variable,
        }
    }

    fn may_end_a_here_document(&self, value: &str) -> bool {
        let mut delimiters = self.marked.split("<<").skip(1).filter_map(|rest| rest.lines().next());
        !value.is_empty() && delimiters.any(|delimiter| delimiter.contains(value))
    }
}
