//! A marketplace of about the size and shape of the large public ones.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

const PLUGINS: usize = 300;

pub(super) fn generate(scratch: &Path) -> Result<PathBuf> {
    let root = scratch.join("generated");
    let write = |path: String, content: String| {
        let file = root.join(path);
        fs::create_dir_all(file.parent().unwrap_or(&root))?;
        fs::write(file, content)
    };
    let mut entries = Vec::new();
    for number in 0..PLUGINS {
        let name = format!("plugin-{number}");
        let manifest =
            json!({ "name": name, "version": "1.0.0", "description": "A generated plugin." });
        write(format!("{name}/.codex-plugin/plugin.json"), manifest.to_string())?;
        // Real marketplaces have many small plugins and a few large ones.
        for skill in 0..if number == 0 { 50 } else { 1 + number % 4 } {
            let folder = format!("{name}/skills/task-{skill}");
            let steps = "One step of the task.\n".repeat(300);
            let description =
                format!("Does task {skill} of {name}.{}", " It says when to use it.".repeat(10));
            write(
                format!("{folder}/SKILL.md"),
                format!("---\nname: task-{skill}\ndescription: {description}\n---\n{steps}"),
            )?;
            for page in 0..4 {
                write(format!("{folder}/references/{page}.md"), steps.clone())?;
            }
        }
        entries.push(json!({ "name": name, "source": format!("./{name}") }));
    }
    write(
        ".agents/plugins/marketplace.json".to_owned(),
        json!({ "name": "generated", "plugins": entries }).to_string(),
    )?;
    Ok(root)
}
