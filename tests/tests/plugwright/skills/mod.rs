//! Skills as a host's model gets them: where they come from, which are suggested, and what they run.

mod commands;
mod forks;
mod grants;
mod sources;
mod suggestions;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use plugwright::agent::{Agent, Call, Item, Model, ModelError, Reply, Request};
use plugwright::registry::{Approval, ApprovalRequest, Tool, ToolOutput, async_trait};
use plugwright::{Host, HostBuilder};
use plugwright_tests::Sandbox;
use serde_json::{Value, json};

/// Makes the queued calls, one at a time, and then answers with the name of its agent.
#[derive(Default)]
struct Scripted {
    calls: Mutex<VecDeque<Call>>,
    /// Each sampling's agent, and all the text that it was given.
    inputs: Mutex<Vec<(String, String)>>,
}

#[async_trait]
impl Model for Scripted {
    async fn sample(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let text_of = |item: &Item| match item {
            Item::Fragment(fragment) => fragment.text().to_owned(),
            Item::Reply { calls, .. } => calls.iter().map(|(_, output)| output.to_text()).collect(),
            _ => String::new(),
        };
        let texts: Vec<_> = request.history.items().into_iter().map(text_of).collect();
        self.inputs.lock().unwrap().push((request.agent.to_string(), texts.join("\n")));
        Ok(match self.calls.lock().unwrap().pop_front() {
            Some(call) => Reply::calls([call]),
            None => Reply::text(format!("The answer of {}.", request.agent)),
        })
    }
}

/// An agent whose host has a tool `shell`, known as `Bash`, that needs approval and runs nothing.
struct Conversation {
    agent: Agent,
    model: Arc<Scripted>,
    asked: Arc<Mutex<Vec<ApprovalRequest>>>,
    _host: Host,
}

fn builder(sandbox: &Sandbox) -> HostBuilder {
    let folder = sandbox.path("");
    HostBuilder::new(Arc::new(sandbox.manager()))
        .with_thread_defaults(|settings| settings.working_folder = folder)
}

impl Conversation {
    async fn start(sandbox: &Sandbox) -> Self {
        Self::answering(builder(sandbox), Approval::Once).await
    }

    async fn answering(builder: HostBuilder, answer: Approval) -> Self {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let requests = asked.clone();
        let approve = move |request: ApprovalRequest| {
            requests.lock().unwrap().push(request);
            answer.clone()
        };
        let host = builder.with_approval(approve).build().unwrap();
        let model = Arc::new(Scripted::default());
        let mut agent = Agent::start(host.threads(), host.thread_settings(), model.clone()).await;
        let handler = |_, _: Value| async { Ok(ToolOutput::text("ran")) };
        let mut shell = Tool::new("shell", "Runs.", json!({ "type": "object" }), handler);
        shell.aliases = vec!["Bash".to_owned()];
        shell.needs_approval = true;
        agent.set_tools([shell]).unwrap();
        Self { agent, model, asked, _host: host }
    }

    fn will_call(&self, tool: &str, input: Value) {
        self.model.calls.lock().unwrap().push_back(Call::new(tool, input));
    }

    /// Takes a turn, and returns the text that the model was given last.
    async fn say(&mut self, message: &str) -> String {
        self.agent.run(message).await.unwrap();
        self.model.inputs.lock().unwrap().last().unwrap().1.clone()
    }

    /// The command of each request since the last call, or else its tool.
    fn take_asked(&self) -> Vec<String> {
        let shown = |request: ApprovalRequest| match request.input["command"].as_str() {
            Some(command) => command.to_owned(),
            None => request.tool,
        };
        self.asked.lock().unwrap().drain(..).map(shown).collect()
    }
}

fn skill_with(front_matter: &str, body: &str) -> String {
    format!("---\ndescription: Does the job.\n{front_matter}\n---\n{body}\n")
}

/// Installs the plugin `p` with the skill `p:job` and more files, and trusts it.
fn install_job(sandbox: &Sandbox, text: &str, more: &[(&str, &str)]) {
    sandbox.install("p", &[&[("skills/job/SKILL.md", text)], more].concat());
    sandbox.ok(&["trust", "p"]);
}

/// The text of each fragment of one kind in the output of `turn`.
fn fragments(sandbox: &Sandbox, kind: &str, arguments: &[&str]) -> Vec<String> {
    let turn = sandbox.ok(&[&["turn", "--json"], arguments].concat()).json();
    let of_kind = turn["fragments"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    of_kind.map(|fragment| fragment["text"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
