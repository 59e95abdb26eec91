//! Service plugins and their flat catalogs. The manifest is the contract in the root `plugin.json`.

use super::rules::{Defaults, Rules};

pub(super) static RULES: Rules = Rules {
    defaults: Defaults::ONLY_SKILLS,
    parse_range: str::parse,
    entry_replaces_manifest: false,
    entry_keys_beside_manifest: Some(&["dependencies"]),
    entry_has_stage: true,
    ..Rules::common("service", "service plugin")
};
