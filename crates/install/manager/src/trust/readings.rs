//! The identities of the parts that a plugin's own identity does not cover.
//!
//! A plugin's identity covers the servers, hooks and service of the manifest that is read first.
//! Another host's manifest, the parts that a host runs itself, the processes for capabilities from
//! outside, the hooks that ask a model and a server with extended settings each have a further
//! identity: a hash of those parts. Consent stores them all, so consent that never showed a part
//! lacks its hash.

use std::collections::{BTreeMap, HashSet};

use plugwright_loaders::Package;
use plugwright_manifest::{Components, Dialect, HookHandler};
use plugwright_outcome::Reading;
use sha2::{Digest, Sha256};

use super::guards_among;

pub(super) const MODEL_HOOKS_PREFIX: &str = "model-hooks:";

/// Each way in which `package` is read, or none if `identity` covers all of it.
pub(crate) fn readings_of(package: &Package, identity: &str) -> Vec<Reading> {
    let usual = &package.declarations.components;
    let has_host_parts = usual.host_parts.runnables().next().is_some();
    if package.variants.is_empty()
        && !has_host_parts
        && !usual.hook_handlers().any(HookHandler::needs_model)
        && usual.processes.is_empty()
        && server_identities(package, identity).is_empty()
    {
        return Vec::new();
    }
    let mut readings = vec![reading(None, package, identity)];
    for (dialect, variant) in package.readable_variants() {
        let own = &variant.declarations.components;
        let mut reading = reading(Some(dialect), variant, identity);
        let keeps_guards =
            readings[0].guards.iter().all(|guard| reading.guards.binary_search(guard).is_ok());
        if !keeps_guards || !runs_nothing_beyond(own, usual) {
            reading.identity = Some(hash("format:", &own.identity_input(identity)));
        }
        readings.push(reading);
    }
    readings
}

fn reading(dialect: Option<Dialect>, package: &Package, identity: &str) -> Reading {
    let components = &package.declarations.components;
    let host_parts = components.host_parts.identity_input();
    let mut reading = Reading::default();
    reading.dialect = dialect;
    reading.host_parts_identity =
        host_parts.map(|parts| hash("host-parts:", &format!("{identity} {parts}")));
    if !components.processes.is_empty() {
        let processes = serde_json::json!(components.processes);
        reading.processes_identity = Some(hash("processes:", &format!("{identity} {processes}")));
    }
    reading.server_identities = server_identities(package, identity);
    reading.model_hooks_identity = components
        .model_hooks_identity_input()
        .map(|hooks| hash(MODEL_HOOKS_PREFIX, &format!("{identity} {hooks}")));
    reading.parts = components.running_parts();
    reading.guards = guards_among(components.hook_handlers());
    reading
}

fn server_identities(package: &Package, identity: &str) -> BTreeMap<String, String> {
    let servers = package.declarations.mcp_servers.iter().filter_map(|server| {
        let settings = server.extended_identity_input(package.manifest.dialect)?;
        Some((server.name.clone(), hash("server:", &format!("{identity} {settings}"))))
    });
    servers.collect()
}

/// Whether `shown` has every server, hook and service of `components`.
fn runs_nothing_beyond(components: &Components, shown: &Components) -> bool {
    let shown_hooks: HashSet<_> = shown.hook_handlers().collect();
    let has_every_server = components.mcp_servers.iter().all(|server| {
        let found = shown.mcp_servers.binary_search_by_key(&&server.name, |shown| &shown.name);
        found.is_ok_and(|index| shown.mcp_servers[index] == *server)
    });
    has_every_server
        && components.hook_handlers().all(|hook| hook.needs_model() || shown_hooks.contains(hook))
        && (components.service.is_none() || components.service == shown.service)
}

pub(super) fn hash(prefix: &str, text: &str) -> String {
    format!("{prefix}{}", hex::encode(Sha256::digest(text)))
}
