use std::sync::{Arc, Mutex};

use plugwright_registry::*;
use plugwright_turn::{CallResult, CallStatus, ToolCall};
use serde_json::{Value, json};

use crate::router::Hook;
use crate::{echo, offering, thread};

/// Calls `write` with `{"n": 1}` past a hook on `event`. The approver gives `answers` in turn, and
/// repeats the last. Returns the result, and the `n` of each request.
async fn call_with(
    event: &'static str,
    hook: fn(&Value) -> HookOutcome,
    answers: Vec<Approval>,
) -> (CallResult, Vec<Value>) {
    let mut builder = offering([echo(None, "write").needing_approval()]);
    builder.add_interceptor(Hook(move |fired: &HookEvent| {
        if fired.name == event { hook(&fired.fields["tool_input"]["n"]) } else { pass() }
    }));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    builder.add_approval(move |request: ApprovalRequest| {
        let mut log = log.lock().unwrap();
        log.push(request.input["n"].clone());
        answers[(log.len() - 1).min(answers.len() - 1)].clone()
    });
    let result = thread(builder).await.router().await.call("write", json!({ "n": 1 })).await;
    let asked = asked.lock().unwrap().clone();
    (result, asked)
}

fn pass() -> HookOutcome {
    HookOutcome::default()
}

fn edit(n: u64) -> Approval {
    Approval::Edited(json!({ "n": n }))
}

#[tokio::test]
async fn an_approver_can_wait_and_knows_the_call() {
    let tool = echo(None, "write").needing_approval().with_annotations(ToolAnnotations {
        destructive: Some(true),
        ..ToolAnnotations::default()
    });
    let mut builder = offering([tool]);
    let (requests, mut inbox) = tokio::sync::mpsc::unbounded_channel();
    builder.add_approval(|_: ApprovalRequest| async { None::<Approval> });
    builder.add_approval(move |request: ApprovalRequest| {
        let (answer, answered) = tokio::sync::oneshot::channel::<Approval>();
        requests.send((request, answer)).unwrap();
        async { answered.await.ok() }
    });
    let router = thread(builder).await.router().await;
    let person = async {
        let (request, answer) = inbox.recv().await.unwrap();
        assert_eq!((&*request.call_id, &*request.thread_id), ("c7", "t"));
        assert_eq!(request.annotations.destructive, Some(true));
        answer.send(Approval::Once).unwrap();
    };
    let call = router.route(ToolCall::new("write", json!({})).with_id("c7"));
    assert_eq!(tokio::join!(call, person).0.status, CallStatus::Completed);
}

#[tokio::test]
async fn an_edited_input_runs_and_the_model_is_told() {
    let (result, asked) = call_with("PreToolUse", |_| pass(), vec![edit(2)]).await;
    assert_eq!(result.output.structured_content, Some(json!({ "n": 2 })));
    assert_eq!(asked, [1]);
    assert!(result.fragments[0].text().contains("were edited"));
}

#[tokio::test]
async fn an_edited_input_does_not_get_past_a_guard() {
    let deny_two =
        |n: &Value| if n == 2 { HookOutcome::decided(Decision::Deny, "not two") } else { pass() };
    for (event, status) in
        [("PreToolUse", CallStatus::Blocked), ("PermissionRequest", CallStatus::Denied)]
    {
        let (result, _) = call_with(event, deny_two, vec![edit(2)]).await;
        assert_eq!(result.status, status);
        assert!(result.output.to_text().ends_with("not two"));
    }
}

#[tokio::test]
async fn the_approver_is_asked_again_only_about_something_new() {
    let ask_always = |_: &Value| HookOutcome::decided(Decision::Ask, "sure?");
    let (result, asked) = call_with("PreToolUse", ask_always, vec![edit(2)]).await;
    assert_eq!((result.status, asked), (CallStatus::Completed, vec![json!(1)]));

    let ask_two =
        |n: &Value| if n == 2 { HookOutcome::decided(Decision::Ask, "two?") } else { pass() };
    let answers = vec![edit(2), Approval::Denied("no".to_owned())];
    let (result, asked) = call_with("PreToolUse", ask_two, answers).await;
    assert_eq!((result.status, asked), (CallStatus::Denied, vec![json!(1), json!(2)]));
}

#[tokio::test]
async fn a_hook_that_changes_an_edit_needs_approval_for_its_change() {
    let at_most_five = |n: &Value| {
        let mut outcome = pass();
        outcome.updated_input = Some(json!({ "n": n.as_u64().min(Some(5)) }));
        outcome
    };
    let answers = vec![edit(9), Approval::Once];
    let (result, asked) = call_with("PreToolUse", at_most_five, answers).await;
    assert_eq!(result.output.structured_content, Some(json!({ "n": 5 })));
    assert_eq!(asked, [1, 5]);

    let (result, _) = call_with("PreToolUse", at_most_five, vec![edit(9)]).await;
    assert!(result.output.to_text().contains("keep changing"), "{result:?}");
}

#[tokio::test]
async fn an_edit_must_be_an_object() {
    let (result, _) = call_with("PreToolUse", |_| pass(), vec![Approval::Edited(json!(2))]).await;
    assert_eq!(result.status, CallStatus::Denied);
}
