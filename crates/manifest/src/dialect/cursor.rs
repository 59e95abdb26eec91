//! The plugins and catalogs of Cursor.

use super::rules::DefaultPath::UnlessDeclared;
use super::rules::{Defaults, Rules};

pub(super) static RULES: Rules = Rules {
    manifests: &[".cursor-plugin/plugin.json"],
    catalogs: &[".cursor-plugin/marketplace.json"],
    defaults: Defaults {
        servers: &[UnlessDeclared(".mcp.json"), UnlessDeclared("mcp.json")],
        rules: &[UnlessDeclared("rules")],
        ..Defaults::COMMON
    },
    host_prefers_own_files: true,
    requires_dot_slash: false,
    allows_root_path: true,
    allows_globs: true,
    expands_skill_variables: true,
    oauth_redirect_host: "localhost",
    oauth_redirect_port: Some(8787),
    has_cursor_variables: true,
    has_cursor_hooks: true,
    runs_hooks_in_plugin_root: true,
    ..Rules::common("cursor", "Cursor")
};
