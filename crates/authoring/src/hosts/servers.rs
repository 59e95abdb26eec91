//! What each host makes of an MCP server's settings.

use std::collections::BTreeSet;

use plugwright_manifest::CodingAgent;
use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::variables::{self, DATA_NAMES, ROOT_NAMES};

use super::claude_schema;
use super::shape::{self, Shape, exact, exact_text};
use crate::{derive_hint, some_of};

const SHARED: &shape::Shapes =
    &[(&["command", "url"], Shape::Text), (&["args"], Shape::Texts), (&["env"], Shape::TextMap)];
const CODEX: &shape::Shapes = &[
    (&["cwd", "bearer_token_env_var", "oauth_resource", "auth"], Shape::Text),
    (&["scopes", "enabled_tools", "disabled_tools"], Shape::Texts),
    (&["http_headers", "env_http_headers"], Shape::TextMap),
    (&["enabled", "required", "supports_parallel_tool_calls"], Shape::Flag),
    (&["startup_timeout_sec", "tool_timeout_sec"], Shape::Amount),
    (&["startup_timeout_ms"], Shape::Whole),
    (&["env_vars"], Shape::List),
    (&["oauth", "tools"], Shape::Object),
    (&["default_tools_approval_mode"], Shape::OneOf(&["auto", "prompt", "writes", "approve"])),
];
const CODEX_PROCESS_KEYS: &[&str] = &["args", "env", "env_vars", "cwd"];
const CODEX_HTTP_KEYS: &[&str] =
    &["url", "http_headers", "env_http_headers", "bearer_token_env_var", "oauth", "oauth_resource"];
/// Keys of Codex without which a server would not start or log in.
const CODEX_OWN_KEYS: &[&str] =
    &["cwd", "http_headers", "env_http_headers", "bearer_token_env_var"];
const EXPANDED_KEYS: &[&str] = &["command", "args", "env", "cwd", "url", "headers", "http_headers"];

/// The servers of a file or an inline object, by name.
pub(crate) fn listed(node: &Node) -> Result<Vec<&(String, Node)>, Fault> {
    let servers = exact(node, "mcpServers").unwrap_or(node).expect_map("the set of servers")?;
    let is_wrapper = |(key, value): &&(String, Node)| {
        ["servers", "mcp_servers"].contains(&key.as_str())
            && value.pairs().iter().all(|(_, inner)| inner.is_map())
    };
    match servers.iter().find(is_wrapper) {
        Some((key, value)) => Err(value.fault(format!("it reads `mcpServers`, not `{key}`"))),
        None => Ok(servers.iter().filter(|(name, _)| !is_comment(name)).collect()),
    }
}

/// What the host ignores of a server that it loads, or why it skips the server.
pub(crate) fn check(
    host: CodingAgent,
    name: &str,
    server: &Node,
    declared: &[&str],
) -> Result<Vec<Fault>, Fault> {
    check_settings(host, server)
        .map_err(|fault| fault.within(format!("skips the server `{name}`")))?;
    let ignored: &[&str] = match host {
        CodingAgent::Codex => &["headers", "headersHelper"],
        _ => CODEX_OWN_KEYS,
    };
    let mut losses: Vec<_> = shape::present(server, ignored)
        .map(|(key, value)| {
            value.fault(format!("ignores `{key}` of the server `{name}`")).hint(derive_hint())
        })
        .collect();
    let is_known = |variable: &str| match host {
        CodingAgent::Codex => false,
        _ if variable.starts_with(variables::ENV_PREFIX)
            || variables::EDITOR_NAMES.contains(&variable) =>
        {
            host == CodingAgent::Cursor
        }
        CodingAgent::Cursor => variable == "CURSOR_PLUGIN_ROOT" || declared.contains(&variable),
        _ => !is_foreign_folder(variable, &["CLAUDE_"]),
    };
    let expanded = shape::present(server, EXPANDED_KEYS).filter(|(key, _)| !ignored.contains(key));
    let literal = unknown_variables(expanded.flat_map(|(_, value)| shape::texts(value)), is_known);
    if !literal.is_empty() {
        losses.push(
            server
                .fault(format!("does not fill in {} for the server `{name}`", some_of(literal)))
                .hint(derive_hint()),
        );
    }
    if let Some(kind @ ("sse" | "ws")) = exact_text(server, "type")
        && host == CodingAgent::Codex
    {
        losses.push(server.fault(format!(
            "tries streamable HTTP on the server `{name}`, whose type is `{kind}`"
        )));
    }
    Ok(losses)
}

fn check_settings(host: CodingAgent, server: &Node) -> Result<(), Fault> {
    server.expect_map("it")?;
    shape::check(server, SHARED)?;
    let is_process = exact(server, "command").is_some();
    if !is_process && exact(server, "url").is_none() {
        return Err(server.fault("it has neither `command` nor `url`"));
    }
    match host {
        CodingAgent::Codex => {
            shape::check(server, CODEX)?;
            let (foreign, own) =
                if is_process { (CODEX_HTTP_KEYS, "command") } else { (CODEX_PROCESS_KEYS, "url") };
            let misplaced = shape::present(server, foreign)
                .chain(shape::present(server, &["bearer_token"]))
                .next();
            misplaced.map_or(Ok(()), |(key, value)| {
                Err(value.fault(format!("`{key}` is not allowed beside `{own}`")))
            })
        }
        CodingAgent::Cursor => Ok(()),
        _ => claude_schema::check_server(server),
    }
}

/// Whether `variable` names the plugin's folder or data folder with none of these prefixes.
pub(crate) fn is_foreign_folder(variable: &str, prefixes: &[&str]) -> bool {
    ROOT_NAMES.iter().chain(DATA_NAMES).any(|name| *name == variable)
        && !prefixes.iter().any(|prefix| variable.starts_with(prefix))
}

/// The variables in `texts` that are not known, each written as `${NAME}`.
pub(super) fn unknown_variables<'a>(
    texts: impl IntoIterator<Item = &'a str>,
    is_known: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let mut unknown = BTreeSet::new();
    for text in texts {
        variables::expand(text, |name, _| {
            if !is_known(name) {
                unknown.insert(format!("${{{name}}}"));
            }
            None
        });
    }
    unknown
}
