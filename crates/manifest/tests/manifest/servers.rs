//! MCP servers and apps.

use std::time::Duration;

use plugwright_manifest::{AppDeclaration, McpServerDeclaration, McpTransport};
use serde_json::{Value, json};

use crate::package::*;

fn vendor(manifest: &str, settings: Value) -> Package {
    plugin(manifest, json!({})).json(".mcp.json", json!({"good": {"command": "x"}, "s": settings}))
}

fn portable(settings: Value) -> Package {
    let servers = json!({"good": {"type": "stdio", "command": "x"}, "s": settings});
    let file = json!({"$schema": format!("{SCHEMAS}/mcp.schema.json"), "mcpServers": servers});
    plugin(PORTABLE, json!({})).json("mcp.json", file)
}

fn bound(package: &Package) -> McpServerDeclaration {
    let mut server = package.check("mcp=good mcp=s", "").mcp_servers.remove(1);
    server.bind_roots("/r", Some("/d"));
    server
}

#[test]
fn files_are_wrapped_or_bare() {
    for (file, expected, codes) in [
        (server("s"), "mcp=s", ""),
        (server("servers"), "mcp=servers", ""),
        (json!({"mcpServers": server("url"), "//": "remark"}), "mcp=url", ""),
        (json!({"mcpServers": server("s"), "servers": server("t")}), "mcp=s", "key-unknown"),
        (json!({"mcpServers": null}), "", ""),
        (json!([]), "", "server-invalid"),
    ] {
        plugin(CODEX, json!({})).json(".mcp.json", file).check(expected, codes);
    }
}

#[test]
fn a_bad_vendor_server_costs_only_itself() {
    let url = "https://mcp.example/";
    for (settings, code) in [
        (json!("node"), "server-invalid"),
        (json!({"args": 3}), "server-invalid"),
        (json!({"command": "x", "url": url}), "server-invalid"),
        (json!({"command": "x", "env": {"A": []}}), "server-invalid"),
        (json!({"command": "x", "type": "http"}), "server-invalid"),
        (json!({"url": "file:///x"}), "server-invalid"),
        (json!({"url": url, "headers": {"A": "b\r\nC: d"}}), "server-invalid"),
        (json!({"url": url, "bearer_token": "t"}), "server-invalid"),
        (json!({"url": url, "type": "ws"}), "server-unsupported"),
    ] {
        vendor(CLAUDE, settings).check("mcp=good", code);
    }
}

#[test]
fn odd_vendor_servers_load() {
    let url = "https://mcp.example/";
    for (manifest, settings, code) in [
        (CODEX, json!({"type": "local", "command": "x"}), ""),
        (CLAUDE, json!({"command": "x", "args": [8080, null], "env": {"A": 1}, "url": null}), ""),
        (CLAUDE, json!({"url": "${BASE}/mcp", "env": {}}), ""),
        (CLAUDE, json!({"url": url, "env": {"A": "b"}}), "field-ignored"),
        (CLAUDE, json!({"url": url, "type": "sse"}), ""),
        (CURSOR, json!({"command": "x", "timeout": "soon"}), "field-ignored"),
    ] {
        vendor(manifest, settings).check("mcp=good mcp=s", code);
    }
}

#[test]
fn agent_plugins_servers_are_held_to_their_specification() {
    for settings in [
        json!({"command": "x"}),
        json!({"type": "stdio", "command": "node s.js"}),
        json!({"type": "stdio", "command": "./../x"}),
        json!({"type": "stdio", "command": "x", "args": [1]}),
        json!({"type": "stdio", "command": "x", "extra": 1}),
        json!({"type": "stdio", "command": "x", "cwd": "${PLUGIN_ROOT}/.."}),
        json!({"type": "stdio", "command": "x", "env": {"PLUGIN_ROOT": "/"}}),
        json!({"type": "streamable-http", "url": "http://mcp.example/"}),
        json!({"type": "streamable-http", "url": "https://me@mcp.example/"}),
        json!({"type": "streamable-http", "url": "https://mcp.example/", "headers": {"a": "", "A": ""}}),
    ] {
        portable(settings).check("mcp=good", "server-invalid");
    }
    portable(json!({"type": "streamable-http", "url": "http://[::1]:8/"}))
        .check("mcp=good mcp=s", "");
    plugin(PORTABLE, json!({})).json("mcp.json", server("s")).check("", "server-invalid");
}

#[test]
fn only_the_plugins_folders_expand_at_load() {
    let args = ["${PLUGIN_ROOT}/s", "${CLAUDE_PLUGIN_DATA}", "${KEY:-k}"];
    let settings = json!({"type": "stdio", "command": "./run", "args": args});
    for (package, second, cwd) in
        [(vendor(CLAUDE, settings.clone()), "/d", None), (portable(settings), args[1], Some("/r"))]
    {
        let McpTransport::Stdio(server) = bound(&package).transport else { panic!("not stdio") };
        assert_eq!((server.command.as_str(), server.cwd.as_deref()), ("/r/run", cwd));
        assert_eq!(server.args, ["/r/s", second, "${KEY:-k}"]);
    }
}

#[test]
fn timeouts_and_tool_lists_are_read() {
    let settings = json!({"command": "x", "startup_timeout_sec": 1.5, "timeout": 2000, "enabled_tools": ["a", "b"], "disabled_tools": ["b"]});
    let server = bound(&vendor(CODEX, settings));
    assert_eq!(server.startup_timeout, Some(Duration::from_millis(1500)));
    assert_eq!(server.tool_timeout, Some(Duration::from_secs(2)));
    assert_eq!(["a", "b", "c"].map(|tool| server.policy.allows_tool(tool)), [true, false, false]);
}

#[test]
fn the_later_server_of_a_name_wins() {
    let package = plugin(CLAUDE, json!({"mcpServers": {"s": {"url": "https://mcp.example/"}}}));
    let loaded = package.json(".mcp.json", server("s")).check("mcp=s", "name-taken");
    assert!(matches!(loaded.mcp_servers[0].transport, McpTransport::Http(_)));
}

#[test]
fn an_app_file_keeps_repeated_ids_and_a_value_does_not() {
    let file = json!({"apps": {"a": {"id": "x"}, "b": {"id": "x"}, "c": {"id": " "}}});
    let (apps, diagnostics) = AppDeclaration::from_value(&file);
    assert_eq!((apps.len(), apps[0].name.as_str(), diagnostics.len()), (1, "a", 1));
    plugin(CODEX, json!({})).json(".app.json", file).check("app=x app=x", "app-invalid");
}
