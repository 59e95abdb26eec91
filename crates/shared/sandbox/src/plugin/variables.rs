//! The variables of a sandboxed hook or server, besides those that its declaration names.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use plugwright_manifest::network::CA_FILE_VARIABLES;
use plugwright_manifest::{Permission, PermissionKind, Permissions};
use plugwright_registry::{ExtensionContext, Origin};

use crate::Places;

const BASIC: &[&str] =
    &["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "TZ"];
const CA_FOLDER_VARIABLE: &str = "SSL_CERT_DIR";
/// It lies in the plugin's data folder, so it lasts between runs and goes with `remove --purge`.
const CACHE_FOLDER: &str = ".sandbox-cache";
/// What tools would keep in the user's home, and its place in the cache.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", ""),
    ("npm_config_cache", "npm"),
    ("UV_CACHE_DIR", "uv"),
    ("UV_TOOL_DIR", "uv-tools"),
    ("UV_PYTHON_INSTALL_DIR", "uv-python"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
];

/// The user's variables that every process needs, and those that are granted.
pub(super) fn of_user(
    context: &ExtensionContext,
    origin: &Origin,
    permissions: &Permissions,
) -> BTreeMap<String, String> {
    let granted: Vec<_> = permissions.values(PermissionKind::Variable).collect();
    let names = BASIC.iter().chain(CA_FILE_VARIABLES).copied().chain([CA_FOLDER_VARIABLE]);
    let found = names
        .chain(granted.iter().map(String::as_str))
        .filter_map(|name| Some((name.to_owned(), context.plugin_variable(origin, name)?)));
    let mut variables: BTreeMap<_, _> = found.collect();
    // git gives up on a settings file that is there and cannot be read.
    if !Permission::from_shown("read ~/.gitconfig").is_some_and(|one| permissions.covers(&one)) {
        variables.entry("GIT_CONFIG_GLOBAL".to_owned()).or_insert_with(|| "/dev/null".to_owned());
    }
    variables
}

/// The certificate authorities that the user's variables name.
pub(super) fn certificate_paths(variables: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let names = CA_FILE_VARIABLES.iter().chain([&CA_FOLDER_VARIABLE]);
    names.filter_map(|name| variables.get(*name)).map(PathBuf::from).collect()
}

/// Sends package runners to a cache of the plugin's own. Without a data folder, it lasts for one run.
pub(super) fn point_at_cache(
    variables: &mut BTreeMap<String, String>,
    places: &mut Places,
    run_folder: &Path,
) -> io::Result<()> {
    let cache = match places.own.iter().find(|folder| folder.is_dir()) {
        Some(data) => data.join(CACHE_FOLDER),
        None => {
            let cache = run_folder.join("cache");
            std::fs::create_dir(&cache)?;
            places.own.push(cache.clone());
            cache
        }
    };
    for (name, folder) in CACHES {
        let path = cache.join(folder).to_string_lossy().into_owned();
        variables.entry((*name).to_owned()).or_insert(path);
    }
    Ok(())
}
