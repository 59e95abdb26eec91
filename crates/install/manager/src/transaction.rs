//! One change to a home, made under the writer lock on a config read under that lock.

use plugwright_store::{Staging, StoreWriter};

use crate::config::{ConfigEditor, TomlFile};
use crate::{ManagerError, PluginsConfig, PluginsManager, Progress};

pub(crate) struct Transaction<'a> {
    pub(crate) writer: StoreWriter<'a>,
    pub(crate) config: PluginsConfig,
    file: TomlFile,
}

impl PluginsManager {
    /// Waits for other writers. Whatever the change removes goes to `staging`.
    pub(crate) fn begin<'a>(
        &'a self,
        staging: &'a Staging,
    ) -> Result<Transaction<'a>, ManagerError> {
        let writer = self.store.writer(staging, || (self.progress)(Progress::Waiting))?;
        let file = TomlFile::read(&self.config_path())?;
        Ok(Transaction { writer, config: PluginsConfig::from_file(&file)?, file })
    }
}

impl Transaction<'_> {
    /// Edits `config.toml` and saves it, unless the edit changes nothing.
    ///
    /// The editor starts from the file as it was at the beginning, so edit once.
    pub(crate) fn edit_config(
        &self,
        edit: impl FnOnce(&mut ConfigEditor),
    ) -> Result<(), ManagerError> {
        let mut editor = ConfigEditor::new(&self.file)?;
        edit(&mut editor);
        if let Some(text) = editor.finish() {
            self.writer.replace_file(&self.file.path, &self.file.encode(&text))?;
        }
        Ok(())
    }
}
