//! Where a submodule comes from.
//!
//! `git submodule` is never run, since `.gitmodules` could steer it. A submodule is fetched like
//! any other repository, at the commit that its parent records.

use std::path::Path;

use plugwright_manifest::text;

use super::command::Git;
use super::{GitError, GitRevision, GitSource};
use crate::location::Location;

pub(super) enum Submodule {
    At(GitSource),
    /// `git clone --recursive` would not fetch it either.
    Skipped {
        cause: &'static str,
        hint: &'static str,
    },
}

impl Submodule {
    /// The submodule at `path` in the repository of `git`.
    pub(super) fn read(git: &Git<'_>, path: &str) -> Result<Self, GitError> {
        let settings = git.committed_settings(".gitmodules")?;
        let section = settings.iter().find_map(|(key, value)| {
            let section = key.strip_suffix(".path")?;
            if value.trim_end_matches('/') == path { Some(section) } else { None }
        });
        let setting = |key: &str| settings.get(&format!("{}.{key}", section?));
        let Some(address) = setting("url") else {
            return Ok(Self::Skipped {
                cause: "`.gitmodules` gives no address for it",
                hint: "the plugin's author must add it with `git submodule add`, or commit its files",
            });
        };
        if setting("update").is_some_and(|mode| mode == "none") {
            return Ok(Self::Skipped {
                cause: "`.gitmodules` sets `update = none` for it",
                hint: "if the plugin needs it, its author must remove that setting",
            });
        }
        let mut commit = String::new();
        git.run_with(&["rev-parse", "--verify", &format!("HEAD:{path}")], &[], &mut |line| {
            commit = String::from_utf8_lossy(line).into_owned();
            Ok(())
        })?;
        Ok(Self::At(git.source.named_source(address, commit.parse()?)?))
    }
}

impl GitSource {
    /// The source at an address that a file of this repository gives. As in a catalog, it may not
    /// be more local than the repository.
    pub(super) fn named_source(
        &self,
        address: &str,
        revision: GitRevision,
    ) -> Result<Self, GitError> {
        let shown = || text::without_credentials(&text::printable(address));
        let address = if address.starts_with("./") || address.starts_with("../") {
            resolve(self.url(), address).ok_or_else(|| GitError::Address(shown()))?
        } else if address.contains(':') || Path::new(address).is_absolute() {
            address.to_owned()
        } else {
            // To git, `owner/repo` is a path and not a repository on GitHub.
            return Err(GitError::Address(shown()));
        };
        let source = Self::new(&address, revision)?;
        if Location::of_repository(&source) < Location::of_repository(self) {
            return Err(GitError::TooLocal(shown()));
        }
        Ok(source)
    }
}

/// Resolves a relative address as git does, where `../x` lies beside the repository at `base`.
/// `None` if it climbs out of the path, where it would replace the host.
fn resolve(base: &str, relative: &str) -> Option<String> {
    let path_start = match base.split_once("://") {
        Some((scheme, rest)) => scheme.len() + "://".len() + rest.find('/')? + 1,
        None if base.starts_with('/') => 1,
        None => base.find(':')? + 1,
    };
    let (origin, path) = base.split_at(path_start);
    let mut parts: Vec<_> = path.trim_end_matches('/').split(['/', '\\']).collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(format!("{origin}{}", parts.join("/")))
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn a_relative_address_stays_on_its_host() {
        for (base, relative, expected) in [
            ("https://u:p@host/a/b.git", "../c.git", Some("https://u:p@host/a/c.git")),
            ("https://host/a/b/", "../../x/c", Some("https://host/x/c")),
            ("https://host/a/b", "./c", Some("https://host/a/b/c")),
            ("git@host:a/b.git", "../../x/c.git", Some("git@host:x/c.git")),
            ("git@host:/srv/b", "../c", Some("git@host:/srv/c")),
            ("file:///srv/b", "../c", Some("file:///srv/c")),
            ("/srv/b", "../c", Some("/srv/c")),
            ("https://host/a/b", "../../../other/c", None),
        ] {
            assert_eq!(resolve(base, relative).as_deref(), expected, "{base} {relative}");
        }
    }
}
