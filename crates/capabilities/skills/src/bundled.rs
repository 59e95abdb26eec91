//! Skills that a host ships inside its binary.
//!
//! They are unpacked, so that a model's shell finds their scripts and they load as any other skill.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use plugwright_manifest::PackagePath;
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, async_trait,
    unblock,
};
use plugwright_support::AtomicWrite;
use sha2::{Digest, Sha256};

use crate::codes;

const DIGEST_BYTES: usize = 8;

/// The files of a host's own skills, by paths such as `review/SKILL.md`.
#[derive(Clone, Debug, Default)]
pub struct BundledSkills(BTreeMap<String, &'static [u8]>);

impl BundledSkills {
    /// Adds a file. One that starts with `#!` becomes executable.
    pub fn add(&mut self, path: impl Into<String>, content: &'static [u8]) {
        self.0.insert(path.into(), content);
    }

    /// Has the files unpacked below `cache` before the first step, and returns their folder, which
    /// the host then offers as a folder of standalone skills. `None` if there are no files.
    ///
    /// The folder is named after the content, so two builds of a host can share a cache.
    pub fn install(self, builder: &mut ExtensionRegistryBuilder, cache: &Path) -> Option<PathBuf> {
        if self.0.is_empty() {
            return None;
        }
        let mut hash = Sha256::new();
        for (path, content) in &self.0 {
            hash.update(format!("{path}\0{}\0", content.len()));
            hash.update(content);
        }
        let folder = cache.join(hex::encode(&hash.finalize()[..DIGEST_BYTES]));
        let is_done = AtomicBool::new(false);
        builder.add_lifecycle(Unpacker { files: Arc::new(self), folder: folder.clone(), is_done });
        Some(folder)
    }

    /// Writes each file that is missing or differs, and returns the failures.
    fn unpack(&self, folder: &Path) -> Vec<Diagnostic> {
        let mut failures = Vec::new();
        for (path, content) in &self.0 {
            let written = PackagePath::parse(path)
                .map_err(io::Error::other)
                .and_then(|path| write(&path.under(folder), content));
            if let Err(error) = written {
                let message = format!("the bundled file `{path}` cannot be unpacked: {error}");
                let failure = Diagnostic::new(codes::BUNDLE_FAILED, message);
                failures.push(failure.in_file(folder.display()));
            }
        }
        failures
    }
}

fn write(file: &Path, content: &[u8]) -> io::Result<()> {
    if !fs::read(file).is_ok_and(|present| present == content) {
        AtomicWrite::CACHE.replace(file, content)?;
    }
    #[cfg(unix)]
    if content.starts_with(b"#!") {
        use std::os::unix::fs::PermissionsExt;
        if file.metadata()?.permissions().mode() & 0o100 == 0 {
            fs::set_permissions(file, fs::Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}

struct Unpacker {
    files: Arc<BundledSkills>,
    folder: PathBuf,
    is_done: AtomicBool,
}

#[async_trait]
impl LifecycleContributor for Unpacker {
    async fn prepare_step(&self, context: &ExtensionContext) {
        if self.is_done.load(Ordering::Acquire) {
            return;
        }
        // Threads and processes that start at once may each unpack. They write the same bytes.
        let files = self.files.clone();
        let folder = self.folder.clone();
        for failure in unblock(move || files.unpack(&folder)).await {
            context.report(failure);
        }
        self.is_done.store(true, Ordering::Release);
    }
}
