//! Divides shell text into simple commands, as far as it takes to see which programs it starts.

use std::iter::Peekable;
use std::str::Chars;

/// A program with its arguments.
#[derive(Default)]
pub(super) struct SimpleCommand {
    /// Without quotes and redirections.
    pub(super) words: Vec<String>,
    /// Whether it reads the output of the command before it.
    pub(super) is_piped: bool,
    /// The text inside each `$(…)`, `<(…)` and pair of backticks. In a word, it is [`SUBSTITUTION`].
    pub(super) substitutions: Vec<String>,
}

pub(super) const SUBSTITUTION: &str = "$(…)";

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    commands: Vec<SimpleCommand>,
    current: SimpleCommand,
    word: Option<String>,
    target: Option<Target>,
    /// The line that ends the here-document which starts on the next line.
    here_document_end: Option<String>,
}

/// What the word after a redirection is.
enum Target {
    File,
    HereDocumentEnd,
}

pub(super) fn commands(text: &str) -> Vec<SimpleCommand> {
    let mut lexer = Lexer {
        rest: text.chars().peekable(),
        commands: Vec::new(),
        current: SimpleCommand::default(),
        word: None,
        target: None,
        here_document_end: None,
    };
    while let Some(c) = lexer.rest.next() {
        lexer.take(c);
    }
    lexer.end_command();
    lexer.commands
}

impl Lexer<'_> {
    fn take(&mut self, c: char) {
        match c {
            '\'' => {
                let quoted = self.until('\'');
                self.push(&quoted);
            }
            '"' => self.double_quoted(),
            '\\' => self.escaped(),
            '$' | '<' if self.skip('(') => self.parenthesised(),
            '`' => self.backticked(),
            '#' if self.word.is_none() => while self.rest.next_if(|c| *c != '\n').is_some() {},
            '<' | '>' => self.redirection(c),
            '|' => {
                let is_pipe = !self.skip('|');
                self.end_command();
                self.current.is_piped = is_pipe;
            }
            '\n' => {
                self.end_command();
                self.skip_here_document();
            }
            ';' | '&' | '(' | ')' => self.end_command(),
            c if c.is_whitespace() => self.end_word(),
            c => self.word.get_or_insert_default().push(c),
        }
    }

    fn skip(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn until(&mut self, end: char) -> String {
        self.rest.by_ref().take_while(|c| *c != end).collect()
    }

    fn push(&mut self, text: &str) {
        self.word.get_or_insert_default().push_str(text);
    }

    fn escaped(&mut self) {
        self.skip('\r');
        match self.rest.next() {
            None | Some('\n') => {}
            // A Windows path keeps its backslashes.
            Some(c) if c.is_alphanumeric() => self.push(&format!("\\{c}")),
            Some(c) => self.word.get_or_insert_default().push(c),
        }
    }

    fn double_quoted(&mut self) {
        self.push("");
        while let Some(c) = self.rest.next() {
            match c {
                '"' => return,
                '\\' => self.escaped(),
                '$' if self.skip('(') => self.parenthesised(),
                '`' => self.backticked(),
                c => self.word.get_or_insert_default().push(c),
            }
        }
    }

    fn parenthesised(&mut self) {
        let mut depth = 1;
        let is_inside = |c: &char| {
            depth += i32::from(*c == '(') - i32::from(*c == ')');
            depth > 0
        };
        let inner = self.rest.by_ref().take_while(is_inside).collect();
        self.substitute(inner);
    }

    fn backticked(&mut self) {
        let inner = self.until('`');
        self.substitute(inner);
    }

    fn substitute(&mut self, inner: String) {
        self.current.substitutions.push(inner);
        self.push(SUBSTITUTION);
    }

    fn redirection(&mut self, first: char) {
        // The digits in `2>` are part of the operator.
        self.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
        self.end_word();
        let is_here_document = first == '<' && self.skip('<') && !self.skip('<');
        while self.rest.next_if(|c| ">&-".contains(*c)).is_some() {}
        self.target = Some(if is_here_document { Target::HereDocumentEnd } else { Target::File });
    }

    fn skip_here_document(&mut self) {
        let Some(end) = self.here_document_end.take() else { return };
        while self.rest.peek().is_some() && self.until('\n').trim() != end {}
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match self.target.take() {
            None => self.current.words.push(word),
            Some(Target::HereDocumentEnd) => self.here_document_end = Some(word),
            Some(Target::File) => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.target = None;
        // A pipe may go on in the next line.
        if !self.current.words.is_empty() {
            self.commands.push(std::mem::take(&mut self.current));
        }
    }
}
