//! Codex, as of 0.177.3.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Agent, Document, Format, HookPlace, Links, ManualSkills, Parts, ServerSettings, SkillRation,
    enabled_in,
};
use crate::render::{Role, Server};
use crate::{hooks, read_only, settings};

pub(super) static AGENT: Agent = Agent {
    folder_variable: Some(("CODEX_HOME", "")),
    project_folder: ".codex",
    follows_links: Links::Everywhere,
    also_reads: None,
    native_plugins,
    rules: None,
    parts: Some(Parts {
        manual_skills: ManualSkills::OpenAiPolicy,
        acts_on_skills: false,
        commands: None,
        offers_commands_to_model: false,
        needs_read_only_hook: true,
        roles: Format {
            folder: "agents",
            suffix: ".toml",
            reserved: &["default", "explorer", "worker"],
            render: role,
        },
        servers: ServerSettings {
            user_files: &["config.toml"],
            project_files: &[".codex/config.toml"],
            key: "mcp_servers",
            arguments: &[],
            entry: server,
        },
        hooks: HookPlace::Settings { file: "hooks.json", seed: "{}\n" },
    }),
    // It lists no descriptions at all. While skills are few, a model does well with their names,
    // and the user is spared the review of a hook.
    skill_ration: Some(SkillRation {
        characters: 8000,
        usage: |skills| {
            format!("Read `{}` before you use one.", skills.join("NAME").join("SKILL.md").display())
        },
    }),
    protocol: &hooks::CODEX,
    hook_advice: Some(
        "Codex runs new or moved hooks, guards included, only after you have reviewed them with `/hooks`",
    ),
    project_advice: Some("Codex reads a project's settings once you trust the project"),
};

fn native_plugins(folder: &Path) -> Vec<String> {
    let config = settings::value_of(&folder.join("config.toml"));
    enabled_in(&config["plugins"], |plugin| plugin["enabled"] != false)
}

/// A role has no list of tools, only a sandbox.
fn role(role: &Role) -> Result<Document, &'static str> {
    let mut fields = json!({ "name": role.name, "description": role.description });
    let mut mark = "";
    let mut caveat = None;
    if role.is_read_only() {
        fields["sandbox_mode"] = json!("read-only");
        mark = read_only::MARK;
        caveat = Some("its list of tools becomes a hook that lets it only read");
    } else if role.tools.is_some() {
        return Err("Codex cannot limit a subagent to a list of tools");
    }
    fields["developer_instructions"] = json!(role.prompt);
    Ok(Document { text: format!("{mark}{}", settings::to_table(&fields)), caveat })
}

fn server(server: &Server) -> Value {
    let mut entry = server.command_and_arguments();
    // Codex gives a server only a few variables unless it names more.
    if !server.variables.is_empty() {
        entry["env_vars"] = json!(server.variables);
    }
    let timeouts = [
        ("startup_timeout_sec", server.startup_timeout),
        ("tool_timeout_sec", server.tool_timeout),
    ];
    for (key, timeout) in timeouts {
        if let Some(timeout) = timeout {
            entry[key] = json!(timeout.as_secs() + 1);
        }
    }
    entry
}
