//! Where the crates' `tracing` events go: to stderr on request, and some to the home's log.

mod activity;
pub(crate) mod file;

use std::io::{self, Write};
use std::path::Path;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{FilterExt, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::layer::SubscriberExt;

pub(crate) use self::activity::Record;
use crate::failure::Failure;
use crate::terminal::Terminal;

const VARIABLE: &str = "PLUGWRIGHT_LOG";
/// What the target of every crate of this workspace starts with.
const OWN_TARGETS: &str = "plugwright";

/// Starts the log of `home`, and the one on stderr if `PLUGWRIGHT_LOG` is set or `-v` was given
/// `verbosity` times.
pub(crate) fn start(verbosity: u8, home: &Path, terminal: &Terminal) -> Result<(), Failure> {
    let shown = shown_targets(verbosity)?.map(|targets| {
        // Libraries such as rmcp and hyper log whole messages and headers, which hold secrets.
        let own = Targets::new().with_target(OWN_TARGETS, LevelFilter::TRACE);
        let terminal = terminal.clone();
        tracing_subscriber::fmt::layer()
            .with_timer(Uptime::default())
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(move || LogLine(terminal.clone()))
            .with_filter(targets.and(own))
    });
    let subscriber = tracing_subscriber::registry().with(activity::layer(home));
    // A program that embeds the command line may have set a subscriber of its own, which stays.
    // An absent layer would not be free: it makes every other event ask whether it is wanted.
    let _ = match shown {
        Some(shown) => tracing::subscriber::set_global_default(subscriber.with(shown)),
        None => tracing::subscriber::set_global_default(subscriber),
    };
    Ok(())
}

fn shown_targets(verbosity: u8) -> Result<Option<Targets>, Failure> {
    let setting = std::env::var(VARIABLE).unwrap_or_default();
    Ok(Some(match verbosity {
        0 if setting.trim().is_empty() => return Ok(None),
        0 => setting.trim().parse().map_err(|error| {
            Failure::Usage(format!(
                "`{VARIABLE}` is neither a level such as `debug` nor `target=level` pairs: {error}"
            ))
        })?,
        1 => Targets::new().with_default(LevelFilter::INFO),
        _ => Targets::new().with_default(LevelFilter::DEBUG),
    }))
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
