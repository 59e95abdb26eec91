//! Checking out one commit, with as little history as the server allows.

use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use super::command::{Git, git_in};
use super::measure::Budget;
use super::{GitError, GitRevision, GitSource};
use crate::Fetcher;

/// The ref under which the requested commit is stored in the new repository.
const TARGET_REF: &str = "refs/plugwright/wanted";
/// Written to `.git/info/attributes`, which overrides every `.gitattributes`. It disables filters,
/// which run programs. Other attributes stay, because they define a commit's file contents.
const ATTRIBUTES: &str = "* -filter\n";
const ATTRIBUTES_FILE: &str = ".git/info/attributes";
const SHA256_DIGITS: usize = 64;

impl GitSource {
    /// Checks the source out into the new folder `into`, and returns the commit.
    ///
    /// `progress` gets git's progress lines. There is no time limit while data still arrives.
    /// A commit past the limits of a package is refused before any of its files is written.
    /// Submodules and LFS files are left for [`GitCheckout`](super::GitCheckout) to add.
    pub fn fetch(&self, into: &Path, progress: &(dyn Fn(&str) + Sync)) -> Result<String, GitError> {
        self.fetch_with(&Fetcher::new(), into, progress)
    }

    /// Like [`fetch`](Self::fetch), with the proxies and certificates of `fetcher`.
    pub fn fetch_with(
        &self,
        fetcher: &Fetcher,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<String, GitError> {
        let mut budget = Budget::PACKAGE;
        self.fetch_within(fetcher, into, progress, &mut budget)
    }

    pub(super) fn fetch_within(
        &self,
        fetcher: &Fetcher,
        into: &Path,
        progress: &(dyn Fn(&str) + Sync),
        budget: &mut Budget,
    ) -> Result<String, GitError> {
        let _span = tracing::info_span!("git", repository = %self).entered();
        tracing::info!("fetching");
        let started = Instant::now();
        fs::create_dir_all(into).map_err(|error| self.failure(error))?;
        let git = Git::new(self, fetcher, into, progress);
        let is_sha256 =
            matches!(&self.revision, GitRevision::Commit(hash) if hash.len() == SHA256_DIGITS);
        self.init(&git, if is_sha256 { "sha256" } else { "sha1" })?;
        let target = match self.download(&git) {
            // Only the server knows its hash function, and asking first would cost a connection.
            Err(error) if !is_sha256 && is_other_object_format(&error) => {
                fs::remove_dir_all(into.join(".git")).map_err(|error| self.failure(error))?;
                self.init(&git, "sha256")?;
                self.download(&git)?
            }
            target => target?,
        };
        let commit = commit_of(into, &target).ok_or_else(|| GitError::Failed {
            repository: self.to_string(),
            cause: format!("it has no commit `{target}`"),
            is_unknown_revision: true,
        })?;
        self.check_size(&git, &commit, budget)?;
        if !fetcher.obeys_core_symlinks {
            prefer_real_links(into).map_err(|error| self.failure(error))?;
        }
        git.run(&["checkout", "--progress", "--force", "--detach", &commit])?;
        tracing::info!(commit, elapsed = ?started.elapsed(), "fetched");
        Ok(commit)
    }

    /// The commit that the checkout in `folder` is at.
    pub fn checked_out_commit(folder: &Path) -> Option<String> {
        // A checkout of ours is detached, so reading `HEAD` saves a process.
        let head = fs::read_to_string(folder.join(".git/HEAD")).unwrap_or_default();
        match head.trim().parse() {
            Ok(GitRevision::Commit(commit)) => Some(commit),
            _ if folder.join(".git").exists() => commit_of(folder, "HEAD"),
            _ => None,
        }
    }

    fn init(&self, git: &Git<'_>, object_format: &str) -> Result<(), GitError> {
        git.run(&["init", "--quiet", "--template=", &format!("--object-format={object_format}")])?;
        disable_filters(git.folder).map_err(|error| self.failure(error))?;
        if self.is_sparse() {
            let paths = self.sparse_paths.iter().map(|path| path.as_str());
            let arguments = ["sparse-checkout", "set", "--cone", "--skip-checks", "--"];
            git.run(&arguments.into_iter().chain(paths).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    pub(super) fn is_sparse(&self) -> bool {
        !self.sparse_paths.is_empty() && !self.sparse_paths.iter().any(|path| path.is_root())
    }

    /// Fetches the wanted commit, and returns a name for it in the new repository.
    fn download(&self, git: &Git<'_>) -> Result<String, GitError> {
        let fetch = |options: &[&str], refspecs: &[&str]| {
            let command = ["fetch", "--progress", "--no-tags", "--no-recurse-submodules"];
            git.run(&[&command, options, &["origin"], refspecs].concat())
        };
        let name = self.revision.name().unwrap_or("HEAD");
        let refspec = format!("+{name}:{TARGET_REF}");
        let shallow: &[&str] =
            if self.is_sparse() { &["--depth=1", "--filter=blob:none"] } else { &["--depth=1"] };
        let Err(error) = fetch(shallow, &[&refspec]) else {
            let is_pinned = matches!(self.revision, GitRevision::Commit(_));
            return Ok(if is_pinned { name } else { TARGET_REF }.to_owned());
        };
        // Git's exit status does not tell its failures apart. `LC_ALL=C` keeps its messages stable.
        let stderr_contains = |pattern: &str| matches!(&error, GitError::Failed { cause, .. } if cause.contains(pattern));
        let may_be_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if may_be_commit
            && ["remote ref", "not our ref", "unadvertised", "shallow"]
                .into_iter()
                .any(stderr_contains)
        {
            // Some servers serve only branches and tags, and none accepts an abbreviated hash.
            let heads = "+refs/heads/*:refs/plugwright/heads/*";
            fetch(&[], &[heads, "+refs/tags/*:refs/plugwright/tags/*"])?;
            Ok(name.to_owned())
        } else if stderr_contains("shallow") {
            fetch(&[], &[&refspec]).map(|()| TARGET_REF.to_owned())
        } else {
            Err(error)
        }
    }
}

/// Overrides the user's `core.symlinks`. If `git init` has found that the file system has no links,
/// its own setting follows this one, and wins.
fn prefer_real_links(checkout: &Path) -> io::Result<()> {
    let config = checkout.join(".git/config");
    fs::write(&config, [b"[core]\n\tsymlinks = true\n", &fs::read(&config)?[..]].concat())
}

pub(super) fn disable_filters(checkout: &Path) -> io::Result<()> {
    fs::create_dir_all(checkout.join(".git/info"))?;
    fs::write(checkout.join(ATTRIBUTES_FILE), ATTRIBUTES)
}

/// Lets git see the `filter` attribute, until [`disable_filters`] is called again.
pub(super) fn allow_filter_attributes(checkout: &Path) -> io::Result<()> {
    fs::write(checkout.join(ATTRIBUTES_FILE), "")
}

/// Versions 2 and 0 of git's protocol each have their own words for it.
fn is_other_object_format(error: &GitError) -> bool {
    matches!(error, GitError::Failed { cause, .. }
        if cause.contains("mismatched algorithms") || cause.contains("object format"))
}

fn commit_of(folder: &Path, name: &str) -> Option<String> {
    let output = git_in(folder)
        .args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
        .output()
        .ok()?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
