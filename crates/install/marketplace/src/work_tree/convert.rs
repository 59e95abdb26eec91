//! Undoing what one user's git does to the content of files, such as their line endings.
//!
//! Git itself converts, in a scratch repository that borrows the real one's objects. That has none
//! of the real one's config, and every filter is off in it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::repository::{Attributes, Entry, Repository, Settings, WorkTreeError, input, run};
use crate::git::git_in;
use crate::git::lfs::Pointer;

const NO_FILTERS: &[u8] = b"\n* -filter\n";
const SHA256_DIGITS: usize = 64;

/// Whether another checkout could have other bytes in this file. Most files need no conversion.
pub(super) fn may_differ(file: &Path, attributes: Attributes) -> bool {
    // A file that cannot be read is reported when it is copied.
    attributes.is_converted
        || attributes.is_text != Some(false)
            && has_crlf(file, attributes.is_text == Some(true)).unwrap_or(false)
}

/// Git takes a file with a NUL for binary, unless it is declared to be text.
fn has_crlf(file: &Path, is_declared_text: bool) -> io::Result<bool> {
    let mut reader = BufReader::with_capacity(64 << 10, File::open(file)?);
    let mut last = None;
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() || !is_declared_text && chunk.contains(&0) {
            return Ok(false);
        }
        if last == Some(b'\r') && chunk[0] == b'\n'
            || chunk.contains(&b'\r') && chunk.windows(2).any(|pair| pair == b"\r\n")
        {
            return Ok(true);
        }
        last = chunk.last().copied();
        let length = chunk.len();
        reader.consume(length);
    }
}

/// Writes `files` below the new folder `into`, as they would be checked out after `git add` by a
/// git that obeys only the repository's `.gitattributes`. Returns each file with its copy.
pub(super) fn convert(
    repository: &Repository,
    settings: &Settings,
    files: &[&Entry],
    into: &Path,
) -> Result<Vec<(PathBuf, PathBuf)>, WorkTreeError> {
    let common = repository.common_folder()?;
    let tracked: Vec<_> = files.iter().copied().filter(|file| file.staged.is_some()).collect();
    let scratch = Scratch::new(repository, &common, &tracked, into)?;
    scratch.check_out(&tracked)?;
    // A fetch hides the attribute `filter`, so its LFS files show only by what the commit has.
    let is_in_lfs = |file: &Entry| {
        Pointer::read(&scratch.copy_of(file)).is_some() && Pointer::read(&file.path).is_none()
    };
    let files: Vec<_> = files.iter().copied().filter(|file| !is_in_lfs(file)).collect();

    // The checkout may have been made under other settings than today's, and a commit may hold
    // line endings that `git add` would change. So line endings alone are not an edit.
    let is_edited = |file: &&Entry| {
        file.staged.is_none()
            || !has_same_lines(&file.path, &scratch.copy_of(file)).unwrap_or(false)
    };
    let edited: Vec<_> = files.par_iter().copied().filter(is_edited).collect();
    if !edited.is_empty() {
        let own_attributes = fs::read(common.join("info/attributes")).unwrap_or_default();
        scratch.add(&edited, settings, &own_attributes)?;
        scratch.check_out(&edited)?;
    }
    Ok(files.iter().map(|file| (file.path.clone(), scratch.copy_of(file))).collect())
}

struct Scratch<'a> {
    repository: &'a Repository,
    git_folder: PathBuf,
    copies: PathBuf,
}

impl<'a> Scratch<'a> {
    /// Makes a repository whose index has just the `tracked` files.
    fn new(
        repository: &'a Repository,
        common: &Path,
        tracked: &[&Entry],
        into: &Path,
    ) -> Result<Self, WorkTreeError> {
        fs::create_dir_all(into)?;
        let mut staged = tracked.iter().filter_map(|file| file.staged.as_ref());
        let is_sha256 = staged.any(|staged| staged.object.len() == SHA256_DIGITS);
        let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        run(git_in(into).args(["init", "--quiet", "--template=", format]))?;
        let git_folder = into.join(".git");
        fs::create_dir_all(git_folder.join("info"))?;
        if !tracked.is_empty() {
            let objects = common.join("objects");
            let alternates = git_folder.join("objects/info/alternates");
            fs::write(alternates, objects.as_os_str().as_encoded_bytes())?;
        }
        let scratch = Self { repository, git_folder, copies: into.join("files") };
        let records = tracked.iter().filter_map(|file| {
            let fields = format!("100644 {}\t", file.staged.as_ref()?.object);
            Some([fields.as_bytes(), &file.name].concat())
        });
        run(scratch.git().args(["update-index", "-z", "--index-info"]).stdin(input(records)?))?;
        Ok(scratch)
    }

    fn git(&self) -> Command {
        let mut command = self.repository.git();
        command.env("GIT_DIR", &self.git_folder);
        command
    }

    fn copy_of(&self, file: &Entry) -> PathBuf {
        self.copies.join(file.path.strip_prefix(&self.repository.top).unwrap_or(&file.path))
    }

    /// Stores files as the user's `git add` would, except for filters.
    fn add(
        &self,
        files: &[&Entry],
        settings: &Settings,
        own_attributes: &[u8],
    ) -> Result<(), WorkTreeError> {
        self.override_attributes(own_attributes)?;
        let mut command = self.git();
        command.args(settings.conversion.iter().flat_map(|setting| ["-c", setting]));
        command.args(["-c", "core.safecrlf=false", "update-index", "--add", "-z", "--stdin"]);
        run(command.stdin(input(files.iter().map(|file| &file.name))?)).map(drop)
    }

    fn check_out(&self, files: &[&Entry]) -> Result<(), WorkTreeError> {
        self.override_attributes(b"")?;
        let mut prefix = OsString::from("--prefix=");
        prefix.push(&self.copies);
        prefix.push("/");
        let mut command = self.git();
        command.env("GIT_ATTR_NOSYSTEM", "1").args(["-c", "core.attributesFile=/dev/null"]);
        command.args(["checkout-index", "--force", "-z"]).arg(prefix).arg("--stdin");
        run(command.stdin(input(files.iter().map(|file| &file.name))?)).map(drop)
    }

    /// `info/attributes` takes precedence over every other source of attributes.
    fn override_attributes(&self, lines: &[u8]) -> io::Result<()> {
        fs::write(self.git_folder.join("info/attributes"), [lines, NO_FILTERS].concat())
    }
}

/// Whether two files differ at most in having LF or CRLF at the ends of their lines.
fn has_same_lines(one: &Path, other: &Path) -> io::Result<bool> {
    let mut one = BufReader::new(File::open(one)?);
    let mut other = BufReader::new(File::open(other)?);
    loop {
        let line = next_line(&mut one)?;
        if line != next_line(&mut other)? {
            return Ok(false);
        }
        if line.is_empty() {
            return Ok(true);
        }
    }
}

fn next_line(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line)?;
    if line.ends_with(b"\r\n") {
        line.remove(line.len() - 2);
    }
    Ok(line)
}
