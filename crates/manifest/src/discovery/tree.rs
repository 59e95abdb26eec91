//! The listings read so far, and finding paths in them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{EntryKind, FolderListing, PackageReader, ReadError};
use crate::limits::NESTING_LEVELS;
use crate::{Diagnostic, PackagePath};

/// A path as it is spelt on disk, and what lies there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub(super) path: PackagePath,
    pub(super) kind: EntryKind,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    listings: HashMap<PackagePath, Result<Arc<FolderListing>, ReadError>>,
}

impl Tree {
    /// Lists those of `folders` that are not known yet, in one request.
    pub(super) async fn load(
        &mut self,
        reader: &impl PackageReader,
        mut folders: BTreeSet<PackagePath>,
    ) {
        folders.retain(|folder| !self.listings.contains_key(folder));
        if folders.is_empty() {
            return;
        }
        let folders = Vec::from_iter(folders);
        let mut listings = reader.list(&folders).await.into_iter();
        for folder in folders {
            self.listings
                .insert(folder, listings.next().unwrap_or(Err(ReadError::NotFound)).map(Arc::new));
        }
    }

    pub(super) fn listing(&self, folder: &PackagePath) -> Result<&FolderListing, Diagnostic> {
        match self.listings.get(folder) {
            Some(Ok(listing)) => Ok(listing),
            Some(Err(error)) => Err(error.at(folder)),
            None => Err(ReadError::NotFound.at(folder)),
        }
    }

    /// The entry `name` of a listed folder, or failing that one that differs in letter case.
    pub(super) fn child(&self, folder: &PackagePath, name: &str) -> Option<Found> {
        let (name, kind) = self.listings.get(folder)?.as_ref().ok()?.entry(name)?;
        Some(Found { path: folder.child(name)?, kind: *kind })
    }

    /// Finds `path` as far as it has been listed.
    pub(super) fn find(&self, path: &PackagePath) -> Result<Option<Found>, Diagnostic> {
        self.descend(path).or_else(|unlisted| self.listing(&unlisted).map(|_| None))
    }

    /// Lists the folders on the way to each of `paths`, one request for each level.
    pub(super) async fn open_towards(
        &mut self,
        reader: &impl PackageReader,
        paths: &[PackagePath],
    ) {
        loop {
            let blocking = paths.iter().filter_map(|path| self.descend(path).err());
            let wanted: BTreeSet<_> =
                blocking.filter(|folder| !self.listings.contains_key(folder)).collect();
            if wanted.is_empty() {
                return;
            }
            self.load(reader, wanted).await;
        }
    }

    /// The error is the folder on the way that has no listing.
    fn descend(&self, path: &PackagePath) -> Result<Option<Found>, PackagePath> {
        let mut found = Found { path: PackagePath::ROOT, kind: EntryKind::Folder };
        for (level, part) in path.parts().enumerate() {
            // A link to its own folder would otherwise make a path of any depth exist.
            if found.kind != EntryKind::Folder || level > NESTING_LEVELS {
                return Ok(None);
            }
            if !matches!(self.listings.get(&found.path), Some(Ok(_))) {
                return Err(found.path);
            }
            match self.child(&found.path, part) {
                Some(child) => found = child,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }
}
