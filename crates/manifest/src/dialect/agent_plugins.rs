//! Agent Plugins 1.0 and 1.1, the portable format. Its manifest is the root `plugin.json`.

use super::rules::DefaultPath::UnlessDeclared;
use super::rules::{Defaults, Rules};

const SERVERS_FILE: &str = "mcp.json";

pub(super) static RULES: Rules = Rules {
    defaults: Defaults { servers: &[UnlessDeclared(SERVERS_FILE)], ..Defaults::ONLY_SKILLS },
    has_flat_skills: true,
    has_strict_front_matter: true,
    requires_skill_description: true,
    allows_long_skills: false,
    strict_servers_file: Some(SERVERS_FILE),
    starts_servers_in_plugin_root: true,
    ..Rules::common("agent-plugins", "Agent Plugins")
};
