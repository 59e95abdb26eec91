//! The layers that the crate's header lists, checked against its imports.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

const ROOT: &str = include_str!("../../src/lib.rs");

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The number of each module's layer, from lines such as ``//! 2. `error`: ...``.
fn layers() -> HashMap<&'static str, usize> {
    let mut layers = HashMap::new();
    for line in ROOT.lines().filter_map(|line| line.strip_prefix("//! ")) {
        let mut listed = words(line.split(':').next().unwrap());
        if let Some(Ok(layer)) = listed.next().map(str::parse) {
            layers.extend(listed.map(|module| (module, layer)));
        }
    }
    layers
}

/// The first name of each path that starts at `crate::`.
fn imports(source: &str) -> Vec<String> {
    let code: String = source.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let list = path.strip_prefix('{').map(|list| list.split('}').next().unwrap());
        let list = list.unwrap_or_else(|| words(path).next().unwrap());
        names.extend(list.split(',').filter_map(|item| words(item).next()).map(str::to_owned));
    }
    names
}

fn source_of(path: &Path) -> String {
    if path.is_file() {
        return fs::read_to_string(path).unwrap();
    }
    fs::read_dir(path).unwrap().map(|entry| source_of(&entry.unwrap().path())).collect()
}

#[test]
fn no_module_imports_from_a_later_layer() {
    let layers = layers();
    let mut module_of: HashMap<_, _> = layers.keys().map(|module| (*module, *module)).collect();
    for export in ROOT.split("pub use crate::").skip(1) {
        let mut names = words(export.split(';').next().unwrap());
        let module = names.next().unwrap();
        module_of.extend(names.map(|name| (name, module)));
    }
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" {
            continue;
        }
        let layer = layers.get(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
        for name in imports(&source_of(&path)) {
            // Any other name is defined in the crate's root, which every layer may use.
            let Some(&other) = module_of.get(name.as_str()) else { continue };
            assert!(other == module || layers[other] < *layer, "`{module}` imports `{name}`");
        }
    }
}
