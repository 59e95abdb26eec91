//! Running the calls of one reply.

use std::collections::HashSet;
use std::sync::Arc;

use futures::StreamExt;
use plugwright_turn::{CallEvent, CallResult, CallStatus, ToolCall, ToolRouter};

use super::checkpoint::{CallState, Checkpoint, PendingReply};
use super::event::Reporter;
use super::{Call, EventKind, Outcome};

const MAX_CONCURRENT_CALLS: usize = 8;
const TOOL_SEARCH: &str = "tool_search";

/// Runs the calls that are still to be made, and keeps their states in the checkpoint. Returns an
/// outcome if the turn must end here.
///
/// Consecutive read-only calls run concurrently. Any other call runs alone, in order.
pub(super) async fn route(
    reply: &PendingReply,
    router: &ToolRouter,
    checkpoint: &Arc<Checkpoint>,
    reporter: &Reporter,
) -> Option<Outcome> {
    let mut due = Vec::new();
    for (call, state) in &reply.calls {
        match state {
            CallState::Waiting => due.push(call),
            // Its process ended while it ran, so nobody knows how far it got.
            CallState::Running if is_safe_to_repeat(router, call) => due.push(call),
            CallState::Finished { stop_reason: Some(reason), .. } => {
                return Some(Outcome::Stopped(reason.clone()));
            }
            CallState::Running | CallState::Finished { .. } => {}
        }
    }
    follow(router, checkpoint.clone(), reporter.clone());
    let mut outcome = None;
    for group in due.chunk_by(|one, next| is_concurrent(router, one) && is_concurrent(router, next))
    {
        let running: Vec<_> = group.iter().map(|call| run(call, router, reporter)).collect();
        let mut running = futures::stream::iter(running).buffer_unordered(MAX_CONCURRENT_CALLS);
        while let Some(result) = running.next().await {
            outcome = outcome.or(result.stop_reason.map(Outcome::Stopped));
            if outcome.is_none() && result.status == CallStatus::Cancelled {
                outcome = Some(Outcome::Interrupted);
            }
        }
        if outcome.is_some() {
            break;
        }
    }
    outcome
}

async fn run(call: &Call, router: &ToolRouter, reporter: &Reporter) -> CallResult {
    let result = router.route(call.into()).await;
    for fragment in &result.fragments {
        reporter.emit(|| EventKind::Context(fragment.clone()));
    }
    reporter.emit_notices(&result.system_messages);
    result
}

/// Records each stage of a call before it is emitted, so that a listener that saves has it.
fn follow(router: &ToolRouter, checkpoint: Arc<Checkpoint>, reporter: Reporter) {
    let record = move |call: &ToolCall, state: &dyn Fn() -> CallState| {
        if let Some(id) = &call.id
            && !call.is_from_script
        {
            checkpoint.set_call_state(id, state());
        }
    };
    router.on_call(move |event| match event {
        CallEvent::Started(call) => reporter.emit(|| EventKind::CallStarted(call.into())),
        CallEvent::Running(call) => {
            record(call, &|| CallState::Running);
            reporter.emit(|| EventKind::CallRunning(call.into()));
        }
        CallEvent::Progress(progress) => {
            reporter.emit(|| EventKind::CallProgress(progress.clone()));
        }
        CallEvent::Ended(call, result) => {
            record(call, &|| CallState::Finished {
                output: Box::new(result.output.clone()),
                fragments: result.fragments.clone(),
                stop_reason: result.stop_reason.clone(),
            });
            reporter.emit(|| EventKind::CallEnded(call.into(), result.clone()));
        }
        _ => {}
    });
}

/// A tool that needs approval runs alone too, so that the user is asked one thing at a time.
fn is_concurrent(router: &ToolRouter, call: &Call) -> bool {
    router.tool(&call.name).is_some_and(|spec| {
        let is_read_only = spec.tool().annotations().read_only == Some(true);
        let may_ask = spec.tool().needs_approval || spec.tool().may_start_work;
        spec.name() == TOOL_SEARCH || is_read_only && !may_ask
    })
}

fn is_safe_to_repeat(router: &ToolRouter, call: &Call) -> bool {
    let spec = router.tool(&call.name).filter(|spec| !spec.tool().may_start_work);
    call.name == TOOL_SEARCH
        || spec.is_some_and(|spec| spec.tool().annotations().is_safe_to_repeat())
}

/// Providers match a result to its call by id, and some models leave ids out or repeat them.
pub(super) fn assign_ids<'a>(calls: impl IntoIterator<Item = &'a mut Call>) {
    let mut seen = HashSet::new();
    for call in calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            // Random, so that the ids of a resumed history are not given again.
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
    }
}
