//! What the model reads of a script: its log, then its result.

use plugwright_registry::ToolOutput;

use crate::failure::Failure;

/// The beginning of a text of any length.
#[derive(Debug, Default)]
pub(crate) struct BoundedText {
    kept: String,
    kept_chars: usize,
    all_chars: usize,
}

impl BoundedText {
    pub(crate) fn new(text: &str, max_chars: usize) -> Self {
        let mut bounded = Self::default();
        bounded.push(text, max_chars);
        bounded
    }

    pub(crate) fn push(&mut self, text: &str, max_chars: usize) {
        let chars = text.chars().count();
        let room = max_chars.saturating_sub(self.kept_chars);
        self.kept.extend(text.chars().take(room));
        self.kept_chars += chars.min(room);
        self.all_chars = self.all_chars.saturating_add(chars);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all_chars == 0
    }

    fn render(&self, max_chars: usize) -> String {
        let shown: String = self.kept.chars().take(max_chars).collect();
        match self.all_chars - self.kept_chars.min(max_chars) {
            0 => shown,
            cut => {
                format!("{shown}\n[{cut} more characters are cut (`code_mode.max_output_chars`)]\n")
            }
        }
    }
}

/// `calls` names the tools that were called, which matters after a failure: their effects stay.
pub(crate) fn render(
    log: &BoundedText,
    ending: Result<Option<String>, Failure>,
    calls: Option<String>,
    max_chars: usize,
) -> ToolOutput {
    let is_error = ending.is_err();
    let last = match ending {
        Ok(Some(value)) => value,
        Ok(None) if !log.is_empty() => String::new(),
        Ok(None) => "The script gave no output. Use `return` or `console.log`.".to_owned(),
        Err(failure) => failure.to_string(),
    };
    // The result has first claim on the room, so that a long log cannot crowd it out.
    let last = BoundedText::new(&last, max_chars);
    let text = log.render(max_chars - last.kept_chars) + &last.render(max_chars);
    let text = text.trim_end_matches('\n');
    match calls {
        Some(calls) if is_error => {
            ToolOutput::error(format!("{text}\nCalls that it had begun: {calls}"))
        }
        None if is_error => ToolOutput::error(text),
        _ => ToolOutput::text(text),
    }
}
