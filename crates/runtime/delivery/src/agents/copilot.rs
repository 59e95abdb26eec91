//! GitHub Copilot CLI, as of 1.0.102.

use std::path::Path;

use plugwright_manifest::CodingAgent;
use serde_json::{Value, json};

use super::{
    Agent, Document, Format, HookPlace, Links, ManualSkills, Overlap, Parts, RuleFormat,
    ServerSettings, SkillRation, enabled_in,
};
use crate::render::{Role, Rule, Server, ToolNames, markdown};
use crate::{hooks, settings};

pub(super) static AGENT: Agent = Agent {
    folder_variable: Some(("COPILOT_HOME", "")),
    project_folder: ".github",
    follows_links: Links::Everywhere,
    also_reads: Some(Overlap {
        agents: &[CodingAgent::Claude],
        is_in_projects_only: true,
        advice: "a project's rules arrive twice; to end that, connect one of the two for the user instead",
    }),
    native_plugins,
    rules: Some(RuleFormat {
        format: Format {
            folder: "instructions",
            suffix: ".instructions.md",
            reserved: &[],
            render: rule,
        },
        is_for_projects_only: false,
    }),
    parts: Some(Parts {
        manual_skills: ManualSkills::FrontMatter,
        acts_on_skills: true,
        commands: None,
        offers_commands_to_model: true,
        needs_read_only_hook: false,
        roles: Format {
            folder: "agents",
            suffix: ".agent.md",
            reserved: &["code-review", "explore", "general-purpose", "research", "task"],
            render: role,
        },
        servers: ServerSettings {
            user_files: &["mcp-config.json"],
            project_files: &[".github/mcp.json"],
            key: "mcpServers",
            arguments: &[],
            entry: server,
        },
        hooks: HookPlace::File("hooks/plugwright.json"),
    }),
    // It has about 15,000 characters for them, of which its markup takes a third.
    skill_ration: Some(SkillRation {
        characters: 10_000,
        usage: |_| "Load one with the `skill` tool before you use it.".to_owned(),
    }),
    protocol: &hooks::COPILOT,
    hook_advice: None,
    project_advice: Some(
        "Copilot CLI uses a project's hooks and servers once you trust the folder",
    ),
};

const TOOLS: ToolNames = ToolNames {
    built_in: &[
        ("Read", "view"),
        ("Grep", "grep"),
        ("Glob", "glob"),
        ("LS", "glob"),
        ("Bash", "execute"),
        ("Write", "create"),
        ("Edit", "edit"),
        ("MultiEdit", "edit"),
        ("WebFetch", "web_fetch"),
        ("WebSearch", "web_search"),
        ("TodoWrite", "todo"),
        ("Skill", "skill"),
    ],
    of_server: |server, tool| format!("{server}/{tool}"),
};

fn native_plugins(folder: &Path) -> Vec<String> {
    let settings = settings::value_of(&folder.join("settings.json"));
    enabled_in(&settings["enabledPlugins"], |switch| *switch == true)
}

fn role(role: &Role) -> Result<Document, &'static str> {
    let tools = role.translate_tools(&TOOLS)?;
    let fields =
        json!({ "name": role.name, "description": role.description, "tools": tools.names });
    Ok(Document { text: markdown::document(&fields, &role.prompt), caveat: tools.caveat })
}

fn rule(rule: &Rule) -> Result<Document, &'static str> {
    let globs = if rule.globs.is_empty() { "**".to_owned() } else { rule.globs.join(",") };
    Ok(markdown::document(&json!({ "applyTo": globs }), &rule.text).into())
}

fn server(server: &Server) -> Value {
    let mut entry = server.command_and_arguments();
    entry["type"] = json!("local");
    entry["tools"] = json!(["*"]);
    entry
}
