//! A scratch folder with a home, marketplaces and repositories in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use plugwright::manager::PluginsManager;
use serde_json::{Value, json};

use crate::{FAULT_MARK, FAULT_VARIABLE, Run};

/// The home's name has a space and an accent, as real ones do.
const HOME: &str = "my plugíns";

/// A folder that is deleted when this is dropped. Relative paths start in it, and so do commands.
#[derive(Debug)]
pub struct Sandbox {
    program: PathBuf,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Sandbox {
    /// An empty sandbox for this build of `plugwright`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let folder = tempfile::tempdir().expect("a scratch folder");
        let root = if cfg!(unix) {
            folder.path().canonicalize().expect("it exists")
        } else {
            folder.path().to_owned()
        };
        Self { program: program.into(), root, _folder: folder }
    }

    /// The absolute form of a path in the sandbox.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    /// The Plugwright home.
    pub fn home(&self) -> PathBuf {
        self.path(HOME)
    }

    /// A manager of that home, in this process.
    pub fn manager(&self) -> PluginsManager {
        PluginsManager::new(self.home()).with_system_requirements(None)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a folder above")).expect("the folder is made");
        fs::write(path, content).expect("the file is written");
    }

    /// The text of a file.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).expect("the file is read")
    }

    /// The sorted names in a folder; none if it does not exist.
    pub fn names_in(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// Copies a folder and all that is in it.
    pub fn copy(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) {
        let to = self.path(to);
        fs::create_dir_all(&to).expect("the folder is made");
        for entry in fs::read_dir(self.path(from)).expect("the folder is listed").flatten() {
            match entry.path().is_dir() {
                true => self.copy(entry.path(), to.join(entry.file_name())),
                false => drop(fs::copy(entry.path(), to.join(entry.file_name())).expect("a copy")),
            }
        }
    }

    /// Adds text to the end of `config.toml`.
    pub fn configure(&self, toml: &str) {
        let file = self.home().join("config.toml");
        self.write(&file, fs::read_to_string(&file).unwrap_or_default() + "\n" + toml + "\n");
    }

    /// Writes the catalog `name` with these entries into `folder`.
    pub fn catalog(&self, folder: &str, name: &str, entries: Value) {
        self.write(
            format!("{folder}/.claude-plugin/marketplace.json"),
            json!({ "name": name, "plugins": entries }).to_string(),
        );
    }

    /// Writes a plugin into the marketplace `m`, in the folder `market`, in place of any of its name.
    pub fn publish(&self, name: &str, version: &str, files: &[(&str, &str)]) {
        let folder = self.path("market/plugins").join(name);
        let _ = fs::remove_dir_all(&folder);
        self.write(
            folder.join(".claude-plugin/plugin.json"),
            json!({ "name": name, "version": version }).to_string(),
        );
        files.iter().for_each(|(path, content)| self.write(folder.join(path), content));
        let names = self.names_in("market/plugins").into_iter();
        self.catalog(
            "market",
            "m",
            names
                .map(|name| json!({ "source": format!("./plugins/{name}"), "name": name }))
                .collect(),
        );
    }

    /// Publishes a plugin at version 1.0.0 and installs it as `<name>@m`, untrusted.
    #[track_caller]
    pub fn install(&self, name: &str, files: &[(&str, &str)]) {
        self.publish(name, "1.0.0", files);
        self.ok(&["marketplace", "add", "./market"]);
        self.ok(&["add", &format!("{name}@m")]);
    }

    /// Runs `git` in `folder`, and returns what it printed.
    #[track_caller]
    pub fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let mut git = self.isolated(Path::new("git"));
        git.args(["-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        Run::of(git.args(arguments)).exits(0).stdout.trim().to_owned()
    }

    /// Commits all of `folder` on `main`, making it a repository if need be. Returns the commit.
    #[track_caller]
    pub fn commit(&self, folder: &str) -> String {
        if !self.path(folder).join(".git").exists() {
            self.git(folder, &["init", "--quiet", "--initial-branch=main"]);
        }
        self.git(folder, &["add", "--all"]);
        self.git(folder, &["commit", "--quiet", "--allow-empty", "--message=Change"]);
        self.git(folder, &["rev-parse", "HEAD"])
    }

    /// The `file://` address of a folder.
    pub fn url(&self, folder: &str) -> String {
        format!(
            "file:///{}",
            self.path(folder).to_string_lossy().replace('\\', "/").trim_start_matches('/')
        )
    }

    /// The program with these arguments, ready to be adjusted and started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.isolated(&self.program);
        command.env("PLUGWRIGHT_HOME", self.home()).args(arguments);
        command
    }

    /// Runs the program, however it ends.
    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs the program, and asserts that it succeeds.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Run {
        self.run(arguments).exits(0)
    }

    /// Runs the program with a fault (`fail`, `full` or `kill`) at its write number `step`.
    /// `None` means that it made fewer writes, and succeeded.
    #[track_caller]
    pub fn run_with_fault(&self, kind: &str, step: usize, arguments: &[&str]) -> Option<Run> {
        let run = Run::of(self.command(arguments).env(FAULT_VARIABLE, format!("{kind}:{step}")));
        if run.mentions(FAULT_MARK) {
            return Some(run);
        }
        run.exits(0);
        None
    }

    /// One plugin of `outcome --json`, or null.
    #[track_caller]
    pub fn plugin(&self, id: &str) -> Value {
        let outcome = self.ok(&["outcome", "--json"]).json();
        let plugins = outcome["plugins"].as_array().expect("a list of plugins");
        plugins.iter().find(|plugin| plugin["id"] == id).cloned().unwrap_or_default()
    }

    fn isolated(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let kept = ["PATH", "SYSTEMROOT"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(kept).env("HOME", &self.root).env("GIT_CONFIG_NOSYSTEM", "1");
        command.current_dir(&self.root).stdin(Stdio::null());
        command
    }
}
