//! A capability from outside: it reads its own keys and files, and runs only what was reviewed.

use std::sync::Arc;

use plugwright::Host;
use plugwright::manifest::{EntryKind, PackagePath, ReadError, SelectedCapabilityRoot};
use plugwright::registry::*;
use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio_util::compat::FuturesAsyncReadCompatExt;

const MANIFEST: &str = ".claude-plugin/plugin.json";

fn manifest(word: &str) -> String {
    let say = json!({ "command": "sh", "args": ["-c", "echo $0 $PLACE", word], "env": { "PLACE": "${PORT:-Dover}" } });
    let tides = json!({ "unit": "feet", "processes": { "say": say } });
    json!({ "name": "sea", "extensions": { "tides": tides }, "harbours": ["Dover"] }).to_string()
}

/// The whole capability: a tool that runs each process of the extension `tides`.
fn install(builder: &mut ExtensionRegistryBuilder) {
    let run_all = |context: ExtensionContext, _: Value| async move {
        let mut output = String::new();
        for process in context.extension_processes("tides").await {
            let request = context.process_request(&process).await?;
            let Process { stdout, control: _running, .. } = process.origin.start(request).await?;
            stdout.compat().read_to_string(&mut output).await.map_err(Tool::failure)?;
        }
        Ok(ToolOutput::text(output))
    };
    builder.add_tools(Arc::<[Tool]>::from([Tool::new("tides", "Runs them.", json!({}), run_all)]));
}

fn host(sandbox: &Sandbox) -> Host {
    let builder = Host::builder(sandbox.home()).extend(install);
    builder.with_variables([("PATH", "/usr/bin:/bin")]).build().unwrap()
}

async fn output(sandbox: &Sandbox) -> String {
    host(sandbox).call_tool("tides", json!({})).await.output.to_text()
}

fn root(sandbox: &Sandbox) -> SelectedCapabilityRoot {
    SelectedCapabilityRoot::new("sea", "local", sandbox.path("sea").to_string_lossy())
}

#[tokio::test]
async fn on_both_lines_it_lists_files_and_reads_its_keys() {
    for is_selected in [false, true] {
        let sandbox = sandbox!();
        sandbox.write(format!("sea/{MANIFEST}"), manifest("high"));
        sandbox.write("sea/tables/dover.csv", "6.7");
        sandbox.write("sea/tables/old/1990.csv", "6.5");
        sandbox.write("private/key", "");
        std::os::unix::fs::symlink(sandbox.path("private"), sandbox.path("sea/out")).unwrap();
        let host = host(&sandbox);
        let mut settings = host.thread_settings();
        if is_selected {
            settings = settings.with_root(root(&sandbox), Trust::Untrusted);
        } else {
            sandbox.ok(&["add", "--link", "sea"]);
        }
        let plugins = host.threads().start(settings).await.context().plugins().await;
        let origin = &plugins[0].origin;

        let list = async |folder: &str| origin.list(&PackagePath::parse(folder).unwrap()).await;
        let expected =
            [("dover.csv".to_owned(), EntryKind::File), ("old".to_owned(), EntryKind::Folder)];
        assert_eq!(list("tables").await.unwrap().entries(), expected);
        assert_eq!(origin.list(&PackagePath::ROOT).await.unwrap().entries().len(), 3);
        assert_eq!(list("absent").await, Err(ReadError::NotFound));
        assert_eq!(list("out").await, Err(ReadError::OutsideRoot));

        let keys = &origin.other_keys;
        assert_eq!(keys.get::<Value>("Tides").unwrap().unwrap()["unit"], "feet");
        assert_eq!(keys.get("harbours").unwrap(), Some(["Dover".to_owned()]));
        assert_eq!(keys.get::<Value>("name").unwrap(), None);
        assert!(keys.get::<u8>("harbours").is_err());
    }
}

#[tokio::test]
async fn an_installed_plugins_process_is_reviewed_before_it_runs() {
    let sandbox = sandbox!();
    sandbox.install("sea", &[(MANIFEST, &manifest("high"))]);
    assert!(output(&sandbox).await.contains("is not trusted"));
    let shown = r#"tides/say  PLACE=${PORT:-Dover} sh -c "echo $0 $PLACE" high (is given $PORT)"#;
    sandbox.ok(&["trust", "sea"]).says(shown);
    assert_eq!(output(&sandbox).await, "high Dover\n");

    sandbox.publish("sea", "2.0.0", &[(MANIFEST, &manifest("low"))]);
    sandbox.run(&["add", "sea"]).exits(1).says("+ process").says("low");
    assert_eq!(output(&sandbox).await, "high Dover\n");
    sandbox.ok(&["add", "sea", "--trust"]);
    assert_eq!(output(&sandbox).await, "low Dover\n");
}

#[tokio::test]
async fn a_secret_does_not_become_an_argument() {
    let sandbox = sandbox!();
    sandbox.install("sea", &[(MANIFEST, &manifest("${API_KEY}"))]);
    sandbox.ok(&["trust", "sea"]);
    let variables = [("PATH", "/usr/bin:/bin"), ("API_KEY", "hunter2")];
    let host = Host::builder(sandbox.home()).extend(install).with_variables(variables);
    let output = host.build().unwrap().call_tool("tides", json!({})).await.output;
    let text = output.to_text();
    assert!(output.is_error && text.contains("API_KEY") && !text.contains("hunter2"), "{text}");
}

#[tokio::test]
async fn trust_that_did_not_show_a_process_stays_valid_and_does_not_cover_it() {
    let sandbox = sandbox!();
    sandbox.write(format!("sea/{MANIFEST}"), r#"{"name": "sea"}"#);
    sandbox.write("sea/hooks/hooks.json", hook("Stop", "true"));
    sandbox.ok(&["add", "--link", "sea", "--trust"]);
    for word in ["high", "low"] {
        sandbox.write(format!("sea/{MANIFEST}"), manifest(word));
        let plugin = sandbox.plugin("sea@link");
        assert_eq!(plugin["trusted"], true);
        assert!(plugin["diagnostics"].to_string().contains("trust-partial"), "{plugin}");
        assert_eq!(output(&sandbox).await, "");
        sandbox.ok(&["trust", "sea"]).says(word);
        assert_eq!(output(&sandbox).await, format!("{word} Dover\n"));
    }
}

#[tokio::test]
async fn a_selected_roots_process_is_shown_and_needs_trust() {
    let sandbox = sandbox!();
    sandbox.write(format!("sea/{MANIFEST}"), manifest("high"));
    sandbox.ok(&["inspect", "sea"]).says("tides/say");
    let host = host(&sandbox);
    for (trust, expected) in [(Trust::Untrusted, "is not trusted"), (Trust::Trusted, "high Dover")]
    {
        let thread =
            host.threads().start(host.thread_settings().with_root(root(&sandbox), trust)).await;
        let text = thread.router().await.call("tides", json!({})).await.output.to_text();
        assert!(text.contains(expected), "{text}");
    }
}

#[tokio::test]
async fn a_sandboxed_plugins_process_is_confined() {
    let sandbox = sandbox!();
    sandbox.install("sea", &[(MANIFEST, &manifest("high"))]);
    sandbox.ok(&["trust", "sea", "--sandbox"]).says("tides/say");
    let host = host(&sandbox);
    let context = host.start_thread().await.context();
    let processes = context.extension_processes("tides").await;
    assert!(context.process_request(&processes[0]).await.unwrap().confinement.is_some());
}

#[test]
fn an_invalid_process_is_named_and_the_others_stay() {
    let sandbox = sandbox!();
    let processes = json!({ "bad": { "args": [] }, "good": { "command": "true" } });
    let manifest = json!({ "name": "sea", "extensions": { "tides": { "processes": processes } } });
    sandbox.write(format!("sea/{MANIFEST}"), manifest.to_string());
    sandbox
        .ok(&["inspect", "sea"])
        .says("the process `bad` of `tides` is skipped")
        .says("tides/good");
}
