//! Gemini CLI's home: its extensions, and the settings that belong to none.

use std::path::{Path, PathBuf};

use plugwright_manifest::syntax::Node;
use plugwright_manifest::{CodingAgent, Diagnostic};

use super::files::{folders_in, has_manifest, object_in};
use super::{Import, left_out, personal};

const MANIFEST: &str = "gemini-extension.json";

pub(super) fn read(home: &Path) -> Result<Import, Diagnostic> {
    let mut import = Import::default();
    let extensions = home.join("extensions");
    let switches = object_in(&extensions.join("extension-enablement.json"))?;
    for (folder_name, folder) in folders_in(&extensions) {
        let folder = link_target(&folder).unwrap_or(folder);
        let declared = object_in(&folder.join(MANIFEST))
            .ok()
            .and_then(|manifest| manifest.text("name").ok()?);
        let name = declared.unwrap_or(folder_name);
        if !is_enabled(switches.get(&name), home.parent().unwrap_or(home)) {
            import.diagnostics.push(left_out(&name, "it is disabled there"));
        } else if has_manifest(&folder) {
            import.add_unlisted(CodingAgent::Gemini, &name, folder);
        } else {
            import
                .diagnostics
                .push(left_out(&name, format!("`{}` has no manifest", folder.display())));
        }
    }
    let settings = home.join("settings.json");
    import.diagnostics.extend(personal::servers(&settings));
    import.diagnostics.extend(personal::hooks(&settings));
    import.diagnostics.extend(personal::folders(home));
    Ok(import)
}

/// The folder that `gemini extensions link` was given, if this one only stands for it.
fn link_target(folder: &Path) -> Option<PathBuf> {
    let record = object_in(&folder.join(".gemini-extension-install.json")).ok()?;
    if record.get("type")?.as_text()? != "link" {
        return None;
    }
    Some(folder.join(record.get("source")?.as_text()?))
}

/// Each override is a folder, as `/home/ada/*`, with `!` in front to disable. The last that covers
/// the user's home decides.
fn is_enabled(switch: Option<&Node>, user_home: &Path) -> bool {
    let overrides =
        switch.and_then(|switch| switch.get("overrides")).map_or(&[][..], Node::one_or_many);
    let covers_home =
        |rule: &&str| user_home.starts_with(rule.trim_start_matches('!').trim_end_matches('*'));
    let decisive = overrides.iter().filter_map(Node::as_text).rfind(covers_home);
    decisive.is_none_or(|rule| !rule.starts_with('!'))
}
