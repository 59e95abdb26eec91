use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_registry::*;
use plugwright_turn::{CallEvent, CallLayer, CallStatus, Next, ToolCall, ToolRun};
use serde_json::{Value, json};

use crate::router::Hook;
use crate::{echo, offering, thread};

struct Retry;

#[async_trait]
impl CallLayer for Retry {
    async fn call(&self, next: Next<'_>) -> ToolRun {
        let first = next.run().await;
        if first.status == CallStatus::TimedOut { next.run().await } else { first }
    }
}

struct Replace(&'static str, &'static str);

#[async_trait]
impl CallLayer for Replace {
    async fn call(&self, next: Next<'_>) -> ToolRun {
        ToolOutput::text(next.run().await.output.to_text().replace(self.0, self.1)).into()
    }
}

struct Broken;

#[async_trait]
impl CallLayer for Broken {
    async fn call(&self, next: Next<'_>) -> ToolRun {
        next.run().await;
        std::panic::resume_unwind(Box::new("boom"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_has_a_new_time_out_and_asks_nobody_again() {
    let runs = Arc::new(AtomicU32::new(0));
    let mut tool = Tool::new("flaky", "", json!({}), move |_, _: Value| {
        let is_first = runs.fetch_add(1, Ordering::Relaxed) == 0;
        async move {
            tokio::time::sleep(Duration::from_secs(if is_first { 60 } else { 4 })).await;
            Ok(ToolOutput::text("done"))
        }
    });
    tool.timeout = Some(Duration::from_secs(5));
    let mut builder = offering([tool.needing_approval()]);
    let approvals = Arc::new(AtomicU32::new(0));
    let counter = approvals.clone();
    builder.add::<dyn CallLayer>(Arc::new(Retry)).add_approval(move |_: ApprovalRequest| {
        counter.fetch_add(1, Ordering::Relaxed);
        Approval::Once
    });
    let result = thread(builder).await.router().await.call("flaky", json!({})).await;
    assert_eq!(result.output.to_text(), "done");
    assert_eq!(approvals.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn the_first_layer_is_outermost_and_hooks_see_only_its_result() {
    let mut builder = offering([echo(None, "read")]);
    builder.add::<dyn CallLayer>(Arc::new(Replace("masked", "***")));
    builder.add::<dyn CallLayer>(Arc::new(Replace("hunter2", "masked")));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    builder.add_interceptor(Hook(move |event: &HookEvent| {
        log.lock().unwrap().extend(event.fields.get("tool_response").cloned());
        HookOutcome::default()
    }));
    let result = thread(builder).await.router().await.call("read", json!({ "a": "hunter2" })).await;
    assert_eq!(result.output, ToolOutput::text(r#"{"a":"***"}"#));
    assert_eq!(*seen.lock().unwrap(), [json!(result.output)]);
}

#[tokio::test]
async fn a_layer_that_panics_withholds_the_result() {
    let mut builder = offering([echo(None, "read")]);
    builder.add::<dyn CallLayer>(Arc::new(Broken));
    let thread = thread(builder).await;
    let result = thread.router().await.call("read", json!({ "a": "hunter2" })).await;
    assert_eq!(result.status, CallStatus::Failed);
    assert!(!format!("{result:?}").contains("hunter2"));
    assert_eq!(thread.take_diagnostics()[0].code(), "contributor-failed");
}

#[tokio::test]
async fn each_stage_of_a_call_has_its_id() {
    let tool = Tool::new("copy", "", json!({}), |context, _: Value| async move {
        context.report_progress(1.0, Some(2.0), Some("half"));
        Ok(ToolOutput::text(context.call_id().unwrap()))
    });
    let router = thread(offering([tool])).await.router().await;
    let (sender, heard) = std::sync::mpsc::channel();
    router.on_call(move |event| {
        let line = match event {
            CallEvent::Started(call) => json!(["started", call.id]),
            CallEvent::Running(call) => json!(["running", call.id]),
            CallEvent::Progress(progress) => json!([progress, progress.call_id]),
            CallEvent::Ended(call, result) => json!([result.output.to_text(), call.id]),
            _ => Value::Null,
        };
        sender.send(line).unwrap();
    });
    router.route(ToolCall::new("copy", json!({})).with_id("c1")).await;
    let progress = json!({ "progress": 1.0, "total": 2.0, "message": "half" });
    assert_eq!(
        json!(Vec::from_iter(heard.try_iter())),
        json!([["started", "c1"], ["running", "c1"], [progress, "c1"], ["c1", "c1"]])
    );
}

#[tokio::test]
async fn a_tool_can_fail_with_any_error() {
    let tool = Tool::new("parse", "", json!({}), |_, _: Value| async {
        let number: u8 = "x".parse().map_err(Tool::failure)?;
        Ok(ToolOutput::text(number.to_string()))
    });
    let result = thread(offering([tool])).await.router().await.call("parse", json!({})).await;
    assert_eq!(result.output, ToolOutput::error("invalid digit found in string"));
    assert_eq!(result.failure.unwrap().code(), "tool-failed");
}

#[test]
fn parts_survive_as_content_blocks() {
    let parts = vec![
        Content::text("see"),
        Content::image("image/png", [1, 2, 3]),
        Content::file("a b/ü.pdf", "application/pdf", b"%PDF"),
        Content::Link { uri: "notes://1".into(), name: "one".into(), media_type: None },
    ];
    let mut output = ToolOutput::from_parts(parts.clone());
    assert_eq!(output.parts(), parts);
    assert_eq!(
        output.content[1],
        json!({ "type": "image", "mimeType": "image/png", "data": "AQID" })
    );
    output.content = vec![json!({ "type": "video" }), json!(7)];
    assert_eq!(output.parts(), [Content::text("[video]"), Content::text("[content]")]);
}
