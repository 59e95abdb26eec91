//! Each host's spelling of the variables for a plugin's folders.

use plugwright_manifest::CodingAgent;
use plugwright_manifest::variables::{self, DATA_NAMES, ROOT_NAMES};

/// Gives the variables for the plugin's folders a spelling that `host` knows.
pub(super) fn respell_folders(host: CodingAgent, text: &str) -> String {
    let prefix = match host {
        CodingAgent::Cursor => "CURSOR",
        _ => "CLAUDE",
    };
    variables::expand(text, |name, _| {
        if ROOT_NAMES.contains(&name) {
            Some(format!("${{{prefix}_PLUGIN_ROOT}}"))
        } else if DATA_NAMES.contains(&name) {
            Some(format!("${{{prefix}_PLUGIN_DATA}}"))
        } else {
            None
        }
    })
}
