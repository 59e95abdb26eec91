//! `plugwright logs`.

use std::time::Duration;

use plugwright::manifest::ReadError;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::CommandResult;
use crate::logging::Record;
use crate::logging::file::{self, LogReader};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show this many of the latest events
    #[arg(short = 'n', long, value_name = "N", default_value = "100")]
    tail: usize,
    /// Keep showing new events until interrupted; with --json, one object on each line
    #[arg(short, long)]
    follow: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let home = context.manager.home();
    let terminal = &context.terminal;
    let unreadable = |error| ReadError::from(error).at(file::folder(home).display());
    let mut reader = LogReader::open(home).map_err(unreadable)?;
    let mut records = reader.read().map_err(unreadable)?;
    if records.is_empty() && !context.json {
        terminal.say("No server, service, hook or call has run in this home yet");
    }
    records.drain(..records.len().saturating_sub(args.tail));
    if context.json && !args.follow {
        terminal.json(&json!({ "events": records }));
        return Ok(());
    }
    loop {
        if context.json {
            for record in &records {
                terminal.json(record);
            }
        } else {
            terminal.lines(records.iter().map(line));
        }
        if !args.follow || terminal.is_closed() {
            return Ok(());
        }
        std::thread::sleep(POLL_INTERVAL);
        records = reader.read().map_err(unreadable)?;
    }
}

fn line(Record { time, pid, level, activity, message, fields }: &Record) -> String {
    let mut line = format!("{time} [{pid}] {activity}: ");
    if level != "info" {
        line += &format!("{level}: ");
    }
    line += message;
    for (name, value) in fields {
        match value {
            Value::String(text) if !text.contains(' ') => line += &format!(" {name}={text}"),
            value => line += &format!(" {name}={value}"),
        }
    }
    line
}
