//! The Agent Plugins `mcp.json`, which is held to its specification.

use std::collections::HashSet;

use url::Url;

use super::{HttpServer, McpServerDeclaration, McpTransport, StdioServer, check_headers, skip};
use crate::manifest::portable::{SpecVersion, check_only, check_schema, check_texts};
use crate::syntax::{Fault, Node, Report};
use crate::{PackagePath, codes};

const STDIO_KEYS: &[&str] = &["type", "command", "args", "env", "cwd"];
const HTTP_KEYS: &[&str] = &["type", "url", "headers"];

pub(crate) fn parse_all(
    file: &Node,
    version: SpecVersion,
    report: &mut Report<'_>,
) -> Vec<McpServerDeclaration> {
    let servers = servers(file, version).map_err(|fault| fault.within("no MCP server is loaded"));
    let mut declarations = Vec::new();
    for (name, node) in report.keep(codes::SERVER_INVALID, servers).unwrap_or_default() {
        match transport(node) {
            Ok(transport) => declarations.push(McpServerDeclaration {
                expands_variables: false,
                ..McpServerDeclaration::new(name, transport)
            }),
            Err(fault) => skip(name, codes::SERVER_INVALID, fault, report),
        }
    }
    declarations
}

fn servers(file: &Node, version: SpecVersion) -> Result<&[(String, Node)], Fault> {
    file.expect_map("the file")?;
    check_schema(file, "mcp", version)?;
    check_only(file, &["$schema", "mcpServers"])?;
    file.get("mcpServers")
        .ok_or_else(|| file.fault("`mcpServers` is missing"))?
        .expect_map("`mcpServers`")
}

fn transport(node: &Node) -> Result<McpTransport, Fault> {
    node.expect_map("it")?;
    let at_type = |message: String| Fault::new(node.line_of("type"), message);
    match node.required_text("type")?.as_str() {
        "stdio" => stdio(node).map(McpTransport::Stdio),
        "streamable-http" => http(node).map(|server| McpTransport::Http(Box::new(server))),
        "sse" => Ok(McpTransport::Http(Box::new(HttpServer { is_sse: true, ..http(node)? }))),
        other => Err(at_type(format!("`{other}` is not an Agent Plugins transport"))
            .suggest(other, &["stdio", "streamable-http", "sse"])),
    }
}

fn stdio(node: &Node) -> Result<StdioServer, Fault> {
    check_only(node, STDIO_KEYS)?;
    check_texts(node, STDIO_KEYS)?;
    let is_inside = |path: &str| PackagePath::parse(path).is_ok();
    let command = node.required_text("command")?;
    let is_program = if command.starts_with("./") {
        is_inside(&command)
    } else {
        !command.contains(|c: char| c.is_whitespace() || "/\\".contains(c))
    };
    if !is_program {
        let fault =
            Fault::new(node.line_of("command"), "`command` is neither a bare name nor `./path`");
        return Err(fault.hint("put arguments in `args`, and keep the program inside the plugin"));
    }
    let cwd = node.text("cwd")?.unwrap_or_else(|| "./".to_owned());
    let below_variable =
        ["${PLUGIN_ROOT}", "${PLUGIN_DATA}"].iter().find_map(|base| cwd.strip_prefix(base));
    let stays_inside = match below_variable {
        Some(rest) => rest.is_empty() || rest.strip_prefix('/').is_some_and(is_inside),
        None => cwd.starts_with("./") && is_inside(&cwd),
    };
    if !stays_inside {
        let message = "`cwd` must stay under `./`, `${PLUGIN_ROOT}` or `${PLUGIN_DATA}`";
        return Err(Fault::new(node.line_of("cwd"), message));
    }
    let env = node.text_map("env")?;
    if let Some(name) = ["PLUGIN_ROOT", "PLUGIN_DATA"].iter().find(|name| env.contains_key(**name))
    {
        return Err(Fault::new(node.line_of("env"), format!("`env` may not set `{name}`")));
    }
    let args = node.texts("args")?.unwrap_or_default();
    Ok(StdioServer { command, args, env, cwd: Some(cwd), env_vars: Vec::new() })
}

fn http(node: &Node) -> Result<HttpServer, Fault> {
    check_only(node, HTTP_KEYS)?;
    check_texts(node, HTTP_KEYS)?;
    let url = node.required_text("url")?;
    if !Url::parse(&url).is_ok_and(|url| is_allowed(&url)) {
        let message = "`url` must be HTTPS, or HTTP on loopback, with no user name or fragment";
        return Err(Fault::new(node.line_of("url"), message));
    }
    let headers = node.text_map("headers")?;
    check_headers(node, &headers)?;
    let mut seen = HashSet::new();
    if let Some(name) = headers.keys().find(|name| !seen.insert(name.to_ascii_lowercase())) {
        return Err(Fault::new(
            node.line_of("headers"),
            format!("the header `{name}` is given twice"),
        ));
    }
    Ok(HttpServer { url, headers, ..HttpServer::default() })
}

fn is_allowed(url: &Url) -> bool {
    crate::address::is_secure_address(url)
        && url.username().is_empty()
        && url.password().is_none()
        && url.fragment().is_none()
}
