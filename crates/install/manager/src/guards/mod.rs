//! Keeps trusted guards from vanishing when their plugin, or the home, is damaged.
//!
//! A guard is a trusted hook on an event that can block a tool. The home records which guards
//! each trusted plugin has, in a file of its own, so that damage to any one other file still leaves
//! it known which calls must be denied.

mod check;
mod refresh;

use plugwright_manifest::{Diagnostic, Guard, Severity};
use plugwright_outcome::LoadedPlugin;

pub(crate) use self::check::{find_broken_guards, guards_broken_by};
pub(crate) use self::refresh::{GuardRefresh, catch_up_guards, refresh_guards};
use crate::trust::guards_among;

/// The guards of one plugin that the user relies on, and that cannot be asked.
///
/// A host denies the calls that they cover.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BrokenGuards {
    /// The plugin's key in the config.
    pub plugin: String,
    /// The events and calls that it guards.
    pub guards: Vec<Guard>,
    /// What is wrong, with the file that it is in and the fix.
    pub cause: Diagnostic,
}

fn declared_guards(plugin: &LoadedPlugin) -> Vec<Guard> {
    guards_among(plugin.hook_handlers())
}

/// Those of `expected` that are not in the sorted list `present`.
fn missing_from(present: &[Guard], expected: &[Guard]) -> Vec<Guard> {
    expected.iter().filter(|guard| present.binary_search(guard).is_err()).cloned().collect()
}

/// Whether a whole file of hooks was skipped, so that what it guards is not known.
pub(crate) fn has_unreadable_hooks(plugin: &LoadedPlugin) -> bool {
    plugin.hook_load_warnings.iter().any(Diagnostic::is_about_unreadable_file)
}

fn hook_error(plugin: &LoadedPlugin) -> Option<&Diagnostic> {
    plugin.hook_load_warnings.iter().find(|diagnostic| diagnostic.severity() == Severity::Error)
}
