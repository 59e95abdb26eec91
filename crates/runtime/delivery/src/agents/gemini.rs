//! Gemini CLI, as of 0.72.0.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    Agent, Document, Format, HookPlace, Links, ManualSkills, Parts, ServerSettings, folders_in,
};
use crate::render::template::{self, JOINER, Piece};
use crate::render::{Command, Role, Server, ToolNames, markdown};
use crate::{hooks, settings};

pub(super) static AGENT: Agent = Agent {
    folder_variable: Some(("GEMINI_CLI_HOME", ".gemini")),
    project_folder: ".gemini",
    follows_links: Links::Everywhere,
    also_reads: None,
    native_plugins,
    rules: None,
    parts: Some(Parts {
        manual_skills: ManualSkills::Unsupported,
        acts_on_skills: false,
        commands: Some(Format {
            folder: "commands",
            suffix: ".toml",
            reserved: &[
                "about",
                "agents",
                "auth",
                "bug",
                "chat",
                "clear",
                "commands",
                "compress",
                "copy",
                "docs",
                "editor",
                "extensions",
                "help",
                "hooks",
                "init",
                "mcp",
                "memory",
                "model",
                "permissions",
                "plan",
                "quit",
                "restore",
                "resume",
                "settings",
                "skills",
                "stats",
                "theme",
                "tools",
            ],
            render: command,
        }),
        offers_commands_to_model: false,
        needs_read_only_hook: false,
        roles: Format { folder: "agents", suffix: ".md", reserved: &["generalist"], render: role },
        servers: ServerSettings {
            user_files: &["settings.json"],
            project_files: &[".gemini/settings.json"],
            key: "mcpServers",
            arguments: &[],
            entry: server,
        },
        hooks: HookPlace::Settings { file: "settings.json", seed: "{}\n" },
    }),
    skill_ration: None,
    protocol: &hooks::GEMINI,
    hook_advice: None,
    project_advice: Some(
        "Gemini CLI reads a project's settings once you trust the folder, and asks before it uses its subagents",
    ),
};

const TOOLS: ToolNames = ToolNames {
    built_in: &[
        ("Read", "read_file"),
        ("Read", "read_many_files"),
        ("Grep", "grep_search"),
        ("Glob", "glob"),
        ("Glob", "list_directory"),
        ("LS", "list_directory"),
        ("Bash", "run_shell_command"),
        ("Write", "write_file"),
        ("Edit", "replace"),
        ("MultiEdit", "replace"),
        ("WebFetch", "web_fetch"),
        ("WebSearch", "google_web_search"),
        ("TodoWrite", "write_todos"),
        ("Skill", "activate_skill"),
    ],
    of_server: |server, tool| format!("mcp_{server}_{tool}"),
};

fn native_plugins(folder: &Path) -> Vec<String> {
    folders_in(&folder.join("extensions"))
}

fn command(command: &Command) -> Result<Document, &'static str> {
    let mut prompt = String::new();
    for piece in template::pieces(&command.body) {
        match piece {
            Piece::Arguments => prompt += "{{args}}",
            // Gemini CLI ends a command at the brace that matches its opening one.
            Piece::Shell(line) if command.may_run && !line.contains(['{', '}']) => {
                prompt += &format!("!{{{}}}", line.replace("$ARGUMENTS", "{{args}}"));
            }
            Piece::Shell(line) => {
                prompt += &as_text(&template::shell_as_text(line, command.may_run))
            }
            Piece::Text(text) | Piece::Argument { text, .. } => prompt += &as_text(text),
            Piece::Dollar => prompt += "$",
        }
        // What follows may open with a brace.
        if prompt.ends_with(['!', '@', '{']) {
            prompt.push(JOINER);
        }
    }
    let fields = json!({ "description": command.description, "prompt": prompt });
    Ok(settings::to_table(&fields).to_string().into())
}

/// The template syntax has no escape, so its markers are split by an invisible character.
fn as_text(text: &str) -> String {
    text.replace("!{", &format!("!{JOINER}{{"))
        .replace("@{", &format!("@{JOINER}{{"))
        .replace("{{args", &format!("{{{JOINER}{{args"))
}

fn role(role: &Role) -> Result<Document, &'static str> {
    let tools = role.translate_tools(&TOOLS)?;
    let fields = json!({
        "name": role.name,
        "description": role.description,
        "tools": tools.names,
        "max_turns": role.max_turns.filter(|turns| *turns > 0),
    });
    // A subagent fails to start if its prompt has a `${name}` that is not one of its inputs.
    let prompt = role.prompt.replace("${", &format!("${JOINER}{{"));
    Ok(Document { text: markdown::document(&fields, &prompt), caveat: tools.caveat })
}

fn server(server: &Server) -> Value {
    let mut entry = server.command_and_arguments();
    // Gemini CLI withholds variables that look like secrets, unless the entry names them.
    for name in &server.variables {
        entry["env"][name] = json!(format!("${name}"));
    }
    entry
}
