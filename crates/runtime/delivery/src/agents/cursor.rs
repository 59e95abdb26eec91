//! Cursor, by its documentation. It cannot be run without a display and an account, so no test runs it.

use plugwright_manifest::CodingAgent;
use serde_json::json;

use super::{
    Agent, Document, Format, HookPlace, Links, ManualSkills, Overlap, Parts, RuleFormat,
    ServerSettings, folders_in,
};
use crate::hooks;
use crate::render::{Command, Role, Rule, Server, markdown, template};

pub(super) static AGENT: Agent = Agent {
    folder_variable: None,
    project_folder: ".cursor",
    // Users reported in January 2026 that it does not find a skill behind a link.
    follows_links: Links::Nowhere,
    also_reads: Some(Overlap {
        agents: &[CodingAgent::Claude, CodingAgent::Codex],
        is_in_projects_only: false,
        advice: "a skill may be listed twice; to end that, turn off third-party skills in Cursor's settings",
    }),
    native_plugins: |folder| folders_in(&folder.join("plugins/local")),
    rules: Some(RuleFormat {
        format: Format { folder: "rules", suffix: ".mdc", reserved: &[], render: rule },
        is_for_projects_only: true,
    }),
    parts: Some(Parts {
        manual_skills: ManualSkills::FrontMatter,
        acts_on_skills: false,
        commands: Some(Format {
            folder: "commands",
            suffix: ".md",
            reserved: &[],
            render: command,
        }),
        offers_commands_to_model: false,
        needs_read_only_hook: false,
        roles: Format {
            folder: "agents",
            suffix: ".md",
            reserved: &["bash", "browser", "explore"],
            render: role,
        },
        servers: ServerSettings {
            user_files: &["mcp.json"],
            project_files: &[".cursor/mcp.json"],
            key: "mcpServers",
            // Cursor does not start a user's servers in the project.
            arguments: &["--project", "${workspaceFolder}"],
            entry: Server::command_and_arguments,
        },
        hooks: HookPlace::Settings { file: "hooks.json", seed: "{\n  \"version\": 1\n}\n" },
    }),
    skill_ration: None,
    protocol: &hooks::CURSOR,
    hook_advice: None,
    project_advice: None,
};

fn command(command: &Command) -> Result<Document, &'static str> {
    Ok(template::as_plain_text(&command.body, command.may_run).into())
}

fn role(role: &Role) -> Result<Document, &'static str> {
    let mut fields = json!({ "name": role.name, "description": role.description });
    let mut caveat = None;
    if role.is_read_only() {
        fields["readonly"] = json!(true);
        caveat = Some("its list of tools becomes Cursor's read-only mode");
    } else if role.tools.is_some() {
        return Err("Cursor cannot limit a subagent to a list of tools");
    }
    Ok(Document { text: markdown::document(&fields, &role.prompt), caveat })
}

fn rule(rule: &Rule) -> Result<Document, &'static str> {
    let globs = if rule.globs.is_empty() { None } else { Some(&rule.globs) };
    let fields = json!({ "globs": globs, "alwaysApply": rule.globs.is_empty() });
    Ok(markdown::document(&fields, &rule.text).into())
}
