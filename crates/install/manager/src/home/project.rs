//! Finding the project of the working folder, and its pins in the home.

use std::path::{Path, PathBuf};

use plugwright_store::{Pins, StoreError};

use super::Home;
use super::worktree::checkouts_of;

pub(crate) const MANIFEST: &str = "plugwright.toml";

impl Home {
    pub(crate) fn project_root(&self) -> Option<PathBuf> {
        let mut folders = self.working_folder.as_deref()?.ancestors();
        folders.find(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned)
    }

    /// The pins of the project at `root` or, in a git work tree that has none, its repository's.
    pub(crate) fn pins_in_effect(&self, root: &Path) -> Result<Option<Pins>, StoreError> {
        if let Some(own) = self.store.pins(root)? {
            return Ok(Some(own));
        }
        checkouts_of(root).iter().find_map(|other| self.store.pins(other).transpose()).transpose()
    }
}
