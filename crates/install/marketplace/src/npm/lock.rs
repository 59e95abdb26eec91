//! The packages that npm's lock file installs in production.
//!
//! The format is in <https://docs.npmjs.com/cli/configuring-npm/package-lock-json>.

use std::collections::BTreeMap;

use plugwright_manifest::PackagePath;
use serde::Deserialize;

use super::{NpmSource, bun};
use crate::WebAddress;
use crate::checksum::Checksum;

const NODE_MODULES: &str = "node_modules";

/// A tarball, and the folder that it is unpacked to.
#[derive(Clone, Debug)]
pub(super) struct LockedPackage {
    pub(super) place: PackagePath,
    pub(super) name: String,
    pub(super) version: String,
    /// `None` if the lock leaves the address to the registry.
    pub(super) tarball: Option<WebAddress>,
    pub(super) integrity: Checksum,
    pub(super) has_install_script: bool,
}

/// A dependency that is a folder of the plugin itself, such as a workspace.
#[derive(Clone, Debug)]
pub(super) struct LocalPackage {
    pub(super) place: PackagePath,
    pub(super) folder: PackagePath,
}

/// One lock file. Its paths start at the plugin's root.
#[derive(Debug, Default)]
pub(super) struct Lock {
    pub(super) packages: Vec<LockedPackage>,
    pub(super) local_packages: Vec<LocalPackage>,
}

#[derive(Deserialize)]
struct LockFile {
    /// From version 2 on, every package by its folder.
    packages: Option<BTreeMap<String, Entry>>,
    /// Version 1's tree, which version 2 repeats.
    #[serde(default)]
    dependencies: BTreeMap<String, TreeEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "these are the format's own flags")]
pub(super) struct Entry {
    /// Given only where it differs from the folder's name.
    pub(super) name: Option<String>,
    pub(super) version: String,
    /// Old versions of npm write `false` for a bundled package.
    pub(super) resolved: serde_json::Value,
    pub(super) integrity: String,
    pub(super) link: bool,
    pub(super) dev: bool,
    pub(super) optional: bool,
    pub(super) extraneous: bool,
    #[serde(alias = "bundled")]
    pub(super) in_bundle: bool,
    pub(super) has_install_script: bool,
    pub(super) os: serde_json::Value,
    pub(super) cpu: serde_json::Value,
}

#[derive(Deserialize)]
struct TreeEntry {
    #[serde(default)]
    dependencies: BTreeMap<String, TreeEntry>,
    #[serde(flatten)]
    entry: Entry,
}

impl Lock {
    /// Reads the lock file of the project in `folder`. The error says why it cannot be installed.
    pub(super) fn parse(file_name: &str, text: &str, folder: &PackagePath) -> Result<Self, String> {
        let entries =
            if file_name.ends_with(".json") { entries(text) } else { bun::entries(text) }?;
        let mut lock = Self::default();
        for (key, entry) in entries {
            // The other keys are the project itself and its workspaces.
            let Some((_, name)) = key.rsplit_once("node_modules/") else { continue };
            if !entry.is_needed() {
                continue;
            }
            let place = joined(folder, &key).filter(|place| project_of(place).is_some());
            let place = place.ok_or_else(|| format!("`{key}` lies outside the plugin"))?;
            if entry.link {
                let target = entry.resolved.as_str().and_then(|target| joined(folder, target));
                let folder = target.ok_or_else(|| format!("`{name}` lies outside the plugin"))?;
                lock.local_packages.push(LocalPackage { place, folder });
            } else {
                lock.packages.push(entry.into_package(place, name)?);
            }
        }
        Ok(lock)
    }
}

impl Entry {
    pub(super) fn is_needed(&self) -> bool {
        let os = match std::env::consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        let cpu = match std::env::consts::ARCH {
            "x86_64" => "x64",
            "x86" => "ia32",
            "aarch64" => "arm64",
            "powerpc64" => "ppc64",
            "loongarch64" => "loong64",
            other => other,
        };
        let fits_machine = allows(&self.os, os) && allows(&self.cpu, cpu);
        !self.dev && !self.extraneous && !self.in_bundle && (fits_machine || !self.optional)
    }

    fn into_package(self, place: PackagePath, folder_name: &str) -> Result<LockedPackage, String> {
        let name = self.name.unwrap_or_else(|| folder_name.to_owned());
        NpmSource::new(&name, None)?;
        let tarball = self.resolved.as_str().map(str::parse::<WebAddress>).transpose();
        let tarball = tarball.map_err(|_| format!("`{name}` is not a download over HTTPS"))?;
        let integrity = Checksum::from_integrity(&self.integrity)
            .ok_or_else(|| format!("it has no checksum for `{name}`"))?;
        let has_install_script = self.has_install_script;
        Ok(LockedPackage {
            place,
            name,
            version: self.version,
            tarball,
            integrity,
            has_install_script,
        })
    }
}

/// Whether a package's `os` or `cpu` allows this value. `!name` excludes one.
fn allows(list: &serde_json::Value, value: &str) -> bool {
    let items = list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
    let names = items.iter().filter_map(serde_json::Value::as_str);
    let (excluded, allowed): (Vec<_>, Vec<_>) = names.partition(|name| name.starts_with('!'));
    !excluded.iter().any(|name| &name[1..] == value)
        && (allowed.is_empty() || allowed.contains(&value) || allowed.contains(&"any"))
}

fn entries(text: &str) -> Result<BTreeMap<String, Entry>, String> {
    let file: LockFile =
        serde_json::from_str(text).map_err(|error| format!("it cannot be read: {error}"))?;
    Ok(file.packages.unwrap_or_else(|| {
        let mut entries = BTreeMap::new();
        flatten("", file.dependencies, &mut entries);
        entries
    }))
}

fn flatten(prefix: &str, tree: BTreeMap<String, TreeEntry>, entries: &mut BTreeMap<String, Entry>) {
    for (name, TreeEntry { dependencies, entry }) in tree {
        let key = format!("{prefix}{NODE_MODULES}/{name}");
        flatten(&format!("{key}/"), dependencies, entries);
        entries.insert(key, entry);
    }
}

/// `relative` from `folder`, if it stays inside the plugin.
pub(super) fn joined(folder: &PackagePath, relative: &str) -> Option<PackagePath> {
    let mut path = folder.clone();
    for part in relative.split('/') {
        path = match part {
            "" | "." => path,
            ".." => path.parent()?,
            part => path.child(part)?,
        };
    }
    Some(path)
}

/// The folder whose `node_modules` holds `place`, at whatever depth.
pub(super) fn project_of(place: &PackagePath) -> Option<PackagePath> {
    let parent = place.parent()?;
    let parts: Vec<_> = parent.parts().collect();
    let depth = parts.iter().position(|part| *part == NODE_MODULES)?;
    PackagePath::parse(&parts[..depth].join("/")).ok()
}
