//! What must hold for every format and agent in the lists.

use plugwright_manifest::syntax::Node;
use plugwright_manifest::{CodingAgent, Dialect, EntryManifest};
use serde_json::json;

use crate::package::plugin;

#[test]
fn each_listed_manifest_is_read_in_its_own_format() {
    for (dialect, file) in Dialect::manifest_files() {
        let found = plugin(file, json!({})).found();
        assert_eq!(found.manifest().dialect, dialect, "{file}");
    }
}

#[test]
fn a_format_has_one_name_in_json_and_in_fingerprints() {
    for dialect in Dialect::ALL {
        let entry = EntryManifest::from_node(*dialect, false, &Node::EMPTY_MAP);
        assert_eq!(entry.fingerprint().split(' ').next(), json!(dialect).as_str());
    }
}

#[test]
fn an_agent_is_found_by_its_name_in_json_and_by_each_alias() {
    for agent in CodingAgent::ALL {
        assert_eq!(json!(agent), agent.key());
        for name in agent.aliases().iter().chain([&agent.key()]) {
            assert_eq!(CodingAgent::find(&name.to_uppercase()), Some(*agent));
        }
    }
    assert_eq!(CodingAgent::find("generic"), None);
}
