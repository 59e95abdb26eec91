//! The example from its folder to a call, and killed hosts, under the real bubblewrap and Podman.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use plugwright_tests::{Run, Sandbox, eventually, sandbox};
use serde_json::{Value, json};

use super::killing::nothing_outlives_the_host;
use super::parts::machine::{self, Image, podman};
use super::parts::sample_program;
use super::support::{ID, contract, ends_in, install};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/services/word-count");

/// Copies the system's Python under the folder `$0`, so that no registry is needed.
const COPY_PYTHON: &str = r#"library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
shared=$(ldd /usr/bin/python3 "$library"/lib-dynload/*.so | grep -o '/[^ ]* (' | tr -d ' (' | sort -u)
tar -chf - --exclude='config-*' --exclude=test --exclude=sitecustomize.py /usr/bin/python3 "$library" $shared | tar -xf - -C "$0""#;

#[test]
#[ignore = "needs bubblewrap and python3"]
fn the_example_is_published_and_called_as_a_process() {
    if machine::has_sandbox() {
        for protocol in ["container", "http"] {
            publish_and_call(&sandbox!(), protocol, None, "bubblewrap");
        }
    }
}

#[test]
#[ignore = "needs Podman and /usr/bin/python3"]
fn the_example_is_published_and_called_as_a_container() {
    let fill = |root: &Path| {
        drop(Run::of(Command::new("sh").args(["-c", COPY_PYTHON]).arg(root)).exits(0))
    };
    let Some(base) = Image::import(fill, "ENV PATH=/usr/bin", &["python3", "--version"]) else {
        return;
    };
    let (image, from) = (Image::reserve(), format!("BASE={}", base.name));
    let build = [
        "build",
        "--pull-never",
        "--layers=false",
        "--build-arg",
        &from,
        "--tag",
        &image.name,
        EXAMPLE,
    ];
    Run::of(&mut podman(&build)).exits(0);
    for protocol in ["container", "http"] {
        let runtime = json!({ "type": "container", "image": image.name, "ports": [8080] });
        publish_and_call(&with_podman(&[]), protocol, Some(runtime), "Podman");
        assert_eq!(image.containers(), [""; 0]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_sandboxed_process_outlives_a_killed_host() {
    if machine::has_sandbox() {
        nothing_outlives_the_host(
            &sandbox!(),
            json!({ "type": "process", "command": sample_program() }),
            || {},
        );
    }
}

#[test]
#[ignore = "needs Podman"]
fn no_container_outlives_a_killed_host() {
    let Some(image) = Image::of_sample() else { return };
    let mut running = Vec::new();
    let runtime = json!({ "type": "container", "image": image.name });
    // Removal takes longer than the grace that a dead host's other children get.
    let slow = ["sh", "-c", r#"case " $* " in *" rm "*) sleep 4;; esac; exec "$@""#, "engine"];
    nothing_outlives_the_host(&with_podman(&slow), runtime, || running = image.containers());
    assert_eq!(running.len(), 1);
    eventually("the container is removed", || image.containers().is_empty());
}

#[test]
#[ignore = "needs Podman"]
fn a_missing_image_is_no_crash_of_the_service() {
    let Some(image) = Image::of_sample() else { return };
    let (sandbox, absent) = (with_podman(&[]), format!("{}:absent", image.name));
    install(
        &sandbox,
        &contract(
            json!({ "type": "container", "image": absent }),
            json!({ "protocol": "container" }),
        ),
    );
    ends_in(&sandbox.run(&["call", ID]).says(&absent), "DEGRADED");
}

#[test]
#[ignore = "needs Podman"]
fn a_short_name_runs_the_image_that_docker_hub_has_under_it() {
    let Some(sample) = Image::of_sample() else { return };
    let mut on_hub = Image::reserve();
    let short = format!("{}:tag", on_hub.name.replace("localhost", "org"));
    on_hub.name = format!("docker.io/{short}");
    Run::of(&mut podman(&["tag", &sample.name, &on_hub.name])).exits(0);
    let sandbox = with_podman(&[]);
    let mut run_args = machine::run_args();
    run_args.push("--pull=never".to_owned());
    sandbox.ok(&["config", "set", "services.run_args", &json!(run_args).to_string()]);
    sandbox.ok(&["config", "set", "services.allow_docker_hub", "true"]);
    let runtime = json!({ "type": "container", "image": short });
    install(&sandbox, &contract(runtime, json!({ "protocol": "container" })));
    ends_in(&sandbox.run(&["call", ID]), "SUCCESS");
}

/// A sandbox whose engine finds the user's images, which without root lie in the real home.
fn with_podman(wrapper: &[&str]) -> Sandbox {
    let names =
        ["HOME", "XDG_RUNTIME_DIR", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "DBUS_SESSION_BUS_ADDRESS"];
    let variables =
        names.iter().filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)));
    let program = wrapper.iter().chain(&["podman"]).map(|word| (*word).to_owned());
    let engine: Vec<_> = variables.chain(program).chain(machine::engine_args()).collect();
    let (sandbox, engine, run) = (sandbox!(), json!(engine), json!(machine::run_args()));
    sandbox.configure(&format!(
        "[services]\nengine = \"env\"\nengine_args = {engine}\nrun_args = {run}"
    ));
    sandbox
}

/// The steps of `docs/services.md`.
fn publish_and_call(sandbox: &Sandbox, protocol: &str, runtime: Option<Value>, means: &str) {
    let file = |name| fs::read(Path::new(EXAMPLE).join(name)).unwrap();
    let mut contract: Value = serde_json::from_slice(&file("plugin.json")).unwrap();
    contract["protocol"] = protocol.into();
    contract["runtime"] = runtime.unwrap_or(contract["runtime"].take());
    sandbox.write("example/plugin.json", contract.to_string());
    sandbox.write("example/server.py", file("server.py"));

    sandbox.ok(&["validate", "example", "--live"]);
    sandbox.ok(&["pack", "example", "--catalog", "team/marketplace.json"]);
    sandbox.ok(&["validate", "example", "--catalog", "team/marketplace.json"]);
    sandbox.ok(&["marketplace", "add", "./team"]);
    sandbox.ok(&["add", "text.word-count@team", "--trust"]);
    let called =
        sandbox.run(&["call", "text.word-count", "--input", r#"{"text": "one two  three"}"#]);
    assert_eq!(ends_in(&called, "SUCCESS")["output"], json!({ "words": 3 }));
    sandbox.ok(&["services", "status"]).says(&format!("read-only package  enforced ({means})"));
    assert_eq!(call_through_serve(sandbox)["output"], json!({ "words": 2 }));
}

/// Finds the tool and calls it, as an MCP client would.
fn call_through_serve(sandbox: &Sandbox) -> Value {
    let mut server =
        sandbox.command(&["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
        )
        .unwrap();
        let mut messages =
            output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let answer = messages.find(|message| message["id"] == id).unwrap();
        if method == "initialize" {
            writeln!(
                input,
                "{}",
                json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })
            )
            .unwrap();
        }
        answer["result"].clone()
    };
    let client = json!({ "name": "test", "version": "1" });
    ask(
        1,
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    );
    let found = ask(
        2,
        "tools/call",
        json!({ "name": "tool_search", "arguments": { "query": "count the words" } }),
    );
    assert!(found.to_string().contains("text_word-count"), "{found}");
    let arguments = json!({ "name": "text_word-count", "arguments": { "text": "one two" } });
    let called = ask(3, "tools/call", json!({ "name": "call_tool", "arguments": arguments }));
    drop(input);
    assert!(server.wait().unwrap().success());
    called["structuredContent"].clone()
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn a_sandboxed_plugins_service_gets_its_permissions_and_no_way_around_them() {
    for backend in ["bubblewrap", "landlock"] {
        let sandbox = sandbox!();
        sandbox.configure(&format!("[sandbox]\nbackend = '{backend}'"));
        sandbox.write("notes/list", "TEXT");
        let runtime = json!({ "type": "process", "command": sample_program() });
        install(&sandbox, &contract(runtime.clone(), json!({ "protocol": "container" })));
        sandbox.ok(&["trust", ID, "--sandbox"]);
        let call = |action: &str, with: &str| {
            let input = json!({ "do": action, "with": with }).to_string();
            sandbox.run(&["call", ID, "--input", &input])
        };
        let list = sandbox.path("notes/list").display().to_string();
        assert!(!call("read", &list).exits(0).mentions("TEXT"));
        call("crash", &format!("{list}: Permission denied")).says("--read '~/notes/list'");
        sandbox.ok(&["allow", ID, "--read", "~/notes"]);
        call("read", &list).says("TEXT");

        // On a port, it would share the machine's network.
        install(&sandbox, &contract(runtime, json!({ "version": "3.0.0" })));
        ends_in(&call("read", &list).says("may run only in the sandbox"), "DEGRADED");
    }
}
