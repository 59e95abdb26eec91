//! The user's tables for servers, and apps that stand in for servers, on both lines.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::{Value, json};

use super::support::{SERVER, marks, server, trusted_server};

const LONG_NAME: &str = "tide.tables-of-the-north-sea-and-the-baltic-and-beyond-that";

/// The plugin `p` with the servers `s` and `other`, an app `s`, and a guard that blocks `fail`.
fn plugin() -> Sandbox {
    let sandbox = sandbox!();
    let servers = json!({ "s": server(&sandbox, "s", ""), "other": server(&sandbox, "other", "") });
    let guard = json!({ "type": "command", "command": "echo guarded >&2; exit 2" });
    let hooks = json!({ "hooks": { "PreToolUse": [{ "matcher": ".*fail", "hooks": [guard] }] } });
    sandbox.install(
        "p",
        &[
            ("server.sh", SERVER),
            (".mcp.json", &json!({ "mcpServers": servers }).to_string()),
            (".app.json", r#"{"apps": {"s": {"id": "connector_s"}}}"#),
            ("hooks/hooks.json", &hooks.to_string()),
        ],
    );
    sandbox.ok(&["trust", "p"]);
    sandbox
}

/// Runs a command with more text in the config, which is then taken out again.
fn run_with(sandbox: &Sandbox, settings: &str, arguments: &[&str]) -> Run {
    let file = sandbox.home().join("config.toml");
    let before = sandbox.read(&file);
    sandbox.configure(settings);
    let run = sandbox.run(arguments);
    sandbox.write(&file, before);
    run
}

/// `tools list` with the plugin installed, and with it selected as a root.
fn listings(sandbox: &Sandbox, settings: &str) -> [Run; 2] {
    let selected = ["tools", "list", "--root", "market/plugins/p", "--trust"];
    let installed = run_with(sandbox, &settings.replace("PLUGIN", "'p@m'"), &["tools", "list"]);
    sandbox.ok(&["disable", "p"]);
    let selected = run_with(sandbox, &settings.replace("PLUGIN", "p"), &selected);
    sandbox.ok(&["enable", "p"]);
    [installed, selected]
}

fn has_tool(listing: &Run, name: &str) -> bool {
    listing.stdout.split_whitespace().any(|word| word == name)
}

#[test]
fn a_restriction_holds_under_every_name_that_is_shown() {
    let sandbox = plugin();
    for settings in [
        "[plugins.PLUGIN.mcp_servers.s]\ndisabled_tools = ['search']",
        "[plugins.PLUGIN.mcp_servers.s]\ndisabled_tools = ['mcp__s__search']",
        "[plugins.PLUGIN.mcp_servers.mcp__s]\ndisabled_tools = ['s__search']",
        "[plugins.PLUGIN.mcp_servers.plugin_p_s]\ndisabled_tools = ['mcp__plugin_p_s__search']",
        "[plugins.PLUGIN.mcp_servers.S]\nenabled_tools = ['mcp__s__wait']",
        "[plugins.PLUGIN.mcp_servers.s]\ntools.s__search.enabled = false",
        "[mcp_servers.s]\ndisabled_tools = ['Search']",
    ] {
        for listing in listings(&sandbox, settings) {
            let found = ["mcp__s__search", "mcp__s__wait", "mcp__other__search"];
            assert_eq!(
                found.map(|name| has_tool(&listing, name)),
                [false, true, true],
                "{settings}"
            );
            assert!(!listing.mentions("warning"), "{settings}: {listing:?}");
        }
    }
}

#[test]
fn a_shortened_name_restricts_its_tool_alone() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, LONG_NAME, "");
    let listing = sandbox.ok(&["tools", "list"]);
    let mut names = listing.stdout.split_whitespace();
    let shortened = names.find(|name| name.contains("__search_")).unwrap();
    let (shown_server, _) = shortened.rsplit_once("__").unwrap();
    sandbox.configure(&format!(
        "[plugins.'{LONG_NAME}@m'.mcp_servers.{shown_server}]\ndisabled_tools = ['{shortened}']"
    ));
    assert!(!sandbox.ok(&["tools", "list"]).says("__wait").mentions("__search"));
}

#[test]
fn a_faulty_table_stops_its_server_alone() {
    let sandbox = plugin();
    for fault in [
        "disabledTools = ['search']",
        "disabled_tools = [['search']]",
        "enabled = 'perhaps'",
        "tools = ['search']",
        "tools.search.approval = 'prompt'",
        "omit_tools_from = ['everything']",
    ] {
        for table in ["plugins.PLUGIN.mcp_servers.s", "mcp_servers.s"] {
            for listing in listings(&sandbox, &format!("[{table}]\n{fault}")) {
                assert!(has_tool(&listing, "mcp__other__search"), "{fault}: {listing:?}");
                listing.says("the server `s` does not start");
            }
        }
    }
    sandbox.configure("[plugins.'p@m'.mcp_servers.s]\ndisabledTools = ['search']");
    sandbox.run(&["doctor"]).exits(1).says("did you mean `disabled_tools`");
    sandbox.run(&["tools", "call", "mcp__other__fail"]).exits(1).says("guarded");
    assert_eq!(marks(&sandbox, "s"), "");
}

#[test]
fn what_codex_writes_stops_nothing() {
    let sandbox = plugin();
    let settings = "[plugins.PLUGIN.mcp_servers.s]\ntools.search.output_token_limit = 9\n\
        [mcp_servers.s]\ncommand = 'theirs'\nenabled = false";
    for listing in listings(&sandbox, settings) {
        assert!(has_tool(&listing, "mcp__s__search"), "{listing:?}");
    }
}

#[test]
fn a_rule_that_matches_nothing_is_reported() {
    let sandbox = plugin();
    for (settings, words) in [
        ("[plugins.PLUGIN.mcp_servers.s]\ndisabled_tools = ['serach']", "did you mean `search`"),
        ("[plugins.PLUGIN.mcp_servers.s]\ntools.gone.approval_mode = 'prompt'", "`gone`"),
        ("[plugins.PLUGIN.mcp_servers.othre]\nenabled = false", "has no server `othre`"),
        ("[mcp_servers.othre]\nenabled = false", "has a server `othre`"),
        ("[plugins.PLUGIN.mcpServers.s]\nenabled = false", "write `mcp_servers`"),
    ] {
        for listing in listings(&sandbox, settings) {
            listing.says(words);
        }
        run_with(&sandbox, &settings.replace("PLUGIN", "'p@m'"), &["doctor"]).says(words);
    }
}

#[test]
fn an_app_replaces_a_server_only_while_its_own_connector_has_tools() {
    let (sandbox, url) = (plugin(), connector());
    for (settings, is_routed) in [
        (format!("[apps.connector_mail]\nurl = '{url}'"), false),
        (format!("[apps]\nurl = '{url}'"), false),
        (format!("[apps.connector_s]\nurl = '{url}'\nenabled = false"), false),
        (format!("[apps.connector_s]\nurl = '{url}'"), true),
    ] {
        for listing in listings(&sandbox, &settings) {
            let found = ["mcp__s__search", "mcp__s__routed"].map(|name| has_tool(&listing, name));
            assert_eq!(found, [!is_routed, is_routed], "{settings}: {listing:?}");
        }
        let explained = run_with(&sandbox, &settings, &["explain", "s"]);
        assert_eq!(explained.mentions("is used instead"), is_routed, "{explained:?}");
    }
}

/// The address of an MCP server whose one tool, `routed`, is marked as `connector_mail`'s.
fn connector() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head =
                (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let lengths: Vec<u64> = head
                .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                .collect();
            let body = reader.take(lengths.first().copied().unwrap_or(0));
            let request: Value = serde_json::from_reader(body).unwrap_or_default();
            let result = if request["method"] == "initialize" {
                json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "c", "version": "1" } })
            } else {
                json!({ "tools": [{ "name": "routed", "inputSchema": { "type": "object" }, "_meta": { "connector_id": "connector_mail" } }] })
            };
            let (status, body) = if request["id"].is_null() {
                (202, String::new())
            } else {
                (
                    200,
                    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string(),
                )
            };
            let _ = write!(
                stream,
                "HTTP/1.1 {status} OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
                body.len()
            );
        }
    });
    address
}
