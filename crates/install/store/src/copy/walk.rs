//! Decides what of a package is copied, and refuses one past the limits before anything is.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::Diagnostic;
use plugwright_manifest::limits::{NESTING_LEVELS, PACKAGE_BYTES, PACKAGE_FILES};

use super::SourceView;
use crate::error::{IoContext, StoreError};
use crate::{codes, disk};

const GIT: &str = ".git";

pub(super) struct SourceFile {
    pub(super) real: PathBuf,
    pub(super) relative: PathBuf,
    pub(super) length: u64,
    pub(super) executable: bool,
    pub(super) is_private: bool,
}

impl SourceFile {
    pub(super) fn key(&self) -> String {
        slashed(&self.relative)
    }
}

fn slashed(relative: &Path) -> String {
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub(super) struct Walk<'a> {
    /// Relative paths, each after its parent.
    pub(super) folders: Vec<PathBuf>,
    pub(super) files: Vec<SourceFile>,
    pub(super) dropped: Vec<Diagnostic>,
    pub(super) ignored: Vec<String>,
    view: &'a SourceView,
    source: PathBuf,
    boundary: PathBuf,
    home: PathBuf,
    /// The real paths of the folders being walked, outermost first.
    open: Vec<PathBuf>,
    bytes: u64,
}

impl<'a> Walk<'a> {
    pub(super) fn run(
        source: &Path,
        boundary: &Path,
        home: &Path,
        view: &'a SourceView,
    ) -> Result<Self, StoreError> {
        let real = |path: &Path| view.resolve(path).context("read", path);
        let mut walk = Self {
            folders: Vec::new(),
            files: Vec::new(),
            dropped: Vec::new(),
            ignored: Vec::new(),
            view,
            source: real(source)?,
            boundary: real(boundary)?,
            home: real(home)?,
            open: Vec::new(),
            bytes: 0,
        };
        if !walk.is_inside(&walk.source) {
            return Err(StoreError::OutsideBoundary { path: source.to_owned() });
        }
        walk.folder(walk.source.clone(), Path::new(""))?;
        Ok(walk)
    }

    /// `.git` counts as outside, since its config may hold credentials.
    fn is_inside(&self, real: &Path) -> bool {
        real.strip_prefix(&self.boundary)
            .is_ok_and(|rest| !rest.iter().any(|part| part.eq_ignore_ascii_case(GIT)))
    }

    fn folder(&mut self, real: PathBuf, relative: &Path) -> Result<(), StoreError> {
        // Any more entries than these are past a limit, whatever they are.
        let most = 2 * PACKAGE_FILES + 2 + self.view.ignored.len();
        let entries = fs::read_dir(&real)
            .and_then(|entries| entries.take(most).collect::<io::Result<Vec<_>>>());
        let mut entries = entries.context("list", &real)?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        self.open.push(real);
        for entry in entries.iter().filter(|entry| !entry.file_name().eq_ignore_ascii_case(GIT)) {
            let real = entry.path();
            let relative = relative.join(entry.file_name());
            if self.view.ignored.contains(&real) {
                self.ignored.push(slashed(&relative));
                continue;
            }
            let metadata = entry.metadata().context("read", &real)?;
            let is_link = metadata.is_symlink() || self.view.links.contains_key(&real);
            match if is_link { self.follow(&real) } else { Ok((real, metadata)) } {
                Ok((real, metadata)) => self.entry(real, relative, &metadata)?,
                Err(cause) => self.leave_out(&relative, cause),
            }
            self.check_limits()?;
        }
        self.open.pop();
        Ok(())
    }

    fn follow(&self, link: &Path) -> Result<(PathBuf, Metadata), &'static str> {
        let target = self.view.resolve(link).and_then(|real| Ok((fs::metadata(&real)?, real)));
        match target {
            Err(_) => Err("it is a link that leads nowhere"),
            Ok((_, real)) if !self.is_inside(&real) => {
                Err("it is a link that leads out of the marketplace")
            }
            Ok((_, real)) if self.open.iter().any(|open| open.starts_with(&real)) => {
                Err("it is a link that loops")
            }
            Ok((_, real)) if self.view.ignores_target(link, &real) => {
                Err("it is a link to something that git ignores")
            }
            Ok((metadata, real)) => Ok((real, metadata)),
        }
    }

    fn entry(
        &mut self,
        real: PathBuf,
        relative: PathBuf,
        metadata: &Metadata,
    ) -> Result<(), StoreError> {
        if relative.to_str().is_none() {
            return Err(StoreError::NotUtf8 { path: relative });
        }
        if metadata.is_file() {
            let executable = self.view.executable.get(&real).copied();
            let mut file = SourceFile {
                real,
                relative,
                length: metadata.len(),
                executable: executable.unwrap_or_else(|| disk::is_executable(metadata)),
                is_private: disk::is_private(metadata),
            };
            if let Some(content) = self.view.contents.get(&file.real) {
                file.length = content.metadata().context("read", content)?.len();
                file.real.clone_from(content);
            }
            self.bytes = self.bytes.saturating_add(file.length);
            self.files.push(file);
        } else if !metadata.is_dir() {
            self.leave_out(&relative, "it is not a regular file");
        } else if real == self.home {
            self.leave_out(&relative, "it is the Plugwright home");
        } else {
            self.folders.push(relative.clone());
            self.check_limits()?;
            self.folder(real, &relative)?;
        }
        Ok(())
    }

    fn leave_out(&mut self, relative: &Path, cause: &str) {
        let path = slashed(relative);
        let diagnostic =
            Diagnostic::new(codes::NOT_COPIED, format!("`{path}` is not installed: {cause}"));
        self.dropped.push(diagnostic.in_file(path));
    }

    fn check_limits(&self) -> Result<(), StoreError> {
        let limit = if self.bytes > PACKAGE_BYTES {
            format!("{} GiB", PACKAGE_BYTES >> 30)
        } else if self.files.len() + self.dropped.len() > PACKAGE_FILES {
            format!("{PACKAGE_FILES} files")
        } else if self.folders.len() > PACKAGE_FILES {
            format!("{PACKAGE_FILES} folders")
        } else if self.open.len() > NESTING_LEVELS {
            format!("{NESTING_LEVELS} levels of folders")
        } else {
            return Ok(());
        };
        Err(StoreError::TooLarge { path: self.source.clone(), limit })
    }
}
