//! GitHub Copilot CLI.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::{Conversation, Host, Reply, TASK, User};

pub(super) struct Copilot;

impl Host for Copilot {
    fn key(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn set_variables(&self, command: &mut Command, model_url: &str) {
        command.envs([
            ("COPILOT_PROVIDER_BASE_URL", format!("{model_url}/v1").as_str()),
            ("COPILOT_MODEL", "gpt-4.1"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            // Trusts the working folder, without which a project's hooks and servers are ignored.
            ("COPILOT_ALLOW_ALL", "true"),
        ]);
    }

    fn prompt_arguments(&self, prompt: &str) -> Vec<String> {
        super::owned(&["--allow-all-tools", "--allow-all-paths", "--prompt", prompt])
    }

    fn install_natively(&self, user: &User, plugin: &str) {
        super::install_from_marketplace(self, user, "install", plugin);
    }

    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf {
        super::base_directory(conversation.reply(Reply::call("skill", json!({ "skill": name }))))
    }

    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply> {
        let name = conversation.first.names_ending(role).pop_first()?;
        let input = json!({
            "agent_type": name, "name": "child", "description": TASK, "prompt": TASK, "mode": "sync",
        });
        Some(Reply::call("task", input))
    }
}
