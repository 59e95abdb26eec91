//! `connect`, `disconnect` and `status`, judged by the files that an agent would read.

mod contents;
mod faults;
mod following;
mod importing;
mod ownership;
mod projects;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_tests::{Sandbox, hook};
use serde_json::Value;

const AGENTS: [&str; 6] = ["claude", "codex", "gemini", "copilot", "opencode", "cursor"];
const AGENT_FOLDERS: [&str; 7] =
    [".claude", ".codex", ".gemini", ".copilot", ".config", ".cursor", ".agents"];
const SERVER: &str =
    r#"{"mcpServers": {"pantry": {"command": "cat", "env": {"KEY": "${PANTRY_KEY}"}}}}"#;

/// Publishes a plugin with one part of each common kind. `version` shows in its skill.
fn publish_kitchen(sandbox: &Sandbox, name: &str, version: &str) {
    let files = [
        (
            "skills/cook/SKILL.md",
            &*format!("---\nname: cook\ndescription: Cooks by {name} {version}.\n---\nBody.\n"),
        ),
        (&format!("skills/cook/notes/{version}.md"), "Salt."),
        ("commands/ship.md", "---\ndescription: Ships.\n---\nShip $ARGUMENTS.\n"),
        ("agents/critic.md", "---\ndescription: Criticises.\ntools: Read, Grep\n---\nBe frank.\n"),
        ("hooks/hooks.json", &hook("PreToolUse", "true")),
        (".mcp.json", SERVER),
    ];
    sandbox.publish(name, version, &files);
}

fn install_kitchen(sandbox: &Sandbox, name: &str) {
    publish_kitchen(sandbox, name, "1.0.0");
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", name, "--trust"]);
}

fn connect_all(sandbox: &Sandbox) -> Value {
    sandbox.ok(&[&["connect", "--write", "--json"], &AGENTS[..]].concat()).json()
}

fn json_in(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

/// Each file, link and folder in the agents' folders, with its permissions and content.
fn agent_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for folder in AGENT_FOLDERS {
        add_files(&sandbox.path(folder), &mut files);
    }
    files
}

fn add_files(path: &Path, files: &mut BTreeMap<PathBuf, String>) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    let content = if metadata.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            add_files(&entry.unwrap().path(), files);
        }
        String::new()
    } else if metadata.is_symlink() {
        format!("-> {}", path.read_link().unwrap().display())
    } else {
        fs::read_to_string(path).unwrap()
    };
    files.insert(path.to_owned(), format!("{:?} {content}", metadata.permissions()));
}

#[track_caller]
fn assert_up_to_date(sandbox: &Sandbox) {
    for host in sandbox.ok(&["status", "--json"]).json()["hosts"].as_array().unwrap() {
        assert_eq!(host["changes"], serde_json::json!([]), "{}", host["host"]);
    }
}
