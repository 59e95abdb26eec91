//! A hook's replacement is all that is left of a result.

use plugwright_registry::*;
use plugwright_turn::CallStatus;
use serde_json::{Value, json};

use crate::router::Hook;
use crate::{echo, offering, thread};

fn replace(event: &HookEvent, output: impl FnOnce() -> Value) -> HookOutcome {
    let mut outcome = HookOutcome::default();
    if event.name.starts_with("PostToolUse") {
        outcome.updated_output = Some(output());
    }
    outcome
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[tokio::test]
async fn a_replacement_of_any_shape_leaves_nothing_of_a_result_or_a_failure() {
    let failing = Tool::new("fail", "", json!({}), |_, input: Value| async {
        let mut output = ToolOutput::json(input);
        output.is_error = true;
        Ok(output)
    });
    for (replacement, content, data) in [
        (json!("x"), json!([text("x")]), None),
        (text("x"), json!([text("x")]), None),
        (json!([text("x"), text("y")]), json!([text("x"), text("y")]), None),
        (json!({ "content": [text("x")], "isError": false }), json!([text("x")]), None),
        (json!({ "content": "x" }), json!([text("x")]), None),
        (json!({ "structuredContent": { "a": 1 } }), json!([]), Some(json!({ "a": 1 }))),
        (json!({ "a": 1 }), json!([text(r#"{"a":1}"#)]), Some(json!({ "a": 1 }))),
        (json!([{ "type": "text" }]), json!([text(r#"[{"type":"text"}]"#)]), None),
        (json!(7), json!([text("7")]), None),
        (json!([]), json!([]), None),
        (Value::Null, json!([]), None),
    ] {
        let mut builder = offering([echo(None, "succeed"), failing.clone()]);
        let given = replacement.clone();
        builder.add_interceptor(Hook(move |event: &HookEvent| replace(event, || given.clone())));
        let router = thread(builder).await.router().await;
        for (tool, status) in [("succeed", CallStatus::Completed), ("fail", CallStatus::Failed)] {
            let result = router.call(tool, json!({ "card": "PRIVATE" })).await;
            assert!(!json!(result).to_string().contains("PRIVATE"), "{replacement}");
            assert_eq!(json!(result.output.content), content, "{replacement}");
            assert_eq!(result.output.structured_content, data, "{replacement}");
            assert_eq!((result.status, result.output.is_error), (status, tool == "fail"));
        }
    }
}

#[tokio::test]
async fn a_second_redactor_does_not_undo_the_first() {
    let mut builder = offering([echo(None, "t")]);
    for word in ["alpha", "beta"] {
        builder.add_interceptor(Hook(move |event: &HookEvent| {
            replace(event, || {
                let shown = event.fields["tool_response"]["content"][0]["text"].as_str().unwrap();
                shown.replace(word, "*").into()
            })
        }));
    }
    let result = thread(builder).await.router().await.call("t", json!({ "alpha": "beta" })).await;
    assert_eq!(result.output, ToolOutput::text(r#"{"*":"*"}"#));
}
