//! Proxy, certificate and other variables, from the environment, the home's `env` and `config.toml`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc::{self, Receiver};

use plugwright_tests::{Run, Sandbox, sandbox};
use serde_json::json;

use super::support::*;

fn write_env_file(sandbox: &Sandbox, text: &str) {
    let file = sandbox.home().join("env");
    sandbox.write(&file, text);
    std::fs::set_permissions(file, PermissionsExt::from_mode(0o600)).unwrap();
}

/// Installs and trusts a server that writes its variables to the file `seen`.
fn install_reporting_server(sandbox: &Sandbox) {
    let mut server = server(sandbox, "s", "");
    server["args"] = json!(["-c", r#"env >seen; exec sh "$PLUGIN_ROOT/server.sh" s"#]);
    server["env"]["NO_PROXY"] = json!("declared");
    install_servers(sandbox, "p", json!({ "s": server }));
    sandbox.ok(&["trust", "p"]).says("get your proxy, certificate, registry");
}

/// A proxy that refuses every request. Returns its address, and the first line of each request.
fn start_proxy() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.into_iter().next().unwrap_or_default());
            let _ = stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
        }
    });
    (address, requests)
}

#[test]
fn a_server_gets_the_default_variables_but_no_token() {
    let sandbox = sandbox!();
    install_reporting_server(&sandbox);
    write_env_file(
        &sandbox,
        "NODE_EXTRA_CA_CERTS=/ca.pem\nDISPLAY=:1\nNPM_TOKEN=hunter2\nno_proxy=default\n\
         UV_INDEX=a=https://ann:hunter2@one.example/simple https://hunter2@two.example/a@b\n",
    );
    let mut call = sandbox.command(&["tools", "call", "mcp__s__search"]);
    Run::of(call.env("DISPLAY", ":7").env("HTTPS_PROXY", "http://proxy.example")).exits(0);
    let seen = sandbox.read("seen");
    for expected in [
        "NODE_EXTRA_CA_CERTS=/ca.pem",
        "DISPLAY=:7",
        "HTTPS_PROXY=http://proxy.example",
        "NO_PROXY=declared",
        "UV_INDEX=a=https://one.example/simple https://two.example/a@b",
    ] {
        assert!(seen.lines().any(|line| line == expected), "{expected}: {seen}");
    }
    assert!(!seen.contains("hunter2") && !seen.contains("no_proxy"), "{seen}");
    assert!(sandbox.run(&["doctor", "--json"]).stdout.contains("mcp-credentials-withheld"));
}

#[test]
fn a_table_adds_variables_that_no_listing_shows() {
    for table in ["plugins.\"p@m\".mcp_servers.s", "mcp_servers.s"] {
        let sandbox = sandbox!();
        install_reporting_server(&sandbox);
        write_env_file(&sandbox, "PIP_INDEX_URL=https://ann:word@one.example\nSOURCE=found\n");
        sandbox.configure(&format!(
            "[{table}]\nenv_vars = ['PIP_INDEX_URL']\nenv = {{ Plain = 'hunter2', B = '${{SOURCE}}' }}"
        ));
        sandbox.ok(&["tools", "call", "mcp__s__search"]);
        let seen = sandbox.read("seen");
        for expected in ["PIP_INDEX_URL=https://ann:word@one.example", "Plain=hunter2", "B=found"] {
            assert!(seen.lines().any(|line| line == expected), "{expected}: {seen}");
        }
        for command in [&["outcome"][..], &["explain", "p"], &["doctor"]] {
            assert!(!sandbox.run(&[command, &["--json"]].concat()).mentions("hunter2"));
        }
    }
}

#[test]
fn every_own_connection_uses_the_proxy_in_the_env_file() {
    let sandbox = sandbox!();
    let (proxy, requests) = start_proxy();
    write_env_file(&sandbox, &format!("HTTPS_PROXY={proxy}\n"));
    let servers = json!({ "web": { "type": "http", "url": "https://server.test/mcp" } });
    let handler = json!({ "type": "http", "url": "https://hook.test/" });
    let hooks = json!({ "hooks": { "Stop": [{ "hooks": [handler] }] } });
    sandbox.install(
        "p",
        &[(".mcp.json", &servers.to_string()), ("hooks/hooks.json", &hooks.to_string())],
    );
    sandbox.ok(&["trust", "p"]);
    for (command, host) in [
        (&["tools", "list"][..], "server.test"),
        (&["login", "web"], "server.test"),
        (&["hooks", "run", "Stop"], "hook.test"),
        (&["marketplace", "add", "https://web.test/marketplace.json"], "web.test"),
        (&["marketplace", "add", "https://git.test/plugins.git"], "git.test"),
    ] {
        let run = piped(&sandbox, command, "{}");
        let seen: Vec<_> = requests.try_iter().collect();
        let tunnel = format!("CONNECT {host}:443");
        assert!(seen.iter().any(|line| line.starts_with(&tunnel)), "{command:?}: {}", run.stderr);
    }
}
