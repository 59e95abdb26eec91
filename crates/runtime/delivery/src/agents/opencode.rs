//! OpenCode, as of 1.19.5.

use plugwright_manifest::CodingAgent;
use serde_json::{Map, Value, json};

use super::{
    Agent, Document, Format, HookPlace, Links, ManualSkills, Overlap, Parts, ServerSettings,
};
use crate::hooks;
use crate::render::template::{self, JOINER, Piece};
use crate::render::{Command, Role, Server, ToolNames, markdown};

pub(super) static AGENT: Agent = Agent {
    folder_variable: Some(("XDG_CONFIG_HOME", "opencode")),
    project_folder: ".opencode",
    follows_links: Links::Everywhere,
    also_reads: Some(Overlap {
        agents: &[CodingAgent::Claude],
        is_in_projects_only: false,
        advice: "it may find there a linked plugin's skills, and any whose name is not its folder's; `OPENCODE_DISABLE_CLAUDE_CODE_SKILLS=1` ends that",
    }),
    // Its own plugins are JavaScript modules, which no package here is a twin of.
    native_plugins: |_| Vec::new(),
    rules: None,
    parts: Some(Parts {
        manual_skills: ManualSkills::Unsupported,
        acts_on_skills: true,
        commands: Some(Format {
            folder: "commands",
            suffix: ".md",
            reserved: &[
                "agents", "compact", "connect", "editor", "exit", "export", "help", "init",
                "models", "new", "redo", "review", "sessions", "share", "themes", "undo",
            ],
            render: command,
        }),
        offers_commands_to_model: false,
        needs_read_only_hook: false,
        roles: Format {
            folder: "agents",
            suffix: ".md",
            reserved: &["build", "compaction", "explore", "general", "plan", "summary", "title"],
            render: role,
        },
        servers: ServerSettings {
            user_files: &["opencode.json", "opencode.jsonc"],
            project_files: &["opencode.json", "opencode.jsonc"],
            key: "mcp",
            arguments: &[],
            entry: server,
        },
        hooks: HookPlace::Module("plugins/plugwright.js"),
    }),
    skill_ration: None,
    protocol: &hooks::OPENCODE,
    hook_advice: None,
    project_advice: None,
};

/// The names of permissions, of which `edit` covers every tool that writes a file.
const TOOLS: ToolNames = ToolNames {
    built_in: &[
        ("Read", "read"),
        ("Grep", "grep"),
        ("Glob", "glob"),
        ("Glob", "list"),
        ("LS", "list"),
        ("Bash", "bash"),
        ("Write", "edit"),
        ("Edit", "edit"),
        ("MultiEdit", "edit"),
        ("WebFetch", "webfetch"),
        ("WebSearch", "websearch"),
        ("WebSearch", "codesearch"),
        ("TodoWrite", "todowrite"),
        ("Skill", "skill"),
        ("Task", "task"),
        ("LSP", "lsp"),
        ("AskUserQuestion", "question"),
    ],
    of_server: |server, tool| format!("{server}_{tool}"),
};

fn command(command: &Command) -> Result<Document, &'static str> {
    let mut body = String::new();
    for piece in template::pieces(&command.body) {
        // An argument may open with a backtick, which would make a shell command of it.
        if body.ends_with('!') {
            body.push(JOINER);
        }
        match piece {
            Piece::Arguments => body += "$ARGUMENTS",
            // Claude Code counts from 0, and OpenCode from 1.
            Piece::Argument { index, .. } => body += &format!("${}", index + 1),
            Piece::Shell(line) if command.may_run && !line.contains('`') => {
                body += &format!("!`{line}`")
            }
            Piece::Shell(line) => {
                body += &as_text(&template::shell_as_text(line, command.may_run), command)
            }
            Piece::Text(text) => body += &as_text(text, command),
            Piece::Dollar => body.extend(['$', JOINER]),
        }
    }
    if !command.may_run {
        body = template::defuse(&body);
    }
    Ok(markdown::document(&json!({ "description": command.description }), &body).into())
}

/// `$5` is an argument anywhere, and `@path` sends a file to the model unasked.
fn as_text(text: &str, command: &Command) -> String {
    let mut escaped = String::new();
    let mut characters = template::defuse(text).chars().collect::<Vec<_>>().into_iter().peekable();
    while let Some(character) = characters.next() {
        let is_argument = character == '$' && characters.peek().is_some_and(char::is_ascii_digit);
        let is_file =
            character == '@' && !escaped.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '`');
        escaped.push(character);
        if is_argument || (is_file && !command.may_run) {
            escaped.push(JOINER);
        }
    }
    escaped
}

/// A role only denies, since an `allow` would lift what the user's own settings ask about.
fn role(role: &Role) -> Result<Document, &'static str> {
    let tools = role.translate_tools(&TOOLS)?;
    let mut fields = json!({
        "name": role.name,
        "description": role.description,
        "mode": "subagent",
        "steps": role.max_turns.filter(|turns| *turns > 0),
    });
    if let Some(allowed) = &tools.names {
        // The last rule that matches wins. The first covers all servers' tools, and two checks by accident.
        let mut permission = Map::new();
        permission.insert("*_*".to_owned(), json!("deny"));
        let of_servers = allowed.iter().map(String::as_str).filter(|name| name.contains('_'));
        for name in of_servers.chain(["external_directory", "doom_loop"]) {
            permission.insert(name.to_owned(), json!("ask"));
        }
        for (_, name) in TOOLS.built_in {
            if !allowed.iter().any(|allowed| allowed == name) {
                permission.insert((*name).to_owned(), json!("deny"));
            }
        }
        fields["permission"] = Value::Object(permission);
    }
    Ok(Document { text: markdown::document(&fields, &role.prompt), caveat: tools.caveat })
}

fn server(server: &Server) -> Value {
    json!({ "type": "local", "command": server.words })
}
