//! All plugins together, and the views over the active ones.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use plugwright_manifest::{
    Diagnostic, Hint, HookAction, HookHandler, McpServerDeclaration, Remedy, ServerClaim,
    ServerNames, text,
};
use serde::Serialize;

use crate::{LoadedComponents, LoadedPlugin, PluginHookSource, codes};

const MAX_SUMMARY_CHARACTERS: usize = 1024;

/// How the host is signed in, as far as plugins are concerned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AuthMode {
    /// Straight to a model, with no backend that could run apps.
    #[default]
    Direct,
    /// Through the host's backend, which has a route to apps.
    Apps,
}

/// A snapshot of every configured plugin. Cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PluginLoadOutcome {
    plugins: Arc<Vec<LoadedPlugin>>,
}

/// A folder of skills and the plugin that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginSkillRoot<'a> {
    /// The folder.
    pub path: &'a Path,
    /// The plugin's key in the config.
    pub plugin: &'a str,
    /// The prefix of its skills' names.
    pub namespace: &'a str,
    /// The plugin's folder.
    pub plugin_root: &'a Path,
}

/// What a model may be told about a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CapabilitySummary {
    /// Its key in the config.
    pub config_name: String,
    /// The name to show.
    pub display_name: String,
    /// One bounded line that cannot close a marker.
    pub description: Option<String>,
    /// Whether it may have a usable skill.
    pub has_skills: bool,
    /// Its enabled servers.
    pub mcp_server_names: Vec<String>,
    /// Its connectors.
    pub app_connector_ids: Vec<String>,
}

impl PluginLoadOutcome {
    /// Sorts the plugins by config name, and applies `auth`.
    ///
    /// Without a route to apps, apps are set aside. With one, so is a server that has the name of
    /// one of its plugin's apps. That is the view of a host whose backend routes every connector;
    /// the registry takes all that a plugin declares, and decides for each connector.
    pub fn new(mut plugins: Vec<LoadedPlugin>, auth: AuthMode) -> Self {
        plugins.sort_by(|one, other| one.config_name.cmp(&other.config_name));
        for plugin in &mut plugins {
            let LoadedComponents { apps, mcp_servers, .. } = &mut plugin.components;
            match auth {
                AuthMode::Direct => plugin.unrouted_apps.append(apps),
                AuthMode::Apps => {
                    let is_app = |server: &mut McpServerDeclaration| {
                        apps.iter().any(|app| app.name == server.name)
                    };
                    plugin.replaced_servers.extend(mcp_servers.extract_if(.., is_app));
                }
            }
        }
        for (index, warning) in shadowing_warnings(&plugins) {
            plugins[index].diagnostics.push(warning);
        }
        Self { plugins: Arc::new(plugins) }
    }

    /// Every configured plugin, for diagnosis.
    pub fn plugins(&self) -> &[LoadedPlugin] {
        &self.plugins
    }

    /// The plugin with this key in the config.
    pub fn plugin(&self, config_name: &str) -> Option<&LoadedPlugin> {
        let index =
            self.plugins.binary_search_by(|plugin| plugin.config_name.as_str().cmp(config_name));
        index.ok().map(|index| &self.plugins[index])
    }

    /// The plugins that are enabled and loaded.
    pub fn active_plugins(&self) -> impl Iterator<Item = &LoadedPlugin> {
        self.plugins.iter().filter(|plugin| plugin.is_active())
    }

    /// Each plugin with its components, for a host that decides for each connector whether it has a
    /// route. The servers and apps that the [`AuthMode`] set aside are among them.
    pub fn effective_components(
        &self,
    ) -> impl Iterator<Item = (&LoadedPlugin, Cow<'_, LoadedComponents>)> {
        self.active_plugins().map(|plugin| {
            let mut components = Cow::Borrowed(&plugin.components);
            if !plugin.replaced_servers.is_empty() || !plugin.unrouted_apps.is_empty() {
                components.to_mut().mcp_servers.extend_from_slice(&plugin.replaced_servers);
                components.to_mut().apps.extend_from_slice(&plugin.unrouted_apps);
            }
            (plugin, components)
        })
    }

    /// The folders of skills, sorted, each once.
    pub fn effective_skill_roots(&self) -> Vec<&Path> {
        self.effective_plugin_skill_roots().into_iter().map(|root| root.path).collect()
    }

    /// The same folders, each with its plugin.
    pub fn effective_plugin_skill_roots(&self) -> Vec<PluginSkillRoot<'_>> {
        let roots = self.active_plugins().flat_map(|plugin| {
            plugin.skill_roots.iter().map(move |path| PluginSkillRoot {
                path,
                plugin: &plugin.config_name,
                namespace: plugin.namespace(),
                plugin_root: plugin.root.as_deref().unwrap_or(path),
            })
        });
        let mut roots: Vec<_> = roots.collect();
        roots.sort_by_key(|root| root.path.as_os_str());
        roots.dedup_by_key(|root| root.path.as_os_str());
        roots
    }

    /// The enabled servers by name, each with its plugin.
    ///
    /// The first of a name wins, except that an untrusted server takes no name from a trusted one.
    pub fn effective_mcp_servers(&self) -> BTreeMap<&str, (&LoadedPlugin, &McpServerDeclaration)> {
        let winners = server_names(&self.plugins).winners.into_iter();
        winners.map(|(name, claim)| (name, (&self.plugins[claim.owner], claim.server))).collect()
    }

    /// Connector ids, each at its first occurrence.
    pub fn effective_apps(&self) -> Vec<&str> {
        first_connector_ids(self.active_plugins())
    }

    /// Hooks, in plugin order.
    pub fn effective_plugin_hook_sources(&self) -> Vec<&PluginHookSource> {
        self.active_plugins().flat_map(|plugin| &plugin.hooks).collect()
    }

    /// What went wrong in loading those hooks, in plugin order.
    pub fn effective_plugin_hook_warnings(&self) -> Vec<&Diagnostic> {
        self.active_plugins().flat_map(|plugin| &plugin.hook_load_warnings).collect()
    }

    /// Whether these hooks cannot run without every plugin's servers.
    ///
    /// An `mcp_tool` hook calls a server, and Cursor's `beforeMCPExecution` is told a server's command.
    pub fn hooks_need_servers(&self) -> bool {
        let needs_servers = |hook: &HookHandler| {
            hook.event.eq_ignore_ascii_case("beforeMCPExecution")
                || matches!(hook.action, HookAction::McpTool { .. })
        };
        self.active_plugins().any(|plugin| plugin.hook_handlers().any(needs_servers))
    }

    /// A summary of each plugin that has a skill, a server or an app.
    pub fn capability_summaries(&self) -> Vec<CapabilitySummary> {
        self.active_plugins().filter_map(summary).collect()
    }
}

/// Shares out the names of the usable servers. A claim's owner is its plugin's index.
fn server_names(plugins: &[LoadedPlugin]) -> ServerNames<'_, usize> {
    let mut claims = Vec::new();
    for (owner, plugin) in plugins.iter().enumerate().filter(|(_, plugin)| plugin.is_active()) {
        for server in &plugin.mcp_servers {
            if server.policy.is_enabled() && server.policy.fault().is_none() {
                claims.push(ServerClaim { server, is_trusted: plugin.trusted, owner });
            }
        }
    }
    ServerNames::assign(claims)
}

/// A warning for each server that lost its name, with the index of its plugin.
fn shadowing_warnings(plugins: &[LoadedPlugin]) -> Vec<(usize, Diagnostic)> {
    let names = server_names(plugins);
    let mut warnings = Vec::new();
    for claim in &names.shadowed {
        let name = claim.server.name.as_str();
        let winner = &plugins[names.winners[name].owner].config_name;
        let loser = &plugins[claim.owner].config_name;
        let message = format!(
            "the server `{name}` of `{loser}` is not used: `{winner}` has a different one of that name"
        );
        let hint = Hint::from("to use this one, ")
            + Remedy::DisableServer { plugin: winner.to_string(), server: name.to_string() }.run();
        warnings
            .push((claim.owner, Diagnostic::new(codes::SERVER_SHADOWED, message).with_hint(hint)));
    }
    warnings
}

fn first_connector_ids<'a>(plugins: impl IntoIterator<Item = &'a LoadedPlugin>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let ids =
        plugins.into_iter().flat_map(|plugin| &plugin.apps).map(|app| app.connector_id.as_str());
    ids.filter(|id| seen.insert(*id)).collect()
}

fn summary(plugin: &LoadedPlugin) -> Option<CapabilitySummary> {
    let enabled = plugin.mcp_servers.iter().filter(|server| server.policy.is_enabled());
    let servers: BTreeSet<_> = enabled.map(|server| server.name.clone()).collect();
    if !plugin.has_enabled_skills() && servers.is_empty() && plugin.apps.is_empty() {
        return None;
    }
    let manifest = plugin.manifest.as_deref();
    Some(CapabilitySummary {
        config_name: plugin.config_name.clone(),
        display_name: prompt_safe(plugin.display_name()),
        description: manifest.and_then(|manifest| manifest.description.as_deref()).map(prompt_safe),
        has_skills: plugin.has_enabled_skills(),
        mcp_server_names: servers.into_iter().collect(),
        app_connector_ids: first_connector_ids([plugin]).into_iter().map(str::to_owned).collect(),
    })
}

fn prompt_safe(description: &str) -> String {
    let line = text::printable(&text::one_line(description)).replace('<', "&lt;");
    text::shorten(&line, MAX_SUMMARY_CHARACTERS).into_owned()
}
