//! Tools for the authors of plugins: starting one, checking it, and keeping its manifests in step.
//!
//! Invariant: nothing here changes a Plugwright home, and only [`Validation::check_live`] runs a
//! plugin's code or opens a connection. Only [`create_plugin`] and [`write_manifests`] write to a
//! plugin's folder.
//!
#![doc = include_str!("../README.md")]

mod audit;
mod catalogs;
pub mod codes;
mod files;
mod hosts;
mod manifests;
mod scaffold;
mod validate;

use plugwright_manifest::{Hint, Remedy};

pub use self::audit::{AUDIT_CODES, audit, audit_commands};
pub use self::hosts::HostVerdict;
pub use self::manifests::{
    Derivation, DerivedManifest, ManifestOptions, ManifestState, check_manifests, write_manifests,
};
pub use self::scaffold::{NewPlugin, Template, create_plugin};
pub use self::validate::{PluginValidation, ValidateOptions, Validation, validate};

fn derive_hint() -> Hint {
    Remedy::WriteManifests.worded("{} gives each host a manifest in its own terms")
}

/// Up to three names in backticks, and how many more there are.
fn some_of<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(3).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
