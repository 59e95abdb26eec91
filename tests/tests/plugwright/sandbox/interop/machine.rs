//! One user with a home and a project, on a machine with one backend.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use plugwright_tests::{Run, Sandbox, sandbox};

const PROGRAM: &str = env!("CARGO_BIN_EXE_plugwright-test");
const NOBODY: u32 = 65534;

pub(super) struct Machine {
    /// Its folder is the user's home, and has the project in `project`.
    pub(super) files: Sandbox,
    /// The user, unless it is the one who runs the tests.
    user: Option<u32>,
    program: PathBuf,
}

impl Machine {
    /// One for the user who runs the tests and, if that is root, one for an ordinary user.
    pub(super) fn for_each_user(backend: &str) -> Vec<Self> {
        let is_root = Path::new("/proc/self").metadata().unwrap().uid() == 0;
        let users = if is_root { &[None, Some(NOBODY)][..] } else { &[None] };
        users.iter().map(|&user| Self::new(backend, user)).collect()
    }

    fn new(backend: &str, user: Option<u32>) -> Self {
        let mut machine = Self { files: sandbox!(), user, program: PROGRAM.into() };
        machine.files.configure(&format!("[sandbox]\nbackend = '{backend}'"));
        machine.files.write("project/README", "TEXT");
        // The build may lie in root's own home.
        if machine.command(PROGRAM).arg("--version").output().is_err() {
            machine.program = machine.files.path("plugwright");
            Run::of(Command::new("cp").arg(PROGRAM).arg(&machine.program)).exits(0);
        }
        machine
    }

    /// Publishes the plugin `p`, and trusts it in the sandbox.
    pub(super) fn install(&self, files: &[(&str, &str)]) {
        self.files.publish("p", "1.0.0", files);
        self.ok(&["marketplace", "add", "../market"]);
        self.ok(&["add", "p", "--sandbox"]);
    }

    /// A file in the data folder of `p`.
    pub(super) fn data(&self, name: &str) -> PathBuf {
        self.files.home().join("plugins/data/m/p").join(name)
    }

    /// A program that starts in the project as this user, who now owns all that the test has written.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let usual = self.files.command(&[]);
        command.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(self.files.path("project")).stdin(Stdio::null());
        if let Some(user) = self.user {
            let owner = format!("{user}:{user}");
            Run::of(Command::new("chown").args(["-R", &owner]).arg(self.files.path(""))).exits(0);
            command.uid(user).gid(user);
        }
        command
    }

    pub(super) fn program(&self) -> &Path {
        &self.program
    }

    pub(super) fn plugwright(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.program);
        command.args(arguments);
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.plugwright(arguments))
    }

    #[track_caller]
    pub(super) fn ok(&self, arguments: &[&str]) -> Run {
        self.run(arguments).exits(0)
    }
}
