//! Each limit, on a sandboxed process and on a container.

use std::fs;
use std::path::Path;

use plugwright_services::{Enforcement, Limit};
use serde_json::{Value, json};

use super::{Runtime, settings};
use crate::support::{Host, assert_fails, contract, lambda};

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
        for_both_runtimes!(in sandbox: $($test),*);
        for_both_runtimes!(in container: $($test),*);
    };
    (in $runtime:ident: $($test:ident),*) => {
        mod $runtime {$(
            #[tokio::test]
            #[ignore = "needs cgroups, and bubblewrap or Podman"]
            async fn $test() {
                if let Some(runtime) = super::Runtime::$runtime() {
                    super::$test(|env| runtime.with(env)).await;
                    assert!(!runtime.has_left_a_container());
                }
            }
        )*}
    };
}

for_both_runtimes!(
    it_sees_only_what_is_its_own,
    it_is_reached_on_a_port_with_the_network_unenforced,
    exceeding_memory_is_reported_as_that,
    filling_tmp_is_reported_as_that,
    files_in_tmp_do_not_count_as_memory
);

async fn it_sees_only_what_is_its_own(runtime: impl Fn(Value) -> Value) {
    let host = isolated(runtime(json!({ "GREETING": "a b=\"c\" ${PLUGIN_ROOT}" })));
    let home = host.home.path();
    fs::create_dir_all(home.join("plugins/data/test/other")).unwrap();
    let own = ["plugins/cache/test/sample/1/file", "plugins/data/test/other/file", "env"]
        .map(|file| home.join(file));
    let mut hidden = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml")];
    for file in &own {
        fs::write(file, "text").unwrap();
    }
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

async fn it_is_reached_on_a_port_with_the_network_unenforced(runtime: impl Fn(Value) -> Value) {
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

async fn exceeding_memory_is_reported_as_that(runtime: impl Fn(Value) -> Value) {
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

async fn filling_tmp_is_reported_as_that(runtime: impl Fn(Value) -> Value) {
    let changes = json!({ "protocol": "container", "disk_usage_mb": 4, "timeout": 2000 });
    let host = Host::new(contract(runtime(json!({})), changes), settings(true));
    for afterwards in ["", "crash", "sleep"] {
        assert_fails(&host.tell("fill", afterwards).await, "PLUGIN_DISK_LIMIT_EXCEEDED", "4 MiB");
    }
    assert_eq!(host.ask("write", "/tmp/new").await, "written");
    host.stop().await;
}

async fn files_in_tmp_do_not_count_as_memory(runtime: impl Fn(Value) -> Value) {
    let changes = json!({ "protocol": "container", "disk_usage_mb": 1024, "timeout": 60_000 });
    let host = Host::new(contract(runtime(json!({})), changes), settings(true));
    assert_eq!(host.ask("store 700 MiB", "").await, 700 << 20);
    assert_eq!(host.starts(), 1);
    host.stop().await;

    // Nor does the room for files become room for anything else.
    let changes = json!({ "protocol": "container", "disk_usage_mb": 1024, "timeout": 60_000 });
    let greedy = Host::new(contract(runtime(json!({})), changes), settings(true));
    let result = greedy.tell("allocate in a child", "").await;
    assert_fails(&result, "PLUGIN_MEMORY_LIMIT_EXCEEDED", "512 MiB");
    greedy.stop().await;
}
