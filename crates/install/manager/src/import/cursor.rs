//! Cursor's home: its local plugins, and the copies that it keeps of its marketplaces' plugins.

use std::path::Path;

use plugwright_manifest::{CodingAgent, Remedy};

use super::files::{folders_in, has_manifest};
use super::{Import, left_out, personal};

pub(super) fn read(home: &Path) -> Import {
    let mut import = Import::default();
    let plugins = home.join("plugins");
    for (name, folder) in folders_in(&plugins.join("local")) {
        if has_manifest(&folder) {
            import.add_unlisted(CodingAgent::Cursor, &name, folder);
        } else {
            import.diagnostics.push(left_out(&name, "its folder has no plugin manifest"));
        }
    }
    for (marketplace, cache) in folders_in(&plugins.join("cache")) {
        for (name, _) in folders_in(&cache) {
            let cause =
                "no file of Cursor's says whether it is enabled, or where its marketplace is";
            let hint = Remedy::InstallFromSource { plugin: name.to_string() }
                .worded("run {} with its marketplace's repository");
            import
                .diagnostics
                .push(left_out(&format!("{name}@{marketplace}"), cause).with_hint(hint));
        }
    }
    import.diagnostics.extend(personal::servers(&home.join("mcp.json")));
    import.diagnostics.extend(personal::hooks(&home.join("hooks.json")));
    import.diagnostics.extend(personal::folders(home));
    import
}
