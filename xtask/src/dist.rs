//! `cargo xtask dist`: an archive, a wheel and npm packages with the program for this system.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::process::{self, command, workspace_root};
use crate::{notices, peers};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
/// It is written beside `pyproject.toml`, where Maturin finds licence files by their names.
pub(crate) const NOTICES: &str = "NOTICE-THIRD-PARTY";
const DOCUMENTS: [&str; 5] =
    ["CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", NOTICES, "README.md"];
const NPM_LAUNCHER: &str = include_str!("../npm/plugwright.js");

/// The systems that the release workflow builds for.
const SYSTEMS: [System; 5] = [
    System { os: "linux", arch: "x86_64", npm_os: "linux", npm_cpu: "x64" },
    System { os: "linux", arch: "aarch64", npm_os: "linux", npm_cpu: "arm64" },
    System { os: "macos", arch: "x86_64", npm_os: "darwin", npm_cpu: "x64" },
    System { os: "macos", arch: "aarch64", npm_os: "darwin", npm_cpu: "arm64" },
    System { os: "windows", arch: "x86_64", npm_os: "win32", npm_cpu: "x64" },
];

/// A system as Rust and as npm name it.
struct System {
    os: &'static str,
    arch: &'static str,
    npm_os: &'static str,
    npm_cpu: &'static str,
}

/// One file of a package.
struct Member {
    name: String,
    content: Vec<u8>,
    is_program: bool,
}

pub(crate) fn run() -> Result<()> {
    let folder = process::target_folder("packages");
    build("dist", &process::target_folder(""), &folder)?;
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        println!("{:5.1} MB  {}", entry.metadata()?.len() as f64 / 1e6, entry.path().display());
    }
    Ok(())
}

/// Builds the program with this Cargo profile, and replaces `output` by a folder of its packages.
pub(crate) fn build(profile: &str, build_folder: &Path, output: &Path) -> Result<()> {
    let system = SYSTEMS.iter().find(|system| (system.os, system.arch) == (OS, ARCH));
    let system = system.with_context(|| format!("there are no packages for {OS} on {ARCH}"))?;
    if output.exists() {
        fs::remove_dir_all(output)?;
    }
    fs::write(workspace_root().join(NOTICES), notices::text()?)?;
    let program = build_wheel(profile, build_folder, output)?;

    let name = format!("plugwright-{VERSION}-{ARCH}-{OS}");
    write_archive(&output.join(format!("{name}.tar.gz")), &name, &[&program])?;

    let own = Member::json("package.json", &system.npm_manifest());
    let file = format!("plugwright-cli-{}-{}-{VERSION}.tgz", system.npm_os, system.npm_cpu);
    write_archive(&output.join(file), "package", &[&own, &program])?;

    let common = Member::json("package.json", &common_npm_manifest());
    let launcher =
        Member { name: "plugwright.js".to_owned(), content: NPM_LAUNCHER.into(), is_program: true };
    write_archive(
        &output.join(format!("plugwright-{VERSION}.tgz")),
        "package",
        &[&common, &launcher],
    )
}

/// The files in `folder` whose names end so, sorted.
pub(crate) fn files_ending(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read `{}`", folder.display()));
    let mut files = entries?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.to_string_lossy().ends_with(ending));
    files.sort();
    Ok(files)
}

/// Maturin runs Cargo, and tags the wheel with the oldest system that the program runs on.
///
/// Returns the program from inside the wheel, so that every package carries the same one.
fn build_wheel(profile: &str, build_folder: &Path, output: &Path) -> Result<Member> {
    let python = peers::MATURIN.provide()?;
    let mut maturin = command(&python);
    maturin.args(["-m", "maturin", "build", "--profile", profile, "--out"]).arg(output);
    process::run(maturin.env("CARGO_TARGET_DIR", build_folder))?;

    let wheel = files_ending(output, ".whl")?.pop().context("maturin built no wheel")?;
    let unpacked = tempfile::tempdir()?;
    process::run(command(&python).args(["-m", "zipfile", "-e"]).arg(wheel).arg(unpacked.path()))?;
    let name = format!("plugwright{EXE_SUFFIX}");
    let path = unpacked.path().join(format!("plugwright-{VERSION}.data/scripts/{name}"));
    let content = fs::read(path).context("the wheel holds no program")?;
    Ok(Member { name, content, is_program: true })
}

/// Writes the members and the project's documents under one folder, with no owner or time.
fn write_archive(file: &Path, folder: &str, members: &[&Member]) -> Result<()> {
    let documents = DOCUMENTS.into_iter().map(Member::document).collect::<Result<Vec<_>>>()?;
    let mut archive =
        tar::Builder::new(GzEncoder::new(File::create(file)?, Compression::default()));
    for member in members.iter().copied().chain(&documents) {
        let mut header = tar::Header::new_ustar();
        header.set_size(member.content.len() as u64);
        header.set_mode(if member.is_program { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(
            &mut header,
            format!("{folder}/{}", member.name),
            &member.content[..],
        )?;
    }
    archive.into_inner()?.finish()?;
    Ok(())
}

/// The package that users install. Npm adds the one optional dependency that fits their system.
fn common_npm_manifest() -> Value {
    let systems: Value = SYSTEMS.iter().map(|system| (system.npm_name(), VERSION)).collect();
    json!({
        "name": "plugwright",
        "version": VERSION,
        "description": "A plugin system for AI agents",
        "license": LICENCE,
        "bin": { "plugwright": "plugwright.js" },
        "engines": { "node": ">=18" },
        "optionalDependencies": systems,
    })
}

impl System {
    fn npm_name(&self) -> String {
        format!("@plugwright/cli-{}-{}", self.npm_os, self.npm_cpu)
    }

    fn npm_manifest(&self) -> Value {
        let mut manifest = json!({
            "name": self.npm_name(),
            "version": VERSION,
            "description": format!("The plugwright program for {} on {}", self.os, self.arch),
            "license": LICENCE,
            "os": [self.npm_os],
            "cpu": [self.npm_cpu],
            // Yarn would otherwise keep the program inside a ZIP file, where it cannot run.
            "preferUnplugged": true,
        });
        if self.os == "linux" {
            manifest["libc"] = json!(["glibc"]);
        }
        manifest
    }
}

impl Member {
    fn json(name: &str, value: &Value) -> Self {
        Self { name: name.to_owned(), content: format!("{value:#}\n").into(), is_program: false }
    }

    fn document(name: &str) -> Result<Self> {
        let content = fs::read(workspace_root().join(name))?;
        Ok(Self { name: name.to_owned(), content, is_program: false })
    }
}
