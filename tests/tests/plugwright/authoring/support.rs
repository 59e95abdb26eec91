//! A plugin in the folder `p`, and what the commands say about it.

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::{Value, json};

pub(super) const CODEX: &str = "p/.codex-plugin/plugin.json";
pub(super) const CLAUDE: &str = "p/.claude-plugin/plugin.json";
pub(super) const CURSOR: &str = "p/.cursor-plugin/plugin.json";
pub(super) const PORTABLE: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";

/// The plugin `p` with the skill `greet`, and these files. A text is written as it is.
pub(super) fn plugin(files: Value) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("p/skills/greet/SKILL.md", skill("Greets."));
    for (path, content) in files.as_object().unwrap() {
        sandbox.write(path, content.as_str().map_or(format!("{content:#}"), str::to_owned));
    }
    sandbox
}

/// A manifest of `p` 1.0.0 with these keys too.
pub(super) fn manifest(keys: Value) -> Value {
    let mut manifest = json!({ "name": "p", "version": "1.0.0" });
    manifest.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    manifest
}

/// The events of a hook file, with one handler.
pub(super) fn events(event: &str, handler: Value) -> Value {
    json!({ event: [{ "hooks": [handler] }] })
}

pub(super) fn read(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

pub(super) fn edit(sandbox: &Sandbox, path: &str, change: impl FnOnce(&mut Value)) {
    let mut value = read(sandbox, path);
    change(&mut value);
    sandbox.write(path, format!("{value:#}"));
}

/// The code and file of each of `owner`'s diagnostics.
pub(super) fn said(owner: &Value) -> Vec<(&str, &str)> {
    let diagnostics = owner["diagnostics"].as_array().unwrap().iter();
    diagnostics
        .map(|said| (said["code"].as_str().unwrap(), said["path"].as_str().unwrap_or_default()))
        .collect()
}
