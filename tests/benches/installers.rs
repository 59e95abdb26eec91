//! Installing one repository's skills into Claude Code's folder, beside `skills` and APM.
//!
//! `PLUGWRIGHT_SKILLS` and `PLUGWRIGHT_APM` name those programs, and `PLUGWRIGHT_BENCH_BINARY`
//! another build of this one. Every run has a new home and no network.

#[cfg(target_os = "linux")]
#[path = "../tests/hosts/rig/network.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod network;

#[cfg(target_os = "linux")]
fn main() {
    if let Some(output) = network::rerun_offline(&[], std::process::Stdio::inherit()) {
        std::process::exit(output.status.code().unwrap_or(1));
    }
    measure::run();
}

#[cfg(not(target_os = "linux"))]
fn main() {}

#[cfg(target_os = "linux")]
mod measure {
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::time::Instant;

    use plugwright_tests::{Run, Sandbox, sandbox};

    const SKILLS: usize = 20;
    const PAGES_PER_SKILL: usize = 4;
    const RUNS: usize = if cfg!(debug_assertions) { 1 } else { 7 };

    struct Installer {
        name: &'static str,
        program: PathBuf,
        /// What a user runs once, before any install. It is not timed.
        setup: &'static [&'static str],
        verb: &'static str,
        flags: &'static [&'static str],
    }

    pub(super) fn run() {
        let peer = |variable: &str| {
            PathBuf::from(std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}")))
        };
        let binary = std::env::var_os("PLUGWRIGHT_BENCH_BINARY");
        let installers = [
            Installer {
                name: "plugwright",
                program: binary.unwrap_or(env!("CARGO_BIN_EXE_plugwright-test").into()).into(),
                setup: &["connect", "claude", "--write"],
                verb: "add",
                flags: &["--all"],
            },
            Installer {
                name: "skills",
                program: peer("PLUGWRIGHT_SKILLS"),
                setup: &[],
                verb: "add",
                flags: &["--global", "--agent", "claude-code", "--skill", "*", "--yes"],
            },
            Installer {
                name: "apm",
                program: peer("PLUGWRIGHT_APM"),
                setup: &[],
                verb: "install",
                flags: &["--global", "--target", "claude"],
            },
        ];
        for (shape, has_manifest) in [("one plugin", true), ("loose skills", false)] {
            let sandbox = sandbox!();
            generate(&sandbox, has_manifest);
            let folder = sandbox.path("folder").to_string_lossy().into_owned();
            for (kind, source, target) in [("a folder", &*folder, 5), ("git", "o/r", 3)] {
                let medians = compare(&sandbox, &installers, source);
                print!("{shape} from {kind}:");
                for (installer, median) in installers.iter().zip(&medians) {
                    match median {
                        Some(seconds) => print!(" {} {:.0} ms,", installer.name, seconds * 1e3),
                        None => print!(" {} cannot,", installer.name),
                    }
                }
                let own = medians[0].expect("plugwright installs every skill");
                let fastest = medians[1..].iter().flatten().copied().reduce(f64::min);
                let ratio = fastest.expect("a peer installs every skill") / own;
                println!(" {ratio:.1}x as fast as the faster (target: at least {target})");
            }
        }
    }

    /// Writes the same files as the folder `folder` and as GitHub's `o/r`.
    fn generate(sandbox: &Sandbox, has_manifest: bool) {
        for name in (0..SKILLS).map(|number| format!("skill-{number}")) {
            let description = "It says when to use it. ".repeat(8);
            let body = "A step.\n".repeat(400);
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n{body}");
            sandbox.write(format!("folder/skills/{name}/SKILL.md"), text);
            for page in 0..PAGES_PER_SKILL {
                let text = format!("A fact of {name}, page {page}.\n").repeat(200);
                sandbox.write(format!("folder/skills/{name}/references/{page}.md"), text);
            }
        }
        if has_manifest {
            let manifest = r#"{"name": "kit", "version": "1.0.0"}"#;
            sandbox.write("folder/.claude-plugin/plugin.json", manifest);
        }
        sandbox.copy("folder", "hub/o/r.git");
        sandbox.commit("hub/o/r.git");
        // A host keeps its objects packed. Packing them for each fetch would outweigh the install.
        sandbox.git("hub/o/r.git", &["repack", "-a", "-d", "--quiet"]);
    }

    /// The median seconds of each installer, over runs that take turns after one to warm up.
    /// `None` for an installer that does not deliver every skill.
    fn compare(sandbox: &Sandbox, installers: &[Installer], source: &str) -> Vec<Option<f64>> {
        let mut times = vec![Vec::new(); installers.len()];
        for _ in 0..=RUNS {
            for (installer, times) in installers.iter().zip(&mut times) {
                times.push(installer.time(sandbox, source));
            }
        }
        let median = |times: Vec<Option<f64>>| {
            let mut times: Vec<_> = times.into_iter().skip(1).collect::<Option<_>>()?;
            times.sort_by(f64::total_cmp);
            Some(times[times.len() / 2])
        };
        times.into_iter().map(median).collect()
    }

    impl Installer {
        fn time(&self, sandbox: &Sandbox, source: &str) -> Option<f64> {
            let home = tempfile::tempdir_in(sandbox.path("")).expect("a home");
            let home = home.path();
            let rule =
                format!("[url \"{}/\"]\ninsteadOf = https://github.com/\n", sandbox.url("hub"));
            sandbox.write(home.join(".gitconfig"), rule);
            for folder in [".claude", "work"] {
                std::fs::create_dir(home.join(folder)).expect("the folder is made");
            }
            if !self.setup.is_empty() {
                Run::of(self.command(home).args(self.setup)).exits(0);
            }
            // No installer should pay for flushing what another has left unwritten.
            Run::of(Command::new("sync").arg("-f").arg(home)).exits(0);
            let began = Instant::now();
            let run = Run::of(self.command(home).args([self.verb, source]).args(self.flags));
            let seconds = began.elapsed().as_secs_f64();
            let is_whole = run.code == Some(0) && count_skills(&home.join(".claude")) == SKILLS;
            if is_whole { Some(seconds) } else { None }
        }

        fn command(&self, home: &Path) -> Command {
            let mut command = Command::new(&self.program);
            command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
            command.env("HOME", home).current_dir(home.join("work"));
            for switch in ["GIT_CONFIG_NOSYSTEM", "DISABLE_TELEMETRY", "DO_NOT_TRACK"] {
                command.env(switch, "1");
            }
            command
        }
    }

    fn count_skills(path: &Path) -> usize {
        let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        let below: usize = entries.map(|entry| count_skills(&entry.path())).sum();
        below + usize::from(path.ends_with("SKILL.md"))
    }
}
