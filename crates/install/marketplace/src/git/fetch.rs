//! Checking out one commit, with as little history as the server allows.

use std::fs;
use std::path::Path;

use super::command::{Git, git_in};
use super::{GitError, GitRevision, GitSource};

/// Where the wanted commit is kept in the new repository.
const WANTED: &str = "refs/plugwright/wanted";
/// For `.git/info/attributes`, which beats every `.gitattributes`. A filter is a program. The other
/// attributes stay, since they are part of what a commit's files are.
const ATTRIBUTES: &str = "* -filter\n";

impl GitSource {
    /// Checks the source out into the new folder `into`, and returns the commit.
    ///
    /// `progress` gets git's progress lines. There is no time limit while data still arrives.
    /// A commit past the limits of a package is refused before any of its files is written.
    pub fn fetch(&self, into: &Path, progress: &(dyn Fn(&str) + Sync)) -> Result<String, GitError> {
        fs::create_dir_all(into).map_err(|error| self.failure(error))?;
        let git = Git::new(self, into, progress);
        git.run(&["init", "--quiet", "--template="])?;
        fs::create_dir_all(into.join(".git/info"))
            .and_then(|()| fs::write(into.join(".git/info/attributes"), ATTRIBUTES))
            .map_err(|error| self.failure(error))?;
        if self.is_sparse() {
            let paths = self.sparse_paths.iter().map(|path| path.as_str());
            let arguments = ["sparse-checkout", "set", "--cone", "--skip-checks", "--"];
            git.run(&arguments.into_iter().chain(paths).collect::<Vec<_>>())?;
        }
        let target = self.download(&git)?;
        let commit = commit_of(into, &target)
            .ok_or_else(|| self.failure(format!("it has no commit `{target}`")))?;
        self.check_size(&git, &commit)?;
        git.run(&["checkout", "--progress", "--force", "--detach", &commit])?;
        Ok(commit)
    }

    /// The commit that the checkout in `folder` is at.
    #[doc(hidden)]
    pub fn checked_out_commit(folder: &Path) -> Option<String> {
        if folder.join(".git").exists() { commit_of(folder, "HEAD") } else { None }
    }

    pub(super) fn is_sparse(&self) -> bool {
        !self.sparse_paths.is_empty() && !self.sparse_paths.iter().any(|path| path.is_root())
    }

    /// Fetches the wanted commit, and returns a name for it in the new repository.
    fn download(&self, git: &Git<'_>) -> Result<String, GitError> {
        let fetch = |options: &[&str], refspecs: &[&str]| {
            git.run(
                &[
                    &["fetch", "--progress", "--no-tags", "--no-recurse-submodules"],
                    options,
                    &["origin"],
                    refspecs,
                ]
                .concat(),
            )
        };
        let name = self.revision.name().unwrap_or("HEAD");
        let refspec = format!("+{name}:{WANTED}");
        let shallow: &[&str] =
            if self.is_sparse() { &["--depth=1", "--filter=blob:none"] } else { &["--depth=1"] };
        let Err(error) = fetch(shallow, &[&refspec]) else {
            let is_pinned = matches!(self.revision, GitRevision::Commit(_));
            return Ok(if is_pinned { name } else { WANTED }.to_owned());
        };
        let says =
            |sign: &str| matches!(&error, GitError::Failed { cause, .. } if cause.contains(sign));
        let may_be_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if may_be_commit
            && ["remote ref", "not our ref", "unadvertised", "shallow"].into_iter().any(says)
        {
            // Some servers give out only branches and tags, and none takes a shortened hash.
            fetch(
                &[],
                &["+refs/heads/*:refs/plugwright/heads/*", "+refs/tags/*:refs/plugwright/tags/*"],
            )?;
            Ok(name.to_owned())
        } else if says("shallow") {
            fetch(&[], &[&refspec]).map(|()| WANTED.to_owned())
        } else {
            Err(error)
        }
    }
}

fn commit_of(folder: &Path, name: &str) -> Option<String> {
    let output = git_in(folder)
        .args(["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
