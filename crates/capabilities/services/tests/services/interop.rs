//! Isolation by the real bubblewrap, cgroups and Podman.
//!
//! `PLUGWRIGHT_ENGINE_ARGS` and `PLUGWRIGHT_RUN_ARGS` replace the arguments that Podman is given.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use plugwright_manifest::ServiceContract;
use plugwright_registry::{Contribution, testing};
use plugwright_services::{CallRequest, Enforcement, Limit, check_contract_json};
use serde_json::{Value, json};

use crate::support::{Host, assert_fails, contract, eventually, lambda, process, sample_program};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../fixtures/services/word-count");

fn words(variable: &str, default: &str) -> Vec<String> {
    env::var(variable).as_deref().unwrap_or(default).split_whitespace().map(str::to_owned).collect()
}

fn engine_args() -> Vec<String> {
    words("PLUGWRIGHT_ENGINE_ARGS", "--runtime runc")
}

fn settings(require_isolation: bool) -> Value {
    let run_args = words(
        "PLUGWRIGHT_RUN_ARGS",
        "--pull never --ulimit nofile=1024:1024 --ulimit nproc=1024:1024",
    );
    json!({ "engine": "podman", "engine_args": engine_args(), "run_args": run_args, "require_isolation": require_isolation })
}

fn podman(arguments: &[&str]) -> std::process::Output {
    Command::new("podman").args(engine_args()).args(arguments).output().unwrap()
}

/// A runtime whose image holds nothing but the sample service.
fn container(env: Value) -> Value {
    let program = sample_program();
    let folder = program.parent().unwrap();
    let image = format!("localhost/plugwright-{}", folder.file_name().unwrap().display());
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !podman(&["image", "exists", &image]).status.success() {
        assert!(
            Command::new("tar")
                .current_dir(folder)
                .args(["-cf", "image.tar", "sample"])
                .status()
                .unwrap()
                .success()
        );
        let imported = podman(&[
            "import",
            "--change",
            r#"CMD ["/sample"]"#,
            folder.join("image.tar").to_str().unwrap(),
            &image,
        ]);
        assert!(imported.status.success(), "{imported:?}");
    }
    json!({ "type": "container", "image": image, "ports": [8080], "env": env })
}

/// A host that insists on every limit.
fn isolated(runtime: Value) -> Host {
    Host::new(
        contract(runtime, json!({ "protocol": "container", "disk_usage_mb": 4 })),
        settings(true),
    )
}

/// Runs each of these tests on a sandboxed process and on a container.
macro_rules! for_both_runtimes {
    ($($test:ident),*) => {
        for_both_runtimes!(in sandbox, process: $($test),*);
        for_both_runtimes!(in podman, container: $($test),*);
    };
    (in $module:ident, $runtime:ident: $($test:ident),*) => {
        mod $module {$(
            #[tokio::test]
            #[ignore = "needs cgroups, and bubblewrap or Podman"]
            async fn $test() {
                super::$test(super::$runtime).await;
            }
        )*}
    };
}

for_both_runtimes!(
    it_sees_only_what_is_its_own,
    it_is_reached_on_a_port_with_the_network_unenforced,
    exceeding_memory_is_reported_as_that,
    filling_tmp_is_reported_as_that,
    nothing_outlives_a_killed_host
);

async fn it_sees_only_what_is_its_own(runtime: fn(Value) -> Value) {
    let host = isolated(runtime(json!({ "GREETING": "a b=\"c\" ${PLUGIN_ROOT}" })));
    let home = host.home.path();
    fs::create_dir_all(home.join("plugins/data/test/other")).unwrap();
    let own = ["plugins/cache/test/sample/1/file", "plugins/data/test/other/file", "env"]
        .map(|file| home.join(file));
    let mut hidden = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")];
    own.iter().for_each(|file| fs::write(file, "text").unwrap());
    hidden.extend_from_slice(&own[1..]);

    assert_eq!(host.ask("variable", "CARGO_MANIFEST_DIR").await, Value::Null);
    assert!(host.ask("variable", "GREETING").await.as_str().unwrap().starts_with("a b=\"c\" /"));
    // The sample service cannot read a quote in a path, so it gets to the home from its own folder.
    let is_container = host.status().await.runtime == "container";
    let (package, up) =
        if is_container { ("/plugin", "/plugin/..") } else { (".", "../../../../..") };
    assert_eq!(host.ask("read", &format!("{package}/file")).await, "text");
    for file in hidden {
        let path =
            file.strip_prefix(home).map_or(file.clone(), |inside| Path::new(up).join(inside));
        assert_eq!(host.ask("read", path.to_str().unwrap()).await, Value::Null, "{path:?}");
    }
    assert_eq!(
        host.ask("read", &format!("/proc/{}/environ", std::process::id())).await,
        Value::Null
    );
    for place in [&format!("{package}/file"), &format!("{package}/new"), "/new"] {
        assert_eq!(host.ask("write", place).await, Value::Null, "{place}");
    }
    assert_eq!(host.ask("write", "/tmp/new").await, "written");
    let (listener, _) = lambda();
    assert_eq!(
        host.ask("connect", &listener["url"].as_str().unwrap()["http://".len()..]).await,
        Value::Null
    );
    assert!(
        host.status().await.limits.iter().all(|status| status.enforcement == Enforcement::Enforced)
    );
    assert_eq!(host.starts(), 1);
    host.stop().await;
}

async fn it_is_reached_on_a_port_with_the_network_unenforced(runtime: fn(Value) -> Value) {
    let mut runtime = runtime(json!({}));
    if runtime["type"] == "container" {
        runtime["env"]["HOST"] = "0.0.0.0".into();
    }
    let host = Host::new(contract(runtime, json!({})), settings(false));
    assert_eq!(host.ask("echo", "x").await["parameters"]["with"], "x");
    let limits = host.status().await.limits;
    let missing: Vec<_> = limits
        .iter()
        .filter(|status| status.enforcement != Enforcement::Enforced)
        .map(|status| status.limit)
        .collect();
    assert_eq!(missing, [Limit::Network]);
    host.stop().await;
}

async fn exceeding_memory_is_reported_as_that(runtime: fn(Value) -> Value) {
    let host = isolated(runtime(json!({})));
    assert_fails(&host.tell("allocate", "").await, "PLUGIN_MEMORY_LIMIT_EXCEEDED", "512 MiB");
    assert_fails(&host.tell("crash", "").await, "PLUGIN_CRASHED", "code 3");
    assert!(host.call(json!({})).await.is_success());
    host.stop().await;

    let greedy = isolated(runtime(json!({ "AT_START": "allocate" })));
    assert_fails(&greedy.call(json!({})).await, "PLUGIN_MEMORY_LIMIT_EXCEEDED", "512 MiB");
    greedy.stop().await;

    let hung = isolated(runtime(json!({})));
    assert_fails(
        &hung.tell("allocate in a child", "").await,
        "PLUGIN_MEMORY_LIMIT_EXCEEDED",
        "512 MiB",
    );
    hung.stop().await;
}

async fn filling_tmp_is_reported_as_that(runtime: fn(Value) -> Value) {
    let changes = json!({ "protocol": "container", "disk_usage_mb": 4, "timeout": 2000 });
    let host = Host::new(contract(runtime(json!({})), changes), settings(true));
    for afterwards in ["", "crash", "sleep"] {
        assert_fails(&host.tell("fill", afterwards).await, "PLUGIN_DISK_LIMIT_EXCEEDED", "4 MiB");
    }
    assert_eq!(host.ask("write", "/tmp/new").await, "written");
    host.stop().await;
}

/// Runs itself again as the host that is to be killed.
async fn nothing_outlives_a_killed_host(runtime: fn(Value) -> Value) {
    if env::var("SAMPLE_DOOMED_HOST").is_ok() {
        let host = isolated(runtime(json!({})));
        assert!(host.call(json!({})).await.is_success());
        println!("\nup");
        return std::future::pending().await;
    }
    let tmp = tempfile::tempdir().unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([&test, "--exact", "--ignored", "--nocapture"])
        .env("SAMPLE_DOOMED_HOST", "1")
        .env("TMPDIR", tmp.path());
    let mut host = command.stdout(Stdio::piped()).spawn().unwrap();
    let is_up =
        BufReader::new(host.stdout.take().unwrap()).lines().any(|line| line.unwrap() == "up");
    let mut names = fs::read_dir(tmp.path())
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let name = names.find(|name| name.starts_with("plugwright-service-")).unwrap_or_default();
    let folder = tmp.path().join(&name);
    let groups = fs::read_to_string(folder.join("cgroups")).unwrap_or_default();
    let is_container = folder.join("container").exists();
    let is_left = || match is_container {
        true => podman(&["container", "exists", &name]).status.success(),
        false => groups.lines().any(|group| Path::new(group).exists()),
    };
    let is_answering =
        || std::os::unix::net::UnixStream::connect(tmp.path().join("kept.sock")).is_ok();
    let was_running = fs::hard_link(folder.join("service.sock"), tmp.path().join("kept.sock"))
        .is_ok()
        && is_answering();
    let was_there = is_left();
    host.kill().unwrap();
    host.wait().unwrap();
    assert!(is_up && was_running && was_there);
    eventually(async || !folder.exists()).await;
    assert!(!is_left() && !is_answering());
}

#[tokio::test]
#[ignore = "needs bubblewrap and python3"]
async fn the_example_runs_in_the_sandbox_on_a_socket_and_on_a_port() {
    let written = fs::read_to_string(Path::new(EXAMPLE).join("plugin.json")).unwrap();
    for written in [written.replace(r#""container""#, r#""http""#), written] {
        let mut diagnostics = check_contract_json(written.as_bytes());
        let contract = ServiceContract::parse(written.as_bytes(), &mut diagnostics).unwrap();
        assert_eq!(diagnostics, []);
        let host = Host::build(json!({}), |builder, _| {
            builder.add_provider(vec![Contribution::new(
                contract,
                testing::origin("word-count", Path::new(EXAMPLE)),
            )]);
        });
        let request = CallRequest::new("text.word-count", json!({ "text": "one two  three" }));
        for result in futures::future::join_all(
            (0..20).map(|_| host.services.call(&host.context, request.clone())),
        )
        .await
        {
            assert_eq!(result.output, json!({ "words": 3 }), "{result:?}");
        }
        host.stop().await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_home_is_hidden_even_inside_a_folder_that_is_seen() {
    let shared = tempfile::tempdir().unwrap();
    let home = shared.path().join("home");
    let origin = crate::support::origin(&home, "sample");
    for file in [home.join("env"), shared.path().join("notes")] {
        fs::write(file, "text").unwrap();
    }
    let mut builder = plugwright_registry::ExtensionRegistryBuilder::new();
    builder.add_config(std::sync::Arc::new(
        json!({ "services": { "readable_paths": [shared.path()] } }),
    ));
    builder.add_provider(vec![Contribution::new(contract(process(json!({})), json!({})), origin)]);
    let services = plugwright_services::install(&mut builder, Some(&home));
    let host = Host { services, context: testing::context(builder), home: shared };
    assert_eq!(host.ask("read", host.home.path().join("notes").to_str().unwrap()).await, "text");
    assert_eq!(host.ask("read", home.join("env").to_str().unwrap()).await, Value::Null);
    assert_eq!(host.ask("write", home.join("new").to_str().unwrap()).await, Value::Null);
    assert_eq!(
        host.ask("write", home.join("plugins/data/test/sample/new").to_str().unwrap()).await,
        "written"
    );
    host.stop().await;
}
