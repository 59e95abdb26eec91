//! One change to a home, made under the writer lock on a config read under that lock.

use plugwright_marketplace::MarketplaceSource;
use plugwright_store::{FileLock, LockMode, Readers, Staging, StoreWriter};

use super::Home;
use crate::config::{ConfigEditor, TomlFile};
use crate::{ManagerError, PluginsConfig, Progress};

pub(crate) struct Transaction<'a> {
    pub(crate) writer: StoreWriter<'a>,
    pub(crate) config: PluginsConfig,
    file: TomlFile,
}

impl Home {
    /// Waits for other writers. Whatever the change removes goes to `staging`.
    pub(crate) fn begin<'a>(
        &'a self,
        staging: &'a Staging,
    ) -> Result<Transaction<'a>, ManagerError> {
        let lock = &self.store.writer_lock_path();
        let mut writer = self.store.writer(staging, || self.report(Progress::Waiting { lock }))?;
        let file = TomlFile::read(&self.config_path())?;
        let config = PluginsConfig::from_file(&file)?;
        // Folders that are read in place are the user's work, also when they lie inside the home.
        for source in self.sources(&config).by_name.values() {
            if let Ok(MarketplaceSource::Folder(folder)) = source {
                writer.protect(folder);
            }
        }
        for folder in config.plugins.values().filter_map(|settings| settings.path.as_ref()) {
            writer.protect(folder);
        }
        Ok(Transaction { writer, config, file })
    }

    /// Shared while packages are copied out of checkouts, exclusive to replace one.
    /// It is always taken before the writer lock.
    pub(crate) fn lock_checkouts(&self, mode: LockMode) -> Result<FileLock, ManagerError> {
        let lock = &self.state("marketplaces.lock");
        Ok(self.store.lock(lock, mode, || self.report(Progress::Waiting { lock }))?)
    }
}

impl Transaction<'_> {
    /// Edits `config.toml` and saves it, unless the edit changes nothing.
    /// What the user has saved meanwhile is kept.
    pub(crate) fn edit_config(
        &self,
        edit: impl FnOnce(&mut ConfigEditor),
    ) -> Result<(), ManagerError> {
        let mut editor = ConfigEditor::default();
        edit(&mut editor);
        editor.save(&self.writer, &self.file, Readers::Owner, |_| Ok(()))?;
        Ok(())
    }
}
