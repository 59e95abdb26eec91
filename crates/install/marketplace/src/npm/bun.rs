//! Bun's text lock file, read as the entries that npm's would have.
//!
//! Bun names a package by the chain of packages that it is nested in, as in `express/debug`. It
//! does not mark development packages, so the others are found from the project's dependencies.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::lock::Entry;

#[derive(Deserialize)]
struct LockFile {
    workspaces: BTreeMap<String, Value>,
    /// Each is `["name@version", "address", {details}, "integrity"]`.
    #[serde(default)]
    packages: BTreeMap<String, Vec<Value>>,
    #[serde(default, rename = "patchedDependencies")]
    patches: BTreeMap<String, Value>,
}

/// The production packages by their folders. The error says why they cannot be installed.
pub(super) fn entries(text: &str) -> Result<BTreeMap<String, Entry>, String> {
    let file: LockFile =
        jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default())
            .map_err(|error| format!("it cannot be read: {error}"))?;
    if file.workspaces.len() > 1 || !file.patches.is_empty() {
        return Err("it has workspaces or patches".to_owned());
    }
    let mut entries = BTreeMap::new();
    let mut pending: Vec<_> = file.workspaces.values().map(|root| (Vec::new(), root)).collect();
    while let Some((chain, details)) = pending.pop() {
        for name in needed_by(details) {
            let Some((chain, package)) = file.resolve(&chain, name) else { continue };
            let key = format!("node_modules/{}", chain.join("/node_modules/"));
            if entries.contains_key(&key) {
                continue;
            }
            let [Value::String(id), Value::String(address), details, Value::String(integrity)] =
                package
            else {
                return Err(format!("`{name}` is not a package of a registry"));
            };
            let (name, version) = id.rsplit_once('@').unwrap_or_default();
            let entry = Entry {
                name: Some(name.to_owned()),
                version: version.to_owned(),
                resolved: if address.is_empty() { Value::Null } else { address.as_str().into() },
                integrity: integrity.clone(),
                // Bun leaves out every package that is for another system.
                optional: true,
                in_bundle: details["bundled"] == true,
                os: details["os"].clone(),
                cpu: details["cpu"].clone(),
                ..Entry::default()
            };
            if entry.is_needed() {
                pending.push((chain, details));
            }
            entries.insert(key, entry);
        }
    }
    Ok(entries)
}

impl LockFile {
    /// The package `name` that Node would find from the package at `chain`, and its own chain.
    fn resolve<'a>(&self, chain: &[&'a str], name: &'a str) -> Option<(Vec<&'a str>, &[Value])> {
        (0..=chain.len()).rev().find_map(|depth| {
            let found = [&chain[..depth], &[name]].concat();
            let package = self.packages.get(&found.join("/"))?;
            Some((found, package.as_slice()))
        })
    }
}

fn needed_by(details: &Value) -> Vec<&str> {
    let names = |key: &str| {
        let names = details[key].as_object().into_iter().flat_map(serde_json::Map::keys);
        names.map(String::as_str).collect::<Vec<_>>()
    };
    let optional_peers = details["optionalPeers"].as_array().into_iter().flatten();
    let optional_peers: HashSet<_> = optional_peers.filter_map(Value::as_str).collect();
    let mut needed = names("peerDependencies");
    needed.retain(|name| !optional_peers.contains(name));
    needed.extend(names("dependencies"));
    needed.extend(names("optionalDependencies"));
    needed
}
