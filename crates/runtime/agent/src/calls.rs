//! Running the calls of one reply.

use std::collections::HashSet;

use futures::StreamExt;
use plugwright_registry::ToolOutput;
use plugwright_turn::{CallResult, CallStatus, ToolCall, ToolRouter, TurnContext};

use super::event::Reporter;
use super::history::TOOL_SEARCH;
use super::{Call, EventKind, History, Item, Outcome, Reply};

const CALLS_AT_ONCE: usize = 8;

/// A reply whose calls are under way. It enters the history when dropped, finished or not.
struct Draft<'a> {
    history: &'a mut History,
    reply: Reply,
    /// How many calls, from the first, may have reached their tools.
    begun: usize,
    results: Vec<Option<CallResult>>,
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let Reply { text, calls, provider_data, .. } = std::mem::take(&mut self.reply);
        let mut fragments = Vec::new();
        let outputs = self.results.drain(..).enumerate().map(|(position, result)| match result {
            Some(result) => {
                fragments.extend(result.fragments);
                result.output
            }
            None if position < self.begun => {
                ToolOutput::error("The call was interrupted. It may have had some effect.")
            }
            None => ToolOutput::error("The call was not made, because the turn was stopped."),
        });
        let calls = calls.into_iter().zip(outputs).collect();
        self.history.push(Item::Reply { text, calls, provider_data });
        fragments.into_iter().for_each(|fragment| self.history.push(Item::Fragment(fragment)));
    }
}

/// Counts a reply's cost, runs its calls and records it. Gives an outcome if the turn must end here.
///
/// Neighbours that only read run side by side. Any other call runs alone, after those before it.
pub(super) async fn route(
    mut reply: Reply,
    turn: &TurnContext,
    router: &ToolRouter,
    history: &mut History,
    reporter: &Reporter,
) -> Option<Outcome> {
    give_ids(&mut reply.calls);
    let only_reads = |call: &Call| only_reads(router, call);
    let groups = reply.calls.chunk_by(|one, next| only_reads(one) && only_reads(next));
    let sizes: Vec<_> = groups.map(<[Call]>::len).collect();
    let mut draft = Draft { history, begun: 0, results: vec![None; reply.calls.len()], reply };
    // Counted only now that the draft exists, so that an interruption here keeps the reply.
    if let Some(usage) = draft.reply.usage {
        turn.record_usage(usage).await;
    }
    let mut outcome = None;
    for size in sizes {
        let group = draft.begun..draft.begun + size;
        draft.begun = group.end;
        let calls = &draft.reply.calls;
        let running = futures::stream::iter(group).map(|position| async move {
            (position, run(&calls[position], router, reporter).await)
        });
        let mut running = running.buffer_unordered(CALLS_AT_ONCE);
        while let Some((position, result)) = running.next().await {
            let cancelled =
                (result.status == CallStatus::Cancelled).then_some(Outcome::Interrupted);
            outcome = outcome.or(result.stop_reason.clone().map(Outcome::Stopped)).or(cancelled);
            draft.results[position] = Some(result);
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
    reporter.notices(&result.system_messages);
    result
}

/// A tool that needs approval runs alone too, so that the user is asked one thing at a time.
fn only_reads(router: &ToolRouter, call: &Call) -> bool {
    router.tool(&call.name).is_some_and(|spec| {
        let annotations = spec.tool().details.get("annotations");
        let is_read_only = annotations.is_some_and(|hints| hints["readOnlyHint"] == true);
        spec.name() == TOOL_SEARCH || is_read_only && !spec.tool().needs_approval
    })
}

/// Providers match a result to its call by id, and some models leave ids out or repeat them.
fn give_ids(calls: &mut [Call]) {
    let mut seen = HashSet::new();
    for call in calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            // Random, so that the ids of a resumed history are not given again.
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
    }
}
