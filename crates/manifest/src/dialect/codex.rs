//! The plugins and catalogs of Codex.

use super::rules::Rules;

pub(super) static RULES: Rules = Rules {
    manifests: &[".codex-plugin/plugin.json"],
    catalogs: &[".agents/plugins/marketplace.json", ".agents/plugins/api_marketplace.json"],
    requires_name: false,
    requires_valid_version: true,
    entry_keys_beside_manifest: Some(&["category"]),
    requires_skill_description: true,
    max_skill_name_characters: 64,
    ignores_server_type: true,
    keeps_default_hooks_beside_portable: false,
    ..Rules::common("codex", "Codex")
};
