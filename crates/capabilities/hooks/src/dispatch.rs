//! Picks the handlers for an event, and runs them side by side.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::HookHandler;
use plugwright_registry::{
    Decision, Diagnostic, ExtensionContext, HandlerAnswer, HookEvent, HookOutcome, Interceptor,
    LifecycleContributor, Round, async_trait,
};
use plugwright_support::http::Clients;

use crate::background::{self, Background};
use crate::command::Launch;
use crate::event::{self, EventType, Hook};
use crate::filter::{Filters, Selection};
use crate::forwarded::{Forwarding, HandlerKind};
use crate::occurrence::{self, Extent, Occurrence};
use crate::run::{HookRun, OnceState, attribute};
use crate::{are_hooks_on, codes, model, unavailable};

const MAX_STOP_BLOCKS: u32 = 8;
/// The position of an answer that is merged, or that stands in for a guard.
const NO_HANDLER: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Hooks {
    filters: Filters,
    clients: Arc<Clients>,
    background: Background,
}

#[derive(Default)]
struct ThreadState {
    /// The `once` handlers that have been chosen, by plugin.
    once: HashMap<(String, Arc<HookHandler>), Arc<OnceState>>,
    /// The messages about skipped handlers, which would otherwise come with every event.
    reported: HashSet<String>,
    stop_blocks: u32,
}

/// Which events have a handler at this step. Every call asks twice, and a step may make many.
#[derive(Default)]
struct ListenerCache(Mutex<HashMap<String, bool>>);

#[async_trait]
impl Interceptor for Hooks {
    async fn listens_to(&self, context: &ExtensionContext, event: &str) -> bool {
        let cache = context.step_data().get_or_default::<ListenerCache>();
        if let Some(listens) = cache.0.lock().get(event) {
            return *listens;
        }
        let listens = are_hooks_on(context) && has_listener(context, EventType::of(event)).await;
        cache.0.lock().insert(event.to_owned(), listens);
        listens
    }

    async fn intercept(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        Ok(HandlerAnswer::merge(self.intercept_each(context, event, Round::First).await?))
    }

    async fn intercept_each(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
        round: Round,
    ) -> Result<Vec<HandlerAnswer>, Diagnostic> {
        if !are_hooks_on(context) {
            return Ok(Vec::new());
        }
        let occurrences = occurrence::all(context, event);
        let hooks = context.provided::<HookHandler>().await;
        let forwarding = Forwarding::of(context);
        let awaits_all = forwarding.as_ref().is_some_and(|sent| sent.kinds.is_some());
        let mut awaited = Vec::new();
        for (handler, run) in self.choose(context, &occurrences, &hooks, round) {
            if let Some(forwarding) = &forwarding
                && !forwarding.runs(HandlerKind::of(&run.hook.item))
            {
                forwarding.note_passed_over();
            } else if run.hook.item.is_async && !awaits_all {
                self.start_in_background(context, run);
            } else {
                let plugin = Some(run.hook.origin.plugin.clone());
                awaited.push(async move {
                    HandlerAnswer { handler, plugin, outcome: run.outcome().await }
                });
            }
        }
        let mut answers = futures::future::join_all(awaited).await;
        if forwarding.is_some_and(|sent| !sent.runs(HandlerKind::Blocking)) {
            // Background handlers guard no call and hold up no stop.
            return Ok(answers);
        }
        let as_answer = |outcome| HandlerAnswer { handler: NO_HANDLER, plugin: None, outcome };
        if EventType::of(&event.name).is_stop() {
            let mut outcome = HandlerAnswer::merge(answers);
            break_stop_loop(context, event, &mut outcome).await;
            return Ok(vec![as_answer(outcome)]);
        }
        if let Some(denial) = unavailable::denial(context, &self.filters, &occurrences).await {
            answers.push(as_answer(denial));
        }
        Ok(answers)
    }
}

#[async_trait]
impl LifecycleContributor for Hooks {
    async fn shut_down(&self) {
        self.background.shut_down().await;
    }
}

impl Hooks {
    /// The handlers to run, in declared order, each with its position among `hooks`.
    fn choose(
        &self,
        context: &ExtensionContext,
        occurrences: &[Occurrence],
        hooks: &[Hook],
        round: Round,
    ) -> Vec<(usize, HookRun)> {
        let mut runs = Vec::new();
        let mut chosen = HashSet::new();
        for (position, hook) in hooks.iter().enumerate().filter(|(_, hook)| hook.origin.is_trusted)
        {
            let handler = &*hook.item;
            if round.is_repeat() && handler.is_async || !Forwarding::covers(context, &hook.origin) {
                continue;
            }
            for (index, occurrence) in occurrences.iter().enumerate() {
                if !handler.event.eq_ignore_ascii_case(&occurrence.event.name)
                    || !occurrence.suits(context, hook)
                {
                    continue;
                }
                let Some(run) = self.prepare(context, hook, occurrence, round) else {
                    continue;
                };
                // The same command in two plugins differs in its folders, so both run.
                let plugin = (&hook.origin.plugin, &hook.origin.root);
                let options = (handler.is_async, handler.blocks_on_failure, handler.timeout);
                // A handler that may not run after all must not stand in for one that would.
                let unique_id =
                    if handler.once || run.launch.is_err() { Some(position) } else { None };
                let is_first = chosen.insert((index, plugin, &handler.action, options, unique_id));
                if is_first && round.includes(position) {
                    runs.push((position, run));
                }
            }
        }
        runs
    }

    /// `None` if the handler is not for this occurrence, or is skipped.
    fn prepare(
        &self,
        context: &ExtensionContext,
        hook: &Hook,
        occurrence: &Occurrence,
        round: Round,
    ) -> Option<HookRun> {
        let handler = &*hook.item;
        let is_for_cursor = event::is_for_cursor(hook);
        let (mut selection, mut launch) = match self.filters.compile(handler.into()) {
            Ok(filter) => (
                filter.select(context, occurrence, is_for_cursor)?,
                Launch::new(&hook.origin, &handler.action),
            ),
            Err(cause) => {
                if !self.filters.may_select(handler.into(), context, occurrence, is_for_cursor) {
                    return None;
                }
                (Selection { subject: String::new(), is_certain: false }, Err(cause))
            }
        };
        if handler.needs_model()
            && let Err(cause) = model::of_host(context)
        {
            launch = Err(cause);
        }
        if let Err(cause) = &launch
            && !handler.blocks_on_failure
        {
            report_once(context, attribute(context, hook, "is skipped", cause));
            return None;
        }
        // A handler that has seen one file must not approve the whole patch.
        selection.is_certain &= occurrence.extent != Extent::OneOfSeveralFiles;
        let mut once = None;
        if handler.once {
            let key = (hook.origin.plugin.clone(), hook.item.clone());
            once = Some(thread_state(context).lock().once.entry(key).or_default().clone());
        }
        Some(HookRun {
            context: context.clone(),
            hook: hook.clone(),
            event: occurrence.event.clone(),
            is_derived: occurrence.is_derived,
            is_repeat: round.is_repeat(),
            selection,
            launch,
            once,
            clients: self.clients.clone(),
        })
    }

    fn start_in_background(&self, context: &ExtensionContext, run: HookRun) {
        let hook = run.hook.clone();
        if !self.background.start(async { drop(run.outcome().await) }) {
            let cause = format!(
                "{} are running already, or the host is ending",
                background::MAX_CONCURRENT
            );
            let cause = Diagnostic::new(codes::HOOK_NOT_STARTED, cause);
            context.report(attribute(context, &hook, "is skipped", &cause));
        }
    }
}

async fn has_listener(context: &ExtensionContext, kind: EventType<'_>) -> bool {
    let is_relevant = |event: &str| occurrence::reaches(kind.name, event);
    let mut is_found = false;
    for hook in context.provided::<HookHandler>().await.iter() {
        if !is_relevant(&hook.item.event) || !Forwarding::covers(context, &hook.origin) {
            continue;
        }
        match hook.origin.require_trust() {
            Ok(()) => is_found = true,
            Err(untrusted) => report_once(context, untrusted),
        }
    }
    is_found
        || unavailable::all(context).await.iter().any(|guard| is_relevant(&guard.item.guard.event))
}

async fn break_stop_loop(context: &ExtensionContext, stop: &HookEvent, outcome: &mut HookOutcome) {
    let is_blocked = outcome.decision == Some(Decision::Deny);
    let mut counter = None;
    if let Some(forwarding) = Forwarding::of(context)
        && let Some(session) = &forwarding.session
    {
        let agent = crate::tool_names::text(stop, "agent_id");
        counter = session.counter((&stop.name, agent, &forwarding.plugin)).await;
    }
    let state = thread_state(context);
    let earlier = counter.as_ref().map_or_else(|| state.lock().stop_blocks, |kept| kept.value);
    let is_overruled = is_blocked && earlier >= MAX_STOP_BLOCKS;
    let consecutive = if is_blocked && !is_overruled { earlier + 1 } else { 0 };
    match counter {
        Some(counter) => counter.set(consecutive).await,
        None => state.lock().stop_blocks = consecutive,
    }
    if is_overruled {
        outcome.decision = None;
        outcome.reason = None;
        let message = format!(
            "hooks kept the agent from stopping {MAX_STOP_BLOCKS} times in a row, so it stops now"
        );
        context.report(
            Diagnostic::new(codes::HOOK_OVERRULED, message)
                .with_hint("have the hook check `stop_hook_active`"),
        );
    }
}

fn report_once(context: &ExtensionContext, skipped: Diagnostic) {
    let is_new = thread_state(context).lock().reported.insert(skipped.message().to_owned());
    if is_new {
        context.report(skipped);
    }
}

fn thread_state(context: &ExtensionContext) -> Arc<Mutex<ThreadState>> {
    context.thread_data().get_or_default()
}
