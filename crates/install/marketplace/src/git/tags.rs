//! The versions of a plugin that a repository has tagged.

use std::collections::BTreeMap;

use plugwright_manifest::Version;

use super::command::Git;
use super::{GitError, GitRevision, GitSource};
use crate::Fetcher;

const MAX_VERSION_TAGS: usize = 100_000;

/// A tag `<plugin>--v<version>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VersionTag {
    /// The semantic version in the tag's name.
    pub version: Version,
    /// The commit that the tag points to.
    pub commit: GitRevision,
}

impl GitSource {
    /// Asks the repository for the tagged versions of `plugin`, highest first. Nothing is fetched.
    pub fn version_tags(&self, plugin: &str) -> Result<Vec<VersionTag>, GitError> {
        self.version_tags_with(&Fetcher::new(), plugin)
    }

    /// Like [`version_tags`](Self::version_tags), with the proxies and certificates of `fetcher`.
    pub fn version_tags_with(
        &self,
        fetcher: &Fetcher,
        plugin: &str,
    ) -> Result<Vec<VersionTag>, GitError> {
        tracing::info!(repository = %self, "listing tags");
        // In an empty folder, no repository's settings apply.
        let folder = tempfile::tempdir().map_err(|error| self.failure(error))?;
        let git = Git::new(self, fetcher, folder.path(), &|_| {});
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
            if let Some((version, commit)) = tag(&String::from_utf8_lossy(line)) {
                tags.insert(version, commit);
            }
            if tags.len() > MAX_VERSION_TAGS {
                let cause = format!("`{plugin}` has over {MAX_VERSION_TAGS} version tags");
                return Err(self.failure(cause));
            }
            Ok(())
        })?;
        Ok(tags.into_iter().rev().map(|(version, commit)| VersionTag { version, commit }).collect())
    }
}
