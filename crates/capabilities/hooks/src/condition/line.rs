//! Reads the small part of the shell's grammar that ordinary command lines use, and refuses the rest.
//!
//! That part is simple commands joined by `;`, `&`, `&&`, `||`, `|` and line ends, with quotes,
//! plain variables, globs, comments and redirections to and from files.

const MAX_LINE_BYTES: usize = 64 << 10;

/// One simple command.
#[derive(Default)]
pub(super) struct Command<'a> {
    /// As it is written, with its redirections.
    pub(super) source: &'a str,
    /// Its assignments, program and arguments.
    pub(super) words: Vec<Word>,
    /// Whether its input is a pipe or a file.
    pub(super) takes_input: bool,
    pub(super) writes_a_file: bool,
}

#[derive(Default)]
pub(super) struct Word {
    /// Without its quotes. Variables and globs stay as they are written.
    pub(super) text: String,
    /// Whether it holds a variable, a glob or braces, so that its value is not known.
    pub(super) is_expanded: bool,
}

impl Word {
    /// The variable that it sets, if it has the form of an assignment.
    pub(super) fn assigned_name(&self) -> Option<&str> {
        let name = self.text.split_once('=')?.0.trim_end_matches('+');
        Some(name).filter(|name| is_name(name))
    }
}

impl Command<'_> {
    /// The program and its arguments.
    pub(super) fn invocation(&self) -> &[Word] {
        let assignments = self.words.iter().take_while(|word| word.assigned_name().is_some());
        &self.words[assignments.count()..]
    }

    /// The program's name, without its folder.
    pub(super) fn program(&self) -> &str {
        self.invocation().first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default()
    }

    /// The [`tokens`] of all its words.
    pub(super) fn tokens(&self) -> Vec<String> {
        self.words.iter().flat_map(|word| tokens(&word.text)).collect()
    }
}

/// The words that a text would have if it were read as a command, in lower case.
pub(super) fn tokens(text: &str) -> Vec<String> {
    let bare = text.replace(['"', '\''], "").to_lowercase();
    let pieces = bare.split(|c: char| c.is_whitespace() || ";&|()<>=!".contains(c));
    pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect()
}

/// The line's commands, or `None` if any part of it is beyond this reader.
pub(super) fn read(line: &str) -> Option<Vec<Command<'_>>> {
    // On Windows the shell may be PowerShell, where a backslash is part of a path.
    if line.len() > MAX_LINE_BYTES || cfg!(windows) && line.contains('\\') {
        return None;
    }
    let mut reader = Reader { rest: line };
    let mut commands = Vec::new();
    let mut is_piped = false;
    while !reader.rest.is_empty() {
        let mut command = reader.command()?;
        // A pipe goes on over line ends.
        if !command.source.trim().is_empty() {
            command.takes_input |= std::mem::take(&mut is_piped);
            commands.push(command);
        }
        if reader.eat("#") {
            reader.take_while(|c| c != '\n');
        }
        let separator = reader.eat_any(&["&&", "||", "|&", "|", ";", "&", "\r\n", "\n"]);
        is_piped |= matches!(separator, Some("|" | "|&"));
    }
    Some(commands)
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// Reads up to a separator, a comment or the end.
    fn command(&mut self) -> Option<Command<'a>> {
        let start = self.rest;
        let mut command = Command::default();
        loop {
            while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
            let after_number = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
            if after_number.starts_with(['<', '>']) || self.rest.starts_with("&>") {
                self.rest = after_number;
                self.redirection(&mut command)?;
            } else if self.rest.is_empty()
                || self.rest.starts_with([';', '&', '|', '\n', '#'])
                || self.rest.starts_with("\r\n")
            {
                command.source = &start[..start.len() - self.rest.len()];
                return Some(command);
            } else {
                command.words.push(self.word()?);
            }
        }
    }

    /// A here-document or a process substitution has no word after the operator, and is refused.
    fn redirection(&mut self, command: &mut Command<'_>) -> Option<()> {
        let operator = self.eat_any(&["&>>", "&>", ">>", ">&", ">", "<"])?;
        self.take_while(|c| c == ' ' || c == '\t');
        let target = self.word()?.text;
        let is_descriptor = operator == ">&" && target.parse::<u8>().is_ok();
        if operator == "<" {
            command.takes_input |= target != "/dev/null";
        } else if target != "/dev/null" && !is_descriptor {
            command.writes_a_file = true;
        }
        // Where `&>` is not known, it ends the command, and the words after it are another.
        let next = self.rest.trim_start_matches([' ', '\t']);
        let ends_command = next.is_empty() || next.starts_with([';', '&', '|', '\n']);
        if operator.starts_with('&') && !ends_command { None } else { Some(()) }
    }

    fn word(&mut self) -> Option<Word> {
        let length = self.rest.len();
        // zsh replaces `=git` with that program's path.
        let mut word = Word { is_expanded: self.rest.starts_with('='), ..Word::default() };
        while let Some(c) = self.rest.chars().next() {
            if " \t\n;&|<>".contains(c) || self.rest.starts_with("\r\n") {
                break;
            }
            self.next();
            match c {
                '\'' => {
                    word.text.push_str(self.take_while(|c| c != '\''));
                    self.next()?;
                }
                '"' => self.double_quoted(&mut word)?,
                '\\' => word.text.extend(Some(self.next()?).filter(|c| *c != '\n')),
                '$' => self.variable(&mut word)?,
                '(' | ')' | '`' => return None,
                _ if c.is_control() => return None,
                _ => {
                    word.is_expanded |= "*?[{}".contains(c);
                    word.text.push(c);
                }
            }
        }
        if self.rest.len() == length { None } else { Some(word) }
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            match self.next()? {
                '"' => return Some(()),
                '`' => return None,
                '$' if self.eat("(cat <<'") => self.quoted_here_document(word)?,
                '$' if self.rest.starts_with(['"', ' ']) => word.text.push('$'),
                '$' => self.variable(word)?,
                '\\' => match self.next()? {
                    '\n' => {}
                    c @ ('$' | '`' | '"' | '\\') => word.text.push(c),
                    c => word.text.extend(['\\', c]),
                },
                c => word.text.push(c),
            }
        }
    }

    /// Reads what follows a `$`: a name, a name in braces, or arithmetic on plain numbers.
    fn variable(&mut self, word: &mut Word) -> Option<()> {
        let start = self.rest;
        let is_plain = if self.eat("((") {
            self.take_while(|c| c.is_ascii_digit() || " +-*/%<>".contains(c));
            self.eat("))")
        } else if self.eat("{") {
            is_name(self.take_while(is_name_character)) && self.eat("}")
        } else {
            // In zsh a subscript is evaluated, and may run a command.
            self.eat("?")
                || !self.take_while(is_name_character).is_empty() && !self.rest.starts_with('[')
        };
        word.text.extend(["$", &start[..start.len() - self.rest.len()]]);
        word.is_expanded = true;
        if is_plain { Some(()) } else { None }
    }

    /// Reads the rest of `$(cat <<'EOF' … EOF )`, which is how agents write a text of many lines.
    fn quoted_here_document(&mut self, word: &mut Word) -> Option<()> {
        let delimiter = self.take_while(is_name_character);
        if delimiter.is_empty() || !self.eat("'\n") {
            return None;
        }
        loop {
            let line = self.take_while(|c| c != '\n');
            self.next()?;
            if line == delimiter {
                break;
            }
            // Bash also ends it at a line such as `EOF)`, and before version 4 at a stray `)`.
            if line.starts_with(delimiter) || line.matches(')').count() > line.matches('(').count()
            {
                return None;
            }
            word.text.extend([line, "\n"]);
        }
        word.text.truncate(word.text.trim_end_matches('\n').len());
        self.take_while(|c| c == ' ');
        if self.eat(")") { Some(()) } else { None }
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &'static str) -> bool {
        self.eat_any(&[text]).is_some()
    }

    fn eat_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        let found = texts.iter().find(|text| self.rest.starts_with(**text))?;
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !is_wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
