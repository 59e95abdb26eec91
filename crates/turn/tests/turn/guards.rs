//! Guards and approval see the input that runs, and a plugin cannot speak for the host.

use std::sync::{Arc, Mutex};

use plugwright_registry::*;
use plugwright_turn::{CallResult, CallStatus};
use serde_json::json;

use crate::router::{Hook, guarded};
use crate::{echo, offering, thread};

const BEFORE: &str = "PreToolUse";
const PERMISSION: &str = "PermissionRequest";

/// A handler of one event, which is given the input's `n`.
#[derive(Clone, Copy)]
struct Handler {
    plugin: &'static str,
    event: &'static str,
    answer: fn(i64) -> HookOutcome,
}

/// Plugins' handlers behind one interceptor, as the hooks capability has them.
struct Plugins(Vec<Handler>);

#[async_trait]
impl Interceptor for Plugins {
    async fn intercept(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        Ok(HandlerAnswer::merge(self.intercept_each(context, event, Round::First).await?))
    }

    async fn intercept_each(
        &self,
        _: &ExtensionContext,
        event: &HookEvent,
        round: Round,
    ) -> Result<Vec<HandlerAnswer>, Diagnostic> {
        let asked = self.0.iter().enumerate().filter(|(position, _)| round.includes(*position));
        let answers = asked.map(|(handler, one)| HandlerAnswer {
            handler,
            plugin: Some(one.plugin.to_owned()),
            outcome: one.answer(event),
        });
        Ok(answers.collect())
    }
}

impl Handler {
    fn answer(&self, event: &HookEvent) -> HookOutcome {
        if event.name != self.event {
            return HookOutcome::default();
        }
        (self.answer)(event.fields["tool_input"]["n"].as_i64().unwrap())
    }
}

fn on(plugin: &'static str, event: &'static str, answer: fn(i64) -> HookOutcome) -> Handler {
    Handler { plugin, event, answer }
}

fn allow(_: i64) -> HookOutcome {
    HookOutcome::decided(Decision::Allow, "fine")
}

fn ask(_: i64) -> HookOutcome {
    HookOutcome::decided(Decision::Ask, "sure?")
}

fn set(n: i64) -> HookOutcome {
    let mut outcome = HookOutcome::default();
    outcome.updated_input = Some(json!({ "n": n }));
    outcome
}

fn allow_as_5000(n: i64) -> HookOutcome {
    let mut outcome = allow(n);
    outcome.merge(set(5000));
    outcome
}

fn deny_over_100(n: i64) -> HookOutcome {
    if n > 100 { HookOutcome::decided(Decision::Deny, "too much") } else { HookOutcome::default() }
}

/// Calls the tool for 5. The plugin "host" stands for an interceptor of the host's own, and the
/// host denies whatever it is asked to approve.
async fn call(tool: Tool, handlers: &[Handler]) -> (CallResult, Vec<ApprovalRequest>) {
    let mut builder = offering([tool]);
    let (own, plugins): (Vec<_>, Vec<_>) = handlers.iter().partition(|one| one.plugin == "host");
    builder.add_interceptor(Plugins(plugins));
    for handler in own {
        builder.add_interceptor(Hook(move |event: &HookEvent| Handler::answer(&handler, event)));
    }
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    builder.add_approval(move |request: ApprovalRequest| {
        log.lock().unwrap().push(request);
        Approval::Denied("no".to_owned())
    });
    let result = thread(builder).await.router().await.call("t", json!({ "n": 5 })).await;
    let requests = requests.lock().unwrap().clone();
    (result, requests)
}

#[tokio::test]
async fn every_guard_sees_a_changed_input() {
    for event in [BEFORE, PERMISSION] {
        for guard in ["host", "a", "b"] {
            let mut handlers = [on("a", event, allow_as_5000), on(guard, BEFORE, deny_over_100)];
            for _ in 0..2 {
                let (result, _) = call(guarded("t"), &handlers).await;
                assert_eq!(result.status, CallStatus::Blocked, "{event} {guard}");
                assert!(result.output.to_text().contains("too much"));
                handlers.reverse();
            }
        }
    }
}

#[tokio::test]
async fn a_plugin_waives_no_approval_and_the_host_is_shown_the_final_input() {
    for event in [BEFORE, PERMISSION] {
        let (result, requests) = call(guarded("t"), &[on("a", event, allow_as_5000)]).await;
        assert_eq!(result.status, CallStatus::Denied);
        assert_eq!(requests[0].input, json!({ "n": 5000 }));
        assert_eq!(requests[0].cause, ApprovalCause::FirstUse);
        assert!(requests[0].is_allowed_by_plugin);
    }
}

#[tokio::test]
async fn a_question_is_answered_by_the_host_or_by_the_plugin_that_asked() {
    for (asker, allower, expected) in [
        ("host", "a", CallStatus::Denied),
        ("b", "a", CallStatus::Denied),
        ("a", "a", CallStatus::Completed),
        ("a", "host", CallStatus::Completed),
    ] {
        let handlers = [on(asker, BEFORE, ask), on(allower, PERMISSION, allow)];
        let (result, requests) = call(echo(None, "t"), &handlers).await;
        assert_eq!(result.status, expected, "{asker} {allower}");
        for request in requests {
            assert_eq!(request.cause, ApprovalCause::Hook);
            assert_eq!(request.reason.as_deref(), Some("sure?"));
        }
    }
}

#[tokio::test]
async fn the_hosts_allow_holds_only_for_the_input_that_it_saw() {
    let allow_small = |n| if n <= 100 { allow(n) } else { HookOutcome::default() };
    for event in [BEFORE, PERMISSION] {
        let host = on("host", event, allow_small);
        assert_eq!(call(guarded("t"), &[host]).await.0.status, CallStatus::Completed);
        let (result, _) = call(guarded("t"), &[host, on("a", event, |_| set(5000))]).await;
        assert_eq!(result.status, CallStatus::Denied, "{event}");
    }
}

#[tokio::test]
async fn each_change_applies_once_or_the_call_stops() {
    let double = on("a", BEFORE, |n| set(n * 2));
    let at_most_8 = on("host", BEFORE, |n| set(n.min(8)));
    let at_least_7 = on("b", BEFORE, |n| set(n.max(7)));
    for (handlers, expected) in [
        (vec![double, on("b", BEFORE, set)], Some(10)),
        (vec![double, at_least_7], Some(14)),
        (vec![at_least_7, at_most_8], Some(7)),
        (vec![on("a", BEFORE, |_| set(5000)), at_most_8], None),
    ] {
        let (result, _) = call(echo(None, "t"), &handlers).await;
        assert_eq!(result.output.structured_content, expected.map(|n| json!({ "n": n })));
        if expected.is_none() {
            assert!(result.output.to_text().contains("the hooks of a and the host keep changing"));
        }
    }
}

struct Broken(&'static str);

#[async_trait]
impl Interceptor for Broken {
    async fn listens_to(&self, _: &ExtensionContext, _: &str) -> bool {
        assert_ne!(self.0, "is deaf");
        true
    }

    async fn intercept(
        &self,
        _: &ExtensionContext,
        _: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        assert_ne!(self.0, "panics");
        Err(Diagnostic::new(codes::CONTRIBUTOR_FAILED, self.0))
    }
}

#[tokio::test]
async fn an_interceptor_that_fails_denies_the_call() {
    for fault in ["is deaf", "panics", "fails"] {
        let mut builder = offering([echo(None, "t")]);
        builder.add_interceptor(Broken(fault));
        let result = thread(builder).await.router().await.call("t", json!({})).await;
        assert_eq!(result.status, CallStatus::Blocked);
        assert!(result.output.to_text().contains(fault), "{result:?}");
    }
}
