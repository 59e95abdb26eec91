//! Where the files of the model that `search.model` names are.

use std::path::{Path, PathBuf};

use plugwright_manager::PluginsManager;

/// The folder of the home in which downloaded models are kept.
const MODELS_FOLDER: &str = "models";

/// A model's folder, and its name on Hugging Face if that is where it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelLocation {
    /// The folder, which may not exist yet.
    pub folder: PathBuf,
    /// `OWNER/NAME`, unless the model is a folder of the user's.
    pub hub_name: Option<String>,
}

impl ModelLocation {
    /// Reads a value of `search.model`. A relative path starts in the home and never in the working
    /// folder, where a project could put a model of its own under the same name.
    pub fn new(manager: &PluginsManager, value: &str) -> Self {
        let value = value.trim();
        let home = manager.home();
        let folder =
            match (Path::new(value).strip_prefix("~"), manager.host_variables().home_folder()) {
                (Ok(rest), Some(user_home)) => user_home.join(rest),
                _ => home.join(value),
            };
        if is_hub_name(value) && !folder.is_dir() {
            // Hugging Face allows no `--` in a name, so two names never share a folder.
            let folder = home.join(MODELS_FOLDER).join(value.replace('/', "--"));
            return Self { folder, hub_name: Some(value.to_owned()) };
        }
        Self { folder, hub_name: None }
    }
}

fn is_hub_name(value: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && !part.contains("--")
    };
    value.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name))
}
