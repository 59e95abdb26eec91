//! MCP servers. Each entry starts `plugwright serve`, so no command or secret of a plugin is in it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use plugwright_manifest::variables::{self, DATA_NAMES, EDITOR_NAMES, ENV_PREFIX, ROOT_NAMES};
use plugwright_manifest::{McpServerDeclaration, McpTransport, PermissionKind};
use plugwright_outcome::LoadedPlugin;
use serde_json::{Value, json};

use super::Renderer;
use crate::Launcher;
use crate::agents::ServerSettings;
use crate::settings::{self, Entry};

#[derive(Default)]
pub(crate) struct Server {
    /// The program and its arguments.
    pub(crate) words: Vec<String>,
    /// The names of the user's variables that the server needs.
    pub(crate) variables: BTreeSet<String>,
    pub(crate) startup_timeout: Option<Duration>,
    pub(crate) tool_timeout: Option<Duration>,
}

impl Server {
    pub(crate) fn command_and_arguments(&self) -> Value {
        json!({ "command": self.words.first(), "args": self.words.get(1..) })
    }
}

impl<'a> Renderer<'a> {
    /// The plugin's servers that can be delivered. The others are reported.
    pub(super) fn usable_servers(
        &mut self,
        plugin: &'a LoadedPlugin,
    ) -> Vec<&'a McpServerDeclaration> {
        let mut usable = Vec::new();
        for server in plugin.declared_servers().filter(|server| server.policy.is_enabled()) {
            let part = format!("server `{}`", server.name);
            if !plugin.trusted {
                self.lose_untrusted(plugin, part);
            } else if server.name.contains(['$', '{', '%']) || server.name.starts_with('-') {
                // Agents expand variables in an entry's arguments.
                self.lose(&plugin.config_name, part, "its name cannot be passed as an argument");
            } else {
                usable.push(server);
            }
        }
        usable
    }

    pub(super) fn server(
        &self,
        launcher: &Launcher,
        plugin: &LoadedPlugin,
        server: &McpServerDeclaration,
        more_arguments: &[&str],
    ) -> Server {
        let id = &plugin.config_name;
        let host = self.connection.agent.key();
        let arguments =
            ["serve", "--server", &server.name, "--plugin", id, "--host", host, "--no-hooks"];
        // An entry that is committed must not depend on one teammate's options.
        let is_portable = launcher.home.is_none();
        let options = if is_portable { None } else { self.snapshot.config().plugin_options(id) };
        let mut variables = variables_of(server, &json!(options));
        if let Some(granted) = &plugin.sandbox {
            variables.extend(granted.values(PermissionKind::Variable));
        }
        if is_portable {
            variables.insert("PLUGWRIGHT_HOME".to_owned());
        }
        Server {
            words: launcher.words(&[&arguments, more_arguments].concat()),
            variables,
            startup_timeout: server.startup_timeout,
            tool_timeout: server.tool_timeout,
        }
    }

    /// Returns each delivered server's name in the agent, by its name in the plugin.
    pub(super) fn server_entries(
        &mut self,
        plugin: &'a LoadedPlugin,
        place: &ServerSettings,
    ) -> BTreeMap<String, String> {
        let id = &plugin.config_name;
        let file = place.file(&self.connection.folder, self.connection.project.as_deref());
        let mut names = BTreeMap::new();
        for server in self.usable_servers(plugin) {
            let value = (place.entry)(&self.server(
                &self.settings_launcher,
                plugin,
                server,
                place.arguments,
            ));
            let present = self
                .present_servers
                .get_or_insert_with(|| settings::value_of(&file)[place.key].clone());
            let own = server.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
            let candidates =
                [own.clone(), format!("{}-{own}", super::names::slug(plugin.namespace()))];
            // An entry that starts the same command is this server's, whatever was added to it.
            let is_ours =
                |found: &Value| ["command", "args"].iter().all(|key| found[key] == value[key]);
            let is_taken = |name: &str| present.get(name).is_some_and(|found| !is_ours(found));
            let name = self.names.assign(id, &candidates, |name| file.join(name), is_taken);
            let container = vec![place.key.to_owned()];
            let entry = Entry { plugin: id.clone(), container, name: Some(name.clone()), value };
            let seed = if file.extension().is_some_and(|it| it == "toml") { "" } else { "{}\n" };
            self.settings(file.clone(), seed).entries.push(entry);
            self.delivered.servers += 1;
            names.insert(server.name.clone(), name);
        }
        names
    }
}

fn variables_of(server: &McpServerDeclaration, options: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    match &server.transport {
        McpTransport::Stdio(stdio) => names.extend(stdio.env_vars.iter().cloned()),
        McpTransport::Http(http) => {
            names.extend(http.env_headers.values().chain(&http.bearer_token_env_var).cloned());
        }
        _ => {}
    }
    variables::expand(&json!([server.transport, options]).to_string(), |name, _| {
        names.insert(name.trim_start_matches(ENV_PREFIX).to_owned());
        None
    });
    let own_names = [ROOT_NAMES, DATA_NAMES, EDITOR_NAMES, &["CLAUDE_PROJECT_DIR"]].concat();
    names.retain(|name| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !own_names.contains(&&**name)
    });
    names
}
