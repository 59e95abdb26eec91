//! Turns a plugin's folder into a [`LoadedPlugin`], synchronously.
//!
//! Invariant: loading only reads regular files inside the folder. It starts no process, opens no
//! socket and reads no variable of the environment.
//!
//! ```no_run
//! use plugwright_loaders::PluginLoader;
//!
//! let plugin = PluginLoader::new("notes@team".parse()?, "plugins/notes").load();
//! for skill in plugin.skills.iter() {
//!     println!("{}: {}", skill.declaration.name, skill.declaration.description);
//! }
//! # Ok::<(), plugwright_manifest::IdError>(())
//! ```

mod folder;
mod loader;
mod skill_rules;

pub use plugwright_outcome::LoadedPlugin;

pub use crate::folder::PackageFolder;
pub use crate::loader::{Package, PluginLoader};
pub use crate::skill_rules::SkillRules;
