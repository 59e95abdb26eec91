//! A home with one marketplace, `m`, whose manager counts its loads.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_manager::{MarketplaceRequest, PluginsManager, Progress};
use plugwright_outcome::PluginLoadOutcome;
use serde_json::json;

pub(crate) struct Home {
    folder: tempfile::TempDir,
    pub(crate) manager: PluginsManager,
    loads: Arc<AtomicUsize>,
}

impl Home {
    pub(crate) fn new() -> Self {
        let (folder, loads) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
        let counter = Arc::clone(&loads);
        let manager = manager_in(folder.path()).with_progress(move |progress| {
            counter.fetch_add(usize::from(progress == Progress::Loading), Ordering::SeqCst);
        });
        Self { folder, manager, loads }
    }

    /// A manager that shares nothing with the first but the disk, as another process would.
    pub(crate) fn other_manager(&self) -> PluginsManager {
        manager_in(self.folder.path())
    }

    pub(crate) fn loads(&self) -> usize {
        self.loads.load(Ordering::SeqCst)
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub(crate) fn configure(&self, more: &str) {
        self.write(
            "home/config.toml",
            fs::read_to_string(self.path("home/config.toml")).unwrap_or_default() + more,
        );
    }

    /// Offers `p`, with a skill, a hook, and a server and an app that share a name.
    pub(crate) fn publish(&self, version: &str) {
        self.write(
            "market/.agents/plugins/marketplace.json",
            json!({ "name": "m", "plugins": [{ "name": "p", "source": "./p" }] }).to_string(),
        );
        self.write(
            "market/p/.codex-plugin/plugin.json",
            json!({ "name": "p", "version": version }).to_string(),
        );
        self.write(
            "market/p/skills/s/SKILL.md",
            format!("---\ndescription: Version {version}\n---\n"),
        );
        self.write("market/p/.mcp.json", r#"{"tide": {"command": "tide"}}"#);
        self.write("market/p/.app.json", r#"{"apps": {"tide": {"id": "connector_1"}}}"#);
        self.write(
            "market/p/hooks/hooks.json",
            r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#,
        );
    }

    pub(crate) fn install(&self, version: &str) {
        self.publish(version);
        let manager = self.other_manager();
        manager
            .add_marketplace(&MarketplaceRequest::new(self.path("market").to_string_lossy()))
            .unwrap();
        manager.plan_install(&["p"]).unwrap().commit().unwrap().remove(0).result.unwrap();
    }

    pub(crate) fn outcome(&self) -> PluginLoadOutcome {
        self.manager.plugins_for_config(&self.manager.config().unwrap())
    }
}

fn manager_in(folder: &Path) -> PluginsManager {
    PluginsManager::new(folder.join("home")).with_system_requirements(None)
}
