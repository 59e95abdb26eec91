//! Finds the gateway's entries that a user has pasted into an agent's settings. Beside a delivery
//! they would offer each tool and run each hook a second time, so the delivery replaces them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Connection;
use crate::agents::Agent;
use crate::gateway::{CLAUDE_SERVERS, SERVER, USUAL_KEY, hook_settings};
use crate::settings::{self, Entry, WantedSettings};

/// The options, each with one value, that leave a command serving every plugin.
const GENERAL_OPTIONS: [&str; 4] = ["--expose", "--home", "--host", "--project"];
/// The home of a command that names none, below the user's folder.
const DEFAULT_HOME: &str = ".plugwright";

/// Marks the pasted entries for this home in the user's settings as replaced.
pub(crate) fn replace(
    connection: &Connection,
    home: &Path,
    wanted: &mut BTreeMap<PathBuf, WantedSettings>,
) {
    let (file, key) = server_settings(connection);
    let server = &settings::value_of(&file)[key][SERVER];
    if is_gateway(server, home) {
        let entry = entry(&[key], Some(SERVER), server);
        wanted.entry(file).or_default().replaced.push(entry);
    }
    if let Some((file, _)) = hook_settings(connection.agent) {
        let file = connection.folder.join(file);
        for entry in forwarding_entries(&settings::value_of(&file), home) {
            wanted.entry(file.clone()).or_default().replaced.push(entry);
        }
    }
}

/// The file with the user's servers, and their key in it.
fn server_settings(connection: &Connection) -> (PathBuf, &'static str) {
    let folder = &connection.folder;
    if let Some(parts) = &Agent::of(connection.agent).parts {
        return (parts.servers.file(folder, None), parts.servers.key);
    }
    let inside = folder.join(CLAUDE_SERVERS);
    if folder.ends_with(connection.agent.home_folder()) && !inside.exists() {
        return (folder.with_file_name(CLAUDE_SERVERS), USUAL_KEY);
    }
    (inside, USUAL_KEY)
}

fn is_gateway(server: &Value, home: &Path) -> bool {
    // OpenCode has the program and its arguments in one list.
    let lists = [&server["command"], &server["args"]].into_iter();
    let values = lists.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let words: Vec<_> = values.filter_map(Value::as_str).collect();
    matches!(&words[..], [program, "serve", options @ ..] if serves_all_of(home, program, options))
}

fn forwarding_entries(settings: &Value, home: &Path) -> Vec<Entry> {
    let is_pasted = |handler: &Value| {
        let words = handler["command"].as_str().and_then(shlex::split).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        matches!(&words[..], [program, "hooks", "run", _, options @ ..] if serves_all_of(home, program, options))
    };
    let mut entries = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        let Some(groups) = groups.as_array() else { continue };
        // The last comes first, so that removing a group moves none that is still to be edited.
        for (index, group) in groups.iter().enumerate().rev() {
            let handlers =
                group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice);
            if !handlers.is_empty() && handlers.iter().all(is_pasted) {
                entries.push(entry(&["hooks", event], None, group));
                continue;
            }
            for handler in handlers.iter().filter(|handler| is_pasted(handler)) {
                entries.push(entry(&["hooks", event, &index.to_string(), "hooks"], None, handler));
            }
        }
    }
    entries
}

/// Whether a command is for this home, and for no one plugin, server or root of it.
fn serves_all_of(home: &Path, program: &str, options: &[&str]) -> bool {
    let mut named_home = None;
    for pair in options.chunks(2) {
        match pair {
            ["--home", folder] => named_home = Some(Path::new(*folder)),
            [option, _] if GENERAL_OPTIONS.contains(option) => {}
            _ => return false,
        }
    }
    if let Some(named_home) = named_home {
        return named_home == home;
    }
    Path::new(program).file_stem().is_some_and(|name| name == SERVER)
        && std::env::home_dir().is_some_and(|folder| folder.join(DEFAULT_HOME) == home)
}

fn entry(container: &[&str], name: Option<&str>, value: &Value) -> Entry {
    Entry {
        plugin: String::new(),
        container: container.iter().map(|&key| key.to_owned()).collect(),
        name: name.map(str::to_owned),
        value: value.clone(),
    }
}
