use std::sync::Arc;

use plugwright_registry::{Surface, Surfaces, ToolMode};
use plugwright_turn::{CallStatus, Exposure, ToolCall};
use serde_json::json;

use crate::{echo, offering, thread};

#[tokio::test]
async fn exposure_follows_the_surfaces_that_are_left() {
    use {Exposure::*, ToolMode as Mode};
    for (omitted, direct_only, searches, mode, expected) in [
        (&[][..], false, true, Mode::Direct, Deferred),
        (&[], false, false, Mode::Direct, Direct),
        (&[], true, true, Mode::Direct, Direct),
        (&["deferred"], false, true, Mode::Direct, Direct),
        (&["direct"], false, false, Mode::CodeMode, CodeModeOnly),
        (&["direct"], true, true, Mode::CodeMode, Hidden),
        (&["code_mode"], false, true, Mode::CodeModeOnly, Direct),
        (&["direct", "deferred", "code_mode"], false, true, Mode::Direct, Hidden),
    ] {
        let mut tool = echo(Some("my-docs"), "read");
        tool.surfaces = Surfaces::ALL.without(omitted.iter().filter_map(Surface::named));
        let mut builder = offering([tool]);
        let namespaces = if direct_only { vec!["mcp__my_docs"] } else { Vec::new() };
        builder.add_config(Arc::new(
            json!({ "tools": { "direct_only_tool_namespaces": namespaces } }),
        ));
        let thread = thread(builder).await;
        thread.update_settings(|settings| {
            (settings.model.searches_tools, settings.model.tool_mode) = (searches, mode)
        });
        let (router, name) = (thread.router().await, "mcp__my-docs__read");
        let case = format!("{omitted:?} {direct_only} {searches} {mode:?}");
        assert_eq!(router.tool(name).unwrap().exposure(), expected, "{case}");
        assert_eq!(router.tool("tool_search").is_some(), expected == Deferred, "{case}");
        let is_callable = router.call(name, json!({})).await.status == CallStatus::Completed;
        assert_eq!(is_callable, matches!(expected, Direct | Deferred), "{case}");
    }
}

#[tokio::test]
async fn only_a_script_calls_a_code_mode_tool() {
    let mut tool = echo(None, "sum");
    tool.surfaces = Surfaces::ALL.without([Surface::Direct, Surface::Deferred]);
    let thread = thread(offering([tool])).await;
    thread.update_settings(|settings| settings.model.tool_mode = ToolMode::CodeMode);
    let (router, mut call) = (thread.router().await, ToolCall::new("sum", json!({})));
    assert_eq!(router.route(call.clone()).await.status, CallStatus::NotOffered);
    call.is_from_script = true;
    assert_eq!(router.route(call).await.status, CallStatus::Completed);
}

#[tokio::test]
async fn search_returns_whole_schemas_of_allowed_deferred_tools() {
    let mut forecast = echo(Some("sky"), "lookUp");
    forecast.input_schema =
        Arc::new(json!({ "type": "object", "properties": { "postcode": { "type": "string" } } }));
    let mut denied = echo(Some("sky"), "postcode_delete");
    denied.description = "Deletes a postcode.".to_owned();
    let thread = thread(offering([forecast.clone(), denied, echo(Some("sky"), "other")])).await;
    let allowed = ["mcp__sky__lookUp".to_owned(), "mcp__sky__other".to_owned()];
    thread.update_settings(|settings| settings.allowed_tools = Some(Arc::new(allowed.into())));
    let router = thread.router().await;
    let found =
        router.call("tool_search", json!({ "query": "postcodes", "limit": 1 })).await.output;
    let expected = json!({ "name": "mcp__sky__lookUp", "description": forecast.description, "inputSchema": *forecast.input_schema });
    assert_eq!(found.structured_content.unwrap(), json!({ "tools": [expected] }));
    assert_eq!(
        router.call("mcp__sky__postcode_delete", json!({})).await.status,
        CallStatus::NotOffered
    );
}
