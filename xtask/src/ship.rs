//! `cargo xtask ship`: what a user gets works outside the checkout.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::{self, cargo, command, workspace_root};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A folder outside the checkout, so that none of its settings or files can help a build.
struct Outside(tempfile::TempDir);

pub(crate) fn run() -> Result<()> {
    let outside = Outside(tempfile::tempdir()?);
    let address = format!("file://{}", workspace_root().to_string_lossy().replace('\\', "/"));
    println!("== from git");
    outside.install("from-git", &["--locked", "--git", &address, "plugwright-cli"])?;
    println!("== from packaged crates");
    outside.unpack_crates()?;
    outside.install("from-crates", &["--path", &format!("plugwright-cli-{VERSION}")])?;
    println!("== one library crate alone");
    outside.use_one_library()?;
    println!("all three run the main job");
    Ok(())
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
        let plugwright = || {
            let mut program = command(self.path(root).join("bin/plugwright"));
            program.current_dir(self.0.path()).env("PLUGWRIGHT_HOME", self.path(root).join("home"));
            program
        };
        process::run(
            plugwright()
                .args(["marketplace", "add"])
                .arg(workspace_root().join("fixtures/marketplace")),
        )?;
        process::run(plugwright().args(["add", "release-notes"]))?;
        process::run(plugwright().args(["new", &format!("{root}-sample"), "--with", "mcp,hooks"]))?;
        let turn: Value =
            serde_json::from_str(&process::read(plugwright().args(["turn", "$draft", "--json"]))?)?;
        let mut kinds =
            turn["fragments"].as_array().into_iter().flatten().map(|fragment| &fragment["kind"]);
        ensure!(
            kinds.any(|kind| kind == "skills.selected_skill_instructions"),
            "the skill did not reach the turn"
        );
        Ok(())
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
            tar::Archive::new(flate2::read::GzDecoder::new(File::open(&file)?))
                .unpack(self.0.path())?;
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
