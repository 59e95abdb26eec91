//! What goes wrong with servers and hooks in other hosts.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use plugwright_tests::{Run, eventually, hook, sandbox};
use serde_json::json;

use super::support::*;

fn is_alive(pid: &str) -> bool {
    let state = match cfg!(target_os = "linux") {
        true => std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default(),
        false => Run::of(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout,
    };
    !state.is_empty() && !state.rsplit(')').next().unwrap().trim().starts_with('Z')
}

fn processes(marks: &str) -> Vec<&str> {
    marks
        .lines()
        .filter_map(|line| line.strip_prefix("start ").or(line.strip_prefix("child ")))
        .collect()
}

#[test]
fn no_process_outlives_the_host_even_when_it_is_killed() {
    let sandbox = sandbox!();
    trusted_server(&sandbox, "tides", "wrapper");
    let mut host = sandbox
        .command(&["tools", "call", "mcp__tides__wait"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the call arrives", || {
        ["call wait", "child"].iter().all(|mark| marks(&sandbox, "tides").contains(mark))
    });
    let logged = marks(&sandbox, "tides");
    assert!(processes(&logged).len() == 2 && processes(&logged).into_iter().all(is_alive));
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("they end", || !processes(&logged).into_iter().any(is_alive));

    sandbox.ok(&["tools", "call", "mcp__tides__search"]);
    eventually("they end with a host that exits", || {
        !processes(&marks(&sandbox, "tides")).into_iter().any(is_alive)
    });
}

#[test]
fn two_servers_keep_their_own_tool_of_one_name_and_long_names_fit() {
    let sandbox = sandbox!();
    let long = "a-server-with-a-name-that-goes-on-for-rather-longer-than-it-should";
    trusted_server(&sandbox, "tides", "");
    install_servers(&sandbox, "other", json!({ long: server(&sandbox, "long", "") }));
    sandbox.ok(&["trust", "other"]);
    let listed = sandbox.ok(&["tools", "list", "--json"]).json();
    let names: Vec<_> = each(&listed["tools"], "name")
        .into_iter()
        .filter(|name| name.contains("__search"))
        .collect();
    assert!(names.iter().all(|name| name.len() <= 64), "{names:?}");
    let answers: Vec<_> =
        names.iter().map(|name| sandbox.ok(&["tools", "call", name]).stdout).collect();
    assert_eq!(answers, ["long found \n", "tides found \n"]);
}

#[test]
fn a_root_with_a_space_runs_its_server_and_hook_but_only_with_trust() {
    let sandbox = sandbox!();
    sandbox.write("my root/.claude-plugin/plugin.json", r#"{"name": "local"}"#);
    sandbox.write("my root/server.sh", SERVER);
    sandbox.write(
        "my root/.mcp.json",
        json!({ "mcpServers": { "near": server(&sandbox, "near", "") } }).to_string(),
    );
    sandbox.write("my root/say.sh", "echo from the root");
    sandbox
        .write("my root/hooks/hooks.json", hook("SessionStart", "sh ${CLAUDE_PLUGIN_ROOT}/say.sh"));
    sandbox
        .run(&["tools", "call", "mcp__near__search", "--root", "my root"])
        .exits(1)
        .says("--trust");
    assert_eq!(marks(&sandbox, "near"), "");
    sandbox
        .ok(&["tools", "call", "mcp__near__search", "--root", "my root", "--trust"])
        .says("near found");
    sandbox
        .ok(&["hooks", "run", "SessionStart", "--root", "my root", "--trust"])
        .says("from the root");
}

#[test]
fn nothing_untrusted_starts_or_is_contacted() {
    let sandbox = sandbox!();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let servers = json!({ "mcpServers": { "near": server(&sandbox, "near", ""), "far": { "type": "http", "url": url } } });
    let touch = format!("touch '{}'", sandbox.path("marks/hook").display());
    let handlers = json!([{ "type": "command", "command": touch }, { "type": "http", "url": url }]);
    let hooks = json!({ "hooks": { "PreToolUse": [{ "hooks": handlers }] } });
    sandbox.install(
        "shady",
        &[
            ("server.sh", SERVER),
            (".mcp.json", &servers.to_string()),
            ("hooks/hooks.json", &hooks.to_string()),
        ],
    );
    for command in [
        "turn @shady",
        "tools list",
        "tools search tide",
        "tools call mcp__near__search",
        "tools call mcp__far__search",
        "tools call get_goal",
        "hooks list",
        "hooks run PreToolUse",
        "doctor --live",
        "explain mcp__near__search",
        "login far",
    ] {
        sandbox.run(&command.split(' ').collect::<Vec<_>>()).says("plugwright trust shady@m");
    }
    assert_eq!(sandbox.names_in("marks"), [".keep"]);
    assert!(listener.accept().is_err());
}

#[test]
fn a_hidden_or_disabled_tool_cannot_be_found_or_called() {
    for setting in [
        r#"omit_tools_from = ["direct", "deferred", "code_mode"]"#,
        r#"disabled_tools = ["search"]"#,
    ] {
        let sandbox = sandbox!();
        trusted_server(&sandbox, "tides", "");
        sandbox.configure(&format!("[plugins.\"tides@m\".mcp_servers.tides]\n{setting}"));
        sandbox.run(&["tools", "call", "mcp__tides__search"]).exits(1).says("There is no tool");
        assert!(!sandbox.ok(&["tools", "search", "tide tables"]).mentions("mcp__tides__search"));
        assert!(!sandbox.ok(&["turn", "Hi", "--json"]).mentions("mcp__tides__search"));
        assert!(!marks(&sandbox, "tides").contains("call"));
    }
}

#[test]
fn servers_that_hang_crash_or_print_rubbish_do_not_stall_the_rest() {
    let sandbox = sandbox!();
    let mut servers = json!({ "good": server(&sandbox, "good", "") });
    for manner in ["hang", "crash", "rubbish"] {
        servers[manner] = server(&sandbox, manner, manner);
        servers[manner]["startup_timeout_sec"] = json!(3600);
    }
    install_servers(&sandbox, "mixed", servers);
    sandbox.ok(&["trust", "mixed"]);
    // A call that waited for the others would give up on all servers.
    sandbox.configure("[mcp]\nlisting_wait_sec = 3600");
    sandbox.ok(&["tools", "call", "mcp__good__search"]).says("good found");
    sandbox.run(&["tools", "call", "mcp__crash__search"]).exits(1).says("out of cheese");

    let config = sandbox.home().join("config.toml");
    sandbox.write(&config, sandbox.read(&config).replace("3600", "0.2"));
    sandbox.ok(&["tools", "list"]).says("mcp__good__search").says("`hang`");
    eventually("they end", || !processes(&marks(&sandbox, "hang")).into_iter().any(is_alive));
}
