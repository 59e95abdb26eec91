//! What every command is given.

use std::path::PathBuf;
use std::sync::Arc;

use plugwright::manager::{ManagerError, PluginsManager, Progress};
use serde_json::{Value, json};

use crate::failure::{CommandResult, Failure};
use crate::terminal::Terminal;

pub(crate) struct Context {
    /// The manager of the chosen home. Making it has created no file.
    pub(crate) manager: Arc<PluginsManager>,
    /// Whether the result is wanted as JSON.
    pub(crate) json: bool,
    pub(crate) terminal: Terminal,
}

/// The results of a command over several names, where one failure does not stop the rest.
pub(crate) struct Batch<'a> {
    context: &'a Context,
    /// The JSON keys of the list, and of each item's name.
    keys: [&'static str; 2],
    items: Vec<Value>,
    has_failed: bool,
}

impl Context {
    pub(crate) fn new(
        home: Option<PathBuf>,
        json: bool,
        terminal: Terminal,
    ) -> Result<Self, Failure> {
        let no_home =
            || Failure::Usage("there is no home folder; give one with `--home`".to_owned());
        let home = home.or_else(PluginsManager::default_home).ok_or_else(no_home)?;
        let manager = manager(home, ".".into(), terminal.clone());
        manager.store().restrict_access();
        terminal.set_home(manager.home());
        Ok(Self { manager, json, terminal })
    }

    /// A manager of the same home that sees the project of `folder`.
    pub(crate) fn manager_in(&self, folder: impl Into<PathBuf>) -> Arc<PluginsManager> {
        manager(self.manager.home().to_owned(), folder.into(), self.terminal.clone())
    }

    /// A batch whose JSON is `{list: [{name: …, "error": …}]}`.
    pub(crate) fn batch(&self, list: &'static str, name: &'static str) -> Batch<'_> {
        Batch { context: self, keys: [list, name], items: Vec::new(), has_failed: false }
    }
}

fn manager(home: PathBuf, working_folder: PathBuf, shown: Terminal) -> Arc<PluginsManager> {
    let manager = plugwright::Host::default_manager(home).with_working_folder(working_folder);
    Arc::new(manager.with_progress(move |progress| match progress {
        Progress::Waiting { lock, .. } => {
            shown.say(format!(
                "Waiting for another Plugwright process to release `{}`",
                lock.display()
            ))
        }
        Progress::Fetching { source, detail, .. } => {
            shown.long_step(&format!("Fetching {source}"), detail)
        }
        Progress::Copying { done, total, .. } => shown.progress("Copying", Some((done, total))),
        Progress::TrustLost { warning, .. } => shown.diagnostic(None, warning),
        _ => {}
    }))
}

impl Batch<'_> {
    /// Prints `line`, or keeps the object `fields` for the JSON result.
    pub(crate) fn done(&mut self, name: &str, line: impl std::fmt::Display, fields: Value) {
        if !self.context.json {
            return self.context.terminal.line(line);
        }
        self.push(json!({ self.keys[1]: name, "error": null }), fields);
    }

    fn push(&mut self, mut item: Value, fields: Value) {
        if let (Value::Object(item), Value::Object(fields)) = (&mut item, fields) {
            item.extend(fields);
        }
        self.items.push(item);
    }

    pub(crate) fn failed(&mut self, name: &str, error: &ManagerError) {
        self.failed_with(name, error, Value::Null);
    }

    /// The same, with more `fields` for the JSON result.
    pub(crate) fn failed_with(&mut self, name: &str, error: &ManagerError, fields: Value) {
        let error = error.to_diagnostic();
        let owner = if error.quotes(name) { None } else { Some(name) };
        let terminal = &self.context.terminal;
        terminal.diagnostic(owner, &error);
        let item = json!({
            self.keys[1]: name,
            "error": terminal.without_staging(&error.to_string()),
            "diagnostics": [terminal.diagnostic_json(&error)],
        });
        self.push(item, fields);
        self.has_failed = true;
    }

    pub(crate) fn finish(self) -> CommandResult {
        if self.context.json {
            self.context.terminal.json(&json!({ self.keys[0]: self.items }));
        }
        if self.has_failed { Err(Failure::Reported) } else { Ok(()) }
    }
}
