//! `mcp add`: a plain server as a plugin.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use plugwright_tests::{Run, sandbox};

const SECRET: &str = r#"hunter2 'a' "b" $c \d #e ${f}"#;

/// The files below `folder` that hold a part of the secret.
fn files_with_secret(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files_with_secret(&path));
        } else if String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("hunter2") {
            found.push(path);
        }
    }
    found
}

#[cfg(unix)]
#[test]
fn a_command_gets_its_variables_and_goes_without_a_trace() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = sandbox!();
    let env_file = sandbox.home().join("env");
    let server = env!("CARGO_BIN_EXE_plugwright-test-server");
    let report = r#"[ "$SEEN" != "" ] && printf %s "$SEEN" | tr a-z A-Z > "$HOME/seen""#;
    sandbox.write("tools/start.sh", format!("{report}\nexec '{server}'\n"));
    sandbox.write(&env_file, "MINE=1");
    let variable = format!("SEEN={SECRET}");
    let add = ["mcp", "add", "tides", "--env", &variable, "--", "sh", "tools/start.sh"];
    std::fs::set_permissions(&env_file, PermissionsExt::from_mode(0o644)).unwrap();
    sandbox.run(&add).exits(1).says("chmod 600");
    std::fs::set_permissions(&env_file, PermissionsExt::from_mode(0o600)).unwrap();
    sandbox.ok(&["mcp", "add", "tides", "--env", "OLD=hunter2", "--", "true"]);
    assert!(!sandbox.ok(&add).says("tides@mcp").mentions("hunter2"));
    assert_eq!(sandbox.read(&env_file).lines().count(), 2);

    sandbox.write("elsewhere/README.md", "");
    let mut list = sandbox.command(&["tools", "list"]);
    Run::of(list.current_dir(sandbox.path("elsewhere"))).exits(0).says("mcp__tides__");
    assert_eq!(sandbox.read("seen"), SECRET.to_uppercase());
    assert_eq!(files_with_secret(&sandbox.home()), [env_file.as_path()]);
    sandbox.ok(&["update"]).says("Up to date");

    sandbox.ok(&["remove", "tides"]);
    assert_eq!(sandbox.read(&env_file), "MINE=1\n");
    assert_eq!(sandbox.read(sandbox.home().join("config.toml")).trim(), "");
    assert!(!sandbox.home().join("mcp-servers").exists());
}

#[test]
fn an_address_gets_its_headers_and_query() {
    let sandbox = sandbox!();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/mcp?api_key=hunter2", listener.local_addr().unwrap());
    let first_request = std::thread::spawn(move || {
        let lines = BufReader::new(listener.accept().unwrap().0).lines().map_while(Result::ok);
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    });
    sandbox.ok(&["mcp", "add", "--transport", "sse", "remote", &address]);
    assert!(sandbox.plugin("remote@mcp")["mcpServers"]["remote"]["url"].is_string());
    sandbox.ok(&["mcp", "add", "remote", &address, "--header", "Authorization: Bearer old"]);
    let header = "Authorization: Bearer hunter2==";
    sandbox.ok(&["mcp", "add", "remote", &address, "--header", header]).says("saved 2 values");
    sandbox.run(&["tools", "list"]);
    let request = first_request.join().unwrap();
    assert!(request.starts_with("POST /mcp?api_key=hunter2 "), "{request}");
    assert!(request.contains("authorization: Bearer hunter2=="), "{request}");
    assert_eq!(files_with_secret(&sandbox.home()), [sandbox.home().join("env")]);
}

#[test]
fn bad_input_is_refused_and_nothing_is_saved() {
    let sandbox = sandbox!();
    for (arguments, status, cause) in [
        ("../x -- true", 1, "not a valid plugin name"),
        ("s npx", 2, "put `--` before a command"),
        ("s npx server", 2, "put `--` before a command"),
        ("s npx -- -y server", 2, "put `--` before a command"),
        ("s -- npx\tserver", 2, "without quotes around the whole"),
        ("s --transport http -- true", 2, "`--transport stdio` goes with a command"),
        ("s -t stdio https://plugins.example/mcp", 2, "`--transport stdio` goes with a command"),
        ("s --env A=1 https://plugins.example/mcp", 2, "cannot be used with"),
        ("s http://plugins.example/mcp", 2, "neither HTTPS nor HTTP on loopback"),
        ("s https://me:hunter2@plugins.example/mcp", 2, "use `--header"),
        ("s --env =hunter2 -- true", 2, "`--env NAME=value`"),
        ("s --env A=1 --env A=hunter2 -- true", 2, "given twice"),
        ("s -- true --api-key hunter2", 2, "looks like a secret"),
        ("s -- true postgres://me:hunter2@db.example", 2, "looks like a secret"),
    ] {
        let arguments: Vec<_> = ["mcp", "add"].into_iter().chain(arguments.split(' ')).collect();
        assert!(!sandbox.run(&arguments).exits(status).says(cause).mentions("hunter2"));
    }
    assert!(!sandbox.home().join("config.toml").exists());
    sandbox.ok(&["mcp", "add", "s", "--allow-secrets-in-args", "--", "true", "--token=hunter2"]);
    assert_eq!(files_with_secret(&sandbox.home()), [sandbox.home().join("env")]);
}

#[test]
fn a_project_shares_a_server_without_its_secrets() {
    let sandbox = sandbox!();
    sandbox.write("app/README.md", "");
    let run = |folder: &str, home: &str, arguments: &[&str]| {
        let mut command = sandbox.command(arguments);
        command.env("PLUGWRIGHT_HOME", sandbox.path(home)).current_dir(sandbox.path(folder));
        Run::of(&mut command).exits(0)
    };
    run("app", "mine", &["mcp", "add", "db", "--project", "--env", "TOKEN=hunter2", "--", "true"]);
    assert!(files_with_secret(&sandbox.path("app")).is_empty());
    sandbox.copy("app", "clone");
    run("clone", "theirs", &["sync", "--locked"]).says("waits for `plugwright trust db@app-mcp`");
    run("app", "mine", &["remove", "--project", "db"]);
    assert_eq!(sandbox.names_in("app"), ["README.md", "plugwright.lock", "plugwright.toml"]);
    assert!(files_with_secret(&sandbox.path("mine")).is_empty());
}
