//! A runner without a model. A child's task is a command: `hang`, `fail`, `panic`, or text to echo.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_agents::{AgentControl, AgentStatus, Mail, MailKind, WaitEnd};
use plugwright_registry::*;
use serde_json::{Value, json};

pub(crate) const LONG: Duration = Duration::from_secs(60);
const OFFERED: [(&str, &[&str]); 8] = [
    ("read_file", &["Read"]),
    ("shell", &["Bash"]),
    ("mcp__notes__add", &["mcp__plugin_desk_notes__add"]),
    ("mcp__notes__list", &[]),
    ("mcp__notes_old__list", &[]),
    ("spawn_agent", &["Agent", "Task"]),
    ("wait_agent", &[]),
    ("send_message", &[]),
];

/// What the children of one tree have been given and have done.
#[derive(Default)]
pub(crate) struct Log {
    pub(crate) requests: Vec<ChildRequest>,
    pub(crate) contexts: Vec<ExtensionContext>,
    pub(crate) mail: Vec<(String, Mail)>,
    pub(crate) notes: Vec<String>,
    pub(crate) abandoned: Vec<TurnEnd>,
    pub(crate) turns: usize,
    pub(crate) ended: usize,
}

#[derive(Clone, Default)]
pub(crate) struct StandIn(Arc<Mutex<Log>>);

pub(crate) struct Root {
    pub(crate) step: ExtensionContext,
    pub(crate) control: AgentControl,
    pub(crate) runner: StandIn,
}

impl StandIn {
    pub(crate) fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.0.lock().unwrap()
    }
}

impl ThreadRunner for StandIn {
    fn offered_tools(&self, _: &ExtensionContext) -> Vec<OfferedTool> {
        let names = |aliases: &[&str]| aliases.iter().map(|alias| (*alias).to_owned()).collect();
        OFFERED.iter().map(|(name, aliases)| OfferedTool::new(*name, names(aliases))).collect()
    }

    fn models(&self) -> Vec<ModelChoice> {
        let mut small = ModelChoice::new("small").with_aliases(["haiku"]).with_efforts(["low"]);
        small.info.tool_mode = ToolMode::CodeMode;
        vec![ModelChoice::new("large").with_efforts(["low", "high"]), small]
    }

    fn child(&self, step: &ExtensionContext, request: ChildRequest) -> Box<dyn ChildThread> {
        let context = ExtensionContext::new(step.registry().clone(), request.settings.clone());
        context.set_runner(Arc::new(self.clone()));
        self.log().requests.push(request);
        Box::new(Child { context, runner: self.clone() })
    }
}

/// Marks a child's thread once it has begun a turn.
pub(crate) struct Seated;

struct Child {
    context: ExtensionContext,
    runner: StandIn,
}

#[async_trait]
impl ChildThread for Child {
    async fn start(&mut self) -> Result<ExtensionContext, Diagnostic> {
        self.runner.log().contexts.push(self.context.clone());
        Ok(self.context.clone())
    }

    async fn fire(&mut self, event: &HookEvent) -> HookOutcome {
        self.context.fire(event).await
    }

    async fn run(&mut self, task: &str, note: Option<Fragment>) -> Result<String, ChildError> {
        let control = AgentControl::of(&self.context);
        self.context.thread_data().insert(Seated);
        {
            let mut log = self.runner.log();
            log.turns += 1;
            log.notes.extend(note.map(|note| note.text().to_owned()));
            let mail = control.take_mail().into_iter();
            log.mail.extend(mail.map(|mail| (control.path().to_string(), mail)));
        }
        tokio::task::yield_now().await;
        let last = task.lines().last().unwrap_or_default();
        match last.split(' ').next() {
            Some("hang") => std::future::pending().await,
            Some("fail") => Err(ChildError::Failed("it broke".into())),
            // Unlike `panic!`, this prints nothing.
            Some("panic") => std::panic::resume_unwind(Box::new("boom")),
            _ => Ok(format!("did {last}")),
        }
    }

    async fn abandon(&mut self, how: TurnEnd) {
        self.runner.log().abandoned.push(how);
    }

    async fn end(&mut self) {
        self.context.notify(LifecycleEvent::ThreadEnded).await;
        self.runner.log().ended += 1;
    }
}

impl Root {
    pub(crate) async fn new(agents: Value) -> Self {
        Self::with(ExtensionRegistryBuilder::new(), ThreadSettings::new("top"), agents).await
    }

    pub(crate) async fn with(
        mut builder: ExtensionRegistryBuilder,
        settings: ThreadSettings,
        agents: Value,
    ) -> Self {
        plugwright_agents::install(&mut builder);
        builder.add_config(Arc::new(json!({ "agents": agents })));
        let step = ExtensionContext::new(builder.build(), settings).next_turn();
        let runner = StandIn::default();
        step.set_runner(Arc::new(runner.clone()));
        step.notify(LifecycleEvent::TurnStarted).await;
        Self { control: AgentControl::of(&step), step, runner }
    }

    pub(crate) async fn call(&self, tool: &str, input: Value) -> Result<Value, String> {
        call(&self.step, tool, input).await
    }

    /// Spawns a child, and gives its context once it has begun its task.
    pub(crate) async fn spawn(&self, name: &str, task: &str) -> ExtensionContext {
        self.spawn_from(&self.step, json!({ "task_name": name, "message": task })).await
    }

    pub(crate) async fn spawn_from(
        &self,
        step: &ExtensionContext,
        input: Value,
    ) -> ExtensionContext {
        let turns = self.runner.log().turns;
        call(step, "spawn_agent", input).await.unwrap();
        while self.runner.log().turns == turns {
            tokio::task::yield_now().await;
        }
        self.runner.log().contexts.last().unwrap().clone()
    }

    /// The root's mail, once no subagent is running.
    pub(crate) async fn all_mail(&self) -> Vec<(MailKind, String)> {
        let mut all = Vec::new();
        while self.control.wait(LONG).await == WaitEnd::Mail {
            all.extend(self.control.take_mail().into_iter().map(|mail| (mail.kind, mail.text)));
        }
        all
    }

    pub(crate) fn status(&self, path: &str) -> AgentStatus {
        self.control.list().into_iter().find(|(known, _)| known.as_str() == path).unwrap().1
    }
}

pub(crate) async fn tools(step: &ExtensionContext) -> Arc<[Tool]> {
    step.registry().all::<dyn ToolContributor>()[0].tools(step).await.unwrap()
}

/// A tool's data, or its error followed by the hint.
pub(crate) async fn call(
    step: &ExtensionContext,
    tool: &str,
    input: Value,
) -> Result<Value, String> {
    let tools = tools(step).await;
    let tool = tools.iter().find(|known| known.name == tool).ok_or("not offered")?;
    match tool.run(step, input).await {
        Ok(output) => Ok(output.structured_content.unwrap_or_default()),
        Err(failure) => {
            Err(format!("{}; {}", failure.message(), failure.hint().unwrap_or_default()))
        }
    }
}
