//! Gemini CLI.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{Conversation, Host, ROOT_VARIABLE, Reply, TASK, User};

/// Claude Code's words in a hooks file, and Gemini's.
const HOOK_WORDS: [(&str, &str); 7] = [
    ("UserPromptSubmit", "BeforeAgent"),
    ("PreToolUse", "BeforeTool"),
    ("PostToolUse", "AfterTool"),
    ("Stop", "AfterAgent"),
    ("Bash", "run_shell_command"),
    ("__", "_"),
    (ROOT_VARIABLE, "${extensionPath}"),
];

pub(super) struct Gemini;

impl Host for Gemini {
    fn key(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn configure(&self, user: &User, _model_url: &str) {
        let settings = json!({
            "model": { "name": "gemini-2.5-flash" },
            "privacy": { "usageStatisticsEnabled": false },
            "security": { "auth": { "selectedType": "gemini-api-key" } },
        });
        user.sandbox.write(user.home.join(".gemini/settings.json"), settings.to_string());
    }

    fn set_variables(&self, command: &mut Command, model_url: &str) {
        command.envs([
            ("GOOGLE_GEMINI_BASE_URL", model_url),
            ("GEMINI_API_KEY", "unused"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            // Otherwise it starts a second Node, only to raise the limit on memory.
            ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ]);
    }

    fn prompt_arguments(&self, prompt: &str) -> Vec<String> {
        super::owned(&["--approval-mode", "yolo", "--prompt", prompt])
    }

    fn install_natively(&self, user: &User, plugin: &str) {
        let root = user.home.join(".gemini/extensions").join(plugin);
        user.sandbox.copy(user.market.join(plugin), &root);
        let mut manifest = json!({ "name": plugin, "version": "1.0.0" });
        if let Ok(text) = std::fs::read_to_string(root.join(".mcp.json")) {
            let text = text.replace(ROOT_VARIABLE, "${extensionPath}");
            manifest["mcpServers"] = text.parse::<Value>().unwrap()["mcpServers"].take();
        }
        if let Some(rule) = user.sandbox.names_in(root.join("rules")).first() {
            manifest["contextFileName"] = json!(format!("rules/{rule}"));
        }
        user.sandbox.write(root.join("gemini-extension.json"), manifest.to_string());
        for (claude, gemini) in HOOK_WORDS {
            user.replace(&root.join("hooks/hooks.json"), claude, gemini);
        }
        for name in user.sandbox.names_in(root.join("agents")) {
            user.replace(&root.join("agents").join(name), "Read, Grep", "[read_file, grep_search]");
        }
        for name in user.sandbox.names_in(root.join("commands")) {
            let file = root.join("commands").join(name);
            let text = user.sandbox.read(&file);
            let (_, body) = text.rsplit_once("---\n").expect("front matter");
            let prompt = body.replace("$ARGUMENTS", "{{args}}").replace("!`", "!{");
            let prompt = json!(prompt.replace('`', "}"));
            user.sandbox.write(file.with_extension("toml"), format!("prompt = {prompt}\n"));
        }
    }

    fn shell_call(&self, command: &str) -> Reply {
        Reply::call("run_shell_command", json!({ "command": command }))
    }

    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf {
        conversation.reply(Reply::call("activate_skill", json!({ "name": name })));
        let entries = conversation.first.between(&format!("<name>{name}</name>"), "</location>");
        let (_, file) = entries[0].split_once("<location>").expect("the skill has a location");
        Path::new(file).parent().unwrap().to_owned()
    }

    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply> {
        let name = conversation.first.names_ending(role).pop_first()?;
        Some(Reply::call("invoke_agent", json!({ "agent_name": name, "prompt": TASK })))
    }
}
