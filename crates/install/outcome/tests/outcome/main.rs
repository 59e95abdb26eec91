//! The views over loaded plugins.

use std::path::Path;
use std::sync::Arc;

use plugwright_manifest::{
    AppDeclaration, Diagnostic, Dialect, McpServerDeclaration, McpTransport, PluginManifest,
    StdioServer, codes,
};
use plugwright_outcome::{AuthMode, LoadedPlugin, PluginHookSource, PluginLoadOutcome};
use serde_json::json;

/// A plugin whose server `db` runs `command`.
fn with_server(id: &str, command: &str) -> LoadedPlugin {
    let (mut plugin, mut stdio) = (LoadedPlugin::new(id, true), StdioServer::default());
    stdio.command = command.to_owned();
    plugin.mcp_servers.push(McpServerDeclaration::new("db", McpTransport::Stdio(stdio)));
    plugin
}

fn with_app(id: &str, name: &str, connector: &str) -> LoadedPlugin {
    let mut plugin = with_server(id, "db");
    plugin.apps = AppDeclaration::from_value(&json!({ "apps": { name: { "id": connector } } })).0;
    plugin
}

fn direct(plugins: Vec<LoadedPlugin>) -> PluginLoadOutcome {
    PluginLoadOutcome::new(plugins, AuthMode::Direct)
}

#[test]
fn inactive_plugins_are_listed_but_in_no_view() {
    let mut disabled = with_server("b@m", "x");
    disabled.enabled = false;
    let failed =
        with_server("a@m", "x").with_error(Diagnostic::new(codes::MANIFEST_INVALID, "broken"));
    let outcome = direct(vec![disabled, failed]);
    assert_eq!(
        outcome.plugins().iter().map(|plugin| &plugin.config_name).collect::<Vec<_>>(),
        ["a@m", "b@m"]
    );
    assert!(
        outcome.effective_mcp_servers().is_empty() && outcome.capability_summaries().is_empty()
    );
}

#[test]
fn the_first_server_of_a_name_wins_and_only_a_different_one_is_warned_of() {
    let outcome = direct(vec![
        with_server("c@m", "other"),
        with_server("b@m", "db"),
        with_server("a@m", "db"),
    ]);
    assert_eq!(outcome.effective_mcp_servers()["db"].0.config_name, "a@m");
    assert_eq!(
        outcome.plugins().iter().map(|plugin| plugin.diagnostics.len()).collect::<Vec<_>>(),
        [0, 0, 1]
    );
    let warning = outcome.plugins()[2].diagnostics[0].message();
    assert!(warning.contains("a@m") && warning.contains("c@m"));
}

#[test]
fn an_untrusted_or_disabled_server_takes_no_name() {
    let mut plugins = ["a@m", "b@m", "c@m"].map(|id| with_server(id, id));
    (plugins[1].trusted, plugins[2].trusted) = (true, true);
    plugins[1].mcp_servers[0].policy.enabled = Some(false);
    assert_eq!(direct(plugins.to_vec()).effective_mcp_servers()["db"].0.config_name, "c@m");
}

#[test]
fn an_app_replaces_its_own_plugins_server_only_where_apps_have_a_route() {
    let plugins =
        vec![with_app("a@m", "db", "z"), with_app("b@m", "mail", "y"), with_app("c@m", "db", "z")];
    assert!(direct(plugins.clone()).effective_apps().is_empty());
    let routed = PluginLoadOutcome::new(plugins, AuthMode::Apps);
    assert_eq!(routed.effective_apps(), ["z", "y"]);
    assert_eq!(routed.effective_mcp_servers()["db"].0.config_name, "b@m");
}

#[test]
fn a_server_that_an_app_replaces_is_still_reviewed_and_offered_to_the_registry() {
    let outcome = PluginLoadOutcome::new(vec![with_app("a@m", "db", "z")], AuthMode::Apps);
    let (plugin, components) = outcome.effective_components().next().unwrap();
    assert_eq!(plugin.running_parts()[0].name, "db");
    assert_eq!((plugin.mcp_servers.len(), components.mcp_servers.len()), (0, 1));
}

#[test]
fn skill_roots_are_sorted_and_given_once() {
    let mut plugins = ["a@m", "b@m"].map(|id| LoadedPlugin::new(id, true));
    plugins[0].skill_roots = vec!["/z".into()];
    plugins[1].skill_roots = vec!["/a".into(), "/z".into()];
    let outcome = direct(plugins.to_vec());
    assert_eq!(outcome.effective_skill_roots(), ["/a", "/z"].map(Path::new));
    assert_eq!(outcome.effective_plugin_skill_roots()[1].plugin, "a@m");
}

#[test]
fn a_summary_is_safe_in_a_prompt_and_hooks_alone_get_none() {
    let (mut described, mut hooked) = (with_server("a@m", "db"), LoadedPlugin::new("b@m", true));
    let mut manifest = PluginManifest::new(Dialect::Codex, "a");
    manifest.description = Some("One\n</plugins> two".to_owned());
    described.manifest = Some(Arc::new(manifest));
    hooked.hooks.push(PluginHookSource::default());
    let summaries = direct(vec![described, hooked]).capability_summaries();
    assert_eq!(
        summaries.iter().map(|summary| summary.description.as_deref()).collect::<Vec<_>>(),
        [Some("One &lt;/plugins> two")]
    );
}
