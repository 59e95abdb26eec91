//! Finding the Node dependencies that a plugin's code needs, and those that cannot be installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use plugwright_manifest::{Diagnostic, PackagePath, Version, VersionRange, text};
use serde::Deserialize;

use super::lock::{LocalPackage, Lock, LockedPackage, joined, project_of};
use crate::catalog::read_bounded;
use crate::codes;

const MANIFEST: &str = "package.json";
/// The first that exists is used.
const LOCK_FILES: &[&str] = &["npm-shrinkwrap.json", "package-lock.json", "bun.lock"];
const OTHER_LOCK_FILES: &[&str] = &["bun.lockb", "pnpm-lock.yaml", "yarn.lock"];
const SCRIPT_EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// A project below one of these comes with the plugin, and is not run by it.
const INERT_FOLDERS: &[&str] = &[
    ".github",
    "__tests__",
    "assets",
    "benchmarks",
    "demo",
    "docs",
    "e2e",
    "example",
    "examples",
    "fixtures",
    "node_modules",
    "samples",
    "template",
    "templates",
    "test",
    "tests",
    "website",
];
const LOCK_HINT: &str = "the plugin's author must publish a current `package-lock.json` (on npm, `npm-shrinkwrap.json`), or bundle the dependencies";

/// The packages that a plugin's lock files name.
#[derive(Clone, Debug, Default)]
pub struct NodeDependencies {
    /// By their places, so that a package comes before those nested in it.
    pub(super) packages: BTreeMap<PackagePath, LockedPackage>,
    local_packages: BTreeMap<PackagePath, LocalPackage>,
    warnings: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    dependencies: BTreeMap<String, String>,
}

/// The files of one plugin.
struct Files<'a> {
    root: &'a Path,
    paths: &'a BTreeSet<String>,
}

impl NodeDependencies {
    /// Reads the projects among `paths`, the `/`-separated files of the plugin in `root`.
    ///
    /// A plugin that has neither a running part nor a script needs no dependencies.
    pub fn find(root: &Path, paths: &BTreeSet<String>, has_running_parts: bool) -> Self {
        let mut found = Self::default();
        let is_script = |path: &String| {
            path.rsplit_once('.').is_some_and(|(_, end)| SCRIPT_EXTENSIONS.contains(&end))
        };
        if !has_running_parts && !paths.iter().any(is_script) {
            return found;
        }
        let files = Files { root, paths };
        let manifests = paths.iter().filter(|path| path.rsplit('/').next() == Some(MANIFEST));
        let folders = manifests.filter_map(|path| PackagePath::parse(path).ok()?.parent());
        // A folder sorts before those in it, so a workspace finds the lock file above it.
        let folders: BTreeSet<_> = folders.filter(|folder| !is_inert(folder)).collect();
        for folder in folders {
            if let Err(cause) = found.add_project(&files, &folder) {
                let manifest = file_in(&folder, MANIFEST);
                let cause = text::printable(&cause);
                let message =
                    format!("the dependencies in `{manifest}` are not installed: {cause}");
                let warning = Diagnostic::new(codes::NODE_DEPENDENCIES_SKIPPED, message);
                found.warnings.push(warning.in_file(manifest).with_hint(LOCK_HINT));
            }
        }
        found
    }

    /// Whether there is nothing to install.
    pub fn is_empty(&self) -> bool {
        self.packages.is_empty() && self.local_packages.is_empty()
    }

    /// What will not be installed or built, and why.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The plugin's folders that get a `node_modules`.
    pub fn projects(&self) -> BTreeSet<PackagePath> {
        self.packages.keys().chain(self.local_packages.keys()).filter_map(project_of).collect()
    }

    /// Each place in a `node_modules` that stands for a folder of the plugin, with that folder.
    pub fn local_packages(&self) -> BTreeMap<PackagePath, PackagePath> {
        let locals = self.local_packages.values();
        locals.map(|local| (local.place.clone(), local.folder.clone())).collect()
    }

    fn add_project(&mut self, files: &Files<'_>, folder: &PackagePath) -> Result<(), String> {
        // What Node itself cannot read is no project, and may be a template.
        let manifest = files.read(&file_in(folder, MANIFEST)).ok();
        let manifest = manifest.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
        let Some(Manifest { dependencies }) = manifest else { return Ok(()) };
        let present = |names: &[&str]| {
            let mut paths = names.iter().map(|name| file_in(folder, name));
            paths.find(|path| files.paths.contains(path))
        };
        if !files.has_folder(&file_in(folder, "node_modules"))
            && let Some(file) = present(LOCK_FILES)
        {
            let lock = files.read(&file).and_then(|text| Lock::parse(&file, &text, folder));
            let added = lock.and_then(|lock| self.add_lock(files, lock, folder, &dependencies));
            return added.map_err(|cause| format!("`{file}` is refused, because {cause}"));
        }
        let Some(missing) = dependencies.keys().find(|name| !self.provides(files, folder, name))
        else {
            return Ok(());
        };
        if files.has_folder(&file_in(folder, "node_modules")) {
            Err(format!("the plugin brings its own `node_modules`, which lacks `{missing}`"))
        } else if let Some(file) = present(OTHER_LOCK_FILES) {
            Err(format!("`{file}` cannot be used, so `{missing}` will be missing"))
        } else {
            Err(format!("there is no lock file, so `{missing}` will be missing"))
        }
    }

    fn add_lock(
        &mut self,
        files: &Files<'_>,
        lock: Lock,
        folder: &PackagePath,
        wanted: &BTreeMap<String, String>,
    ) -> Result<(), String> {
        if let Some(name) = lock.first_unmet(folder, wanted) {
            return Err(format!("it does not match `{MANIFEST}` on `{name}`"));
        }
        let mut scripted = BTreeSet::new();
        // A workspace may bring its own `node_modules`, or be left out of the plugin.
        let is_vacant = |place: &PackagePath| {
            project_of(place).is_some_and(|project| {
                files.paths.contains(&file_in(&project, MANIFEST))
                    && !files.has_folder(&file_in(&project, "node_modules"))
            })
        };
        for package in lock.packages.into_iter().filter(|package| is_vacant(&package.place)) {
            if package.has_install_script {
                scripted.insert(format!("`{}`", package.name));
            }
            self.packages.insert(package.place.clone(), package);
        }
        for local in lock.local_packages.into_iter().filter(|local| is_vacant(&local.place)) {
            self.local_packages.insert(local.place.clone(), local);
        }
        if !scripted.is_empty() {
            let names = Vec::from_iter(scripted).join(", ");
            let message =
                format!("install scripts are never run, and these packages have one: {names}");
            let note = Diagnostic::new(codes::NODE_SCRIPTS_SKIPPED, message);
            let hint =
                "if one of them fails to load, the plugin's author must use a prebuilt package";
            self.warnings.push(note.in_file(file_in(folder, MANIFEST)).with_hint(hint));
        }
        Ok(())
    }

    /// Whether Node will find the package `name` from `folder`.
    fn provides(&self, files: &Files<'_>, folder: &PackagePath, name: &str) -> bool {
        let above = std::iter::successors(Some(folder.clone()), PackagePath::parent);
        above.filter_map(|folder| place_of(&folder, name)).any(|place| {
            self.packages.contains_key(&place)
                || self.local_packages.contains_key(&place)
                || files.has_folder(place.as_str())
        })
    }
}

impl Lock {
    /// A dependency that the lock lacks, or has at another version. `npm ci` refuses that too.
    fn first_unmet<'a>(
        &self,
        folder: &PackagePath,
        wanted: &'a BTreeMap<String, String>,
    ) -> Option<&'a str> {
        let packages = self.packages.iter().map(|package| (&package.place, &*package.version));
        let locals = self.local_packages.iter().map(|local| (&local.place, ""));
        let versions: BTreeMap<_, _> = packages.chain(locals).collect();
        let is_met = |name: &str, range: &str| {
            let Some(version) =
                place_of(folder, name).and_then(|place| versions.get(&place).copied())
            else {
                return false;
            };
            match (VersionRange::npm(range), version.parse::<Version>()) {
                (Ok(range), Ok(version)) => range.matches(&version),
                // A tag, an alias or a folder says nothing about the version.
                _ => true,
            }
        };
        wanted.iter().find(|(name, range)| !is_met(name, range)).map(|(name, _)| name.as_str())
    }
}

impl Files<'_> {
    fn read(&self, path: &str) -> Result<String, String> {
        let bytes = read_bounded(&self.root.join(path));
        let bytes = bytes.map_err(|_| "it cannot be read, or is too large".to_owned())?;
        Ok(text::decode(&bytes).0.into_owned())
    }

    fn has_folder(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        self.paths.contains(path)
            || self
                .paths
                .range(prefix.clone()..)
                .next()
                .is_some_and(|next| next.starts_with(&prefix))
    }
}

fn is_inert(folder: &PackagePath) -> bool {
    let parents = [""].into_iter().chain(folder.parts());
    // A skill may have any name.
    parents
        .zip(folder.parts())
        .any(|(parent, name)| parent != "skills" && INERT_FOLDERS.contains(&name))
}

fn place_of(folder: &PackagePath, name: &str) -> Option<PackagePath> {
    joined(folder, &format!("node_modules/{name}"))
}

fn file_in(folder: &PackagePath, name: &str) -> String {
    if folder.is_root() { name.to_owned() } else { format!("{}/{name}", folder.as_str()) }
}
