//! Claude Code.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::{Conversation, Host, Reply, Request, TASK, User};

pub(super) struct Claude;

impl Host for Claude {
    fn key(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn configure(&self, user: &User, _model_url: &str) {
        // The mode that skips all questions is refused to root, so the tools are named.
        let allowed = ["Bash", "Skill", "mcp__plugin_workshop_shed", "mcp__plugin_garage_shed"];
        let settings = json!({ "permissions": { "defaultMode": "default", "allow": allowed } });
        user.sandbox.write(user.home.join(".claude/settings.json"), settings.to_string());
        // It loads a project's plugins only once the person trusts the folder.
        let projects = json!({ user.folder.to_string_lossy(): { "hasTrustDialogAccepted": true } });
        user.sandbox
            .write(user.home.join(".claude.json"), json!({ "projects": projects }).to_string());
    }

    fn set_variables(&self, command: &mut Command, model_url: &str) {
        command.envs([
            ("ANTHROPIC_BASE_URL", model_url),
            ("ANTHROPIC_API_KEY", "unused"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            // The first request waits for the servers, however busy the machine is.
            ("MCP_CONNECTION_NONBLOCKING", "0"),
            ("MCP_CONNECT_TIMEOUT_MS", "200000"),
            ("MCP_TIMEOUT", "200000"),
        ]);
    }

    fn prompt_arguments(&self, prompt: &str) -> Vec<String> {
        super::owned(&["--print", prompt])
    }

    fn command_arguments(&self, plugin: &str, name: &str, arguments: &str) -> Vec<String> {
        self.prompt_arguments(&format!("/{plugin}:{name} {arguments}"))
    }

    fn install_natively(&self, user: &User, plugin: &str) {
        super::install_from_marketplace(self, user, "install", plugin);
    }

    fn shell_call(&self, command: &str) -> Reply {
        Reply::call("Bash", json!({ "command": command }))
    }

    fn skill_names(&self, request: &Request) -> Vec<String> {
        let lists = request.between("available for use with the Skill tool:\n\n", "\n\n");
        let entries = lists.iter().flat_map(|list| list.lines());
        let names = entries.filter_map(|entry| entry.strip_prefix("- ")?.split(": ").next());
        names.map(str::to_owned).collect()
    }

    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf {
        super::base_directory(conversation.reply(Reply::call("Skill", json!({ "skill": name }))))
    }

    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply> {
        let name = conversation.first.names_ending(role).pop_first()?;
        let input = json!({
            "subagent_type": name, "description": TASK, "prompt": TASK, "run_in_background": false,
        });
        Some(Reply::call("Agent", input))
    }
}
