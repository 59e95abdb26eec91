//! A model that replies from a queue, and an extension that records what it hears.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use plugwright::agent::*;
use plugwright::registry::*;
use plugwright::turn::ThreadManager;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

/// What one sampling was given.
#[derive(Clone)]
pub(crate) struct Seen {
    pub(crate) history: History,
    pub(crate) tools: Vec<String>,
    pub(crate) settings: ThreadSettings,
}

/// Each agent's replies in order, and then `done`. The texts `!fail` and `!panic` do so.
#[derive(Default)]
pub(crate) struct Queue {
    replies: Mutex<HashMap<String, VecDeque<Reply>>>,
    seen: Mutex<HashMap<String, Vec<Seen>>>,
    pub(crate) compaction: Mutex<Option<(usize, Compaction)>>,
}

/// Hook and lifecycle events in order, and the answers still to give.
#[derive(Default)]
pub(crate) struct Recorder {
    heard: Mutex<Vec<String>>,
    answers: Mutex<Vec<(&'static str, HookOutcome)>>,
    pub(crate) events: Mutex<Vec<HookEvent>>,
}

pub(crate) struct Rig {
    pub(crate) agent: Agent,
    pub(crate) model: Arc<Queue>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) threads: ThreadManager,
    /// Gains a permit when the tool `hang` begins.
    pub(crate) hanging: Arc<Semaphore>,
}

impl Queue {
    pub(crate) fn add(&self, agent: &str, replies: impl IntoIterator<Item = Reply>) {
        self.replies.lock().unwrap().entry(agent.to_owned()).or_default().extend(replies);
    }

    pub(crate) fn seen(&self, agent: &str) -> Vec<Seen> {
        self.seen.lock().unwrap().get(agent).cloned().unwrap_or_default()
    }
}

#[async_trait]
impl Model for Queue {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let tools = request.tools.iter().map(|spec| spec.name().to_owned()).collect();
        let seen =
            Seen { history: request.history.clone(), tools, settings: request.settings.clone() };
        self.seen.lock().unwrap().entry(request.agent.to_string()).or_default().push(seen);
        let reply = self
            .replies
            .lock()
            .unwrap()
            .get_mut(request.agent.as_str())
            .and_then(VecDeque::pop_front);
        let reply = reply.unwrap_or_else(|| Reply::text("done"));
        match reply.text.as_str() {
            "!fail" => return Err("no connection".into()),
            "!panic" => std::panic::resume_unwind(Box::new("boom")),
            text => text.split_inclusive(' ').for_each(|word| request.stream(word)),
        }
        Ok(reply)
    }

    async fn compaction(
        &self,
        _: &ThreadSettings,
        history: &History,
    ) -> Result<Option<Compaction>, ModelError> {
        let due = self.compaction.lock().unwrap().take_if(|(items, _)| history.len() >= *items);
        Ok(due.map(|(_, compaction)| compaction))
    }
}

impl Recorder {
    pub(crate) fn answer(&self, event: &'static str, outcome: HookOutcome) {
        self.answers.lock().unwrap().push((event, outcome));
    }

    pub(crate) fn take(&self) -> String {
        std::mem::take(&mut *self.heard.lock().unwrap()).join(" ")
    }
}

#[async_trait]
impl Interceptor for Recorder {
    async fn intercept(
        &self,
        _: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        self.heard.lock().unwrap().push(event.name.clone());
        self.events.lock().unwrap().push(event.clone());
        let mut answers = self.answers.lock().unwrap();
        let position = answers.iter().position(|(name, _)| *name == event.name);
        Ok(position.map(|position| answers.remove(position).1).unwrap_or_default())
    }
}

#[async_trait]
impl LifecycleContributor for Recorder {
    async fn notify(&self, _: &ExtensionContext, event: &LifecycleEvent) -> Result<(), Diagnostic> {
        self.heard.lock().unwrap().extend(match event {
            LifecycleEvent::TurnEnded(how) => Some(format!("({how:?})")),
            LifecycleEvent::TokensUsed(usage) => Some(format!("({} tokens)", usage.output)),
            LifecycleEvent::ThreadEnded => Some("(Ended)".to_owned()),
            _ => None,
        });
        Ok(())
    }
}

#[async_trait]
impl ContextContributor for Recorder {
    async fn sections(&self, _: &ExtensionContext) -> Result<Vec<Section>, Diagnostic> {
        Ok(vec![Section::new("tide", Fragment::new(Role::Developer, "tide", "tide", "It is in."))])
    }
}

impl Rig {
    /// An agent with the host's tools `echo` and `hang`, and `weather` behind the search.
    pub(crate) async fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (model, recorder) = (Arc::new(Queue::default()), Arc::new(Recorder::default()));
        let mut builder = ExtensionRegistryBuilder::new();
        plugwright_agents::install(&mut builder);
        builder
            .add::<dyn Interceptor>(recorder.clone())
            .add::<dyn LifecycleContributor>(recorder.clone());
        builder.add::<dyn ContextContributor>(recorder.clone());
        builder.add_tools(Arc::<[Tool]>::from([tool("weather", async || "rain")]));
        let threads = ThreadManager::new(builder.build());
        model.add("/root", replies);
        let mut agent = Agent::start(&threads, ThreadSettings::new("top"), model.clone()).await;
        let hanging = Arc::new(Semaphore::new(0));
        let begun = hanging.clone();
        let hang = tool("hang", move || {
            begun.add_permits(1);
            std::future::pending()
        });
        agent.set_tools([tool("echo", async || "echoed"), hang].map(Tool::direct_only)).unwrap();
        Self { agent, model, recorder, threads, hanging }
    }

    pub(crate) async fn run(&mut self, message: &str) -> Outcome {
        self.agent.run(message).await.unwrap()
    }

    pub(crate) fn outline(&self) -> String {
        outline(self.agent.history())
    }
}

pub(crate) fn tool<Work: Future<Output = &'static str> + Send + 'static>(
    name: &str,
    work: impl Fn() -> Work + Send + Sync + 'static,
) -> Tool {
    Tool::new(name, name, json!({ "type": "object" }), move |_, _: Value| {
        let work = work();
        async { Ok(ToolOutput::text(work.await)) }
    })
}

pub(crate) fn calls<const COUNT: usize>(names: [&str; COUNT]) -> Reply {
    Reply::calls(names.map(|name| Call::new(name, json!({}))))
}

/// Spawns `/…/a` and waits for it.
pub(crate) fn delegate(mut arguments: Value) -> Reply {
    (arguments["task_name"], arguments["message"]) = ("a".into(), "help".into());
    Reply::calls([Call::new("spawn_agent", arguments), Call::new("wait_agent", json!({}))])
}

pub(crate) fn answered(text: &str) -> Outcome {
    Outcome::Answered(text.to_owned())
}

/// Messages, `<kinds>` of fragments and `[calls]`, with `|` between turns.
pub(crate) fn outline(history: &History) -> String {
    let item = |item: &Item| match item {
        Item::User { text, .. } => text.clone(),
        Item::Fragment(fragment) => format!("<{}>", fragment.kind()),
        Item::Reply { text, calls, .. } if calls.is_empty() => text.clone(),
        Item::Reply { calls, .. } => {
            format!("[{}]", Vec::from_iter(calls.iter().map(|(call, _)| &*call.name)).join(" "))
        }
    };
    let turns = history
        .turns()
        .into_iter()
        .map(|turn| Vec::from_iter(turn.into_iter().map(item)).join(" "));
    Vec::from_iter(turns).join(" | ")
}

/// Every call's result, the oldest first.
pub(crate) fn results(history: &History) -> Vec<String> {
    let of_item = |item: &Item| match item {
        Item::Reply { calls, .. } => calls.iter().map(|(_, output)| output.to_text()).collect(),
        _ => Vec::new(),
    };
    history.items().into_iter().flat_map(of_item).collect()
}
