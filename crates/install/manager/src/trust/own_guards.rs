//! The guards that the user relies on outside any project.

use plugwright_manifest::{Guard, HookHandler, LoadScope};

use super::file::{TrustFile, read_trust};
use super::guard_record::GuardRecord;
use super::trust_identity;
use crate::PluginsConfig;
use crate::home::Home;
use crate::locate::{locate_files, read_package};

/// The guards among these handlers, sorted, each once.
pub(crate) fn guards_among<'a>(handlers: impl Iterator<Item = &'a HookHandler>) -> Vec<Guard> {
    let mut guards: Vec<_> = handlers.filter_map(HookHandler::guard).collect();
    guards.sort();
    guards.dedup();
    guards
}

/// Whether the user's own copy of a plugin, as `config` has it, is trusted and guards something.
pub(crate) fn is_own_guard(
    home: &Home,
    record: Option<&GuardRecord>,
    config: &PluginsConfig,
    name: &str,
) -> bool {
    if config.plugins.get(name).is_none_or(|settings| settings.enabled == Some(false)) {
        return false;
    }
    if let Some(entry) = record.and_then(|record| record.user.get(name)) {
        return !entry.all_guards().is_empty();
    }
    let Ok(trust) = read_trust(home) else { return record.is_none() };
    trust.knows(name) && !guards_on_disk(home, config, name, &trust).is_empty()
}

/// The guards of a plugin that is not on record, read past whatever keeps it from loading.
pub(crate) fn guards_on_disk(
    home: &Home,
    config: &PluginsConfig,
    name: &str,
    trust: &TrustFile,
) -> Vec<Guard> {
    let read = || {
        let located = locate_files(home, name.parse().ok()?, config.plugins.get(name)?).ok()?;
        let package = read_package(&located, LoadScope::AllCapabilities).ok()?;
        let found = &package.declarations;
        if !trust.contains(name, &trust_identity(&located, found)) {
            return Some(Vec::new());
        }
        let variants = package.readable_variants().map(|(_, variant)| &variant.declarations);
        Some(guards_among(variants.chain([found]).flat_map(|found| found.hook_handlers())))
    };
    read().unwrap_or_else(|| vec![Guard::every_tool()])
}
