//! `cargo xtask new-capability NAME`: a working capability crate to start from.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::process;

const FILES: &[(&str, &str)] = &[
    ("Cargo.toml", include_str!("../templates/capability/Cargo.toml.in")),
    ("README.md", include_str!("../templates/capability/README.md.in")),
    ("src/lib.rs", include_str!("../templates/capability/lib.rs.in")),
    ("tests/tools.rs", include_str!("../templates/capability/tools.rs.in")),
];

pub(crate) fn run(name: &str) -> Result<()> {
    write(process::workspace_root(), name)?;
    println!("wrote crates/capabilities/{name}");
    println!(
        "test it with `cargo test -p plugwright-{name}`; CONTRIBUTING.md says what comes next"
    );
    Ok(())
}

fn write(root: &Path, name: &str) -> Result<()> {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.len() <= 40
            && name.split('-').all(is_word),
        "`{name}` is not a name such as `tide-tables`: at most 40 lower-case letters, digits and hyphens"
    );
    let members = fs::read_to_string(root.join("Cargo.lock")).unwrap_or_default();
    ensure!(
        !members.contains(&format!("name = \"plugwright-{name}\"")),
        "the crate `plugwright-{name}` exists"
    );
    let folder = root.join("crates/capabilities").join(name);
    fs::create_dir(&folder).with_context(|| format!("cannot create `{}`", folder.display()))?;
    for (path, template) in FILES {
        let file = folder.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&folder))?;
        fs::write(
            file,
            template.replace("{{name}}", name).replace("{{snake}}", &name.replace('-', "_")),
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_new_and_plain_name_is_written() {
        let root = tempfile::tempdir().unwrap();
        let capabilities = root.path().join("crates/capabilities");
        std::fs::create_dir_all(&capabilities).unwrap();
        std::fs::write(root.path().join("Cargo.lock"), "name = \"plugwright-store\"").unwrap();
        super::write(root.path(), "tide-tables").unwrap();
        for name in ["tide-tables", "store", "../up", "Tides", "a--b", "1st", ""] {
            assert!(super::write(root.path(), name).is_err(), "{name}");
        }
        assert_eq!(capabilities.read_dir().unwrap().count(), 1);
        let test =
            std::fs::read_to_string(capabilities.join("tide-tables/tests/tools.rs")).unwrap();
        assert!(test.contains("plugwright_tide_tables::install") && !test.contains("{{"));
    }
}
