//! The gateway inside another host.

use std::sync::Arc;

use plugwright::Host;
use plugwright::gateway::{Expose, Gateway};
use plugwright::registry::{Tool, ToolOutput};
use plugwright_tests::sandbox;
use serde_json::{Value, json};

use super::client::{assert_has, names, text};

#[tokio::test]
async fn a_host_s_own_tools_and_approval_apply() {
    let sandbox = sandbox!();
    let tools = ["tide", "sink", "call_tool"].map(|name| {
        let mut tool = Tool::new(name, "", json!({ "type": "object" }), |_, _: Value| async {
            Ok(ToolOutput::text("high"))
        });
        tool.needs_approval = name == "sink";
        tool
    });
    let host = Host::builder(sandbox.home())
        .extend(|builder| _ = builder.add_tools(Arc::<[Tool]>::from(tools)))
        .build()
        .unwrap();
    let call = |name| json!({ "id": name, "method": "tools/call", "params": { "name": name } });
    let batch =
        json!([{ "id": 1, "method": "tools/list" }, call("tide"), call("sink")]).to_string();
    let mut output = Vec::new();
    Gateway::new(&host)
        .with_expose(Expose::All)
        .serve(batch.as_bytes(), &mut output)
        .await
        .unwrap();

    let replies: Value = serde_json::from_slice(&output).unwrap();
    assert_eq!(names(&replies[0]["result"]["tools"])[5..], ["sink", "tide"]);
    assert_eq!(text(&replies[1]["result"]), "high");
    assert_has(text(&replies[2]["result"]), "needs approval");
}
