//! `cargo xtask ship`: what a user gets works outside the checkout.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use crate::process::{self, cargo, command, workspace_root};
use crate::{dist, peers};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A folder outside the checkout, so that none of its settings or files can help a build.
struct Outside(tempfile::TempDir);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Try only these packages, which `cargo xtask dist` has built
    #[arg(long, value_name = "DIR")]
    packages: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let outside = Outside(tempfile::tempdir()?);
    if let Some(packages) = &args.packages {
        return outside.install_packages(&std::path::absolute(packages)?);
    }
    let address = format!("file://{}", workspace_root().to_string_lossy().replace('\\', "/"));
    println!("== from git");
    outside.install("from-git", &["--locked", "--git", &address, "plugwright-cli"])?;
    println!("== from packaged crates");
    outside.unpack_crates()?;
    outside.install("from-crates", &["--path", &format!("plugwright-cli-{VERSION}")])?;
    println!("== one library crate alone");
    outside.use_one_library()?;
    println!("== building the packages, without optimisation");
    let packages = outside.path("packages");
    dist::build("dev", &process::target_folder("ship"), &packages)?;
    outside.install_packages(&packages)
}

impl Outside {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The builds share one folder, so that third-party crates are compiled once.
    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = cargo(arguments);
        cargo.current_dir(self.0.path()).env("CARGO_TARGET_DIR", process::target_folder("ship"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    }

    fn install(&self, root: &str, source: &[&str]) -> Result<()> {
        process::run(self.cargo(&["install", "--debug", "--root", root]).args(source))?;
        let program = self.path(root).join("bin/plugwright");
        self.run_main_job(root, &program)?;
        ensure!(!self.has_search_by_meaning(root, &program)?, "`semantic` is on by default");
        Ok(())
    }

    fn try_packaged(&self, root: &str, program: &Path) -> Result<()> {
        self.run_main_job(root, program)?;
        ensure!(self.has_search_by_meaning(root, program)?, "the package lacks `semantic`");
        let mut files = WalkDir::new(self.path(root)).into_iter().flatten();
        let notices = files.find(|file| file.file_name() == dist::NOTICES);
        let notices = notices.context("the package lacks the licences of its crates")?;
        let has_quickjs = fs::read_to_string(notices.path())?.contains("Fabrice Bellard");
        ensure!(has_quickjs, "the licences leave out a C library inside a crate");
        Ok(())
    }

    /// A search with a model that cannot be used still succeeds, and says what is missing.
    fn has_search_by_meaning(&self, root: &str, program: &Path) -> Result<bool> {
        let set = ["config", "set", "search.model", "absent/model"];
        process::run(self.plugwright(root, program).args(set))?;
        let search = self.plugwright(root, program).args(["search", "notes"]).output()?;
        ensure!(search.status.success(), "search does not go by words without its model");
        Ok(!String::from_utf8_lossy(&search.stderr).contains("--features semantic"))
    }

    /// The program, with its own home and those of other agents under `root`.
    fn plugwright(&self, root: &str, program: &Path) -> Command {
        let root = self.path(root);
        let mut plugwright = command(program);
        plugwright.current_dir(self.0.path()).env("HOME", &root).env("USERPROFILE", &root);
        plugwright.env("PLUGWRIGHT_HOME", root.join("home"));
        plugwright.env("CLAUDE_CONFIG_DIR", root.join("claude"));
        plugwright
    }

    fn install_packages(&self, packages: &Path) -> Result<()> {
        println!("== from the archive");
        let name = format!("plugwright-{VERSION}-{ARCH}-{OS}");
        self.unpack(&packages.join(format!("{name}.tar.gz")))?;
        self.try_packaged(&name, &self.path(&name).join("plugwright"))?;

        println!("== from the wheel");
        let python = peers::virtual_environment(&self.path("from-wheel"))?;
        let mut pip = command(&python);
        pip.args(["-m", "pip", "install", "--quiet", "--no-index", "--find-links"]);
        process::run(pip.arg(packages).arg("plugwright").current_dir(self.0.path()))?;
        self.try_packaged("from-wheel", &python.with_file_name(format!("plugwright{EXE_SUFFIX}")))?;

        println!("== from the npm packages");
        let prefix = self.path("from-npm");
        let mut npm = command(peers::script("npm"));
        npm.args(["install", "--global", "--offline", "--prefix"]).arg(&prefix);
        process::run(npm.args(dist::files_ending(packages, ".tgz")?).current_dir(self.0.path()))?;
        let programs = if cfg!(windows) { prefix } else { prefix.join("bin") };
        self.try_packaged("from-npm", &programs.join(peers::script("plugwright")))
    }

    /// Installs a plugin, and sees its skill reach a turn and an agent's folder.
    fn run_main_job(&self, root: &str, program: &Path) -> Result<()> {
        let plugwright = || self.plugwright(root, program);
        process::run(
            plugwright()
                .args(["marketplace", "add"])
                .arg(workspace_root().join("fixtures/marketplace")),
        )?;
        process::run(plugwright().args(["add", "release-notes"]))?;
        process::run(plugwright().args(["new", &format!("{root}/sample"), "--with", "mcp,hooks"]))?;
        let turn: Value =
            serde_json::from_str(&process::read(plugwright().args(["turn", "$draft", "--json"]))?)?;
        let mut kinds =
            turn["fragments"].as_array().into_iter().flatten().map(|fragment| &fragment["kind"]);
        ensure!(
            kinds.any(|kind| kind == "skills.selected_skill_instructions"),
            "the skill did not reach the turn"
        );
        process::run(plugwright().args(["connect", "claude", "--write"]))?;
        ensure!(
            self.path(root).join("claude/skills/release-notes").exists(),
            "the agent got no skill"
        );
        let wrong_usage = plugwright().arg("--no-such-option").output()?;
        ensure!(wrong_usage.status.code() == Some(2), "the exit status is lost on the way");
        Ok(())
    }

    fn unpack(&self, archive: &Path) -> Result<()> {
        let file =
            File::open(archive).with_context(|| format!("cannot read `{}`", archive.display()))?;
        Ok(tar::Archive::new(flate2::read::GzDecoder::new(file)).unpack(self.0.path())?)
    }

    /// Packages the workspace, and has the unpacked crates stand in for published ones.
    fn unpack_crates(&self) -> Result<()> {
        let target = self.path("packaging");
        let mut package =
            cargo(&["package", "--workspace", "--no-verify", "--allow-dirty", "--quiet"]);
        process::run(
            package
                .args(["--exclude", "xtask", "--exclude", "plugwright-tests", "--target-dir"])
                .arg(&target),
        )?;
        let mut config = "[patch.crates-io]\n".to_owned();
        for entry in fs::read_dir(target.join("package"))? {
            let file = entry?.path();
            let name = file
                .file_name()
                .and_then(|name| name.to_str()?.strip_suffix(&format!("-{VERSION}.crate")));
            let Some(name) = name else { continue };
            self.unpack(&file)?;
            config += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
        }
        write(&self.path(".cargo/config.toml"), &config)
    }

    fn use_one_library(&self) -> Result<()> {
        let manifest = format!(
            "[package]\nname = \"scratch\"\nedition = \"2024\"\n\n[dependencies]\nplugwright-loaders = \"{VERSION}\"\n"
        );
        write(&self.path("scratch/Cargo.toml"), &manifest)?;
        let example = self.path(&format!("plugwright-loaders-{VERSION}/examples/load_folder.rs"));
        write(&self.path("scratch/src/main.rs"), &fs::read_to_string(example)?)?;
        let mut scratch =
            self.cargo(&["run", "--quiet", "--manifest-path", "scratch/Cargo.toml", "--"]);
        let printed = process::read(
            scratch.arg(workspace_root().join("fixtures/marketplace/plugins/release-notes")),
        )?;
        ensure!(printed.contains("release-notes:draft"), "the loader found no skill:\n{printed}");
        Ok(())
    }
}

fn write(file: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(file.parent().context("a file has no folder")?)?;
    Ok(fs::write(file, text)?)
}
