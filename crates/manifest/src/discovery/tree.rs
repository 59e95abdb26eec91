//! The listings read so far, and finding paths in them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{EntryKind, FolderListing, PackageReader, ReadError};
use crate::limits::{NESTING_LEVELS, PACKAGE_FILES};
use crate::{Diagnostic, PackagePath};

/// Entries in all listings together. Only links, which give one folder many paths, can take a
/// package that is within its own limits past this.
const MAX_LISTED_ENTRIES: usize = 4 * PACKAGE_FILES;

/// A path as it is spelt on disk, and what lies there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub(super) path: PackagePath,
    pub(super) kind: EntryKind,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    listings: HashMap<PackagePath, Result<Arc<FolderListing>, ReadError>>,
    listed_entries: usize,
}

impl Tree {
    /// Lists those of `folders` that are not known yet, in one request to a distant reader.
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
        let batch_size = if reader.is_local() { 1 } else { folders.len() };
        for batch in folders.chunks(batch_size) {
            if self.listed_entries > MAX_LISTED_ENTRIES {
                let cause = format!("the package has over {MAX_LISTED_ENTRIES} entries to search");
                let refused =
                    |folder: &PackagePath| (folder.clone(), Err(ReadError::Other(cause.clone())));
                self.listings.extend(batch.iter().map(refused));
                continue;
            }
            let mut listings = reader.list(batch).await.into_iter();
            for folder in batch {
                let listing = listings.next().unwrap_or(Err(ReadError::NotFound));
                self.listed_entries += listing.as_ref().map_or(0, |listing| listing.entries.len());
                self.listings.insert(folder.clone(), listing.map(Arc::new));
            }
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
        self.descend(PackagePath::ROOT, path)
            .or_else(|unlisted| self.listing(&unlisted).map(|_| None))
    }

    /// Lists the folders on the way to each of `paths`, one request for each level.
    pub(super) async fn open_towards(
        &mut self,
        reader: &impl PackageReader,
        paths: &[PackagePath],
    ) {
        // Each path, with the folder that the way to it has reached.
        let mut pending: Vec<_> = paths.iter().map(|path| (path, PackagePath::ROOT)).collect();
        while !pending.is_empty() {
            let blocked = pending
                .into_iter()
                .filter_map(|(path, reached)| Some((path, self.descend(reached, path).err()?)));
            pending = blocked.filter(|(_, folder)| !self.listings.contains_key(folder)).collect();
            self.load(reader, pending.iter().map(|(_, folder)| folder.clone()).collect()).await;
        }
    }

    /// Goes on from `start`, a folder on the way to `path`. The error is the folder on the way
    /// that has no listing.
    fn descend(
        &self,
        start: PackagePath,
        path: &PackagePath,
    ) -> Result<Option<Found>, PackagePath> {
        let passed = start.parts().count();
        let mut found = Found { path: start, kind: EntryKind::Folder };
        for (level, part) in path.parts().enumerate().skip(passed) {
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
