//! An entry's command, as the agent's shell reads it.

#[derive(Clone, Copy, Debug)]
pub(super) enum Shell {
    Posix,
    PowerShell,
}

/// What the agent is to learn if Plugwright cannot start, or crashes.
#[derive(Clone, Copy)]
pub(super) enum OnFailure {
    /// The status as it is, which the agent shows as a warning.
    Report,
    /// Status 2, which blocks the call in every agent.
    Block,
    /// Status 0, for an agent that blocks the call on any other.
    Proceed,
}

impl Shell {
    pub(super) fn command_line(self, words: &[String], on_failure: OnFailure) -> String {
        let line = match self {
            // Only a NUL byte cannot be quoted, and no path or plugin id has one.
            Self::Posix => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
            Self::PowerShell => {
                let words: Vec<_> = words.iter().map(|word| for_powershell(word)).collect();
                format!("& {}", words.join(" "))
            }
        };
        let ending = match (self, on_failure) {
            (Self::Posix, OnFailure::Report) => "",
            (Self::Posix, OnFailure::Block) => " || exit 2",
            (Self::Posix, OnFailure::Proceed) => " || exit 0",
            // PowerShell turns every failing status into 1.
            (Self::PowerShell, OnFailure::Report) => " ; exit $LASTEXITCODE",
            (Self::PowerShell, OnFailure::Block) => " ; if (-not $?) { exit 2 }",
            (Self::PowerShell, OnFailure::Proceed) => " ; exit 0",
        };
        line + ending
    }
}

fn for_powershell(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
        return word.to_owned();
    }
    let mut quoted = String::from('\'');
    for character in word.chars() {
        // PowerShell ends a string at a typographic quote too.
        if matches!(character, '\'' | '\u{2018}'..='\u{201b}') {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}
