//! How each agent is set up and started, and what its own tools are called. One file for each.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use std::path::PathBuf;
use std::process::Command;

use plugwright_tests::Run;
use serde_json::json;

use super::conversation::Conversation;
use super::protocols::Reply;
use super::request::Request;
use super::user::User;

pub(crate) const CLAUDE: &dyn Host = &claude::Claude;
pub(crate) const CODEX: &dyn Host = &codex::Codex;
pub(crate) const GEMINI: &dyn Host = &gemini::Gemini;
pub(crate) const COPILOT: &dyn Host = &copilot::Copilot;
pub(crate) const OPENCODE: &dyn Host = &opencode::OpenCode;
pub(crate) const HOSTS: [&dyn Host; 5] = [CLAUDE, CODEX, GEMINI, COPILOT, OPENCODE];

const ROOT_VARIABLE: &str = "${CLAUDE_PLUGIN_ROOT}";
/// What a subagent is asked to do.
const TASK: &str = "Look around.";

/// An agent. The provided methods are what most of them do.
pub(crate) trait Host: Sync {
    /// Its name on Plugwright's command line.
    fn key(&self) -> &'static str;

    /// Its name in the manual.
    fn title(&self) -> &'static str;

    /// Writes the settings that a person has before any plugin.
    fn configure(&self, _user: &User, _model_url: &str) {}

    fn set_variables(&self, _command: &mut Command, _model_url: &str) {}

    /// The arguments that send one message. Every tool is allowed, so only a hook stops a call.
    fn prompt_arguments(&self, prompt: &str) -> Vec<String>;

    /// The arguments with which a person runs a plugin's command.
    fn command_arguments(&self, _plugin: &str, name: &str, arguments: &str) -> Vec<String> {
        self.prompt_arguments(&format!("/{name} {arguments}"))
    }

    /// Installs a plugin of the user's marketplace without Plugwright. What the agent cannot
    /// read is first ported, as the plugin's author would do.
    fn install_natively(&self, user: &User, plugin: &str);

    fn shell_call(&self, command: &str) -> Reply {
        Reply::call("bash", json!({ "command": command, "description": "Runs a command" }))
    }

    /// The skills that a request offers.
    fn skill_names(&self, request: &Request) -> Vec<String> {
        owned(&request.between("<name>", "</name>"))
    }

    /// Has the skill's text sent to the model, and returns the skill's folder.
    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf;

    /// One call for each MCP server that offers this tool.
    fn server_tool_calls(&self, conversation: &mut Conversation, tool: &str) -> Vec<Reply> {
        let names = conversation.first.names_ending(tool).into_iter();
        names.map(|name| Reply::call(name, json!({}))).collect()
    }

    /// The call that starts a subagent, if the agent offers this one.
    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply>;
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// Installs through the agent's `plugin` command, whose last step is called `verb`.
fn install_from_marketplace(host: &dyn Host, user: &User, verb: &str, plugin: &str) {
    let marker = user.sandbox.path(format!("{}-has-marketplace", host.key()));
    if !marker.exists() {
        Run::of(user.agent(host).args(["plugin", "marketplace", "add"]).arg(&user.market)).exits(0);
        user.sandbox.write(marker, "");
    }
    Run::of(user.agent(host).args(["plugin", verb, &format!("{plugin}@m")])).exits(0);
}

/// The folder of the skill that was loaded last.
fn base_directory(request: &Request) -> PathBuf {
    let folders = request.between("Base directory for this skill: ", "\n");
    folders.last().expect("the skill is loaded").into()
}
