//! The versions of a plugin that a repository has tagged.

use std::collections::BTreeMap;
use std::io::{self, Seek};

use plugwright_manifest::Version;

use super::command::Git;
use super::{GitError, GitRevision, GitSource};

/// A tag `<plugin>--v<version>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VersionTag {
    /// The semantic version in its name.
    pub version: Version,
    /// The commit that it names.
    pub commit: GitRevision,
}

impl GitSource {
    /// Asks the repository for the tagged versions of `plugin`, highest first. Nothing is fetched.
    pub fn version_tags(&self, plugin: &str) -> Result<Vec<VersionTag>, GitError> {
        let failed = |error: io::Error| GitError::Failed {
            repository: self.to_string(),
            cause: error.to_string(),
        };
        // In an empty folder, no repository's settings apply.
        let folder = tempfile::tempdir().map_err(failed)?;
        let mut output = tempfile::tempfile_in(&folder).map_err(failed)?;
        let git = Git { source: self, folder: folder.path(), progress: &|_| {} };
        git.run_into(
            &["ls-remote", "--tags", "origin"],
            output.try_clone().map_err(failed)?.into(),
        )?;
        let mut listing = Vec::new();
        output.rewind().and_then(|()| io::copy(&mut output, &mut listing)).map_err(failed)?;
        let prefix = format!("refs/tags/{plugin}--v");
        let tag = |line: &str| {
            let (hash, name) = line.split_once('\t')?;
            let version: Version =
                name.strip_prefix(&prefix)?.trim_end_matches("^{}").parse().ok()?;
            version.semantic().and(Some((version, hash.parse().ok()?)))
        };
        // An annotated tag is followed by its commit, marked `^{}`, which replaces it here.
        let tags: BTreeMap<_, _> =
            String::from_utf8_lossy(&listing).lines().filter_map(tag).collect();
        Ok(tags.into_iter().rev().map(|(version, commit)| VersionTag { version, commit }).collect())
    }
}
