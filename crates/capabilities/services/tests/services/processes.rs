//! Starting, restarting and stopping processes, with no sandbox.

use std::net::TcpStream;
use std::path::Path;

use plugwright_registry::{
    Contribution, Credentials, Diagnostic, ExtensionContext, Origin, ThreadSettings, async_trait,
};
use plugwright_services::{Limit, ServiceCall, ServiceSettings, ServiceState, unenforced_limits};
use serde_json::{Value, json};

use crate::support::{Host, ID, assert_fails, contract, eventually, origin, process, unsandboxed};

#[tokio::test(flavor = "multi_thread")]
async fn a_hundred_calls_at_once_start_it_once() {
    for protocol in ["http", "container"] {
        let host =
            Host::new(contract(process(json!({})), json!({ "protocol": protocol })), unsandboxed());
        let calls = (0..100).map(|number| {
            let (services, context) = (host.services.clone(), host.context.next_step());
            tokio::spawn(async move {
                services.call(&context, ServiceCall::new(ID, json!({ "n": number }))).await
            })
        });
        for (number, result) in
            futures::future::try_join_all(calls).await.unwrap().iter().enumerate()
        {
            assert_eq!(result.output["parameters"]["n"], number, "{result:?}");
        }
        assert_eq!(host.starts(), 1);
        host.stop().await;
    }
}

#[tokio::test]
async fn a_service_that_crashes_is_started_again() {
    let host = Host::new(contract(process(json!({})), json!({})), unsandboxed());
    assert_fails(
        &host.tell("crash", "no fuel").await,
        "PLUGIN_CRASHED",
        "code 3; its last output was: giving up: no fuel",
    );
    assert_eq!((host.status().await.state, host.starts()), (ServiceState::Stopped, 1));
    assert!(host.call(json!({})).await.is_success());
    assert_eq!(host.starts(), 2);
    host.stop().await;
}

struct Vault;

#[async_trait]
impl Credentials for Vault {
    async fn variables(
        &self,
        _: &ExtensionContext,
        _: &Origin,
    ) -> Result<std::collections::BTreeMap<String, String>, Diagnostic> {
        Ok([("SAMPLE_KEY".to_owned(), "hunter2".to_owned())].into())
    }
}

fn host_with_vault(env: Value) -> Host {
    Host::build(unsandboxed(), |builder, home| {
        let declared = Contribution::new(contract(process(env), json!({})), origin(home, "sample"));
        builder.add_credentials(Vault).add_provider(vec![declared]);
    })
}

#[tokio::test]
async fn it_gets_only_the_variables_that_it_declares() {
    let host = host_with_vault(json!({ "KEY": "key ${SAMPLE_KEY}", "PORT": "1" }));
    assert_eq!(host.ask("variable", "KEY").await, "key hunter2");
    for name in ["CARGO_MANIFEST_DIR", "SAMPLE_KEY", "CLAUDE_PROJECT_DIR", "PLUGIN_SOCKET"] {
        assert_eq!(host.ask("variable", name).await, Value::Null, "{name}");
    }
    assert_fails(&host.tell("crash", "bad hunter2").await, "PLUGIN_CRASHED", "giving up: bad ***");
    host.stop().await;
    let lacking = host_with_vault(json!({ "KEY": "${SAMPLE_UNSET}" }));
    assert_fails(&lacking.call(json!({})).await, "DEGRADED", "`SAMPLE_UNSET`");
    lacking.stop().await;
}

#[tokio::test]
async fn a_failed_start_names_its_cause() {
    let mut settings = unsandboxed();
    settings["start_timeout_sec"] = json!(0.2);
    for (runtime, words) in [
        (
            json!({ "type": "process", "command": "no-such-program" }),
            "`no-such-program` is not found",
        ),
        (process(json!({ "AT_START": "sleep" })), "does not listen at `PORT`"),
    ] {
        let host = Host::new(contract(runtime, json!({})), settings.clone());
        assert_fails(&host.call(json!({})).await, "DEGRADED", words);
        host.stop().await;
    }
}

#[tokio::test]
async fn a_service_that_starts_unhealthy_is_kept_and_short_circuited() {
    let mut settings = unsandboxed();
    settings["start_timeout_sec"] = json!(3);
    let host = Host::new(contract(process(json!({ "ILL": "1" })), json!({})), settings);
    for _ in 0..2 {
        assert_fails(&host.call(json!({})).await, "DEGRADED", "503");
    }
    assert_eq!((host.status().await.state, host.starts()), (ServiceState::Degraded, 1));
    host.stop().await;
}

#[tokio::test]
async fn shutting_down_leaves_nothing() {
    let host = Host::new(contract(process(json!({})), json!({})), unsandboxed());
    let (port, tmp) = (host.ask("variable", "PORT").await, host.ask("variable", "TMPDIR").await);
    host.stop().await;
    assert!(!Path::new(tmp.as_str().unwrap()).parent().unwrap().exists());
    assert!(TcpStream::connect(format!("127.0.0.1:{}", port.as_str().unwrap())).is_err());
    assert_fails(&host.call(json!({})).await, "DEGRADED", "stopped");
    assert_eq!(host.starts(), 1);
}

#[tokio::test]
async fn a_service_that_no_thread_has_any_more_is_stopped() {
    let host = Host::new(contract(process(json!({})), json!({})), unsandboxed());
    let changed = |seconds: u32| {
        let mut settings = ThreadSettings::new("test");
        settings.config.insert("services".to_owned(), json!({ "start_timeout_sec": seconds }));
        host.context.next_step_with(settings)
    };
    let request = ServiceCall::new(ID, json!({ "do": "variable", "with": "TMPDIR" }));
    let old = host.services.call(&changed(40), request.clone()).await.output;
    assert_eq!(host.services.call(&changed(40), request.clone()).await.output, old);
    assert_ne!(host.services.call(&changed(50), request).await.output, old);
    eventually(async || !Path::new(old.as_str().unwrap()).exists()).await;
    host.stop().await;
}

#[tokio::test]
async fn a_folder_that_a_dead_host_left_is_cleared_at_the_next_start() {
    let host = Host::new(contract(process(json!({})), json!({})), unsandboxed());
    let tmp = host.ask("variable", "TMPDIR").await;
    let live = Path::new(tmp.as_str().unwrap()).parent().unwrap();
    let dead = tempfile::Builder::new()
        .prefix("plugwright-service-")
        .tempdir_in(live.parent().unwrap())
        .unwrap();
    std::fs::write(dead.path().join("lock"), "").unwrap();
    let other = Host::new(contract(process(json!({})), json!({})), unsandboxed());
    assert!(other.call(json!({})).await.is_success());
    eventually(async || !dead.path().exists()).await;
    assert!(live.exists());
    tokio::join!(host.stop(), other.stop());
}

#[tokio::test]
async fn limits_that_do_not_hold_are_named_and_can_be_insisted_on() {
    // A value that is no flag still counts as a wish for isolation.
    for wish in [json!(true), json!("yes")] {
        let contract = contract(process(json!({})), json!({}));
        let host = Host::new(
            contract.clone(),
            json!({ "bubblewrap": "no-such-bubblewrap", "require_isolation": wish }),
        );
        let missing = unenforced_limits(&contract, &ServiceSettings::read(&host.context));
        let missing: Vec<_> = missing.iter().map(|status| status.limit).collect();
        assert!(
            missing.ends_with(&[
                Limit::Tmp,
                Limit::ReadOnlyPackage,
                Limit::PrivateFiles,
                Limit::Network
            ]),
            "{missing:?}"
        );
        assert_fails(&host.call(json!({})).await, "DEGRADED", "read-only package: unenforced");
        assert_eq!(
            (json!(host.status().await)["state"].as_str(), host.starts()),
            (Some("REFUSED"), 0)
        );
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_port_that_another_program_takes_first_is_given_up() {
    // The first start waits, so that the test can take its port.
    let script = r#"[ -e "$PLUGIN_DATA/port" ] && exec "$0"; echo ${PORT} > "$PLUGIN_DATA/port"; exec sleep 600"#;
    let runtime = json!({ "type": "process", "command": "sh", "args": ["-c", script, crate::support::sample_program()] });
    let host = Host::new(contract(runtime, json!({})), unsandboxed());
    let noted = || {
        std::fs::read_to_string(host.home.path().join("plugins/data/test/sample/port"))
            .ok()?
            .trim()
            .parse::<u16>()
            .ok()
    };
    let take_port = async {
        eventually(async || noted().is_some()).await;
        std::net::TcpListener::bind(("127.0.0.1", noted().unwrap())).unwrap()
    };
    let (port, stranger) = tokio::join!(host.ask("variable", "PORT"), take_port);
    assert_ne!(port, noted().unwrap().to_string());
    stranger.set_nonblocking(true).unwrap();
    assert!(stranger.accept().is_err(), "the other program was contacted");
    host.stop().await;
}

#[tokio::test]
async fn without_isolation_only_a_plugin_that_the_user_has_named_runs() {
    for plugins in [
        json!({}),
        json!({ "other@test": { "allow_unisolated": true } }),
        json!({ "sample@test": { "allow_unisolated": false } }),
        json!({ "sample@test": { "allow_unisolated": "no" } }),
    ] {
        let settings = json!({ "bubblewrap": "no-such-bubblewrap", "plugins": plugins });
        let host = Host::new(contract(process(json!({})), json!({})), settings);
        let line = r#"`allow_unisolated = true` under `[services.plugins."sample@test"]`"#;
        assert_fails(&host.call(json!({})).await, "DEGRADED", line);
        assert_eq!((host.status().await.state, host.starts()), (ServiceState::Refused, 0));
    }
}

#[tokio::test]
async fn a_service_restarts_when_a_value_that_it_was_started_with_changes() {
    let runtime = process(json!({ "PORT_NAME": "${user_config.port}" }));
    let host = Host::new(contract(runtime, json!({})), unsandboxed());
    let ask = async |options| {
        let mut settings = host.context.settings().clone();
        settings
            .config
            .insert("plugins".to_owned(), json!({ "sample@test": { "options": options } }));
        let call = ServiceCall::new(ID, json!({ "do": "variable", "with": "PORT_NAME" }));
        host.services.call(&host.context.next_step_with(settings), call).await
    };
    for (options, starts) in [
        (json!({ "port": "Brest" }), 1),
        (json!({ "port": "Brest", "unused": 1 }), 1),
        (json!({ "port": "Oslo" }), 2),
    ] {
        assert_eq!((&ask(options.clone()).await.output, host.starts()), (&options["port"], starts));
    }
    assert_fails(&ask(json!({})).await, "DEGRADED", "needs a value for its option `port`");
    assert_eq!(host.status().await.state, ServiceState::Stopped);
    host.stop().await;
}
