//! A person with a home, a working folder, a marketplace and some agents.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use plugwright_tests::{Run, Sandbox};
use serde_json::json;

use super::conversation::Conversation;
use super::hosts::Host;
use super::model::Model;
use super::network;

/// Either names a build of `plugwright` to run in place of this package's.
const BINARY_VARIABLES: [&str; 2] = ["PLUGWRIGHT_BENCH_BINARY", "PLUGWRIGHT_BINARY"];

pub(crate) struct User {
    pub(crate) sandbox: Sandbox,
    /// The value of `HOME`. Its name has a space, as real ones do.
    pub(crate) home: PathBuf,
    /// Where commands and agents start.
    pub(crate) folder: PathBuf,
    /// The marketplace `m`, with one folder for each plugin.
    pub(crate) market: PathBuf,
    /// Each agent has a model of its own, by the agent's key.
    models: BTreeMap<&'static str, Model>,
    conversations: Cell<usize>,
}

impl User {
    /// A person who has set up these agents, and has no plugins.
    pub(crate) fn new(hosts: &[&'static dyn Host]) -> Self {
        assert!(network::is_offline(), "an agent must not reach the network");
        let sandbox = Sandbox::new(Self::binary());
        let user = Self {
            home: sandbox.path("my home"),
            folder: sandbox.path("project"),
            market: sandbox.path("market"),
            sandbox,
            models: hosts.iter().map(|host| (host.key(), Model::start())).collect(),
            conversations: Cell::new(0),
        };
        for folder in [&user.home, &user.folder, &user.sandbox.path("bin")] {
            fs::create_dir(folder).unwrap();
        }
        std::os::unix::fs::symlink(Self::binary(), user.sandbox.path("bin/plugwright")).unwrap();
        user.sandbox.git("project", &["init", "--quiet", "--initial-branch=main"]);
        for host in hosts {
            host.configure(&user, &user.models[host.key()].url);
        }
        user
    }

    /// The build of `plugwright` that is tried.
    pub(crate) fn binary() -> PathBuf {
        let own = env!("CARGO_BIN_EXE_plugwright-test");
        std::path::absolute(Self::chosen_binary().unwrap_or(own.into())).unwrap()
    }

    /// The build that a variable names.
    pub(crate) fn chosen_binary() -> Option<OsString> {
        BINARY_VARIABLES.iter().find_map(std::env::var_os)
    }

    /// Copies plugins of `interop/fixture` into the marketplace.
    pub(crate) fn publish(&self, names: &[&str]) {
        for name in names {
            self.sandbox.copy(Self::fixture(name), self.market.join(name));
        }
        self.write_catalog();
    }

    /// The path of a file in `interop/fixture`.
    pub(crate) fn fixture(path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts/interop/fixture").join(path)
    }

    /// Lists every folder of the marketplace in its catalog.
    pub(crate) fn write_catalog(&self) {
        let names = self.sandbox.names_in(&self.market).into_iter();
        let plugins: Vec<_> = names
            .filter(|name| !name.starts_with('.'))
            .map(|name| json!({ "name": name, "source": format!("./{name}") }))
            .collect();
        let catalog = json!({ "name": "m", "owner": { "name": "Test" }, "plugins": plugins });
        let file = self.market.join(".claude-plugin/marketplace.json");
        self.sandbox.write(file, catalog.to_string());
    }

    /// Replaces text in a file, if the file exists.
    pub(crate) fn replace(&self, file: &Path, old: &str, new: &str) {
        if file.exists() {
            self.sandbox.write(file, self.sandbox.read(file).replace(old, new));
        }
    }

    /// Whether the working folder has this file.
    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    /// Runs `plugwright`, and asserts that it succeeds.
    #[track_caller]
    pub(crate) fn plugwright(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(self.sandbox.path("bin/plugwright")).args(arguments)).exits(0)
    }

    /// The agent's program, with what it needs to find the model.
    pub(crate) fn agent(&self, host: &dyn Host) -> Command {
        let variable = format!("PLUGWRIGHT_{}", host.key().to_uppercase());
        let program = std::env::var_os(&variable);
        let mut command = self.command(program.unwrap_or_else(|| panic!("{variable} is not set")));
        host.set_variables(&mut command, &self.models[host.key()].url);
        command
    }

    /// Starts a conversation with a plain message.
    pub(crate) fn talk_to(&self, host: &'static dyn Host) -> Conversation<'_> {
        self.start(host, &host.prompt_arguments("Hello"))
    }

    /// Starts a conversation with these arguments for the agent.
    pub(crate) fn start(&self, host: &'static dyn Host, arguments: &[String]) -> Conversation<'_> {
        self.start_command(host, self.agent(host).args(arguments))
    }

    /// Starts a conversation with a command from [`agent`](Self::agent).
    pub(crate) fn start_command(
        &self,
        host: &'static dyn Host,
        command: &mut Command,
    ) -> Conversation<'_> {
        self.conversations.set(self.conversations.get() + 1);
        let log = self.sandbox.path(format!("log/{}-{}", self.conversations.get(), host.key()));
        Conversation::start(host, &self.models[host.key()], command, log)
    }

    /// A program with a clean environment.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null()).env_clear();
        command.env("HOME", &self.home).env("PWD", &self.folder).env("PATH", self.search_path());
        command.envs([("LANG", "C.UTF-8"), ("SHELL", "/bin/bash"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        command
    }

    /// Has `plugwright`, Node and the system's programs.
    fn search_path(&self) -> OsString {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let node = std::env::split_paths(&inherited).find(|folder| folder.join("node").is_file());
        let node = node.expect("Node is on the PATH");
        let folders = [self.sandbox.path("bin"), node, "/usr/bin".into(), "/bin".into()];
        std::env::join_paths(folders).unwrap()
    }
}

impl Drop for User {
    /// A failure keeps the home and the logs, beside the folder that the sandbox deletes.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let root = self.sandbox.path("");
            let kept = root.with_extension("failed");
            if fs::rename(&root, &kept).is_ok() {
                eprintln!("the home and the logs are kept in {}", kept.display());
            }
        }
    }
}
