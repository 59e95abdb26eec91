//! Reads a command line in one pass.

use super::{Quoting, Script, Word, is_name_character};

const MAX_NESTING: usize = 32;

struct Reader<'a> {
    source: &'a str,
    position: usize,
    depth: usize,
    /// The closing lines of the here-documents that start after the next line break.
    delimiters: Vec<String>,
    script: Script,
}

impl Script {
    pub(crate) fn read(source: &str) -> Self {
        let mut reader = Reader {
            source,
            position: 0,
            depth: 0,
            delimiters: Vec::new(),
            script: Self::default(),
        };
        reader.commands(None);
        reader.script
    }
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.position += c.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        if is_next {
            self.position += text.len();
        }
        is_next
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.position = self.source.len();
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    fn commands(&mut self, close: Option<char>) {
        let mut words = Vec::new();
        loop {
            match self.peek() {
                end if end == close => break,
                None => break,
                Some(' ' | '\t' | '\r') => self.position += 1,
                Some('\\') if self.eat("\\\n") => {}
                Some('#') => drop(self.take_while(|c| c != '\n')),
                Some('&') if self.rest().starts_with("&>") => self.position += 1,
                Some('<' | '>') => {
                    words.pop_if(|word: &mut Word| {
                        word.span.end == self.position && word.text.parse::<u8>().is_ok()
                    });
                    self.redirection(close);
                }
                Some(operator @ ('\n' | ';' | '&' | '|' | '(' | ')')) => {
                    self.position += 1;
                    self.finish(&mut words);
                    match operator {
                        '\n' => self.skip_here_documents(),
                        '(' => self.nested(|reader| reader.commands(Some(')'))),
                        _ => {}
                    }
                }
                Some(_) => words.push(self.word(close)),
            }
        }
        self.next();
        self.finish(&mut words);
    }

    fn finish(&mut self, words: &mut Vec<Word>) {
        if !words.is_empty() {
            self.script.commands.push(std::mem::take(words));
        }
    }

    fn redirection(&mut self, close: Option<char>) {
        let is_here_document = self.take_while(|c| matches!(c, '<' | '>')) == "<<";
        let _ = if is_here_document { self.eat("-") } else { self.eat("&") || self.eat("|") };
        self.take_while(|c| matches!(c, ' ' | '\t'));
        let target = self.word(close);
        if is_here_document {
            self.delimiters.push(target.text);
        }
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.delimiters) {
            loop {
                let line = self.take_while(|c| c != '\n');
                if !self.eat("\n") || line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn word(&mut self, close: Option<char>) -> Word {
        let start = self.position;
        let mut word = Word::default();
        while let Some(c) =
            self.peek().filter(|c| Some(*c) != close && !" \t\r\n;&|()<>".contains(*c))
        {
            match c {
                '$' if self.eat("$'") => self.single_quoted("$'", &mut word),
                '\'' if self.eat("'") => self.single_quoted("'", &mut word),
                '"' if self.eat("\"") => self.quoted_until('"', &mut word),
                '\\' if self.eat("\\") => word.text.extend(self.next().filter(|c| *c != '\n')),
                '$' | '`' => self.expansion(false, &mut word),
                _ => word.text.extend(self.next()),
            }
        }
        Word { span: start..self.position, ..word }
    }

    fn single_quoted(&mut self, opening: &'static str, word: &mut Word) {
        let start = self.position;
        while let Some(c) = self.peek().filter(|c| *c != '\'') {
            self.next();
            if c == '\\' && opening == "$'" {
                self.next();
            }
        }
        word.text.push_str(&self.source[start..self.position]);
        self.script.fragile_spans.push((start..self.position, Quoting::Literal(opening)));
        self.eat("'");
    }

    /// Reads the inside of double quotes or of `${…}`.
    fn quoted_until(&mut self, close: char, word: &mut Word) {
        while let Some(c) = self.peek().filter(|c| *c != close) {
            match c {
                '$' | '`' => self.expansion(true, word),
                '"' if self.eat("\"") => self.quoted_until('"', word),
                '\\' if self.eat("\\") => match self.next() {
                    Some('\n') | None => {}
                    Some(c @ ('$' | '`' | '"' | '\\')) => word.text.push(c),
                    Some(c) => word.text.extend(['\\', c]),
                },
                _ => word.text.extend(self.next()),
            }
        }
        self.next();
    }

    fn expansion(&mut self, is_quoted: bool, word: &mut Word) {
        let start = self.position;
        if self.eat("`") {
            self.nested(|reader| reader.commands(Some('`')));
        } else if self.eat("$((") {
            self.skip_arithmetic();
        } else if self.eat("$(") {
            self.nested(|reader| reader.commands(Some(')')));
        } else {
            self.next();
            if self.eat("{") {
                self.nested(|reader| reader.quoted_until('}', &mut Word::default()));
            } else if self.peek().is_some_and(|c| "@*#?$!".contains(c)) {
                self.next();
            } else if self.take_while(is_name_character).is_empty() {
                word.text.push('$');
                return;
            }
            if !is_quoted {
                self.script.fragile_spans.push((start..self.position, Quoting::Unquoted));
            }
        }
        let from = word.text.len();
        word.text.push_str(&self.source[start..self.position]);
        word.expansions.push(from..word.text.len());
    }

    fn skip_arithmetic(&mut self) {
        let mut open = 2_usize;
        while open > 0
            && let Some(c) = self.next()
        {
            open = open + usize::from(c == '(') - usize::from(c == ')');
        }
    }
}
