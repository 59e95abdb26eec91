//! What a sandboxed process sees of the machine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use plugwright_registry::{Contribution, testing};
use serde_json::{Value, json};

use crate::parts::machine;
use crate::support::{Host, contract, process, sample_program};

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_home_is_hidden_even_inside_a_folder_that_is_seen() {
    if !machine::has_sandbox() {
        return;
    }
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

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn an_interpreter_runs_through_a_shim_or_a_link_without_showing_its_neighbours() {
    if !machine::has_sandbox() {
        return;
    }
    let user = tempfile::tempdir().unwrap();
    let at = |path: &str| user.path().join(path);
    for folder in [".manager/shims", ".manager/versions/1/bin", "links"] {
        fs::create_dir_all(at(folder)).unwrap();
    }
    fs::write(at("links/diary"), "text").unwrap();
    fs::copy(sample_program(), at(".manager/versions/1/bin/sample")).unwrap();
    fs::write(
        at(".manager/shims/sample"),
        "#!/usr/bin/env sh\nexec \"${0%/*}/../versions/1/bin/sample\"",
    )
    .unwrap();
    fs::set_permissions(at(".manager/shims/sample"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("../.manager/versions/1/bin/sample", at("links/sample")).unwrap();

    for folder in [".manager/shims", "links"] {
        let path = format!("{}:/usr/bin:/bin", at(folder).display());
        let runtime = json!({ "type": "process", "command": "sample", "env": { "PATH": path } });
        let host = Host::new(contract(runtime, json!({})), json!({}));
        assert_eq!(host.ask("read", at("links/diary").to_str().unwrap()).await, Value::Null);
        host.stop().await;
    }
}
