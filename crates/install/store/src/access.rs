//! Keeping the home from other users, since its settings and data may hold secrets.

use crate::PluginStore;

impl PluginStore {
    /// Takes away other users' access to the home. It creates nothing, and leaves alone a home
    /// that belongs to someone else or cannot be changed. On Windows it does nothing.
    ///
    /// A home that also holds other files is a folder of the user's, so it keeps its mode, and
    /// only Plugwright's entries in it are closed.
    pub fn restrict_access(&self) {
        #[cfg(unix)]
        unix::restrict_home(&self.home);
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Metadata, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    const GROUP_AND_OTHERS: u32 = 0o077;
    const STICKY: u32 = 0o1000;
    const DEFAULT_NAME: &str = ".plugwright";
    /// What Plugwright writes in a home.
    const WRITTEN: [&str; 8] = [
        "config.toml",
        "goals",
        "marketplaces",
        "memories",
        "models",
        "plugins/cache",
        "plugins/data",
        "state",
    ];
    /// What else belongs in a home.
    const EXPECTED: [&str; 6] =
        [".config.toml.new", ".DS_Store", "env", "plugins", "requirements.toml", "skills"];

    pub(super) fn restrict_home(home: &Path) {
        let Ok(metadata) = home.metadata() else { return };
        if !metadata.is_dir() || metadata.mode() & GROUP_AND_OTHERS == 0 {
            return;
        }
        let is_dedicated = home.ends_with(DEFAULT_NAME) || holds_nothing_else(home);
        if is_dedicated && metadata.mode() & STICKY == 0 && restrict(home, &metadata) {
            return;
        }
        // Until a writer has been here, entries with these names are somebody else's.
        if !home.join("state/write.lock").exists() {
            return;
        }
        for entry in WRITTEN.map(|name| home.join(name)) {
            if let Ok(metadata) = entry.symlink_metadata()
                && !metadata.is_symlink()
                && metadata.mode() & GROUP_AND_OTHERS != 0
            {
                restrict(&entry, &metadata);
            }
        }
    }

    fn holds_nothing_else(home: &Path) -> bool {
        let Ok(entries) = fs::read_dir(home) else { return false };
        let mut names = entries.flatten().map(|entry| entry.file_name());
        names.all(|name| WRITTEN.iter().chain(&EXPECTED).any(|known| name == *known))
    }

    /// Returns whether the mode was changed. Another user's file is left alone, even by root.
    fn restrict(path: &Path, metadata: &Metadata) -> bool {
        let permissions = Permissions::from_mode(metadata.mode() & !GROUP_AND_OTHERS);
        metadata.uid() == rustix::process::geteuid().as_raw()
            && fs::set_permissions(path, permissions).is_ok()
    }
}
