//! Taking plugins out of a project. Nothing is fetched.

use plugwright_manifest::PluginId;

use super::save::Project;
use crate::config::ConfigEditor;
use crate::{Attempt, ManagerError, NameKind, PluginsManager, Removed, names};

impl PluginsManager {
    /// Removes plugins from `plugwright.toml`, and from the lock along with what only they needed.
    ///
    /// The user's own copies, and the plugins' data and trust, stay.
    pub fn remove_from_project(
        &self,
        names: &[impl AsRef<str>],
    ) -> Result<Vec<Attempt<Removed>>, ManagerError> {
        let (root, staging) = (self.required_project()?, self.store.staging()?);
        let transaction = self.begin(&staging)?;
        let mut project = Project::read(self, &root)?;
        let mut editor = ConfigEditor::new(&project.manifest_file)?;
        let found = names.iter().map(|given| {
            let known = project.manifest.plugins.keys().map(PluginId::as_str);
            match names::resolve(NameKind::ProjectPlugin, given.as_ref().trim(), known) {
                Ok(name) => {
                    editor.remove("plugins", name);
                    Attempt { name: name.to_owned(), result: Ok(name.to_owned()) }
                }
                Err(error) => Attempt { name: given.as_ref().to_owned(), result: Err(error) },
            }
        });
        let found: Vec<_> = found.collect();
        if found.iter().any(|attempt| attempt.result.is_ok()) {
            project.edit_manifest(&transaction.writer, editor)?;
            project.settle(&transaction.writer)?;
        }
        let removed = |name: String| {
            let needers = project.lock.0.iter();
            let needers =
                needers.filter(|(_, one)| one.dependencies.iter().any(|id| id.as_str() == name));
            let needed_by = needers.map(|(id, _)| id.to_string()).collect();
            Removed { needed_by, ..Removed::default() }
        };
        Ok(found.into_iter().map(|attempt| attempt.map(removed)).collect())
    }
}
