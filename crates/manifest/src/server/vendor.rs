//! `.mcp.json` and inline servers of Codex, Claude Code and Cursor.

use std::time::Duration;

use super::overrides::parse_env_vars;
use super::{
    HttpServer, McpServerDeclaration, McpTransport, OAuthSettings, ServerPolicy, StdioServer,
    check_headers, check_url, skip,
};
use crate::keys::Holder;
use crate::syntax::{Fault, Node, Report, is_comment};
use crate::{Dialect, codes};

const WRAPPERS: &[&str] = &["mcpServers", "mcp_servers", "servers"];
const STDIO_ONLY_KEYS: &[&str] = &["args", "env", "env_vars", "cwd"];
const HTTP_ONLY_KEYS: &[&str] = &[
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token",
    "bearer_token_env_var",
    "oauth",
];
const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);

/// Reads `{"mcpServers": {…}}` or a bare map of servers. An invalid server is skipped.
pub(crate) fn parse_all(
    file: &Node,
    dialect: Dialect,
    report: &mut Report<'_>,
) -> Vec<McpServerDeclaration> {
    let is_server = |node: &Node| {
        ["command", "url"].iter().any(|key| node.get(key).is_some_and(|value| !value.is_map()))
    };
    let wrapper = |key| Some((key, file.get(key).filter(|node| !is_server(node))?));
    let (key, wrapped) = WRAPPERS.iter().copied().find_map(wrapper).unzip();
    if let Some(key) = key {
        report.unknown_keys(file, &[&[key]]);
    }
    let servers = wrapped.unwrap_or(file).expect_map("the set of MCP servers");
    let mut declarations = Vec::new();
    for (name, node) in report.keep(codes::SERVER_INVALID, servers).unwrap_or_default() {
        if is_comment(name) || node.is_null() {
            continue;
        }
        if let Err(fault) = check_supported(node) {
            skip(name, codes::SERVER_UNSUPPORTED, fault, report);
            continue;
        }
        if is_placeholder(node) {
            let fault = Fault::new(node.line_of("url"), "its `url` is left empty");
            skip(name, codes::SERVER_PLACEHOLDER, fault, report);
            continue;
        }
        Holder::Server.report(node, report);
        match parse(name, node, dialect, report) {
            Ok(server) => declarations.push(server),
            Err(fault) => skip(name, codes::SERVER_INVALID, fault, report),
        }
    }
    declarations
}

/// Authors list a service that has no server yet, and leave its address empty.
fn is_placeholder(node: &Node) -> bool {
    let url = node.get("url").and_then(Node::as_text);
    url.is_some_and(|url| url.trim().is_empty()) && node.get("command").is_none()
}

fn kind(node: &Node) -> Result<Option<String>, Fault> {
    Ok(node.text("type")?.map(|kind| kind.to_ascii_lowercase().replace(['-', '_'], "")))
}

fn check_supported(node: &Node) -> Result<(), Fault> {
    match kind(node).ok().flatten().as_deref() {
        Some(kind @ ("ws" | "sdk")) => Err(Fault::new(
            node.line_of("type"),
            format!("the `{kind}` transport is not supported"),
        )),
        _ => Ok(()),
    }
}

fn parse(
    name: &str,
    node: &Node,
    dialect: Dialect,
    report: &mut Report<'_>,
) -> Result<McpServerDeclaration, Fault> {
    node.expect_map("it")?;
    if name.trim().is_empty() {
        return Err(node.fault("its name is blank"));
    }

    let kind = kind(node)?.filter(|kind| !dialect.rules().ignores_server_type || kind == "sse");
    let transport = match (kind.as_deref(), node.text("command")?, node.text("url")?) {
        (_, Some(_), Some(_)) => {
            return Err(node.fault("it has both `command` and `url`").hint("keep one"));
        }
        (_, None, None) => {
            let hint = "give a `command` to start, or a `url` to connect to";
            return Err(node.fault("it has neither `command` nor `url`").hint(hint));
        }
        (None | Some("stdio"), Some(command), _) => McpTransport::Stdio(stdio(command, node)?),
        (kind @ (None | Some("http" | "streamablehttp" | "sse")), _, Some(url)) => {
            let http = HttpServer { is_sse: kind == Some("sse"), ..http(url, node, report)? };
            McpTransport::Http(Box::new(http))
        }
        (_, command, _) => {
            let (field, wanted) =
                if command.is_some() { ("command", "stdio") } else { ("url", "http") };
            let message =
                format!("the type `{}` does not go with `{field}`", node.required_text("type")?);
            return Err(Fault::new(node.line_of("type"), message).hint(format!("use `{wanted}`")));
        }
    };
    misplaced_keys(name, node, &transport, report);
    let mut duration = |key, unit| report.optional(node.duration(key, unit));
    Ok(McpServerDeclaration {
        policy: ServerPolicy::parse(node)?,
        startup_timeout: duration("startup_timeout_sec", SECOND)
            .or(duration("startup_timeout_ms", MILLISECOND)),
        tool_timeout: duration("tool_timeout_sec", SECOND).or(duration("timeout", MILLISECOND)),
        ..McpServerDeclaration::new(name, transport)
    })
}

/// Names the settings that belong to the other transport.
fn misplaced_keys(name: &str, node: &Node, transport: &McpTransport, report: &mut Report<'_>) {
    let (keys, needed) = match transport {
        McpTransport::Stdio(_) => (HTTP_ONLY_KEYS, "url"),
        McpTransport::Http(_) => (STDIO_ONLY_KEYS, "command"),
    };
    for (key, value) in keys.iter().filter_map(|key| Some((key, node.get(key)?))) {
        let is_empty =
            value.pairs().is_empty() && (value.is_map() || value.one_or_many().is_empty());
        if !is_empty {
            let message = format!("`{key}` is ignored, since server `{name}` has no `{needed}`");
            report.add(codes::FIELD_IGNORED, value.fault(message));
        }
    }
}

fn stdio(command: String, node: &Node) -> Result<StdioServer, Fault> {
    Ok(StdioServer {
        command,
        args: node.texts("args")?.unwrap_or_default(),
        env: node.text_map("env")?,
        cwd: node.text("cwd")?,
        env_vars: parse_env_vars(node)?,
    })
}

fn http(url: String, node: &Node, report: &mut Report<'_>) -> Result<HttpServer, Fault> {
    check_url(node, &url)?;
    if node.get("bearer_token").is_some() {
        let fault =
            Fault::new(node.line_of("bearer_token"), "a token may not be written into a plugin");
        return Err(fault.hint("replace `bearer_token` with `bearer_token_env_var`"));
    }
    let mut headers = node.text_map("http_headers")?;
    headers.extend(node.text_map("headers")?);
    let env_headers = node.text_map("env_http_headers")?;
    check_headers(node, &headers).and_then(|()| check_headers(node, &env_headers))?;
    Ok(HttpServer {
        is_sse: false,
        url,
        headers,
        env_headers,
        bearer_token_env_var: node.text("bearer_token_env_var")?,
        oauth: report.optional(OAuthSettings::parse(node)),
    })
}
