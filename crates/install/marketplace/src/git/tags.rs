//! The versions of a plugin that a repository has tagged.

use std::collections::BTreeMap;

use plugwright_manifest::Version;

use super::command::Git;
use super::{GitError, GitRevision, GitSource};

const MAX_VERSION_TAGS: usize = 100_000;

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
        // In an empty folder, no repository's settings apply.
        let folder = tempfile::tempdir().map_err(|error| self.failure(error))?;
        let git = Git::new(self, folder.path(), &|_| {});
        let prefix = format!("refs/tags/{plugin}--v");
        let tag = |line: &str| {
            let (hash, name) = line.split_once('\t')?;
            let version: Version =
                name.strip_prefix(&prefix)?.trim_end_matches("^{}").parse().ok()?;
            version.semantic().and(Some((version, hash.parse().ok()?)))
        };
        // An annotated tag is followed by its commit, marked `^{}`, which replaces it here.
        let mut tags = BTreeMap::new();
        git.run_with(&["ls-remote", "--tags", "origin"], &[], &mut |line| {
            tags.extend(tag(&String::from_utf8_lossy(line)));
            if tags.len() > MAX_VERSION_TAGS {
                return Err(
                    self.failure(format!("`{plugin}` has over {MAX_VERSION_TAGS} version tags"))
                );
            }
            Ok(())
        })?;
        Ok(tags.into_iter().rev().map(|(version, commit)| VersionTag { version, commit }).collect())
    }
}
