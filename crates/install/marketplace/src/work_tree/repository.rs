//! Asking git about a work tree. No question runs a filter, a hook or a fetch, or changes a file.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use plugwright_manifest::text;

use crate::git::{git_as_configured, git_in};

/// Why git could not say what it would store.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkTreeError {
    /// A `.git` leads to no repository.
    #[error("it is not in a git repository")]
    NoRepository,
    /// Git did not start, or failed.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for WorkTreeError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A work tree, by its top folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Repository {
    pub(super) top: PathBuf,
}

/// A file, link or nested repository that git tracks or would add.
pub(super) struct Entry {
    /// The path from the top, as git spells it.
    pub(super) name: Vec<u8>,
    pub(super) path: PathBuf,
    /// `None` if it is new, or has a merge conflict.
    pub(super) staged: Option<Staged>,
}

/// What the index has of an entry.
pub(super) struct Staged {
    pub(super) mode: u32,
    pub(super) object: String,
}

/// The attributes of a file that make its bytes on disk differ from the stored ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    /// `None` leaves it to the content and to `core.autocrlf`.
    pub(super) is_text: Option<bool>,
    /// Whether it has `eol=crlf`, `ident` or `working-tree-encoding`.
    pub(super) is_converted: bool,
    pub(super) is_in_lfs: bool,
}

/// The user's settings that decide what `git add` stores.
pub(super) struct Settings {
    pub(super) has_links: bool,
    pub(super) has_executable_bits: bool,
    /// The settings for converting content, each as `key=value`.
    pub(super) conversion: Vec<String>,
}

impl Entry {
    pub(super) const EXECUTABLE: u32 = 0o100_755;
    pub(super) const LINK: u32 = 0o120_000;
    pub(super) const SUBMODULE: u32 = 0o160_000;

    pub(super) fn has_mode(&self, mode: u32) -> bool {
        self.staged.as_ref().is_some_and(|staged| staged.mode == mode)
    }
}

impl Repository {
    /// The innermost work tree that `path` is in.
    pub(super) fn around(path: &Path) -> Option<Self> {
        let top = path.ancestors().find(|folder| Self::is_top(folder))?;
        Some(Self { top: top.to_owned() })
    }

    pub(super) fn is_top(folder: &Path) -> bool {
        let git = folder.join(".git");
        git.is_file() || git.join("HEAD").exists()
    }

    pub(super) fn git(&self) -> Command {
        let mut command = git_in(&self.top);
        command.env("GIT_WORK_TREE", &self.top).env("GIT_LITERAL_PATHSPECS", "1");
        // A partial clone fetches a missing object by a command that its config may choose.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        command
    }

    /// What is tracked, or new and not ignored, at or below `scope`.
    pub(super) fn entries(&self, scope: &Path) -> Result<Vec<Entry>, WorkTreeError> {
        let mut command = self.git();
        command.args(["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--"]);
        let output = run(command.arg(self.pathspec(scope)))?;
        let mut entries: Vec<_> = records(&output).filter_map(|line| self.entry(line)).collect();
        // A merge conflict lists its path once for each side.
        entries.dedup_by(|one, other| one.name == other.name);
        Ok(entries)
    }

    /// A record is `? NAME` for a new file, and else `TAG MODE OBJECT STAGE\tNAME`.
    fn entry(&self, record: &[u8]) -> Option<Entry> {
        let mut staged = None;
        let name = if let Some(name) = record.strip_prefix(b"? ") {
            name
        } else {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let fields: Vec<_> = str::from_utf8(&record[..tab]).ok()?.split(' ').collect();
            if let [_, mode, object, "0"] = fields[..] {
                let mode = u32::from_str_radix(mode, 8).ok()?;
                staged = Some(Staged { mode, object: object.to_owned() });
            }
            &record[tab + 1..]
        };
        Some(Entry { name: name.to_owned(), path: self.top.join(os_name(name)?), staged })
    }

    /// The ignored files and folders below `scope`.
    pub(super) fn ignored(&self, scope: &Path) -> Result<Vec<PathBuf>, WorkTreeError> {
        ignored_paths(self.git(), &self.top, self.pathspec(scope))
    }

    /// The attributes of each entry, in their order.
    pub(super) fn attributes(&self, entries: &[&Entry]) -> Result<Vec<Attributes>, WorkTreeError> {
        const NAMES: [&str; 5] = ["text", "eol", "ident", "working-tree-encoding", "filter"];
        let mut command = self.git();
        command.args(["check-attr", "-z", "--stdin"]).args(NAMES);
        let output = run(command.stdin(input(entries.iter().map(|entry| &entry.name))?))?;
        // Each answer is a path, an attribute and its value, which may be empty.
        let values: Vec<_> = output.split(|byte| *byte == 0).skip(2).step_by(3).collect();
        let (answers, _) = values.as_chunks::<{ NAMES.len() }>();
        let attributes = answers.iter().map(|&[text, eol, ident, encoding, filter]| Attributes {
            is_text: match text {
                b"set" => Some(true),
                b"unset" => Some(false),
                _ => None,
            },
            is_converted: eol == b"crlf" || ident == b"set" || encoding != b"unspecified",
            is_in_lfs: filter == b"lfs",
        });
        Ok(attributes.collect())
    }

    pub(super) fn settings(&self) -> Result<Settings, WorkTreeError> {
        let keys = r"^core\.(symlinks|filemode|autocrlf|attributesfile)$";
        let mut settings =
            Settings { has_links: true, has_executable_bits: cfg!(unix), conversion: Vec::new() };
        for (key, value) in self.config(keys)? {
            match key.as_str() {
                "core.symlinks" => settings.has_links = value == "true",
                "core.filemode" => settings.has_executable_bits = cfg!(unix) && value == "true",
                _ => settings.conversion.push(format!("{key}={value}")),
            }
        }
        Ok(settings)
    }

    /// The settings whose keys match a regular expression. Of two with one key, the later counts.
    pub(super) fn config(&self, keys: &str) -> Result<Vec<(String, String)>, WorkTreeError> {
        let mut command = git_as_configured(&self.top);
        command.args(["config", "-z", "--type=bool-or-str", "--get-regexp", keys]);
        // Git fails if nothing matches. A fault in the config has stopped an earlier question.
        let output = command.output()?.stdout;
        let pairs = records(&output).filter_map(|record| {
            let (key, value) = str::from_utf8(record).ok()?.split_once('\n')?;
            Some((key.to_owned(), value.to_owned()))
        });
        Ok(pairs.collect())
    }

    /// The folder with the objects, which all work trees of a repository share.
    pub(super) fn common_folder(&self) -> Result<PathBuf, WorkTreeError> {
        let output = run(self.git().args(["rev-parse", "--git-common-dir"]))?;
        let name = os_name(output.trim_ascii_end()).ok_or(WorkTreeError::NoRepository)?;
        Ok(self.top.join(name))
    }

    fn pathspec<'a>(&self, scope: &'a Path) -> &'a Path {
        match scope.strip_prefix(&self.top) {
            Ok(below) if below != Path::new("") => below,
            _ => Path::new("."),
        }
    }
}

/// The ignored files and folders that match `pathspec`, for a git `command` that runs in `folder`.
pub(crate) fn ignored_paths(
    mut command: Command,
    folder: &Path,
    pathspec: &Path,
) -> Result<Vec<PathBuf>, WorkTreeError> {
    // Names must come back as the file system spells them, also on macOS.
    command.args(["-c", "core.precomposeUnicode=false"]);
    command.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
    let output = run(command.arg("--").arg(pathspec))?;
    Ok(records(&output).filter_map(os_name).map(|name| folder.join(name)).collect())
}

/// Runs git to its end, and returns what it printed.
pub(crate) fn run(command: &mut Command) -> Result<Vec<u8>, WorkTreeError> {
    let output = command
        .output()
        .map_err(|error| WorkTreeError::Failed(format!("cannot run `git`: {error}")))?;
    tracing::debug!(folder = ?command.get_current_dir(), status = %output.status, "git exited");
    if output.status.success() {
        return Ok(output.stdout);
    }
    // Git's exit status does not tell its failures apart. `LC_ALL=C` keeps its messages stable.
    let stderr = String::from_utf8_lossy(&output.stderr);
    if stderr.contains("not a git repository") {
        return Err(WorkTreeError::NoRepository);
    }
    let fatal = stderr.lines().find_map(|line| line.strip_prefix("fatal: "));
    let cause = fatal.or_else(|| stderr.lines().next()).unwrap_or("git failed");
    Err(WorkTreeError::Failed(text::printable(cause).into_owned()))
}

/// Records for the standard input of git, in a file so that no pipe can fill up.
pub(super) fn input(records: impl Iterator<Item = impl AsRef<[u8]>>) -> io::Result<File> {
    let mut bytes = Vec::new();
    for record in records {
        bytes.extend(record.as_ref());
        bytes.push(0);
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(&bytes)?;
    file.rewind()?;
    Ok(file)
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

#[cfg(unix)]
pub(super) fn os_name(name: &[u8]) -> Option<&OsStr> {
    Some(std::os::unix::ffi::OsStrExt::from_bytes(name))
}

#[cfg(not(unix))]
pub(super) fn os_name(name: &[u8]) -> Option<&OsStr> {
    str::from_utf8(name).ok().map(OsStr::new)
}
