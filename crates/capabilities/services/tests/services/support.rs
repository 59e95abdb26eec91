//! A host with service plugins, and services for it to call.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::ServiceContract;
use plugwright_registry::{
    Contribution, ExtensionContext, ExtensionRegistryBuilder, Origin, Tool, ToolContributor,
    testing,
};
use plugwright_services::{ServiceCall, ServiceCallResult, ServiceState, ServiceStatus, Services};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use crate::parts::{lambda, sample_program};

pub(crate) const ID: &str = "test.sample";

pub(crate) fn process(env: Value) -> Value {
    json!({ "type": "process", "command": sample_program(), "env": env })
}

/// A valid contract with `changes` laid over it.
pub(crate) fn contract_json(runtime: Value, changes: Value) -> Value {
    let mut contract = json!({
        "id": ID, "name": "Sample", "version": "2.1.3", "protocol": "http", "runtime": runtime, "timeout": 60_000,
        "capabilities": [{ "id": ID, "description": "Does as it is told.", "input_schema": { "type": "object" } }],
        "endpoints": { "invoke": "/invoke", "health": "/health" },
    });
    contract.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    contract
}

pub(crate) fn contract(runtime: Value, changes: Value) -> ServiceContract {
    ServiceContract::parse(contract_json(runtime, changes).to_string().as_bytes(), &mut Vec::new())
        .unwrap()
}

/// Settings under which bubblewrap plays no part, whether or not the machine has it.
pub(crate) fn unsandboxed() -> Value {
    let agreed = json!({ "allow_unisolated": true });
    json!({ "bubblewrap": "no-such-bubblewrap", "plugins": { "sample@test": agreed } })
}

/// The trusted plugin `<name>@test`, laid out as in a Plugwright home.
pub(crate) fn origin(home: &Path, name: &str) -> Origin {
    let root = home.join("plugins/cache/test").join(name).join("1");
    fs::create_dir_all(&root).unwrap();
    let mut origin = testing::origin(name, &root);
    origin.data_root =
        Some(home.join("plugins/data/test").join(name).to_string_lossy().into_owned());
    origin
}

pub(crate) struct Host {
    pub(crate) services: Services,
    pub(crate) context: ExtensionContext,
    pub(crate) home: TempDir,
}

impl Host {
    /// A host with one trusted plugin, `sample@test`.
    pub(crate) fn new(contract: ServiceContract, settings: Value) -> Self {
        Self::build(settings, |builder, home| {
            builder.add_provider(vec![Contribution::new(contract, origin(home, "sample"))]);
        })
    }

    pub(crate) fn build(
        settings: Value,
        fill: impl FnOnce(&mut ExtensionRegistryBuilder, &Path),
    ) -> Self {
        let home = tempfile::Builder::new().prefix("a home, \"odd\": ").tempdir().unwrap();
        let mut builder = ExtensionRegistryBuilder::new();
        builder.add_config(Arc::new(json!({ "services": settings })));
        fill(&mut builder, home.path());
        let services = plugwright_services::install(&mut builder, Some(home.path()));
        Self { services, context: testing::context(builder), home }
    }

    pub(crate) async fn call(&self, parameters: Value) -> ServiceCallResult {
        self.services.call(&self.context, ServiceCall::new(ID, parameters)).await
    }

    pub(crate) async fn tell(&self, action: &str, with: &str) -> ServiceCallResult {
        self.call(json!({ "do": action, "with": with })).await
    }

    /// The output of a call that has to succeed.
    pub(crate) async fn ask(&self, action: &str, with: &str) -> Value {
        let result = self.tell(action, with).await;
        assert!(result.is_success(), "{result:?}");
        result.output
    }

    pub(crate) async fn status(&self) -> ServiceStatus {
        self.services.status(&self.context).await.remove(0)
    }

    pub(crate) async fn reaches(&self, state: ServiceState) {
        eventually(async || self.status().await.state == state).await;
    }

    pub(crate) fn starts(&self) -> usize {
        fs::read(self.home.path().join("plugins/data/test/sample/starts"))
            .map_or(0, |marks| marks.len())
    }

    pub(crate) async fn stop(&self) {
        self.context.registry().shut_down().await;
    }
}

pub(crate) async fn tools(context: &ExtensionContext) -> Arc<[Tool]> {
    context.registry().all::<dyn ToolContributor>()[0].tools(context).await.unwrap()
}

pub(crate) async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..3000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("the condition never came true");
}

/// Moves the clock on. It is paused only for that, or it would also jump while a socket is awaited.
pub(crate) async fn pass_seconds(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[track_caller]
pub(crate) fn assert_fails(result: &ServiceCallResult, status: &str, words: &str) {
    assert_eq!(result.status.to_string(), status, "{result:?}");
    assert!(result.message.as_ref().is_some_and(|message| message.contains(words)), "{result:?}");
    assert_eq!(result.output, Value::Null);
}
