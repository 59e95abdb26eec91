//! One progress line on stderr, which gives way to whatever is printed next.

use std::io::{IsTerminal, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use plugwright::manifest::text::printable;

use super::Terminal;

impl Terminal {
    /// Shows what is going on, with a bar if it has a count. Only a terminal gets it.
    pub(crate) fn progress(&self, message: &str, count: Option<(usize, usize)>) {
        if !stderr().is_terminal() {
            return;
        }
        let mut bar = self.bar.lock();
        let bar = bar.get_or_insert_with(|| {
            let bar = ProgressBar::no_length();
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        let template = if count.is_some() {
            "{spinner} {msg} {bar:30} {pos}/{len}"
        } else {
            "{spinner} {wide_msg}"
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        if let Some((done, total)) = count {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        bar.set_message(printable(message).into_owned());
    }

    /// Progress on a step that may take minutes. A log gets one line, when there is no detail yet.
    pub(crate) fn long_step(&self, step: &str, detail: &str) {
        if stderr().is_terminal() {
            self.progress(&format!("{step} {detail}"), None);
        } else if detail.is_empty() {
            self.say(step);
        }
    }

    pub(crate) fn clear_progress(&self) {
        if let Some(bar) = self.bar.lock().take() {
            bar.finish_and_clear();
        }
    }
}
