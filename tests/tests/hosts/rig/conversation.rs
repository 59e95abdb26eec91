//! One run of an agent, in which the caller plays the model one step at a time.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::hosts::Host;
use super::model::{Exchange, Model};
use super::protocols::Reply;
use super::request::Request;

/// How long an agent may be silent. Only a failing test waits for it, so it suits a busy machine.
const TIMEOUT: Duration = Duration::from_secs(240);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct Conversation<'a> {
    pub(crate) host: &'static dyn Host,
    /// What the model was sent before it had done anything.
    pub(crate) first: Request,
    /// What the model was sent last, which includes the results of all its calls.
    pub(crate) latest: Request,
    pending: Option<Exchange>,
    agent: Agent<'a>,
}

impl<'a> Conversation<'a> {
    /// Starts the agent and waits for its first request. `log` gets what it prints and sends.
    pub(super) fn start(
        host: &'static dyn Host,
        model: &'a Model,
        command: &mut Command,
        log: PathBuf,
    ) -> Self {
        fs::create_dir_all(&log).unwrap();
        let output = File::create(log.join("output")).unwrap();
        let process = command.stdout(output.try_clone().unwrap()).stderr(output).spawn();
        let mut agent = Agent { process: process.expect("the agent starts"), model, log };
        let exchange = agent.expect_request();
        let first = exchange.request.clone();
        Self { host, latest: first.clone(), first, pending: Some(exchange), agent }
    }

    /// Replies, and returns the request that carries the result.
    pub(crate) fn reply(&mut self, reply: Reply) -> &Request {
        self.answer_pending(reply);
        let exchange = self.agent.expect_request();
        self.hold(exchange);
        &self.latest
    }

    /// Runs a command with the agent's shell tool.
    pub(crate) fn shell(&mut self, command: &str) -> &Request {
        self.reply(self.host.shell_call(command))
    }

    /// Whether running the command adds `text` to what the model is sent.
    pub(crate) fn shell_shows(&mut self, command: &str, text: &str) -> bool {
        let before = self.latest.count(text);
        self.shell(command).count(text) > before
    }

    /// The names of the skills in the first request that end with `end`.
    pub(crate) fn skills_ending(&self, end: &str) -> Vec<String> {
        let names = self.host.skill_names(&self.first).into_iter();
        names.filter(|name| name.ends_with(end)).collect()
    }

    /// Loads a skill as a model would, and returns the folder that the agent names for it.
    pub(crate) fn load_skill(&mut self, name: &str) -> PathBuf {
        let host = self.host;
        host.load_skill(self, name)
    }

    /// Calls the tool of this name on each server that has one. Returns how many calls ran.
    pub(crate) fn call_server_tools(&mut self, tool: &str) -> usize {
        let host = self.host;
        let result = format!("TOOL_RAN_{tool}");
        let before = self.latest.count(&result);
        for call in host.server_tool_calls(self, tool) {
            self.reply(call);
        }
        self.latest.count(&result) - before
    }

    /// Starts a subagent, whose requests are known by `prompt`, and has it run one command.
    /// Returns false if the agent offers no such subagent.
    pub(crate) fn delegate(&mut self, role: &str, prompt: &str, command: &str) -> bool {
        let host = self.host;
        let Some(call) = host.subagent_call(self, role) else {
            return false;
        };
        self.answer_pending(call);
        // Some agents carry on while the subagent works, so the two may come in any order.
        let mut replies = vec![Reply::Text, host.shell_call(command)];
        while !replies.is_empty() || self.pending.is_none() {
            let exchange = self.agent.expect_request();
            if exchange.request.contains(prompt) {
                exchange.answer(replies.pop().unwrap_or(Reply::Text));
            } else {
                self.hold(exchange);
            }
        }
        true
    }

    /// Ends the model's turn until the agent exits. Returns the last request.
    pub(crate) fn finish(mut self) -> Request {
        self.answer_pending(Reply::Text);
        while let Some(exchange) = self.agent.next_request() {
            self.hold(exchange);
            self.answer_pending(Reply::Text);
        }
        assert!(self.agent.process.wait().unwrap().success(), "{}", self.agent.output());
        self.latest
    }

    fn hold(&mut self, exchange: Exchange) {
        self.latest = exchange.request.clone();
        self.pending = Some(exchange);
    }

    fn answer_pending(&mut self, reply: Reply) {
        self.pending.take().expect("a request is waiting").answer(reply);
    }
}

/// The agent's process, which is killed when this is dropped.
struct Agent<'a> {
    process: Child,
    model: &'a Model,
    log: PathBuf,
}

impl Agent<'_> {
    /// `None` means that the agent has exited.
    fn next_request(&mut self) -> Option<Exchange> {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(exchange) = self.model.receive(POLL_INTERVAL) {
                fs::write(self.log.join("request"), &exchange.request.text).unwrap();
                return Some(exchange);
            }
            if self.process.try_wait().unwrap().is_some() {
                return None;
            }
            assert!(Instant::now() < deadline, "the agent is silent: {}", self.output());
        }
    }

    fn expect_request(&mut self) -> Exchange {
        self.next_request().unwrap_or_else(|| panic!("the agent has exited: {}", self.output()))
    }

    fn output(&self) -> String {
        let output = fs::read(self.log.join("output")).unwrap();
        format!("{}\n{}", self.log.display(), String::from_utf8_lossy(&output))
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
