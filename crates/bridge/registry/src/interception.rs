//! Showing an event to every interceptor, and reaching one outcome.
//!
//! Invariant: unless the outcome blocks, each handler has seen or written the input that the tool
//! will get.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use plugwright_manifest::{HookEventKind, hook_event};
use serde_json::{Value, json};

use crate::context::catch_panic;
use crate::{
    Decision, ExtensionContext, HandlerAnswer, HookEvent, HookOutcome, Interceptor, Round,
    ToolOutput,
};

/// How many handlers may change the input of one call. Each change has all others asked again.
const MAX_REWRITES: usize = 8;

/// An outcome, and who gave its verdicts. Each is a plugin's id, or `None` for the host.
#[derive(Debug, Default)]
pub struct Ruling {
    /// The answers of all handlers, merged.
    pub outcome: HookOutcome,
    /// Those that asked for approval.
    pub asked_by: Vec<Option<String>>,
    /// Only those that allowed the final input.
    pub allowed_by: Vec<Option<String>>,
}

/// One handler among those of all interceptors. They sort in the order of registration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HandlerId {
    interceptor: usize,
    handler: usize,
}

impl ExtensionContext {
    /// Whether any [`Interceptor`] may answer events of this name. One that panics may.
    pub async fn is_intercepted(&self, event: &str) -> bool {
        for interceptor in self.registry().all::<dyn Interceptor>() {
            let listens = async { Ok(interceptor.listens_to(self, event).await) };
            if self.attempt(listens).await.unwrap_or(true) {
                return true;
            }
        }
        false
    }

    /// Shows an event to every [`Interceptor`] at once, and merges their answers.
    ///
    /// When a handler replaces a tool's input, all others are asked again with that input, and the
    /// call is denied if they cannot agree. Handlers that replace a tool's output do so in turn.
    pub async fn fire(&self, event: &HookEvent) -> HookOutcome {
        let kind = HookEventKind::find(&event.name).map(HookEventKind::name);
        if matches!(kind, Some(hook_event::PRE_TOOL_USE | hook_event::PERMISSION_REQUEST)) {
            return self.settle_input(event, Round::First).await.outcome;
        }
        let answers = self.ask_interceptors(event, |_| Some(Round::First)).await;
        let updated_output = self.chain_outputs(event, &answers).await;
        let outcome = HandlerAnswer::merge(answers.into_iter().map(|(_, answer)| answer));
        HookOutcome { updated_output, ..outcome }
    }

    /// Fires an event before a call, and repeats it until no handler changes the input.
    pub async fn settle_input(&self, event: &HookEvent, round: Round) -> Ruling {
        let mut event = Cow::Borrowed(event);
        let mut all = BTreeMap::new();
        let mut rewriters = Vec::new();
        let mut latest = self.ask_interceptors(&event, |_| Some(round)).await;
        loop {
            let mut rewrites = Vec::new();
            for (id, mut answer) in latest {
                let shown = event.fields.get("tool_input");
                let rewrite = answer.outcome.updated_input.take_if(|input| Some(&*input) != shown);
                if let Some(input) = rewrite {
                    rewrites.push((id, input));
                }
                record(&mut all, id, answer);
            }
            // To apply one handler's change twice could double it, and to ignore its objection
            // would let another handler undo it.
            let is_conflict = rewrites.iter().any(|(id, _)| rewriters.contains(id));
            let is_blocked = all.values().any(|answer| answer.outcome.blocks());
            let Some((rewriter, input)) = rewrites.pop() else { break };
            if is_blocked {
                break;
            }
            rewriters.push(rewriter);
            if is_conflict || rewriters.len() > MAX_REWRITES {
                return Ruling { outcome: rewrite_conflict(&all, &rewriters), ..Ruling::default() };
            }
            for (id, HandlerAnswer { outcome, .. }) in &mut all {
                if *id != rewriter && outcome.decision == Some(Decision::Allow) {
                    outcome.decision = None;
                    outcome.reason = None;
                }
            }
            event.to_mut().fields.insert("tool_input".to_owned(), input);
            let round_of = |interceptor| {
                if interceptor == rewriter.interceptor {
                    Some(Round::Except(rewriter.handler))
                } else {
                    Some(Round::Repeat)
                }
            };
            latest = self.ask_interceptors(&event, round_of).await;
        }
        let mut ruling = Ruling::merge(all);
        if !rewriters.is_empty() {
            ruling.outcome.updated_input = event.fields.get("tool_input").cloned();
        }
        ruling
    }

    /// Gives each handler that replaces the output the previous one's replacement. If only the last
    /// answer stood, it would bring back what the others had removed.
    async fn chain_outputs(
        &self,
        event: &HookEvent,
        answers: &[(HandlerId, HandlerAnswer)],
    ) -> Option<Value> {
        let mut replacements = answers
            .iter()
            .filter_map(|(id, answer)| Some((*id, answer.outcome.updated_output.as_ref()?)));
        let mut output = replacements.next()?.1.clone();
        let remaining: Vec<HandlerId> = replacements.map(|(id, _)| id).collect();
        for id in remaining {
            let round_of = |interceptor| {
                if interceptor == id.interceptor { Some(Round::Only(id.handler)) } else { None }
            };
            let again = self.ask_interceptors(&with_output(event, &output), round_of).await;
            let outcome = HandlerAnswer::merge(again.into_iter().map(|(_, answer)| answer));
            output = outcome.updated_output.unwrap_or(output);
        }
        Some(output)
    }

    /// Asks, side by side, each interceptor for whose position `round_of` gives a round.
    async fn ask_interceptors(
        &self,
        event: &HookEvent,
        round_of: impl Fn(usize) -> Option<Round>,
    ) -> Vec<(HandlerId, HandlerAnswer)> {
        self.prepare().await;
        let mut asked = Vec::new();
        for (position, interceptor) in self.registry().all::<dyn Interceptor>().iter().enumerate() {
            let Some(round) = round_of(position) else { continue };
            let asking = catch_panic(async move {
                if !interceptor.listens_to(self, &event.name).await {
                    return Ok(Vec::new());
                }
                interceptor.intercept_each(self, event, round).await
            });
            asked.push(async move { (position, asking.await) });
        }
        let mut all = Vec::new();
        for (interceptor, result) in crate::join::join_all(asked).await {
            let answers = result.unwrap_or_else(|failure| {
                let mut outcome = HookOutcome::default();
                if can_block_a_tool(event) {
                    let mut reason = format!("a guard could not be asked: {failure}");
                    if let Some(hint) = failure.hint() {
                        reason += &format!("\nhint: {hint}");
                    }
                    outcome = HookOutcome::decided(Decision::Deny, reason);
                }
                self.report(failure);
                vec![HandlerAnswer { handler: 0, plugin: None, outcome }]
            });
            for answer in answers {
                all.push((HandlerId { interceptor, handler: answer.handler }, answer));
            }
        }
        all
    }
}

impl Ruling {
    fn merge(answers: BTreeMap<HandlerId, HandlerAnswer>) -> Self {
        let mut ruling = Self::default();
        for HandlerAnswer { plugin, outcome, .. } in answers.into_values() {
            match outcome.decision {
                Some(Decision::Ask) => ruling.asked_by.push(plugin),
                Some(Decision::Allow) => ruling.allowed_by.push(plugin),
                Some(Decision::Deny) | None => {}
            }
            ruling.outcome.merge(outcome);
        }
        ruling
    }
}

/// Whether the event can block a tool in any host's protocol.
fn can_block_a_tool(event: &HookEvent) -> bool {
    let kind = HookEventKind::find(&event.name);
    kind.is_some_and(|kind| kind.can_block_a_tool(false) || kind.can_block_a_tool(true))
}

/// Adds an answer to what its handler has answered in earlier rounds, less the texts that it repeats.
fn record(all: &mut BTreeMap<HandlerId, HandlerAnswer>, id: HandlerId, answer: HandlerAnswer) {
    let earlier = match all.entry(id) {
        Entry::Occupied(entry) => &mut entry.into_mut().outcome,
        Entry::Vacant(entry) => {
            entry.insert(answer);
            return;
        }
    };
    let mut later = answer.outcome;
    later.additional_context.retain(|text| !earlier.additional_context.contains(text));
    later.system_messages.retain(|text| !earlier.system_messages.contains(text));
    if later.decision == earlier.decision && later.reason == earlier.reason {
        later.reason = None;
    }
    earlier.merge(later);
}

fn rewrite_conflict(
    all: &BTreeMap<HandlerId, HandlerAnswer>,
    rewriters: &[HandlerId],
) -> HookOutcome {
    let mut owners: Vec<_> = rewriters
        .iter()
        .filter_map(|id| all.get(id))
        .map(|answer| answer.plugin.as_deref().unwrap_or("the host"))
        .collect();
    owners.sort_unstable();
    owners.dedup();
    let reason = format!(
        "the hooks of {} keep changing each other's input for the tool\nhint: disable one of them, \
        or have each leave alone an input that already has its change",
        owners.join(" and ")
    );
    HookOutcome::decided(Decision::Deny, reason)
}

/// The event as it would be had the tool given `output`, in the shape that the event had before.
fn with_output(event: &HookEvent, output: &Value) -> HookEvent {
    let mut event = event.clone();
    let as_result = || ToolOutput::from_hook(output.clone());
    if let Some(response) = event.fields.get_mut("tool_response") {
        let is_mcp_result = response["content"].is_array();
        *response = if is_mcp_result { json!(as_result()) } else { output.clone() };
    }
    if let Some(error) = event.fields.get_mut("error") {
        *error = as_result().to_text().into();
    }
    // Cursor's events hold the result as text.
    for key in ["tool_output", "result_json"] {
        if let Some(text) = event.fields.get_mut(key) {
            *text = output.as_str().map_or_else(|| output.to_string(), str::to_owned).into();
        }
    }
    event
}
