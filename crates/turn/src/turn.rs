//! One turn, and the steps at which the model is sampled.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use plugwright_registry::{
    ExtensionContext, Fragment, HookEvent, LifecycleEvent, TokenUsage, Tool, TurnEnd, TurnInput,
};
use tokio_util::sync::CancellationToken;

use crate::gather::gather_fragments;
use crate::session::Session;
use crate::tools::{CallLimits, Routers};
use crate::world::World;
use crate::{Thread, ToolRouter};

/// One turn: its extension data, its dynamic tools and its message. Clones are the same turn.
#[derive(Clone, Debug)]
pub struct TurnContext(Arc<TurnInner>);

#[derive(Debug)]
struct TurnInner {
    thread: Thread,
    context: ExtensionContext,
    routers: Arc<Routers>,
    /// The message's fragments, until the first step has delivered them.
    undelivered: Mutex<Option<Vec<Fragment>>>,
    cancellation: CancellationToken,
    /// Why a hook has stopped the turn.
    stop: Arc<OnceLock<String>>,
    /// Whether a `Stop` hook has kept the turn going.
    was_continued: AtomicBool,
    has_ended: AtomicBool,
}

/// What one sampling is given, and the router for the calls that it makes.
#[derive(Clone, Debug)]
pub struct StepContext {
    fragments: Vec<Fragment>,
    router: ToolRouter,
}

impl TurnContext {
    pub(crate) async fn begin(
        thread: Thread,
        context: ExtensionContext,
        dynamic_tools: Arc<[Tool]>,
        input: TurnInput,
    ) -> Self {
        let cancellation = thread.cancellation();
        let stop = Arc::<OnceLock<String>>::default();
        let limits = CallLimits { cancellation: cancellation.clone(), stop: Some(stop.clone()) };
        let routers =
            Arc::new(Routers { dynamic_tools, tool_sets: thread.tool_sets().clone(), limits });
        context.set_turn_tools(routers.clone());
        context.notify(LifecycleEvent::TurnStarted).await;
        let undelivered = Mutex::new(Some(gather_fragments(&context, &input).await));
        Self(Arc::new(TurnInner {
            thread,
            context,
            routers,
            undelivered,
            cancellation,
            stop,
            was_continued: AtomicBool::new(false),
            has_ended: AtomicBool::new(false),
        }))
    }

    /// Takes a step. Its fragments count as sent, so add them to the history.
    pub async fn step(&self) -> StepContext {
        let TurnInner { thread, context, routers, undelivered, .. } = &*self.0;
        let settings = thread.settings();
        // The first step shares what was gathered for the message.
        let is_first = undelivered.lock().is_some() && std::ptr::eq(context.settings(), &*settings);
        let context = if is_first { context.clone() } else { context.next_step_with(settings) };
        let (world, router) = futures::join!(World::gather(&context), routers.of(&context));
        let mut fragments = thread.current().world.advance(world);
        fragments.extend(undelivered.lock().take().unwrap_or_default());
        fragments.extend(Session::of(&context).take_fragments());
        StepContext { fragments, router }
    }

    /// Takes a step, unless the turn is over. A turn that a hook has stopped ends here.
    pub async fn next_step(&self) -> Option<StepContext> {
        if self.stop_reason().is_some() || self.0.cancellation.is_cancelled() {
            self.end(TurnEnd::Interrupted).await;
        }
        if self.has_ended() {
            return None;
        }
        Some(self.step().await)
    }

    /// Reports that the model has answered without a call, which fires `Stop`.
    ///
    /// The turn ends, unless a hook wants more. The next step then has the hook's reason.
    pub async fn finish(&self, answer: &str) {
        let event = HookEvent::stop(answer, self.0.was_continued.load(Ordering::Relaxed));
        let outcome = self.0.thread.fire(&event).await;
        let session = Session::of(&self.0.context);
        session.keep(&outcome);
        if let Some(feedback) = outcome.continuation() {
            self.0.was_continued.store(true, Ordering::Relaxed);
            session.add_fragments([feedback]);
        } else if let Some(reason) = outcome.stop_reason {
            self.0.stop.get_or_init(|| reason);
            self.end(TurnEnd::Interrupted).await;
        } else {
            self.end(TurnEnd::Completed).await;
        }
    }

    /// Whether the turn is over.
    pub fn has_ended(&self) -> bool {
        self.0.has_ended.load(Ordering::Relaxed)
    }

    /// Why a hook has stopped the turn, if one has. The router then refuses the turn's calls.
    pub fn stop_reason(&self) -> Option<&str> {
        self.0.stop.get().map(String::as_str)
    }

    /// Tells the extensions what a sampling cost.
    pub async fn record_usage(&self, usage: TokenUsage) {
        self.0.context.notify(LifecycleEvent::TokensUsed(usage)).await;
    }

    /// Ends the turn, and cancels its running calls unless it completed. Only the first end counts.
    pub async fn end(&self, how: TurnEnd) {
        if self.0.has_ended.swap(true, Ordering::Relaxed) {
            return;
        }
        if how != TurnEnd::Completed {
            self.0.cancellation.cancel();
        }
        self.0.context.revoke_grants();
        self.0.context.notify(LifecycleEvent::TurnEnded(how)).await;
    }

    /// The thread that this turn belongs to.
    pub fn thread(&self) -> &Thread {
        &self.0.thread
    }
}

impl StepContext {
    /// What to add to the history: world state that changed, then, once, the message's fragments.
    pub fn fragments(&self) -> &[Fragment] {
        &self.fragments
    }

    /// The tools of this step.
    pub fn router(&self) -> &ToolRouter {
        &self.router
    }

    /// The step's settings, servers and extension data.
    pub fn context(&self) -> &ExtensionContext {
        self.router.context()
    }
}
