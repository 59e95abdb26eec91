//! Plugins whose every file tells which release they are, and people who use them.

use std::path::PathBuf;
use std::process::Command;

use plugwright::manager::PluginsManager;
use plugwright::outcome::LoadedPlugin;
use plugwright_tests::{Run, Sandbox, hook, skill};
use serde_json::{Value, json};

/// Publishes a skill, a hook and a data file that all say `mark`.
pub(super) fn release(sandbox: &Sandbox, name: &str, version: &str, mark: &str) {
    let (skill, hook) = (skill(mark), hook("Stop", &format!("guard {mark}")));
    let files = [("skills/s/SKILL.md", &*skill), ("hooks/hooks.json", &hook), ("data.txt", mark)];
    sandbox.publish(name, version, &files);
}

/// The same, marked with its version, which needs these plugins at these ranges.
pub(super) fn release_needing(
    sandbox: &Sandbox,
    name: &str,
    version: &str,
    needs: &[(&str, &str)],
) {
    release(sandbox, name, version, version);
    let needs: Value =
        needs.iter().map(|(name, range)| json!({ "name": name, "version": range })).collect();
    sandbox.write(
        format!("market/plugins/{name}/.claude-plugin/plugin.json"),
        json!({ "name": name, "version": version, "dependencies": needs }).to_string(),
    );
}

/// The mark of a plugin, after checking that it loaded and that all of it is of one release.
#[track_caller]
pub(super) fn mark_of(plugin: &LoadedPlugin) -> String {
    assert_eq!(plugin.error, None);
    let mark = plugin.skills[0].declaration.description.clone();
    assert_eq!(
        std::fs::read_to_string(plugin.root.as_ref().unwrap().join("data.txt")).unwrap(),
        mark
    );
    mark
}

/// Somebody with a home, working in a folder.
#[derive(Clone)]
pub(super) struct Person<'a> {
    sandbox: &'a Sandbox,
    pub(super) home: PathBuf,
    folder: PathBuf,
}

impl<'a> Person<'a> {
    /// With the sandbox's own home, outside every project.
    pub(super) fn new(sandbox: &'a Sandbox) -> Self {
        Self { sandbox, home: sandbox.home(), folder: sandbox.path("") }
    }

    pub(super) fn within(&self, folder: &str) -> Self {
        std::fs::create_dir_all(self.sandbox.path(folder)).unwrap();
        Self { folder: self.sandbox.path(folder), ..self.clone() }
    }

    pub(super) fn with_home(&self, home: &str) -> Self {
        Self { home: self.sandbox.path(home), ..self.clone() }
    }

    pub(super) fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(&line.split(' ').collect::<Vec<_>>());
        command.current_dir(&self.folder).env("PLUGWRIGHT_HOME", &self.home);
        command
    }

    /// Runs the words of `line`.
    pub(super) fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    #[track_caller]
    pub(super) fn ok(&self, line: &str) -> Run {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub(super) fn fails(&self, line: &str) -> Run {
        self.run(line).exits(1)
    }

    pub(super) fn manager(&self) -> PluginsManager {
        PluginsManager::new(&self.home)
            .with_system_requirements(None)
            .with_working_folder(&self.folder)
    }

    pub(super) fn plugin(&self, id: &str) -> Option<LoadedPlugin> {
        self.manager().snapshot().unwrap().outcome().plugin(id).cloned()
    }

    /// The mark of the plugin that is loaded, or `-`.
    #[track_caller]
    pub(super) fn mark(&self, id: &str) -> String {
        self.plugin(id).filter(|plugin| plugin.enabled).as_ref().map_or("-".to_owned(), mark_of)
    }

    /// The folders that the store has of a plugin.
    pub(super) fn revisions(&self, id: &str) -> Vec<String> {
        let (plugin, marketplace) = id.split_once('@').unwrap();
        let mut names =
            self.sandbox.names_in(self.home.join("plugins/cache").join(marketplace).join(plugin));
        names.retain(|name| !name.starts_with('.'));
        names
    }

    #[track_caller]
    pub(super) fn has_left_nothing(&self) {
        assert_eq!(self.sandbox.names_in(self.home.join("plugins/cache")), [""; 0]);
        assert_eq!(self.sandbox.names_in(self.home.join("state/staging")), [""; 0]);
        assert_eq!(self.manager().snapshot().unwrap().outcome().plugins().len(), 0);
    }
}

/// Commits the folder `market`, and adds it by its address.
pub(super) fn with_git_market(sandbox: &Sandbox) -> Person<'_> {
    sandbox.commit("market");
    sandbox.ok(&["marketplace", "add", &sandbox.url("market")]);
    Person::new(sandbox)
}

/// Adds the folder `market` by a path that survives copying the sandbox.
pub(super) fn with_folder_market(sandbox: &Sandbox) -> Person<'_> {
    sandbox.configure("[marketplaces.m]\nsource_type = 'local'\nsource = '../market'");
    Person::new(sandbox)
}
