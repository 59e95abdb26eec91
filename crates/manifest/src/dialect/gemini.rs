//! The extensions of Gemini CLI 0.72.

use serde_json::{Map, Value, json};

use super::rules::DefaultPath::{Always, UnlessDeclared};
use super::rules::{Defaults, Rules};
use super::translate::{self, members, rename, set, set_text, set_texts, take};
use crate::hook_event::{
    POST_TOOL_USE, POST_TOOL_USE_FAILURE, PRE_TOOL_USE, SESSION_END, SESSION_START, STOP,
    USER_PROMPT_SUBMIT,
};
use crate::manifest::resources::Resources;
use crate::manifest::vendor;
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{
    Dialect, ExtensionProcess, HookCall, HookSyntax, HostTool, OtherKeys, PackagePath,
    PluginManifest, UserOption, codes, variables,
};

pub(super) static RULES: Rules = Rules {
    manifests: &["gemini-extension.json"],
    defaults: Defaults {
        commands: &[Always("commands")],
        agents: &[Always("agents")],
        hooks: &[Always("hooks/hooks.json")],
        rules: &[UnlessDeclared("GEMINI.md")],
        ..Defaults::ONLY_SKILLS
    },
    unsupported_folders: &["policies"],
    host_prefers_own_files: true,
    host_fallback: Some(Dialect::Claude),
    is_last_resort: true,
    parse_manifest,
    requires_dot_slash: false,
    has_flat_skills: true,
    has_context_files: true,
    parse_toml_command: Some(parse_command),
    translate_agent: |agent, _| translate::role_tools(&mut agent.tools, role_tool),
    variables: VARIABLES,
    has_cursor_variables: true,
    exports_options: true,
    asks_for_every_option: true,
    oauth_redirect_host: "localhost",
    hooks: Some(&HOOKS),
    ..Rules::common("gemini", "Gemini CLI")
};

const VARIABLES: &[(&str, &str)] = &[
    ("extensionPath", "${PLUGIN_ROOT}"),
    ("workspacePath", "${CLAUDE_PROJECT_DIR}"),
    ("/", "/"),
    ("pathSeparator", "/"),
];
const READ_KEYS: &[&str] = &[
    "name",
    "version",
    "description",
    "mcpServers",
    "contextFileName",
    "excludeTools",
    "settings",
];
const METADATA_KEYS: &[&str] = &["author", "homepage", "repository", "license", "keywords"];
const UNSUPPORTED_KEYS: &[&str] = &["themes", "plan", "migratedTo"];
const UNSUPPORTED_SERVER_KEYS: &[&str] =
    &["trust", "authProviderType", "targetAudience", "targetServiceAccount", "tcp"];

const HOOKS: HookSyntax = HookSyntax {
    events: &[
        ("SessionStart", SESSION_START),
        ("SessionEnd", SESSION_END),
        ("BeforeAgent", USER_PROMPT_SUBMIT),
        ("AfterAgent", STOP),
        ("BeforeTool", PRE_TOOL_USE),
        ("AfterTool", POST_TOOL_USE),
        ("AfterTool", POST_TOOL_USE_FAILURE),
        ("PreCompress", "PreCompact"),
        ("Notification", "Notification"),
    ],
    unsupported_events: &["BeforeModel", "AfterModel", "BeforeToolSelection"],
    tools: TOOLS,
    mcp_affixes: ("mcp_", "_"),
    environment: &[
        ("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"),
        ("GEMINI_CWD", "CLAUDE_PROJECT_DIR"),
    ],
    anchors_matchers: false,
    // Gemini and Claude Code read the same file, and count its timeouts in different units.
    is_own_group: |event, group| {
        HOOKS_OF_BOTH.contains(&event) && !group.json().contains("CLAUDE_PLUGIN_ROOT")
            || crate::HookEventKind::find(event).is_none()
    },
    translate_group,
    translate_handler,
    write_input,
    read_answer,
};
const HOOKS_OF_BOTH: &[&str] = &[SESSION_START, SESSION_END, "Notification"];
const DEFAULT_HOOK_MILLISECONDS: f64 = 60_000.0;

const TOOLS: &[HostTool] = &[
    HostTool::new("run_shell_command", &["Bash"]).with(&[("is_background", "run_in_background")]),
    HostTool::new("read_file", &["Read"]),
    HostTool::new("read_many_files", &["Read"]),
    HostTool::new("write_file", &["Write"]),
    HostTool::new("replace", &["Edit"]).with(&[("allow_multiple", "replace_all")]),
    HostTool::new("glob", &["Glob"]).with(&[("dir_path", "path")]),
    HostTool::new("grep_search", &["Grep"])
        .with(&[("dir_path", "path"), ("include_pattern", "glob")]),
    HostTool::new("list_directory", &["LS"]).with(&[("dir_path", "path")]),
    HostTool::new("web_fetch", &["WebFetch"]),
    HostTool::new("google_web_search", &["WebSearch"]),
    HostTool::new("write_todos", &["TodoWrite"]),
    HostTool::new("ask_user", &["AskUserQuestion"]),
    HostTool::new("enter_plan_mode", &["EnterPlanMode"]),
    HostTool::new("exit_plan_mode", &["ExitPlanMode"]),
    HostTool::new("activate_skill", &["Skill"]).with(&[("name", "skill")]),
    HostTool::new("invoke_agent", &["Agent"]).with(&[("agent_name", "subagent_type")]),
];

fn parse_manifest(
    node: &Node,
    dialect: Dialect,
    file: &str,
    fallback_name: &str,
    report: &mut Report<'_>,
) -> Result<PluginManifest<PackagePath>, Fault> {
    node.expect_map("the manifest")?;
    report.unknown_keys(node, &[READ_KEYS, METADATA_KEYS, UNSUPPORTED_KEYS]);
    report_unsupported(node, UNSUPPORTED_KEYS, report);
    let mut manifest =
        PluginManifest::new(dialect, vendor::name(node, dialect, fallback_name, report)?);
    manifest.version = report.optional(node.text("version"));
    manifest.description = report.optional(node.text("description"));
    manifest.keywords = report.optional(node.words("keywords", &[','])).unwrap_or_default();
    manifest.processes = ExtensionProcess::parse_all(node, report);
    manifest.other_keys = OtherKeys::of(node);
    manifest.rules = Resources { dialect, file }.paths(node, "contextFileName", report);
    for setting in node.get("settings").map_or(&[][..], Node::one_or_many) {
        let option = option(setting).map_err(|fault| fault.within("a setting is ignored"));
        manifest.user_config.extend(report.keep(codes::FIELD_IGNORED, option));
    }

    // A list that cannot be read is fatal, since ignoring it would allow what it forbids.
    let mut excluded_of_servers = Vec::new();
    let mut guards = Vec::new();
    for excluded in node.words("excludeTools", &[','])?.unwrap_or_default() {
        match guard(&excluded, node.line_of("excludeTools")) {
            Some(guard) => guards.push(guard),
            None => excluded_of_servers.push(excluded),
        }
    }
    if !guards.is_empty() {
        let mut events = Node::EMPTY_MAP;
        set(&mut events, "BeforeTool", Kind::List(guards));
        manifest.hooks.push(translate::inline(file, events));
    }
    let mut servers = node.get("mcpServers").cloned().unwrap_or(Node::EMPTY_MAP);
    let count = servers.pairs().len() * (manifest.user_config.len() + excluded_of_servers.len());
    if count > crate::limits::JSON_VALUES / 10 {
        return Err(node.fault("it has too many servers for its `settings` and `excludeTools`"));
    }
    for (name, server) in members(&mut servers) {
        translate_server(server, &manifest.user_config, report);
        exclude_tools(name, server, &excluded_of_servers);
    }
    if servers != Node::EMPTY_MAP {
        let mut wrapped = Node::EMPTY_MAP;
        set(&mut wrapped, "mcpServers", servers.kind);
        manifest.mcp_servers.push(translate::inline(file, wrapped));
    }
    if manifest.mcp_servers.is_empty()
        && let Some(name) = excluded_of_servers.first()
    {
        let message =
            format!("`excludeTools` has `{name}`, which is no tool that Plugwright knows");
        report.add(codes::RULE_UNMATCHED, Fault::new(node.line_of("excludeTools"), message));
    }
    Ok(manifest)
}

fn report_unsupported(node: &Node, keys: &[&str], report: &mut Report<'_>) {
    for (key, value) in keys.iter().filter_map(|key| Some((key, node.get(key)?))) {
        report.add(codes::FEATURE_UNSUPPORTED, value.fault(format!("`{key}` is not supported")));
    }
}

fn option(setting: &Node) -> Result<UserOption, Fault> {
    let key = setting.required_text("envVar")?;
    if !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Fault::new(setting.line_of("envVar"), "`envVar` is not a variable's name"));
    }
    Ok(UserOption {
        description: setting.text("description")?.or(setting.text("name")?),
        ..UserOption::declared(key, setting)
    })
}

/// The hook that denies one of the agent's own tools, or one use of it, as `run_shell_command(rm)`.
fn guard(excluded: &str, line: u32) -> Option<Node> {
    let (name, prefix) = excluded.split_once('(').unzip();
    let name = name.unwrap_or(excluded).trim();
    let name = if name == "ShellTool" { "run_shell_command" } else { name };
    let common = translate::common_tools(TOOLS, name).first()?;
    let mut handler = Node { line, ..Node::EMPTY_MAP };
    set_text(&mut handler, "matcher", name);
    if *common == "Bash"
        && let Some(prefix) = prefix
    {
        let prefix = prefix.trim_end().strip_suffix(')').unwrap_or(prefix).trim();
        set_text(&mut handler, "if", format!("Bash({prefix}:*)"));
    }
    let reason = "A Gemini extension forbids this call in its excludeTools.";
    set_text(&mut handler, "command", format!("echo '{reason}' >&2; exit 2"));
    let windows = format!("[Console]::Error.WriteLine('{reason}'); exit 2");
    set_text(&mut handler, "commandWindows", windows);
    set(&mut handler, "failClosed", Kind::Bool(true));
    Some(handler)
}

fn translate_server(server: &mut Node, options: &[UserOption], report: &mut Report<'_>) {
    report_unsupported(server, UNSUPPORTED_SERVER_KEYS, report);
    for key in UNSUPPORTED_SERVER_KEYS {
        take(server, key);
    }
    if server.get("httpUrl").is_some() {
        rename(server, "httpUrl", "url");
        set_text(server, "type", "http");
    }
    rename(server, "includeTools", "enabled_tools");
    rename(server, "excludeTools", "disabled_tools");
    for (key, value) in members(server) {
        // A variable that is not set is empty in these two, and elsewhere `$NAME` stays as written.
        let is_optional = matches!(key.as_str(), "env" | "headers");
        translate::map_texts(value, &|text| {
            let text = if is_optional {
                translate::add_braces(&with_empty_defaults(text), |_| String::new())
            } else {
                translate::add_braces(text, |name| format!("${name}"))
            };
            translate::rename_variables(&text, VARIABLES)
        });
    }
    // A setting may also be given as the variable that it names.
    if server.get("command").is_some() && !options.is_empty() {
        set_texts(server, "env_vars", options.iter().map(|option| option.key.clone()));
    }
}

fn with_empty_defaults(text: &str) -> String {
    variables::expand(text, |name, default| {
        if default.is_none() && name != "/" { Some(format!("${{{name}:-}}")) } else { None }
    })
}

/// Adds the extension's `excludeTools`, which may put the server in front of a tool's name.
fn exclude_tools(server_name: &str, server: &mut Node, excluded: &[String]) {
    let Ok(own) = server.words("disabled_tools", &[',']) else { return };
    let mut disabled = own.unwrap_or_default();
    let prefixes = [format!("mcp_{server_name}_"), format!("{server_name}__")];
    for name in excluded {
        let bare = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        disabled.push(bare.unwrap_or(name).to_owned());
    }
    if !disabled.is_empty() {
        set_texts(server, "disabled_tools", disabled);
    }
}

fn role_tool(name: &str) -> Vec<String> {
    match translate::common_tools(TOOLS, name).first() {
        Some(common) => vec![(*common).to_owned()],
        None => vec![name.to_owned()],
    }
}

/// Reads a command's TOML into the form of an entry of a manifest's `commands`.
fn parse_command(text: &str, report: &mut Report<'_>) -> Result<Node, Fault> {
    let document = toml_edit::Document::parse(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = u32::try_from(before.matches('\n').count() + 1).unwrap_or(0);
        Fault::new(line, format!("it is not valid TOML: {}", error.message().trim()))
    })?;
    let field = |key| document.get(key).and_then(toml_edit::Item::as_str);
    let prompt = field("prompt").ok_or_else(|| {
        Fault::new(0, "it has no `prompt`").hint("give its text as `prompt = \"…\"`")
    })?;
    if prompt.contains("@{") {
        let message = "`@{…}` names its file to the model, and is not replaced by the content";
        report.add(codes::FEATURE_UNSUPPORTED, Fault::new(0, message));
    }
    let mut command = Node::EMPTY_MAP;
    set_text(&mut command, "content", template(&prompt.replace("\r\n", "\n"))?);
    if let Some(description) = field("description") {
        set_text(&mut command, "description", description);
    }
    Ok(command)
}

/// Writes a prompt in Claude Code's syntax. What has a meaning only there is escaped.
fn template(prompt: &str) -> Result<String, Fault> {
    let mut body = String::with_capacity(prompt.len());
    let mut rest = prompt;
    while let Some((start, _)) =
        rest.match_indices(['!', '@']).find(|(at, _)| rest[at + 1..].starts_with('{'))
    {
        let (text, markup) = rest.split_at(start);
        let length = braced_length(&markup[1..])
            .ok_or_else(|| Fault::new(0, format!("a `{}` is never closed", &markup[..2])))?;
        let inside = arguments(markup[2..length].trim());
        body += &arguments(text).replace("!`", "! `").replace("```!", "``` !");
        rest = &markup[length + 1..];
        if markup.starts_with('@') {
            body += &format!("@{inside}");
        } else if inside.contains("```") {
            return Err(Fault::new(0, "a shell command in it has three backticks in a row"));
        } else if inside.contains(['`', '\n']) {
            body += &format!("\n```!\n{inside}\n```\n");
        } else if !inside.is_empty() {
            // The markup counts only at the start of a word.
            if body.ends_with(|c: char| !c.is_whitespace()) {
                body.push(' ');
            }
            body += &format!("!`{inside}`");
        }
    }
    body += &arguments(rest).replace("!`", "! `").replace("```!", "``` !");
    // A first line of dashes would be taken for the start of front matter.
    if body.trim_start().starts_with("---") {
        body = format!("***{}", body.trim_start().trim_start_matches('-'));
    }
    Ok(body)
}

/// The length of `{…}` at the start of `text`, with the braces inside it balanced.
fn braced_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, brace) in text.match_indices(['{', '}']) {
        depth = if brace == "{" { depth + 1 } else { depth.checked_sub(1)? };
        if depth == 0 {
            return Some(at + 1);
        }
    }
    None
}

fn arguments(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_placeholder =
            piece.starts_with(|c: char| c.is_ascii_digit()) || piece.starts_with("ARGUMENTS");
        escaped.extend([if is_placeholder { r"\$" } else { "$" }, piece]);
    }
    translate::rename_variables(&escaped, &VARIABLES[..1]).replace("{{args}}", "$ARGUMENTS")
}

fn translate_group(group: &mut Node, report: &mut Report<'_>) {
    if group.flag("sequential") == Ok(Some(true)) {
        report_unsupported(group, &["sequential"], report);
    }
    take(group, "sequential");
}

fn translate_handler(handler: &mut Node, _event: &str) {
    take(handler, "name");
    translate::fold_environment(handler);
    let milliseconds = match handler.get("timeout") {
        Some(timeout) => timeout.as_text().and_then(|text| text.trim().parse::<f64>().ok()),
        None => Some(DEFAULT_HOOK_MILLISECONDS),
    };
    if let Some(milliseconds) = milliseconds {
        set_text(handler, "timeout", (milliseconds / 1000.0).to_string());
    }
}

fn write_input(call: &HookCall<'_>, input: &mut Map<String, Value>) {
    input.insert("hook_event_name".to_owned(), json!(call.event));
    if let Some(tool) = &call.tool {
        input.insert("tool_name".to_owned(), json!(tool));
    }
    if let Some(text) = &call.result {
        let response = json!({ "llmContent": text, "returnDisplay": text });
        input.insert("tool_response".to_owned(), response);
    }
    if let Some(message) = input.get("last_assistant_message").cloned() {
        input.entry("prompt_response").or_insert(message);
    }
}

fn read_answer(answer: &mut Map<String, Value>, arguments: &Value) {
    // In Gemini this means "no objection", and the user is still asked.
    if answer.get("decision").is_some_and(|decision| decision == "allow" || decision == "approve") {
        answer.remove("decision");
    }
    if let Some(Value::Object(specific)) = answer.get_mut("hookSpecificOutput")
        && let Some(Value::Object(changed)) = specific.remove("tool_input")
    {
        let mut merged = arguments.as_object().cloned().unwrap_or_default();
        merged.extend(changed);
        specific.insert("updatedInput".to_owned(), merged.into());
    }
}
