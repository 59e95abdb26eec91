//! The plugins and catalogs of Claude Code.

use super::rules::DefaultPath::{Always, UnlessDeclared};
use super::rules::{Defaults, Rules};

pub(super) static RULES: Rules = Rules {
    manifests: &[".claude-plugin/plugin.json"],
    catalogs: &[".claude-plugin/marketplace.json"],
    defaults: Defaults {
        skills: &[Always("skills")],
        servers: &[Always(".mcp.json")],
        hooks: &[Always("hooks/hooks.json")],
        output_styles: &[UnlessDeclared("output-styles")],
        language_servers: &[Always(".lsp.json")],
        programs: Some("bin"),
        ..Defaults::COMMON
    },
    host_prefers_own_files: true,
    is_name_character: |c| !(c.is_whitespace() || c.is_control() || "@:/\\<>".contains(c)),
    name_hint: "use no spaces, `@`, `:`, slashes or angle brackets",
    allows_root_path: true,
    unsupported_folders: &["settings.json", "workflows", "monitors", "themes"],
    allows_root_skill: true,
    allows_nested_skills: false,
    expands_skill_arguments: true,
    expands_skill_variables: true,
    oauth_redirect_host: "localhost",
    ..Rules::common("claude", "Claude Code")
};
