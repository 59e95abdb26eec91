//! Running the calls of one reply.

use std::collections::HashSet;

use futures::StreamExt;
use plugwright_registry::ToolOutput;
use plugwright_turn::{CallResult, CallStatus, ToolCall, ToolRouter, TurnContext};

use super::event::Reporter;
use super::history::TOOL_SEARCH;
use super::{Call, EventKind, History, Item, Outcome, Reply};

const MAX_CONCURRENT_CALLS: usize = 8;

/// A reply whose calls are running. Dropping it adds it to the history, finished or not.
struct PendingReply<'a> {
    history: &'a mut History,
    reply: Reply,
    /// How many calls, counted from the first, may have reached their tools.
    started: usize,
    results: Vec<Option<CallResult>>,
}

impl Drop for PendingReply<'_> {
    fn drop(&mut self) {
        let Reply { text, calls, provider_data, .. } = std::mem::take(&mut self.reply);
        let mut fragments = Vec::new();
        let outputs = self.results.drain(..).enumerate().map(|(position, result)| match result {
            Some(result) => {
                fragments.extend(result.fragments);
                result.output
            }
            None if position < self.started => {
                ToolOutput::error("The call was interrupted. It may have had some effect.")
            }
            None => ToolOutput::error("The call was not made, because the turn was stopped."),
        });
        let calls = calls.into_iter().zip(outputs).collect();
        self.history.push(Item::Reply { text, calls, provider_data });
        for fragment in fragments {
            self.history.push(Item::Fragment(fragment));
        }
    }
}

/// Records a reply's usage, runs its calls and adds it to the history. Returns an outcome if the
/// turn must end here.
///
/// Consecutive read-only calls run concurrently. Any other call runs alone, in order.
pub(super) async fn route(
    mut reply: Reply,
    turn: &TurnContext,
    router: &ToolRouter,
    history: &mut History,
    reporter: &Reporter,
) -> Option<Outcome> {
    assign_ids(&mut reply.calls);
    let can_run_concurrently = |call: &Call| can_run_concurrently(router, call);
    let groups =
        reply.calls.chunk_by(|one, next| can_run_concurrently(one) && can_run_concurrently(next));
    let sizes: Vec<_> = groups.map(<[Call]>::len).collect();
    let mut pending =
        PendingReply { history, started: 0, results: vec![None; reply.calls.len()], reply };
    // The draft must exist before this await, so that an interruption here keeps the reply.
    if let Some(usage) = pending.reply.usage {
        turn.record_usage(usage).await;
    }
    let mut outcome = None;
    for size in sizes {
        let group = pending.started..pending.started + size;
        pending.started = group.end;
        let calls = &pending.reply.calls;
        let running = futures::stream::iter(group).map(|position| async move {
            (position, run(&calls[position], router, reporter).await)
        });
        let mut running = running.buffer_unordered(MAX_CONCURRENT_CALLS);
        while let Some((position, result)) = running.next().await {
            outcome = outcome.or(result.stop_reason.clone().map(Outcome::Stopped));
            if outcome.is_none() && result.status == CallStatus::Cancelled {
                outcome = Some(Outcome::Interrupted);
            }
            pending.results[position] = Some(result);
        }
        if outcome.is_some() {
            break;
        }
    }
    outcome
}

async fn run(call: &Call, router: &ToolRouter, reporter: &Reporter) -> CallResult {
    reporter.emit(|| EventKind::CallStarted(call.clone()));
    let result =
        router.route(ToolCall::new(&call.name, call.input.clone()).with_id(&call.id)).await;
    reporter.emit(|| EventKind::CallEnded(call.clone(), result.clone()));
    for fragment in &result.fragments {
        reporter.emit(|| EventKind::Context(fragment.clone()));
    }
    reporter.emit_notices(&result.system_messages);
    result
}

/// A tool that needs approval runs alone too, so that the user is asked one thing at a time.
fn can_run_concurrently(router: &ToolRouter, call: &Call) -> bool {
    router.tool(&call.name).is_some_and(|spec| {
        let annotations = spec.tool().details.get("annotations");
        let is_read_only = annotations.is_some_and(|hints| hints["readOnlyHint"] == true);
        spec.name() == TOOL_SEARCH || is_read_only && !spec.tool().needs_approval
    })
}

/// Providers match a result to its call by id, and some models leave ids out or repeat them.
fn assign_ids(calls: &mut [Call]) {
    let mut seen = HashSet::new();
    for call in calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            // Random, so that the ids of a resumed history are not given again.
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
    }
}
