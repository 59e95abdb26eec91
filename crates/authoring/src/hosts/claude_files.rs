//! What `claude plugin validate` fails in a plugin that Claude Code still installs.

use plugwright_manifest::syntax::{Fault, Kind, Node, parse_yaml, split_front_matter};
use plugwright_manifest::{PackagePath, hook_event, variables};
use serde_json::Value;
use url::Url;

use super::claude_schema::{self, PATH_KEYS};
use super::servers;
use super::shape::{self, Shape, Shapes, exact, exact_text, required, required_text};
use crate::files::PluginFiles;

const FRONT_MATTER: &Shapes = &[(&["name"], Shape::Text)];
const HANDLER: &Shapes = &[
    (&["type"], Shape::OneOf(&["command", "prompt", "agent", "http", "mcp_tool"])),
    (&["command", "prompt", "url", "server", "tool", "if", "statusMessage", "model"], Shape::Text),
    (&["timeout"], Shape::Amount),
    (&["async", "asyncRewake", "once"], Shape::Flag),
    (&["args", "allowedEnvVars"], Shape::Texts),
    (&["headers"], Shape::TextMap),
    (&["shell"], Shape::OneOf(&["bash", "powershell"])),
];
/// One invalid hook on these events voids all the hooks that stand beside it.
const GUARD_EVENTS: &[&str] = &[hook_event::PRE_TOOL_USE, hook_event::PERMISSION_REQUEST];

pub(super) fn check_homepage(manifest: &Node) -> Result<(), Fault> {
    match exact_text(manifest, "homepage") {
        Some(address) if Url::parse(address).is_err() => {
            let fault = Fault::new(manifest.line_of("homepage"), "`homepage` is not an address");
            Err(fault.hint("write it whole, as `https://example.com`"))
        }
        _ => Ok(()),
    }
}

/// A fault for each declared path that leads to nothing. Letter case counts.
pub(super) fn missing_paths(manifest: &Node, files: &PluginFiles) -> Vec<Fault> {
    let experimental = exact(manifest, "experimental");
    let mut faults = experimental.map(|inner| missing_paths(inner, files)).unwrap_or_default();
    for key in PATH_KEYS.iter().map(|key| key.name) {
        let Some(value) = exact(manifest, key) else { continue };
        let mut declared: Vec<_> = value.one_or_many().iter().collect();
        if key == "commands" {
            declared
                .extend(value.pairs().iter().filter_map(|(_, command)| exact(command, "source")));
        }
        for node in declared {
            let Some(path) = shape::text(node) else { continue };
            let cause = if claude_schema::is_bundle_address(path) {
                continue;
            } else if path.split(['/', '\\']).any(|part| part == "..") {
                "has `..` in it"
            } else if !files.has(path) {
                "does not exist"
            } else if key == "skills" && !files.root.join(path).is_dir() {
                "is not a folder"
            } else {
                continue;
            };
            faults.push(node.fault(format!("the path `{path}` in `{key}` {cause}")));
        }
    }
    faults
}

/// Whether the validator reads this Markdown file. It passes over the places that a manifest names.
pub(super) fn is_in_default_place(path: &PackagePath) -> bool {
    matches!(path.parts().next(), Some("skills" | "commands" | "agents"))
}

pub(super) fn check_front_matter(markdown: &str) -> Result<(), Fault> {
    let Some(yaml) = split_front_matter(markdown).ok().and_then(|file| file.yaml) else {
        return Ok(());
    };
    let parse = |yaml: &str| parse_yaml(yaml, 1, &mut Vec::new());
    let fields = parse(yaml).or_else(|_| parse(&mended(yaml))).map_err(|fault| {
        fault
            .within("the front matter is not YAML, so all its fields are dropped")
            .hint("put the value in quotes, or write it as an indented block after `|`")
    })?;
    if !fields.is_null() {
        fields.expect_map("the front matter")?;
    }
    shape::check(&fields, FRONT_MATTER)?;
    // The tree keeps every scalar as text, so only the line tells `name: 1` from `name: "1"`.
    let name = yaml.lines().find_map(|line| line.strip_prefix("name:")).unwrap_or_default();
    if let Ok(Value::Number(_) | Value::Bool(_)) = serde_json::from_str(name) {
        return Err(
            Fault::new(fields.line_of("name"), "`name` must be text").hint("put it in quotes")
        );
    }
    if let Some(description) = exact(&fields, "description")
        && description.as_text().is_none()
    {
        return Err(description.mismatch("`description`", "text"));
    }
    if let Some(tools) = exact(&fields, "allowed-tools")
        && shape::text(tools).is_none()
    {
        Shape::Texts.check("allowed-tools", tools)?;
    }
    match exact_text(&fields, "shell") {
        Some(shell) if !["bash", "powershell"].contains(&shell.trim().to_lowercase().as_str()) => {
            Err(Fault::new(fields.line_of("shell"), "`shell` must be `bash` or `powershell`"))
        }
        _ => Ok(()),
    }
}

/// Claude Code's second try: tabs that indent become spaces, and a top-level value with YAML's
/// signs in it is put in quotes.
fn mended(yaml: &str) -> String {
    let mend = |line: &str| {
        let unindented = line.trim_start_matches('\t');
        let indent = "  ".repeat(line.len() - unindented.len());
        quoted(line).unwrap_or_else(|| indent + unindented)
    };
    yaml.lines().map(mend).collect::<Vec<_>>().join("\n")
}

fn quoted(line: &str) -> Option<String> {
    let (key, value) = line.split_once(": ")?;
    let value = value.trim();
    let is_plain_key = key.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    let is_quoted =
        ['"', '\''].iter().any(|&quote| value.starts_with(quote) && value.ends_with(quote));
    let has_signs = value.contains(|c| "{}[]*&#!|>%@`".contains(c)) || value.contains(": ");
    if !is_plain_key || is_quoted || !has_signs {
        return None;
    }
    Some(format!("{key}: {}", Value::from(value)))
}

/// An error means that no hook of this file, or of this object in a manifest, is applied.
pub(super) fn check_hooks(node: &Node, is_inline: bool) -> Result<(), Fault> {
    let events = match exact(node, "hooks") {
        _ if is_inline => node,
        Some(events) => events,
        None if exact(node, "modules").is_some() => return Ok(()),
        None => return Err(node.fault("the events must be wrapped as `{\"hooks\": {…}}`")),
    };
    events.expect_map("`hooks`")?;
    for (event, groups) in shape::present(events, GUARD_EVENTS) {
        check_guards(event, groups)
            .map_err(|fault| fault.within(format!("a `{event}` hook voids all those beside it")))?;
    }
    Ok(())
}

fn check_guards(event: &str, groups: &Node) -> Result<(), Fault> {
    Shape::List.check(event, groups)?;
    for group in groups.one_or_many() {
        shape::check_with_nulls(group, &[(&["matcher"], Shape::Text), (&["hooks"], Shape::List)])?;
        for handler in required(group, "hooks")?.one_or_many() {
            check_handler(handler)?;
        }
    }
    Ok(())
}

fn check_handler(handler: &Node) -> Result<(), Fault> {
    shape::check_with_nulls(handler, HANDLER)?;
    let needed: &[&str] = match required_text(handler, "type")? {
        "command" => &["command"],
        "http" => &["url"],
        "mcp_tool" => &["server", "tool"],
        _ => &["prompt"],
    };
    for key in needed {
        required(handler, key)?;
    }
    if let Some(timeout) = exact(handler, "timeout")
        && matches!(&timeout.kind, Kind::Number(number) if number.parse() == Ok(0.0))
    {
        return Err(timeout.fault("`timeout` must be above 0"));
    }
    check_url(handler)
}

/// What the validator fails in a server that has the right shape. `options` are the declared ones.
pub(super) fn check_server(server: &Node, options: &[&str]) -> Result<(), Fault> {
    check_url(server)?;
    let unknown = servers::unknown_variables(shape::texts(server), |name| {
        name.strip_prefix(variables::OPTION_PREFIX).is_none_or(|key| options.contains(&key))
    });
    match unknown.first() {
        Some(variable) => Err(server.fault(format!("`userConfig` does not declare {variable}"))),
        None => Ok(()),
    }
}

fn check_url(node: &Node) -> Result<(), Fault> {
    match exact_text(node, "url") {
        Some(url) if !url.is_empty() && !url.contains("${") && Url::parse(url).is_err() => {
            Err(Fault::new(node.line_of("url"), "`url` is not an address"))
        }
        _ => Ok(()),
    }
}
