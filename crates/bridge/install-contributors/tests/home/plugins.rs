use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use futures::executor::block_on;
use plugwright_install_contributors::install_local_plugins;
use plugwright_manager::{MarketplaceRequest, PluginsManager, Progress};
use plugwright_manifest::{HookHandler, LoadScope, PackagePath};
use plugwright_registry::{
    ExtensionContext, ExtensionRegistryBuilder, ThreadSettings, UnavailableGuard,
};
use serde_json::json;
use tempfile::TempDir;

use crate::{codes, skill, skills, write};

struct Home {
    folder: TempDir,
    manager: Arc<PluginsManager>,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let market = folder.path().join("market");
        let catalog = json!({ "name": "m", "plugins": [{ "name": "tides", "source": "./tides" }] });
        write(&market, ".claude-plugin/marketplace.json", catalog.to_string());
        write(&market, "tides/.claude-plugin/plugin.json", r#"{"name": "tides"}"#);
        let servers =
            json!({ "mcpServers": { "gauge": { "command": "${CLAUDE_PLUGIN_ROOT}/gauge" } } });
        write(&market, "tides/.mcp.json", servers.to_string());
        let hooks = json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": "true" }] }] } });
        write(&market, "tides/hooks/hooks.json", hooks.to_string());
        let manager = Arc::new(PluginsManager::new(folder.path().join("home")));
        manager.add_marketplace(&MarketplaceRequest::new(market.to_string_lossy())).unwrap();
        Self { folder, manager }
    }

    fn install(&self, description: &str, trust: bool) {
        write(self.folder.path(), "market/tides/skills/forecast/SKILL.md", skill(description));
        let mut plan = self.manager.plan_install(&["tides"]).unwrap();
        if trust {
            for candidate in plan.candidates() {
                candidate.consent();
            }
        }
        plan.commit().unwrap().remove(0).result.unwrap();
    }

    fn context(&self) -> ExtensionContext {
        let mut builder = ExtensionRegistryBuilder::new();
        install_local_plugins(&mut builder, self.manager.clone(), None);
        ExtensionContext::new(builder.build(), ThreadSettings::new("test")).next_turn()
    }
}

#[test]
fn every_part_carries_its_plugin_and_its_trust() {
    let home = Home::new();
    for trust in [false, true] {
        home.install("First.", trust);
        let context = home.context();
        let (servers, hooks) =
            (block_on(context.mcp_servers()), block_on(context.provided::<HookHandler>()));
        for origin in [&servers[0].origin, &hooks[0].origin, &block_on(context.plugins())[0].origin]
        {
            assert_eq!((&*origin.plugin, origin.is_trusted), ("tides@m", trust));
            assert!(origin.revision.is_some() && origin.data_root.is_some());
        }
    }
}

#[test]
fn a_step_keeps_its_snapshot_and_its_files_while_the_next_sees_the_change() {
    let home = Home::new();
    home.install("First.", false);
    let first = home.context();
    let origin = block_on(first.plugins())[0].origin.clone();
    for description in ["Second.", "Third."] {
        home.install(description, false);
    }
    assert_eq!(skills(&first), ["tides:forecast: First."]);
    assert_eq!(skills(&first.next_step()), ["tides:forecast: Third."]);

    home.manager.remove(&["tides"], false).unwrap();
    assert_eq!(skills(&first.next_step()), [""; 0]);
    let body = block_on(origin.read(&PackagePath::parse("skills/forecast/SKILL.md").unwrap()));
    assert_eq!(body.unwrap(), skill("First.").as_bytes());
    assert!(Path::new(&origin.root).is_dir());
}

/// The runtime has one thread, so a load that blocked it would never be released.
#[tokio::test]
async fn a_step_goes_on_while_another_tasks_load_is_slow() {
    let home = Home::new();
    home.install("First.", true);
    let (started, mut has_started) = tokio::sync::mpsc::unbounded_channel();
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let manager = PluginsManager::new(home.manager.home()).with_progress(move |progress| {
        if matches!(progress, Progress::Loading) {
            started.send(()).unwrap();
            released.lock().unwrap().recv_timeout(Duration::from_secs(60)).unwrap();
        }
    });
    let mut builder = ExtensionRegistryBuilder::new();
    install_local_plugins(&mut builder, Arc::new(manager), None);
    let first = ExtensionContext::new(builder.build(), ThreadSettings::new("test"));
    release.send(()).unwrap();
    let before = first.plugins().await[0].origin.clone();
    has_started.recv().await.unwrap();

    home.install("Second.", true);
    let second = first.next_step();
    let slow = tokio::spawn(async move { second.plugins().await });
    has_started.recv().await.unwrap();
    let body = before.read(&PackagePath::parse("skills/forecast/SKILL.md").unwrap()).await;
    assert_eq!(body.unwrap(), skill("First.").as_bytes());
    assert_eq!(first.mcp_servers().await.len(), 1);
    assert!(!slow.is_finished());

    release.send(()).unwrap();
    assert_ne!(slow.await.unwrap()[0].origin.revision, before.revision);
}

#[test]
fn a_host_of_hooks_alone_gets_servers_only_when_a_hook_calls_one() {
    let call = json!({ "type": "mcp_tool", "server": "gauge", "tool": "check" });
    for (handler, servers) in [(json!({ "type": "command", "command": "true" }), 0), (call, 1)] {
        let mut home = Home::new();
        let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": [handler] }] } });
        write(home.folder.path(), "market/tides/hooks/hooks.json", hooks.to_string());
        home.install("First.", true);
        home.manager = Arc::new(PluginsManager::new(home.manager.home()));
        home.manager.set_snapshot_scope(LoadScope::HooksOnly);
        let context = home.context();
        assert!(block_on(context.provided::<HookHandler>())[0].origin.is_trusted);
        assert_eq!(block_on(context.mcp_servers()).len(), servers);

        write(home.manager.home(), "config.toml", "");
        assert_eq!(block_on(context.next_step().provided::<UnavailableGuard>()).len(), 1);
    }
}

#[test]
fn a_mistake_in_the_config_does_not_switch_off_a_running_hosts_hooks() {
    let home = Home::new();
    home.install("First.", true);
    let context = home.context();
    assert_eq!(block_on(context.provided::<HookHandler>()).len(), 1);
    write(home.manager.home(), "config.toml", "[plugins");
    assert_eq!(block_on(context.next_step().provided::<HookHandler>()).len(), 1);
    assert_eq!(codes(&context), ["home-unreadable"]);
}

#[test]
fn a_thread_hears_once_of_a_plugin_that_did_not_load() {
    let home = Home::new();
    write(home.manager.home(), "config.toml", "[plugins.\"gone@m\"]\nenabled = true\n");
    let context = home.context();
    skills(&context);
    assert_eq!(codes(&context), ["plugin-inactive"]);
    skills(&context.next_step());
    assert_eq!(codes(&context), [""; 0]);
}
