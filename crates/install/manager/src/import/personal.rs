//! Naming what the user has given another host outside any plugin.
//!
//! None of it is copied. It goes on working where it is, a second copy would reach that host twice
//! after `connect`, and a server's settings often hold secrets.

use std::path::Path;

use plugwright_manifest::syntax::Node;
use plugwright_manifest::{Diagnostic, Hint, Remedy};

use super::files::{entries_in, folders_in, has_manifest, object_in, pairs};
use crate::codes;
use crate::names::plugin_name;

/// A note for each server in a settings file, its projects' servers included.
pub(super) fn servers(file: &Path) -> Vec<Diagnostic> {
    let settings = match object_in(file) {
        Ok(settings) => settings,
        Err(error) => return vec![note(format!("the servers there cannot be listed: {error}"))],
    };
    let mut notes = servers_of(&format!("`{}`", file.display()), pairs(&settings, "mcpServers"));
    for (folder, project) in pairs(&settings, "projects") {
        notes.extend(servers_of(&format!("the project `{folder}`"), pairs(project, "mcpServers")));
    }
    notes
}

/// A note for each of the `servers` that `owner` declares.
pub(super) fn servers_of(owner: &str, servers: &[(String, Node)]) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for (name, server) in servers.iter().filter(|(_, server)| !is_ours(server)) {
        // The user fills in the rest, since a command line or an address may hold a secret.
        let plugin = plugin_name(name);
        let add = if server.get("command").is_some() {
            Remedy::AddStdioServer { name: Some(plugin) }
                .worded("run {}, with `--env` for each variable")
        } else if ["url", "httpUrl"].iter().any(|key| server.get(key).is_some()) {
            Remedy::AddHttpServer { name: plugin }.worded("run {}, with `--header` for each header")
        } else {
            // It only holds settings for a plugin's server.
            continue;
        };
        let hint = Hint::from("to give it to every agent, ") + add + ", and remove it there";
        notes.push(stays(format!("the server `{name}` of {owner}")).with_hint(hint));
    }
    notes
}

/// A note if a settings file has hooks of the user's own.
pub(super) fn hooks(file: &Path) -> Option<Diagnostic> {
    let settings = object_in(file).ok()?;
    let has_own = |(_, hooks): &&(String, Node)| {
        hooks.one_or_many().iter().any(|hook| hook.is_map() && !is_ours(hook))
    };
    let events: Vec<_> = pairs(&settings, "hooks")
        .iter()
        .filter(has_own)
        .map(|(event, _)| format!("`{event}`"))
        .collect();
    if events.is_empty() {
        return None;
    }
    Some(stays(format!("each hook on {} in `{}`", events.join(", "), file.display())))
}

/// A note for each skill in `home`.
pub(super) fn skills(home: &Path) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for (name, folder) in folders_in(&home.join("skills")) {
        if folder.join("SKILL.md").is_file() || has_manifest(&folder) {
            let hint = Hint::from("to give it to every agent, ")
                + Remedy::Link.worded_or("run {} on", "link")
                + format!(" `{}`", folder.display());
            notes.push(stays(format!("the personal skill `{name}`")).with_hint(hint));
        }
    }
    notes
}

/// A note for each skill in `home`, and for each other folder of the user's own parts.
pub(super) fn folders(home: &Path) -> Vec<Diagnostic> {
    let mut notes = skills(home);
    for folder in ["commands", "agents"].map(|name| home.join(name)) {
        // A single file that `connect` wrote bears no mark, so none is named as the user's.
        if !entries_in(&folder).is_empty() {
            notes.push(stays(format!("any file of your own in `{}`", folder.display())));
        }
    }
    notes
}

/// Whether an entry only leads to Plugwright, as those that `connect` writes do.
fn is_ours(entry: &Node) -> bool {
    let is_gateway = entry
        .get("args")
        .is_some_and(|args| args.one_or_many().iter().any(|word| word.as_text() == Some("serve")));
    let text = entry.json();
    let is_hook = text.contains("hooks run") || text.contains("hooks read-only");
    text.contains("plugwright") && (is_gateway || is_hook)
}

fn stays(part: String) -> Diagnostic {
    note(format!("{part} stays there, since it belongs to no installed plugin"))
}

fn note(message: String) -> Diagnostic {
    Diagnostic::new(codes::IMPORT_LEFT_OUT, message)
}
