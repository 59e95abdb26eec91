//! The body of a skill or command, which is a template in Claude Code's syntax.

/// U+2060 WORD JOINER. It has no width, and splits a marker for which an agent has no escape.
pub(crate) const JOINER: char = '\u{2060}';
const SHELL_FENCE: &str = "```!";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// `$ARGUMENTS`.
    Arguments,
    /// `$0` or `$ARGUMENTS[0]`.
    Argument {
        index: u8,
        text: &'a str,
    },
    /// The `\$` that keeps a placeholder literal.
    Dollar,
    /// A command whose output takes its place.
    Shell(&'a str),
}

pub(crate) fn pieces(body: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut copied = 0;
    // Past the last fence, an opening one is not searched for its end again and again.
    let last_fence = body.rfind("```").unwrap_or(0);
    for (start, _) in body.match_indices(['!', '`', '$', '\\']) {
        if start < copied {
            continue;
        }
        let rest = &body[start..];
        let found = if rest.starts_with(SHELL_FENCE) && start < last_fence {
            shell(rest, SHELL_FENCE, "```")
        } else if rest.starts_with("!`")
            && body[..start].chars().next_back().is_none_or(char::is_whitespace)
        {
            shell(rest, "!`", "`")
        } else if let Some(escaped) = rest.strip_prefix('\\') {
            placeholder(escaped).map(|_| (Piece::Dollar, 2))
        } else {
            placeholder(rest)
        };
        if let Some((piece, length)) = found {
            pieces.extend([Piece::Text(&body[copied..start]), piece]);
            copied = start + length;
        }
    }
    pieces.push(Piece::Text(&body[copied..]));
    pieces
}

fn shell<'a>(text: &'a str, opening: &str, closing: &str) -> Option<(Piece<'a>, usize)> {
    let (line, _) = text[opening.len()..].split_once(closing)?;
    if line.is_empty() {
        return None;
    }
    Some((Piece::Shell(line.trim()), opening.len() + line.len() + closing.len()))
}

fn placeholder(text: &str) -> Option<(Piece<'_>, usize)> {
    let argument = |index: char, length: usize| {
        let index = index.to_digit(10)?.try_into().ok()?;
        Some((Piece::Argument { index, text: &text[..length] }, length))
    };
    if let Some(rest) = text.strip_prefix("$ARGUMENTS") {
        return match rest.as_bytes() {
            [b'[', index, b']', ..] => argument(char::from(*index), "$ARGUMENTS[0]".len()),
            _ => Some((Piece::Arguments, "$ARGUMENTS".len())),
        };
    }
    match text.as_bytes() {
        // An amount such as `$1.50` or `$25`.
        [b'$', _, b'.' | b',', b'0'..=b'9', ..] | [b'$', _, b'0'..=b'9', ..] => None,
        [b'$', index, ..] => argument(char::from(*index), 2),
        _ => None,
    }
}

pub(super) fn has_shell(body: &str) -> bool {
    pieces(body).iter().any(|piece| matches!(piece, Piece::Shell(_)))
}

/// What the model reads in place of a command's output.
pub(crate) fn shell_as_text(line: &str, may_run: bool) -> String {
    if may_run {
        format!("(run `{line}` and use its output here)")
    } else {
        "(a command's output is left out here, because the plugin is not trusted)".to_owned()
    }
}

/// The body for an agent that has no templates.
pub(crate) fn as_plain_text(body: &str, may_run: bool) -> String {
    let mut joined = String::with_capacity(body.len());
    for piece in pieces(body) {
        match piece {
            Piece::Text(text) | Piece::Argument { text, .. } => joined += text,
            Piece::Arguments => joined += "$ARGUMENTS",
            Piece::Dollar => joined += "$",
            Piece::Shell(line) => joined += &shell_as_text(line, may_run),
        }
    }
    defuse(&joined)
}

/// Puts a space beside each `!` that an agent could take for the start of a shell command.
///
/// Placeholders are filled in first and may be empty, so one beside a `!` counts as a backtick.
pub(crate) fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    let mut backticks_in_word = 0;
    let mut has_placeholder = false;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let could_end_fence =
            defused.ends_with("```") || (backticks_in_word >= 3 && has_placeholder);
        if character == '!' && could_end_fence {
            defused.push(' ');
        }
        defused.push(character);
        match character {
            '!' if matches!(characters.peek(), Some('`' | '$')) => defused.push(' '),
            '`' => backticks_in_word += 1,
            '$' => has_placeholder = true,
            ' ' | '\n' => {
                backticks_in_word = 0;
                has_placeholder = false;
            }
            _ => {}
        }
    }
    defused
}
