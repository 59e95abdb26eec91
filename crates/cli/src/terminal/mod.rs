//! Everything that is printed or asked. All text is made printable on its way out.

mod progress;
mod secret;
mod staging;
mod table;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anstyle::{AnsiColor, Style};
use parking_lot::Mutex;
use plugwright::manifest::text::printable;
use plugwright::manifest::{Diagnostic, Severity};
use serde::Serialize;

pub(crate) use self::table::{fill, width};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ADVICE: Style = AnsiColor::Cyan.on_default().bold();
const DIM: Style = Style::new().dimmed();
/// What a pipe usually holds.
const PIPE_BYTES: usize = 64 << 10;

/// The process's three streams. Clones share one progress bar.
#[derive(Clone, Default)]
pub(crate) struct Terminal {
    bar: Arc<Mutex<Option<indicatif::ProgressBar>>>,
    has_lost_output: Arc<AtomicBool>,
    is_closed: Arc<AtomicBool>,
    home: Arc<OnceLock<PathBuf>>,
}

impl Terminal {
    /// One line of the result.
    pub(crate) fn line(&self, line: impl Display) {
        self.lines([line]);
    }

    /// Lines of the result, in one write.
    pub(crate) fn lines(&self, lines: impl IntoIterator<Item = impl Display>) {
        let lines = lines.into_iter().map(|line| format!("{}\n", printable(&line.to_string())));
        let text: String = lines.collect();
        self.stdout(|output| output.write_all(text.as_bytes()));
    }

    /// The lines of a unified diff, in colour for a terminal.
    pub(crate) fn diff_lines(&self, lines: &[String]) {
        let has_colour =
            anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let styled = |line: &String| {
            let style = match line.chars().next() {
                Some('+') if has_colour => AnsiColor::Green.on_default(),
                Some('-') if has_colour => AnsiColor::Red.on_default(),
                Some('@') if has_colour => DIM,
                Some('=') if has_colour => Style::new().bold(),
                _ => Style::new(),
            };
            format!("{style}{}{style:#}\n", printable(line))
        };
        let text: String = lines.iter().map(styled).collect();
        self.stdout(|output| output.write_all(text.as_bytes()));
    }

    /// The result as JSON: indented for a person, on one line for a program.
    pub(crate) fn json(&self, value: &impl Serialize) {
        self.stdout(|output| {
            if io::stdout().is_terminal() {
                output.write_all(escaped(&serde_json::to_string_pretty(value)?).as_bytes())?;
            } else {
                serde_json::to_writer(&mut *output, value)?;
            }
            output.write_all(b"\n")
        });
    }

    /// A line for the person that is no part of the result.
    pub(crate) fn say(&self, line: impl Display) {
        self.stderr(&format!("{}\n", printable(&line.to_string())));
    }

    pub(crate) fn error(&self, message: impl Display) {
        self.labelled(ERROR, "error", message);
    }

    pub(crate) fn note(&self, message: impl Display) {
        self.labelled(ADVICE, "note", message);
    }

    pub(crate) fn hint(&self, message: impl Display) {
        self.labelled(ADVICE, "hint", message);
    }

    /// A diagnostic with its place, source line and hint. `owner` is the plugin that it is about.
    pub(crate) fn diagnostic(&self, owner: Option<&str>, diagnostic: &Diagnostic) {
        let style = match diagnostic.severity() {
            Severity::Error => ERROR,
            Severity::Warning => WARNING,
            Severity::Note => ADVICE,
        };
        let owner = owner.map(|owner| format!("{}: ", printable(owner))).unwrap_or_default();
        let severity = diagnostic.severity();
        let message = printable(diagnostic.message());
        let mut text = format!("{style}{severity}:{style:#} {owner}{message}\n");
        let line = diagnostic.line().map(|line| format!(":{line}")).unwrap_or_default();
        // A path that the message shows already is not repeated, unless there is a line to add.
        if let Some(path) = diagnostic.path()
            && (!line.is_empty() || !diagnostic.quotes(path))
        {
            text += &format!("  {DIM}-->{DIM:#} {}{line}\n", printable(path));
        }
        if let Some(source) = diagnostic.excerpt() {
            text += &format!("  {DIM}  |{DIM:#} {}\n", printable(source));
        }
        if let Some(hint) = diagnostic.hint() {
            text += &format!("  {ADVICE}hint:{ADVICE:#} {}\n", printable(hint));
        }
        self.stderr(&self.without_staging(&text));
    }

    /// Several diagnostics that are about no one plugin.
    pub(crate) fn diagnostics<'a>(&self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in diagnostics {
            self.diagnostic(None, diagnostic);
        }
    }

    /// Lines for the person that are no part of the result.
    pub(crate) fn say_lines(&self, lines: impl IntoIterator<Item = impl Display>) {
        for line in lines {
            self.say(line);
        }
    }

    /// Whether there is a person to ask.
    pub(crate) fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks a yes-or-no question. Without a terminal the answer is no.
    pub(crate) fn confirm(&self, question: impl Display) -> bool {
        if !self.can_ask() {
            return false;
        }
        self.stderr(&format!("{} [y/N] ", printable(&question.to_string())));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).is_ok()
            && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
    }

    /// Asks for a line of text. `None` if the input has ended.
    pub(crate) fn prompt(&self, label: impl Display) -> Option<String> {
        self.stderr(&format!("{} ", printable(&label.to_string())));
        Some(io::stdin().lines().next()?.ok()?.trim().to_owned())
    }

    /// Whether a part of the result could not be written.
    pub(crate) fn has_lost_output(&self) -> bool {
        self.has_lost_output.load(Ordering::Relaxed)
    }

    /// Whether nothing more of the result can be written, as when its reader has gone.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    fn labelled(&self, style: Style, label: &str, message: impl Display) {
        self.stderr(&format!("{style}{label}:{style:#} {}\n", printable(&message.to_string())));
    }

    fn stdout(&self, write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> io::Result<()>) {
        self.clear_progress();
        let mut stdout = BufWriter::with_capacity(PIPE_BYTES, io::stdout().lock());
        let Err(error) = write(&mut stdout).and_then(|()| stdout.flush()) else { return };
        self.is_closed.store(true, Ordering::Relaxed);
        // A reader such as `head` has seen all that it wants.
        if error.kind() != io::ErrorKind::BrokenPipe {
            self.lose_output(&error);
        }
    }

    fn stderr(&self, styled: &str) {
        self.clear_progress();
        // There is nowhere left to report that reporting failed.
        let _ = anstream::stderr().write_all(styled.as_bytes());
    }

    fn lose_output(&self, cause: &dyn Display) {
        if !self.has_lost_output.swap(true, Ordering::Relaxed) {
            self.error(format_args!("cannot write the result: {cause}"));
        }
    }
}

/// JSON leaves some characters as they are that a terminal would obey.
fn escaped(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c == '\n' || printable(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            shown.push(c)
        } else {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)))
        }
    }
    shown
}
