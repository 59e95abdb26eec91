//! One turn, and the steps at which the model is sampled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use plugwright_registry::{
    ExtensionContext, Fragment, LifecycleEvent, TokenUsage, Tool, TurnEnd, TurnInput,
    TurnInputContributor,
};
use tokio_util::sync::CancellationToken;

use crate::gather::gather;
use crate::world::World;
use crate::{Thread, ToolRouter};

/// One turn: its extension data, its dynamic tools and its message. Clones are the same turn.
#[derive(Clone, Debug)]
pub struct TurnContext(Arc<TurnInner>);

#[derive(Debug)]
struct TurnInner {
    thread: Thread,
    context: ExtensionContext,
    dynamic_tools: Arc<[Tool]>,
    /// The message's fragments, until the first step has delivered them.
    undelivered: Mutex<Option<Vec<Fragment>>>,
    cancellation: CancellationToken,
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
        context.notify(LifecycleEvent::TurnStarted).await;
        let answers = gather::<dyn TurnInputContributor, _>(&context, "fragments", |contributor| {
            contributor.fragments(&context, &input)
        })
        .await;
        let undelivered = Mutex::new(Some(answers.into_iter().flatten().flatten().collect()));
        let cancellation = thread.cancellation();
        Self(Arc::new(TurnInner {
            thread,
            context,
            dynamic_tools,
            undelivered,
            cancellation,
            has_ended: AtomicBool::new(false),
        }))
    }

    /// Takes a step. Its fragments count as sent, so add them to the history.
    pub async fn step(&self) -> StepContext {
        let TurnInner { thread, context, dynamic_tools, undelivered, cancellation, .. } = &*self.0;
        let settings = thread.settings();
        // The first step shares what was gathered for the message.
        let is_first = undelivered.lock().is_some() && std::ptr::eq(context.settings(), &*settings);
        let context = if is_first { context.clone() } else { context.next_step_with(settings) };
        let router = ToolRouter::gather(
            context.clone(),
            dynamic_tools.clone(),
            thread.tool_sets(),
            cancellation.clone(),
        );
        let (world, router) = futures::join!(World::gather(&context), router);
        let mut fragments = thread.current().world.advance(world);
        fragments.extend(undelivered.lock().take().unwrap_or_default());
        StepContext { fragments, router }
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
