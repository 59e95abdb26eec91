//! Showing the crates' `tracing` spans and events on stderr.

use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::layer::SubscriberExt;

use crate::failure::Failure;
use crate::terminal::Terminal;

const VARIABLE: &str = "PLUGWRIGHT_LOG";
/// What the target of every crate of this workspace starts with.
const OWN_TARGETS: &str = "plugwright";

/// Turns the log on if `PLUGWRIGHT_LOG` is set or `-v` was given `verbosity` times.
pub(crate) fn start(verbosity: u8, terminal: &Terminal) -> Result<(), Failure> {
    let setting = std::env::var(VARIABLE).unwrap_or_default();
    let targets = match verbosity {
        0 if setting.trim().is_empty() => return Ok(()),
        0 => setting.trim().parse().map_err(|error| {
            Failure::Usage(format!(
                "`{VARIABLE}` is neither a level such as `debug` nor `target=level` pairs: {error}"
            ))
        })?,
        1 => Targets::new().with_default(LevelFilter::INFO),
        _ => Targets::new().with_default(LevelFilter::DEBUG),
    };
    // Libraries such as rmcp and hyper log whole messages and headers, which hold secrets.
    let own = Targets::new().with_target(OWN_TARGETS, LevelFilter::TRACE);
    let terminal = terminal.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(LevelFilter::TRACE)
        .with_timer(Uptime::default())
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || LogLine(terminal.clone()))
        .finish();
    // A program that embeds the command line may have set a subscriber of its own, which stays.
    let _ = tracing::subscriber::set_global_default(subscriber.with(targets).with(own));
    Ok(())
}

/// Sends each event through the terminal, which makes a plugin's text printable.
struct LogLine(Terminal);

impl Write for LogLine {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.say(String::from_utf8_lossy(event).trim());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
