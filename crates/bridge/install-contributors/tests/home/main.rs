//! A real home, seen through the registry.

mod env_file;
mod plugins;
mod skill_folders;

use std::path::Path;

use futures::executor::block_on;
use plugwright_registry::{ExtensionContext, SkillProvider};

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let file = root.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, content).unwrap();
}

fn skill(description: &str) -> String {
    format!("---\ndescription: {description}\n---\nThe body.\n")
}

/// Each skill as `name: description`.
fn skills(context: &ExtensionContext) -> Vec<String> {
    let catalog = block_on(context.registry().all::<dyn SkillProvider>()[0].catalog(context));
    catalog.unwrap().iter().map(|skill| format!("{}: {}", skill.name, skill.description)).collect()
}

fn codes(context: &ExtensionContext) -> Vec<String> {
    context.take_diagnostics().iter().map(|diagnostic| diagnostic.code().to_owned()).collect()
}
