//! Picks the handlers for an event, runs them side by side and merges their answers.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plugwright_manifest::HookHandler;
use plugwright_registry::{
    Contribution, Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome, Interceptor,
    LifecycleContributor, async_trait,
};

use crate::background::{self, Background};
use crate::command::Launch;
use crate::event::{self, Kind};
use crate::filter::Filters;
use crate::http::Clients;
use crate::run::{Run, attribute};
use crate::{are_hooks_on, codes};

const MOST_STOP_BLOCKS: u32 = 8;

type Hook = Contribution<HookHandler>;

#[derive(Default)]
pub(crate) struct Hooks {
    filters: Filters,
    clients: Arc<Clients>,
    background: Background,
}

/// What a thread remembers.
#[derive(Default)]
struct Memory {
    /// The `once` handlers that have run, each with its plugin.
    spent: Vec<(String, Arc<HookHandler>)>,
    /// The messages about skipped handlers, which would otherwise come with every event.
    reported: HashSet<String>,
    stop_blocks: u32,
}

/// Which events have a handler at this step. Every call asks twice, and a step may make many.
#[derive(Default)]
struct Heard(Mutex<HashMap<String, bool>>);

#[async_trait]
impl Interceptor for Hooks {
    async fn listens_to(&self, context: &ExtensionContext, event: &str) -> bool {
        let heard = context.step_data().get_or_default::<Heard>();
        let known = || heard.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(is_heard) = known().get(event) {
            return *is_heard;
        }
        let is_heard = are_hooks_on(context) && has_trusted_handler(context, Kind::of(event)).await;
        known().insert(event.to_owned(), is_heard);
        is_heard
    }

    async fn intercept(
        &self,
        context: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        let mut outcome = HookOutcome::default();
        if !are_hooks_on(context) {
            return Ok(outcome);
        }
        let mut awaited = Vec::new();
        for run in self.choose(context, event, &context.provided::<HookHandler>().await) {
            match run.hook.item.is_async {
                true => self.start_in_background(context, run),
                false => awaited.push(run.outcome()),
            }
        }
        futures::future::join_all(awaited)
            .await
            .into_iter()
            .for_each(|answer| outcome.merge(answer));
        if Kind::of(&event.name).is_stop() {
            break_stop_loop(context, &mut outcome);
        }
        Ok(outcome)
    }
}

#[async_trait]
impl LifecycleContributor for Hooks {
    async fn shut_down(&self) {
        self.background.shut_down().await;
    }
}

impl Hooks {
    fn choose(&self, context: &ExtensionContext, event: &HookEvent, hooks: &[Hook]) -> Vec<Run> {
        let kind = Kind::of(&event.name);
        let mut runs: Vec<Run> = Vec::new();
        for hook in
            hooks.iter().filter(|hook| hook.origin.is_trusted && kind.is_handled_by(&hook.item))
        {
            let chosen = self.filters.of(&hook.item).and_then(|filter| {
                let matched = filter.select(context, kind, event);
                matched
                    .map(|name| Ok((name, Launch::new(&hook.origin, &hook.item.action)?)))
                    .transpose()
            });
            let skip = |cause| report_once(context, attribute(context, hook, "is skipped", &cause));
            let Ok(Some((matched, launch))) = chosen.map_err(skip) else { continue };
            if hook.item.once && !spend(context, hook)
                || runs.iter().any(|run| do_the_same(&run.hook, hook))
            {
                continue;
            }
            let mut payload = event::payload(context, &hook.origin, event);
            if kind.is_about_a_tool() && !matched.is_empty() {
                payload.insert("tool_name".to_owned(), matched.into());
            }
            let clients = self.clients.clone();
            runs.push(Run {
                context: context.clone(),
                hook: hook.clone(),
                launch,
                payload,
                clients,
            });
        }
        runs
    }

    fn start_in_background(&self, context: &ExtensionContext, run: Run) {
        let hook = run.hook.clone();
        if !self.background.start(async { drop(run.outcome().await) }) {
            let cause =
                format!("{} are running already, or the host is ending", background::MOST_AT_ONCE);
            context.report(attribute(
                context,
                &hook,
                "is skipped",
                &Diagnostic::new(codes::HOOK_NOT_STARTED, cause),
            ));
        }
    }
}

async fn has_trusted_handler(context: &ExtensionContext, kind: Kind<'_>) -> bool {
    let (hooks, mut is_found) = (context.provided::<HookHandler>().await, false);
    for hook in hooks.iter().filter(|hook| kind.is_handled_by(&hook.item)) {
        match hook.origin.require_trust() {
            Ok(()) => is_found = true,
            Err(untrusted) => report_once(context, untrusted),
        }
    }
    is_found
}

/// The same command in two plugins differs in its folders, so both run.
fn do_the_same(first: &Hook, second: &Hook) -> bool {
    let manner =
        |handler: &HookHandler| (handler.is_async, handler.blocks_on_failure, handler.timeout);
    (&first.origin.plugin, &first.origin.root) == (&second.origin.plugin, &second.origin.root)
        && first.item.action == second.item.action
        && manner(&first.item) == manner(&second.item)
}

/// Whether this is the handler's first run in the thread.
fn spend(context: &ExtensionContext, hook: &Hook) -> bool {
    let key = (hook.origin.plugin.clone(), hook.item.clone());
    remember(context, |mut memory| {
        let is_first = !memory.spent.contains(&key);
        memory.spent.extend(is_first.then_some(key));
        is_first
    })
}

fn break_stop_loop(context: &ExtensionContext, outcome: &mut HookOutcome) {
    let is_blocked = outcome.decision == Some(Decision::Deny);
    let in_a_row = remember(context, |mut memory| {
        let in_a_row = if is_blocked { memory.stop_blocks + 1 } else { 0 };
        memory.stop_blocks = if in_a_row > MOST_STOP_BLOCKS { 0 } else { in_a_row };
        in_a_row
    });
    if in_a_row > MOST_STOP_BLOCKS {
        (outcome.decision, outcome.reason) = (None, None);
        let message = format!(
            "hooks kept the agent from stopping {MOST_STOP_BLOCKS} times in a row, so it stops now"
        );
        context.report(
            Diagnostic::new(codes::HOOK_OVERRULED, message)
                .with_hint("have the hook check `stop_hook_active`"),
        );
    }
}

fn report_once(context: &ExtensionContext, skipped: Diagnostic) {
    if remember(context, |mut memory| memory.reported.insert(skipped.message().to_owned())) {
        context.report(skipped);
    }
}

fn remember<T>(context: &ExtensionContext, change: impl FnOnce(MutexGuard<'_, Memory>) -> T) -> T {
    let memory = context.thread_data().get_or_default::<Mutex<Memory>>();
    change(memory.lock().unwrap_or_else(PoisonError::into_inner))
}
