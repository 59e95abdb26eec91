//! Taking plugins out of a project. Nothing is fetched.

use std::collections::HashMap;

use plugwright_manifest::PluginId;

use super::{Removed, leftovers};
use crate::config::ConfigEditor;
use crate::home::Home;
use crate::names::NameIndex;
use crate::project::{Project, required_project};
use crate::{Attempt, ManagerError, NameKind};

pub(crate) fn remove_from_project(
    home: &Home,
    names: &[impl AsRef<str>],
) -> Result<Vec<Attempt<Removed>>, ManagerError> {
    let root = required_project(home)?;
    let staging = home.store.staging()?;
    let transaction = home.begin(&staging)?;
    // Damaged pins would be replaced by empty ones, which frees the other plugins to be swept.
    home.store.pins(&root)?;
    let mut project = Project::read(home, &root)?;
    let known = project.manifest.plugins.keys().map(PluginId::as_str);
    let mut index = NameIndex::new(NameKind::ProjectPlugin, known);
    let found = names.iter().map(|given| match index.resolve(given.as_ref().trim()) {
        Ok(name) => Attempt { name: name.to_owned(), result: Ok(name.to_owned()) },
        Err(error) => Attempt { name: given.as_ref().to_owned(), result: Err(error) },
    });
    let found: Vec<_> = found.collect();
    if found.iter().any(|attempt| attempt.result.is_ok()) {
        let mut editor = ConfigEditor::default();
        editor.remove("plugins", found.iter().filter_map(|item| item.result.as_deref().ok()));
        project.edit_manifest(&transaction.writer, editor)?;
        let ids = found.iter().filter_map(|item| item.result.as_ref().ok()?.parse().ok());
        leftovers::remove_from_project(home, &transaction, &mut project, &Vec::from_iter(ids))?;
        project.write_lock_and_pins(&transaction.writer)?;
    }
    let mut dependents = HashMap::<_, Vec<_>>::new();
    for (id, locked) in &project.lock.0 {
        for needed in &locked.dependencies {
            dependents.entry(needed.as_str()).or_default().push(id.to_string());
        }
    }
    let removed = |name: String| {
        let needed_by = dependents.get(name.as_str()).cloned().unwrap_or_default();
        Removed { needed_by, ..Removed::default() }
    };
    Ok(found.into_iter().map(|attempt| attempt.map(removed)).collect())
}
