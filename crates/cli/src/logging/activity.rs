//! Turns the events that have the field `activity` into records of the home's log.
//!
//! Whether an event has that field is known where it is written, so no other event costs anything.

use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use plugwright::manifest::text::{shorten, without_credentials};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::{Layer, Registry};

use super::OWN_TARGETS;
use super::file::LogWriter;

const MARKER: &str = "activity";
/// A plugin chooses some of the names that are logged, and must not fill the log with one.
const MAX_FIELD_CHARACTERS: usize = 200;
/// A message may end in a command, which is of no use when it is cut.
const MAX_MESSAGE_CHARACTERS: usize = 1000;

/// One line of the log.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// In RFC 3339 and UTC.
    pub(crate) time: String,
    pub(crate) pid: u32,
    /// `info` or `warning`.
    pub(crate) level: String,
    /// What it is about, such as `server` or `hook`.
    pub(crate) activity: String,
    pub(crate) message: String,
    pub(crate) fields: Map<String, Value>,
}

struct ActivityLayer(LogWriter);

pub(super) fn layer(home: &Path) -> impl Layer<Registry> + use<> {
    let is_activity = |event: &Metadata<'_>| {
        event.is_event()
            && *event.level() <= Level::INFO
            && event.target().starts_with(OWN_TARGETS)
            && event.fields().field(MARKER).is_some()
    };
    let filter = filter_fn(is_activity).with_max_level_hint(Level::INFO);
    ActivityLayer(LogWriter::new(home)).with_filter(filter)
}

impl Layer<Registry> for ActivityLayer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, Registry>) {
        let level = if *event.metadata().level() == Level::INFO { "info" } else { "warning" };
        let mut record = Record {
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            pid: std::process::id(),
            level: level.to_owned(),
            ..Record::default()
        };
        event.record(&mut record);
        // A log that cannot be written must not stop a call, and there is nowhere to report it.
        let _ = self.0.append(&record);
    }
}

impl Record {
    fn add(&mut self, field: &Field, value: impl Into<Value>) {
        self.fields.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Record {
    fn record_str(&mut self, field: &Field, value: &str) {
        let limit =
            if field.name() == "message" { MAX_MESSAGE_CHARACTERS } else { MAX_FIELD_CHARACTERS };
        let value = shorten(&without_credentials(value), limit).into_owned();
        match field.name() {
            MARKER => self.activity = value,
            "message" => self.message = value,
            _ => self.add(field, value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        if field.name() == "elapsed" {
            self.record_str(field, &format!("{value:.1?}"));
        } else {
            self.record_str(field, &format!("{value:?}"));
        }
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }
}
