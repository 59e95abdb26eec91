//! What every call to a contributor is given.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;

use crate::call::CallScope;
use crate::{Diagnostic, ExtensionData, ExtensionRegistry, ThreadSettings, codes};

/// A host that never takes its diagnostics keeps only the latest.
const MAX_DIAGNOSTICS: usize = 1024;

/// One step of one turn of one thread. Cloning is cheap.
///
/// What it gathers from contributors is gathered once and then stays the same for the step.
/// Work is cancelled by dropping its future.
#[derive(Clone, Debug)]
pub struct ExtensionContext {
    thread: Arc<Thread>,
    turn: Arc<Turn>,
    step: Arc<Step>,
    pub(crate) call: Option<Arc<CallScope>>,
}

#[derive(Debug)]
struct Thread {
    registry: ExtensionRegistry,
    data: ExtensionData,
    diagnostics: Mutex<VecDeque<Diagnostic>>,
}

#[derive(Debug, Default)]
struct Turn {
    number: u64,
    data: ExtensionData,
}

#[derive(Debug)]
struct Step {
    settings: Arc<ThreadSettings>,
    data: ExtensionData,
}

impl ExtensionContext {
    /// The context of a new thread, before its first turn.
    pub fn new(registry: ExtensionRegistry, settings: impl Into<Arc<ThreadSettings>>) -> Self {
        Self {
            thread: Arc::new(Thread {
                registry,
                data: ExtensionData::default(),
                diagnostics: Mutex::default(),
            }),
            turn: Arc::default(),
            step: Arc::new(Step { settings: settings.into(), data: ExtensionData::default() }),
            call: None,
        }
    }

    /// The first step of the next turn.
    #[must_use]
    pub fn next_turn(&self) -> Self {
        let turn = Turn { number: self.turn.number + 1, data: ExtensionData::default() };
        Self { turn: Arc::new(turn), ..self.next_step() }
    }

    /// The next step of this turn, which asks every contributor anew.
    #[must_use]
    pub fn next_step(&self) -> Self {
        self.next_step_with(self.step.settings.clone())
    }

    /// The next step of this turn, under other settings.
    #[must_use]
    pub fn next_step_with(&self, settings: impl Into<Arc<ThreadSettings>>) -> Self {
        let step = Step { settings: settings.into(), data: ExtensionData::default() };
        Self {
            thread: self.thread.clone(),
            turn: self.turn.clone(),
            step: Arc::new(step),
            call: None,
        }
    }

    /// Every contributor.
    pub fn registry(&self) -> &ExtensionRegistry {
        &self.thread.registry
    }

    /// The thread's settings at this step.
    pub fn settings(&self) -> &ThreadSettings {
        &self.step.settings
    }

    /// How many turns have begun since the thread was started or resumed.
    pub fn turn_number(&self) -> u64 {
        self.turn.number
    }

    /// Values that last as long as the thread.
    pub fn thread_data(&self) -> &ExtensionData {
        &self.thread.data
    }

    /// Values that last as long as the turn.
    pub fn turn_data(&self) -> &ExtensionData {
        &self.turn.data
    }

    /// Values that last as long as the step.
    pub fn step_data(&self) -> &ExtensionData {
        &self.step.data
    }

    /// Tells the host that something was skipped. A repeat of a waiting diagnostic is dropped.
    pub fn report(&self, diagnostic: Diagnostic) {
        let mut diagnostics = self.thread.diagnostics.lock();
        if !diagnostics.contains(&diagnostic) {
            if diagnostics.len() == MAX_DIAGNOSTICS {
                diagnostics.pop_front();
            }
            diagnostics.push_back(diagnostic);
        }
    }

    /// What has been reported in this thread since the last call.
    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut *self.thread.diagnostics.lock()).into()
    }

    /// Runs a contributor's work. If that fails or panics, it is reported and gives `None`.
    pub async fn attempt<T>(&self, work: impl Future<Output = Result<T, Diagnostic>>) -> Option<T> {
        self.prepare().await;
        catch_panic(work).await.map_err(|failure| self.report(failure)).ok()
    }

    /// As [`attempt`](Self::attempt), for work that does not wait.
    pub(crate) fn attempt_sync<T>(
        &self,
        work: impl FnOnce() -> Result<T, Diagnostic>,
    ) -> Option<T> {
        let result = std::panic::catch_unwind(AssertUnwindSafe(work));
        result
            .unwrap_or_else(|panic| Err(panic_diagnostic(&*panic)))
            .map_err(|failure| self.report(failure))
            .ok()
    }
}

/// Turns a panic into a failure.
pub(crate) async fn catch_panic<T>(
    work: impl Future<Output = Result<T, Diagnostic>>,
) -> Result<T, Diagnostic> {
    AssertUnwindSafe(work)
        .catch_unwind()
        .await
        .unwrap_or_else(|panic| Err(panic_diagnostic(&*panic)))
}

fn panic_diagnostic(panic: &(dyn std::any::Any + Send)) -> Diagnostic {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    Diagnostic::new(
        codes::CONTRIBUTOR_FAILED,
        format!("an extension panicked: {}", text.unwrap_or("no message")),
    )
}
