//! Events as lines for a terminal.

use std::io::Write;

use plugwright::agent::{Event, EventKind};
use plugwright::manifest::text;

const DETAIL_CHARACTERS: usize = 100;

/// The agent, what happened, and what it happened to.
pub(crate) fn event(event: &Event) -> Option<String> {
    let brief =
        |detail: &str| text::shorten(&text::one_line(detail), DETAIL_CHARACTERS).into_owned();
    let (what, detail) = match &event.kind {
        EventKind::TurnStarted => ("turn", "started".to_owned()),
        EventKind::Context(fragment) => ("context", fragment.kind().to_owned()),
        EventKind::Mail(mail) => {
            ("mail", format!("{:?} from {}: {}", mail.kind, mail.from, brief(&mail.text)))
        }
        EventKind::CallStarted(call) => {
            ("call", format!("{} {}", call.name, brief(&call.input.to_string())))
        }
        EventKind::CallEnded(call, result) => (
            "result",
            format!("{} {:?}: {}", call.name, result.status, brief(&result.output.to_text())),
        ),
        EventKind::Text(diagnostic) => ("says", diagnostic.clone()),
        EventKind::Usage(usage) => ("tokens", format!("{} in, {} out", usage.input, usage.output)),
        EventKind::Notice(notice) => ("notice", notice.clone()),
        EventKind::Diagnostic(diagnostic) => ("skipped", diagnostic.to_string()),
        EventKind::TurnEnded(how) => ("turn", format!("{how:?}")),
        _ => return None,
    };
    let lines: Vec<_> = detail.lines().map(text::printable).collect();
    Some(format!("{:<13} {what:<8} {}", event.agent, lines.join("\n    ")))
}

/// An error with its causes.
pub(crate) fn failure(error: impl Into<anyhow::Error>) -> String {
    format!("error: {}", text::printable(&format!("{:#}", error.into())))
}

/// Unlike `println!`, it does not panic once a pipe's reader has gone.
pub(crate) fn print(line: String) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
