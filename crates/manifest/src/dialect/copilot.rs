//! The plugins and catalogs of GitHub Copilot CLI 1.0.

use serde_json::{Map, Value, json};

use super::rules::DefaultPath::UnlessDeclared;
use super::rules::{Defaults, ExtensionFolder, Rules, SharedManifest};
use super::translate::{self, members, rename, set, set_text, take};
use crate::hook_event::{
    PERMISSION_REQUEST, POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE, SESSION_END,
    SESSION_START, STOP, SUBAGENT_START, SUBAGENT_STOP, USER_PROMPT_SUBMIT,
};
use crate::syntax::{Kind, Node};
use crate::{AgentDeclaration, Dialect, HookCall, HookSyntax, HostTool};

pub(super) static RULES: Rules = Rules {
    manifests: &[".plugin/plugin.json", Dialect::ROOT_MANIFEST, ".github/plugin/plugin.json"],
    shared_manifest: Some(SharedManifest { file: Dialect::ROOT_MANIFEST, is_claimed }),
    catalogs: &[".plugin/marketplace.json", ".github/plugin/marketplace.json"],
    defaults: Defaults {
        servers: &[UnlessDeclared(".mcp.json"), UnlessDeclared(".github/mcp.json")],
        hooks: &[UnlessDeclared("hooks.json"), UnlessDeclared("hooks/hooks.json")],
        language_servers: &[UnlessDeclared("lsp.json"), UnlessDeclared(".github/lsp.json")],
        apps: &[],
        are_alternatives: true,
        ..Defaults::COMMON
    },
    extension_folder: Some(ExtensionFolder {
        name: "com.github.copilot",
        commands: "com.github.copilot/commands",
        agents: "com.github.copilot/agents",
        rules: "com.github.copilot/rules",
        hooks: "com.github.copilot/hooks/hooks.json",
        language_servers: "com.github.copilot/lsp.json",
    }),
    host_prefers_own_files: true,
    host_fallback: Some(Dialect::Claude),
    is_last_resort: true,
    requires_dot_slash: false,
    allows_root_path: true,
    // Its `strict: false` relaxes validation, and does not make the entry the whole definition.
    entry_keys_beside_manifest: Some(&[
        "description",
        "version",
        "category",
        "skills",
        "commands",
        "agents",
        "hooks",
        "mcpServers",
        "lspServers",
    ]),
    name_suffixes: &[".agent", ".instructions", ".prompt"],
    translate_agent,
    translate_servers,
    variables: VARIABLES,
    starts_servers_in_plugin_root: true,
    runs_hooks_in_plugin_root: true,
    hooks: Some(&HOOKS),
    ..Rules::common("copilot", "Copilot CLI")
};

const VARIABLES: &[(&str, &str)] =
    &[("COPILOT_PLUGIN_ROOT", "${PLUGIN_ROOT}"), ("COPILOT_PLUGIN_DATA", "${PLUGIN_DATA}")];
const DEFAULT_HOOK_SECONDS: &str = "30";

const HOOKS: HookSyntax = HookSyntax {
    events: &[
        ("sessionStart", SESSION_START),
        ("sessionEnd", SESSION_END),
        ("userPromptSubmitted", USER_PROMPT_SUBMIT),
        ("agentStop", STOP),
        ("preToolUse", PRE_TOOL_USE),
        ("permissionRequest", PERMISSION_REQUEST),
        ("postToolUse", POST_TOOL_USE),
        ("postToolUseFailure", POST_TOOL_USE_FAILURE),
        ("subagentStart", SUBAGENT_START),
        ("subagentStop", SUBAGENT_STOP),
        ("preCompact", "PreCompact"),
        ("notification", "Notification"),
    ],
    unsupported_events: &["errorOccurred"],
    tools: TOOLS,
    mcp_affixes: ("", "-"),
    environment: &[
        ("COPILOT_PLUGIN_ROOT", "PLUGIN_ROOT"),
        ("COPILOT_PLUGIN_DATA", "PLUGIN_DATA"),
        ("COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
    ],
    anchors_matchers: true,
    is_own_group: |_, _| true,
    translate_group: |_, _| {},
    translate_handler,
    write_input,
    read_answer,
};

const READ: &[(&str, &str)] = &[("path", "file_path")];
const WRITE: &[(&str, &str)] = &[("path", "file_path"), ("file_text", "content")];
const EDIT: &[(&str, &str)] =
    &[("path", "file_path"), ("old_str", "old_string"), ("new_str", "new_string")];
const AGENT: &[(&str, &str)] = &[("agent_type", "subagent_type")];
const TOOLS: &[HostTool] = &[
    HostTool::new("bash", &["Bash"]),
    HostTool::new("powershell", &["PowerShell", "Bash"]),
    HostTool::new("view", &["Read"]).with(READ),
    HostTool::new("create", &["Write"]).with(WRITE),
    HostTool::new("edit", &["Edit"]).with(EDIT),
    HostTool::new("apply_patch", &["apply_patch"]).with(&[("input", "command")]),
    HostTool::new("glob", &["Glob"]).with(&[("paths", "path")]),
    HostTool::new("grep", &["Grep"]).with(&[("paths", "path")]),
    HostTool::new("rg", &["Grep"]).with(&[("paths", "path")]),
    HostTool::new("web_fetch", &["WebFetch"]),
    HostTool::new("web_search", &["WebSearch"]),
    HostTool::new("ask_user", &["AskUserQuestion"]),
    HostTool::new("skill", &["Skill"]),
    HostTool::new("task", &["Agent"]).with(AGENT),
    // An entry under Claude Code's name for the event gets these, with Copilot's arguments.
    HostTool::new("Read", &["Read"]).with(READ),
    HostTool::new("Write", &["Write"]).with(WRITE),
    HostTool::new("Edit", &["Edit"]).with(EDIT),
    HostTool::new("Agent", &["Agent"]).with(AGENT),
];

/// The names that a role's `tools` has for sets of tools.
const TOOL_SETS: &[HostTool] = &[
    HostTool::new("execute", &["Bash"]),
    HostTool::new("shell", &["Bash"]),
    HostTool::new("read", &["Read"]),
    HostTool::new("edit", &["Edit", "Write"]),
    HostTool::new("search", &["Grep", "Glob"]),
    HostTool::new("agent", &["Agent"]),
    HostTool::new("custom-agent", &["Agent"]),
    HostTool::new("web", &["WebFetch", "WebSearch"]),
    HostTool::new("todo", &["TodoWrite"]),
];

/// Many programs have a `plugin.json`. Theirs name a schema or an `id`, or are service contracts.
fn is_claimed(manifest: &Node) -> bool {
    let is_foreign =
        ["$schema", "id", "capabilities"].iter().any(|key| manifest.get(key).is_some());
    manifest.get("name").is_some() && !is_foreign
}

/// A role goes by the name of its file, and the `name` in its front matter is a title.
fn translate_agent(agent: &mut AgentDeclaration, name_by_file: String) {
    agent.name = name_by_file;
    translate::role_tools(&mut agent.tools, |name| {
        // VS Code names one tool of a set as `edit/editFiles`, and a server's as `server/tool`.
        let (group, tool) = name.split_once('/').unzip();
        let group = group.unwrap_or(name);
        let mut common = translate::common_tools(TOOL_SETS, group);
        if common.is_empty() {
            common = translate::common_tools(TOOLS, name);
        }
        match tool {
            _ if !common.is_empty() => common.iter().map(|name| (*name).to_owned()).collect(),
            Some("*") => vec![format!("mcp__{group}")],
            Some(tool) => vec![format!("mcp__{group}__{tool}")],
            None => vec![name.to_owned()],
        }
    });
}

fn translate_servers(file: &mut Node) {
    translate::map_texts(file, &|text| translate::rename_variables(text, VARIABLES));
    for (key, value) in members(file) {
        if ["mcpServers", "servers"].iter().any(|wrapper| wrapper.eq_ignore_ascii_case(key)) {
            for (_, server) in members(value) {
                translate_server(server);
            }
        } else {
            translate_server(value);
        }
    }
}

fn translate_server(server: &mut Node) {
    if server.get("type").and_then(Node::as_text) == Some("local") {
        set_text(server, "type", "stdio");
    }
    if server.get("command").is_some() && server.get("cwd").is_none() {
        set_text(server, "cwd", "${PLUGIN_ROOT}");
    }
    if let Ok(Some(tools)) = server.words("tools", &[',']) {
        take(server, "tools");
        if !tools.iter().any(|tool| tool == "*") {
            translate::set_texts(server, "enabled_tools", tools);
        }
    }
    for (key, value) in members(server) {
        if matches!(key.as_str(), "env" | "headers") {
            translate::map_texts(value, &|text| {
                translate::add_braces(text, |name| format!("${name}"))
            });
        }
    }
}

fn translate_handler(handler: &mut Node, event: &str) {
    take(handler, "comment");
    // VS Code has a key for each system.
    rename(handler, if cfg!(target_os = "macos") { "osx" } else { "linux" }, "command");
    take(handler, "osx");
    take(handler, "linux");
    rename(handler, "windows", "commandWindows");
    rename(handler, "bash", "command");
    if handler.get("command").is_some() {
        rename(handler, "powershell", "commandWindows");
    } else if handler.get("powershell").is_some() {
        rename(handler, "powershell", "command");
        set_text(handler, "shell", "powershell");
    }
    // A relative `cwd` starts from the project, although a handler without one runs in the plugin.
    if let Ok(Some(folder)) = handler.text("cwd")
        && !folder.starts_with(['$', '/', '\\'])
        && !folder.contains(':')
    {
        set_text(handler, "cwd", format!("${{CLAUDE_PROJECT_DIR}}/{folder}"));
    }
    translate::fold_environment(handler);
    rename(handler, "timeoutSec", "timeout");
    if handler.get("timeout").is_none() {
        set_text(handler, "timeout", DEFAULT_HOOK_SECONDS);
    }
    // Copilot denies the call when such a command fails, and passes over one for another system.
    if event == PRE_TOOL_USE && handler.get("command").is_some() && handler.get("shell").is_none() {
        set(handler, "failClosed", Kind::Bool(true));
    }
}

/// The spelling of an event decides which members Copilot sends. A handler gets both sets here.
fn write_input(call: &HookCall<'_>, input: &mut Map<String, Value>) {
    for (common, own) in [
        ("session_id", "sessionId"),
        ("transcript_path", "transcriptPath"),
        ("tool_input", "toolArgs"),
        ("agent_id", "agentId"),
        ("agent_type", "agentType"),
    ] {
        if let Some(value) = input.get(common).cloned() {
            input.insert(own.to_owned(), value);
        }
    }
    input.entry("timestamp").or_insert(json!(call.time));
    if let Some(tool) = &call.tool {
        input.entry("toolName").or_insert(json!(tool));
    }
    if let Some(text) = &call.result {
        let result = json!({ "resultType": "success", "textResultForLlm": text });
        input.entry("toolResult").or_insert(result);
        let result = json!({ "result_type": "success", "text_result_for_llm": text });
        input.entry("tool_result").or_insert(result);
    }
}

fn read_answer(answer: &mut Map<String, Value>, _arguments: &Value) {
    let mut specific = match answer.remove("hookSpecificOutput") {
        Some(Value::Object(specific)) => specific,
        _ => Map::new(),
    };
    for (own, common) in [
        ("permissionDecision", "permissionDecision"),
        ("permissionDecisionReason", "permissionDecisionReason"),
        ("modifiedArgs", "updatedInput"),
    ] {
        if let Some(value) = answer.remove(own) {
            specific.entry(common).or_insert(value);
        }
    }
    if let Some(text) =
        answer.get("modifiedResult").and_then(|result| result.get("textResultForLlm"))
    {
        specific.insert("updatedToolOutput".to_owned(), text.clone());
    }
    if answer.contains_key("behavior") {
        specific.insert("decision".to_owned(), Value::Object(answer.clone()));
    }
    answer.insert("hookSpecificOutput".to_owned(), specific.into());
}
