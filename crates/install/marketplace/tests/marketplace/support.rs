//! A throw-away folder, and short ways to make sources and archives.

use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use plugwright_marketplace::*;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tar::EntryType;

pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        dunce::canonicalize(self.0.path()).unwrap().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn catalog(&self, path: &str, catalog: Value) -> Catalog {
        self.write(path, format!("{catalog:#}"));
        Catalog::read(&self.path("")).unwrap()
    }

    /// Fetches into a fresh `out`, and checks that a failure leaves nothing.
    pub(crate) fn fetch_with(
        &self,
        fetcher: &Fetcher,
        source: &PluginSource,
    ) -> Result<Fetched, FetchError> {
        let out = self.path("out");
        let _ = fs::remove_dir_all(&out);
        fetcher
            .fetch(source, &self.path(""), &out, &|_| {})
            .inspect_err(|error| assert!(!out.exists(), "{error}"))
    }

    pub(crate) fn fetch(&self, source: &PluginSource) -> Result<Fetched, FetchError> {
        self.fetch_with(&fetcher().with_npmrc(self.path("npmrc")), source)
    }
}

pub(crate) fn fetcher() -> Fetcher {
    Fetcher::new().with_retries(2, Duration::ZERO)
}

pub(crate) fn source(written: Value) -> PluginSource {
    serde_json::from_value(written).unwrap()
}

/// The source as a lock file gives it back.
pub(crate) fn stored(pinned: &PluginSource) -> PluginSource {
    source(serde_json::to_value(pinned).unwrap())
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The files and links under `root`, sorted and joined by spaces.
pub(crate) fn files(root: &Path) -> String {
    let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in
            fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != ".git")
        {
            match entry.file_type().unwrap().is_dir() {
                true => folders.push(entry.path()),
                false => found.push(
                    entry.path().strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/"),
                ),
            }
        }
    }
    found.sort();
    found.join(" ")
}

/// Whether this is the run of `test` that has `variables` set. If not, makes that run and checks it.
pub(crate) fn is_rerun_with(test: &str, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("PLUGWRIGHT_TEST_RERUN").is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", test])
        .env("PLUGWRIGHT_TEST_RERUN", "1")
        .envs(variables.iter().copied());
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
    false
}

/// `name -> target` is a link and `name*` is executable. Each file holds its own name.
pub(crate) fn zip(members: &[&str]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for member in members {
        if let Some((name, target)) = member.split_once(" -> ") {
            zip.add_symlink(name, target, options).unwrap();
        } else {
            let mode = if member.ends_with('*') { 0o755 } else { 0o644 };
            zip.start_file(member.trim_end_matches('*'), options.unix_permissions(mode)).unwrap();
            zip.write_all(member.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

/// Writes the name unchecked, which the `tar` crate's own setters would not.
pub(crate) fn tar_header(name: &str, kind: EntryType, size: u64, target: &str) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header
}

/// As [`zip`]; `name => original` is a hard link.
pub(crate) fn tar(members: &[&str]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for member in members {
        let link = |arrow, kind| {
            member.split_once(arrow).map(|(name, target)| tar_header(name, kind, 0, target))
        };
        let file = || {
            tar_header(member.trim_end_matches('*'), EntryType::Regular, member.len() as u64, "")
        };
        let mut header =
            link(" -> ", EntryType::Symlink).or(link(" => ", EntryType::Link)).unwrap_or_else(file);
        header.set_mode(if member.ends_with('*') { 0o4777 } else { 0o644 });
        header.set_cksum();
        tar.append(&header, &member.as_bytes()[..header.size().unwrap() as usize]).unwrap();
    }
    tar.into_inner().unwrap()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
