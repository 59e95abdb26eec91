//! The task that runs one child's turns, and watches each to its end.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use plugwright_manifest::hook_event;
use plugwright_registry::{ChildThread, ExtensionContext, HookEvent, TurnEnd};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::control::AgentMembership;
use crate::tree::ChildFacts;
use crate::{AgentControl, AgentStatus, MailKind};

/// A backstop for a native interceptor that always blocks stopping. Plugins' hooks hit a lower limit.
const MAX_CONTINUATIONS: usize = 32;

pub(crate) struct Worker {
    control: AgentControl,
    thread: Box<dyn ChildThread>,
    facts: ChildFacts,
    /// Set once the thread has started.
    context: Option<ExtensionContext>,
}

impl Worker {
    /// Starts the task. The parent's end waits for as long as `tracked` lives.
    pub(crate) fn spawn(
        control: AgentControl,
        thread: Box<dyn ChildThread>,
        facts: ChildFacts,
        tracked: TaskTrackerToken,
    ) {
        tokio::spawn(async move {
            Self { control, thread, facts, context: None }.serve().await;
            drop(tracked);
        });
    }

    /// Takes turns until an ancestor ends.
    async fn serve(mut self) {
        while let Some((turn, task)) = next_turn(&self.control).await {
            let status = match turn.run_until_cancelled(catch_panic(self.run_turn(&task))).await {
                Some(Ok(Ok(answer))) => AgentStatus::Completed(answer),
                Some(Ok(Err(reason)) | Err(reason)) => AgentStatus::Errored(reason),
                None => AgentStatus::Interrupted,
            };
            let unfinished = match status {
                AgentStatus::Errored(_) => Some(TurnEnd::Failed),
                AgentStatus::Interrupted => Some(TurnEnd::Interrupted),
                _ => None,
            };
            // A panic in cleaning up must not keep the parent from being told.
            if let Some(how) = unfinished {
                let _ = catch_panic(self.thread.abandon(how)).await;
            }
            self.control.tree.lock().finish(self.control.path(), status);
        }
        self.control.end().await;
        let _ = catch_panic(self.thread.end()).await;
    }

    async fn run_turn(&mut self, task: &str) -> Result<String, String> {
        let context = self.started().await?;
        let agent_type = self.facts.role.as_deref().unwrap_or("default");
        let fields = json!({ "agent_id": context.settings().id, "agent_type": agent_type });
        if !self.facts.has_started {
            let outcome =
                self.thread.fire(&HookEvent::new(hook_event::SUBAGENT_START, fields.clone())).await;
            if let Some(reason) = outcome.block_reason() {
                return Err(format!("a hook kept it from starting: {reason}"));
            }
            self.facts.has_started = true;
            if let Ok(node) = self.control.tree.lock().node(self.control.path()) {
                node.child = Some(self.facts.clone());
            }
        }
        let mut answer = self.thread.run(task, None).await.map_err(|error| error.to_string())?;
        for continuations in 0..MAX_CONTINUATIONS {
            let mut event = HookEvent::new(hook_event::SUBAGENT_STOP, fields.clone());
            event.fields.insert("stop_hook_active".to_owned(), (continuations > 0).into());
            event.fields.insert("last_assistant_message".to_owned(), answer.as_str().into());
            event.fields.insert("agent_transcript_path".to_owned(), "".into());
            let outcome = self.thread.fire(&event).await;
            let Some(note) = outcome.continuation() else { return Ok(answer) };
            answer = self.thread.run("", Some(note)).await.map_err(|error| error.to_string())?;
        }
        Err(format!(
            "hooks kept it from stopping {MAX_CONTINUATIONS} times; it last said: {answer}"
        ))
    }

    async fn started(&mut self) -> Result<ExtensionContext, String> {
        if let Some(context) = &self.context {
            return Ok(context.clone());
        }
        let context = self.thread.start().await.map_err(|failure| failure.to_string())?;
        context
            .thread_data()
            .insert(AgentMembership::new(self.control.clone(), Some(self.facts.identity.clone())));
        Ok(self.context.insert(context).clone())
    }
}

/// The next turn that is granted and the text of its tasks, or `None` once the agent has ended.
async fn next_turn(control: &AgentControl) -> Option<(CancellationToken, String)> {
    let handle = &control.handle;
    loop {
        {
            let mut state = control.tree.lock();
            let node = state.node(&handle.path).ok()?;
            if let Some(turn) = node.turn.clone() {
                // A task that arrived after an interruption belongs to the next turn.
                node.has_task &= turn.is_cancelled();
                let tasks = node.mailbox.iter().filter(|mail| mail.kind == MailKind::Task);
                let tasks: Vec<_> = tasks.map(|mail| mail.text.as_str()).collect();
                return Some((turn, tasks.join("\n")));
            }
            if handle.ended.is_cancelled() {
                return None;
            }
        }
        handle.ended.run_until_cancelled(handle.turn_granted.notified()).await;
    }
}

/// Turns a panic into an error message.
async fn catch_panic<T>(run_turn: impl Future<Output = T>) -> Result<T, String> {
    AssertUnwindSafe(run_turn).catch_unwind().await.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        format!("it panicked: {}", text.unwrap_or("no message"))
    })
}
