//! OpenCode.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{Conversation, Host, ROOT_VARIABLE, Reply, TASK, User};

const SETTINGS_FOLDER: &str = ".config/opencode";

pub(super) struct OpenCode;

impl Host for OpenCode {
    fn key(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn configure(&self, user: &User, model_url: &str) {
        let provider = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{model_url}/v1"), "apiKey": "unused" },
            "models": { "model": {} },
        });
        let settings = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/model",
            "provider": { "scripted": provider },
            "permission": { "external_directory": "allow" },
        });
        let file = user.home.join(SETTINGS_FOLDER).join("opencode.json");
        user.sandbox.write(file, settings.to_string());
    }

    fn set_variables(&self, command: &mut Command, _model_url: &str) {
        // Each of these ends a wait for the network.
        command.envs([
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("npm_config_offline", "true"),
        ]);
    }

    fn prompt_arguments(&self, prompt: &str) -> Vec<String> {
        super::owned(&["run", prompt])
    }

    fn command_arguments(&self, _plugin: &str, name: &str, arguments: &str) -> Vec<String> {
        // An argument with a space would reach the command in quotes.
        let words = ["run", "--command", name].into_iter().chain(arguments.split(' '));
        words.map(str::to_owned).collect()
    }

    /// OpenCode has no such packages, so each part goes where a person would put it.
    fn install_natively(&self, user: &User, plugin: &str) {
        let root = user.market.join(plugin);
        let folder = user.home.join(SETTINGS_FOLDER);
        for name in user.sandbox.names_in(root.join("agents")) {
            let limits = "mode: subagent\npermission: { bash: deny, edit: deny }";
            user.replace(&root.join("agents").join(name), "tools: Read, Grep", limits);
        }
        for part in ["skills", "commands", "agents"] {
            if root.join(part).exists() {
                user.sandbox.copy(root.join(part), folder.join(part));
            }
        }
        let Ok(text) = std::fs::read_to_string(root.join(".mcp.json")) else {
            return;
        };
        let declared: Value = text.replace(ROOT_VARIABLE, &root.to_string_lossy()).parse().unwrap();
        let mut settings: Value = user.sandbox.read(folder.join("opencode.json")).parse().unwrap();
        for (name, server) in declared["mcpServers"].as_object().unwrap() {
            let mut command = vec![&server["command"]];
            command.extend(server["args"].as_array().unwrap());
            settings["mcp"][name] = json!({ "type": "local", "command": command });
        }
        user.sandbox.write(folder.join("opencode.json"), settings.to_string());
    }

    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf {
        super::base_directory(conversation.reply(Reply::call("skill", json!({ "name": name }))))
    }

    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply> {
        let name = conversation.first.names_ending(role).pop_first()?;
        let input = json!({ "subagent_type": name, "description": TASK, "prompt": TASK });
        Some(Reply::call("task", input))
    }
}
