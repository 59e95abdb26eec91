//! Codex.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Conversation, Host, ROOT_VARIABLE, Reply, Request, TASK, User};

/// Codex starts its servers in the background, so an early search may miss their tools.
const MAX_SEARCHES: usize = 60;
const SEARCH_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Codex;

impl Host for Codex {
    fn key(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn configure(&self, user: &User, model_url: &str) {
        let settings = [
            "model = 'gpt-5.5'",
            "model_provider = 'scripted'",
            "sandbox_mode = 'danger-full-access'",
            "[model_providers.scripted]",
            "name = 'Scripted'",
            "wire_api = 'responses'",
            &format!("base_url = '{model_url}/v1'"),
            // Codex reads a project's settings only once the person trusts the project.
            &format!("[projects.'{}']", user.folder.display()),
            "trust_level = 'trusted'\n",
        ];
        user.sandbox.write(user.home.join(".codex/config.toml"), settings.join("\n"));
    }

    fn prompt_arguments(&self, prompt: &str) -> Vec<String> {
        // The flag stands for the person's review of the hooks, which needs a terminal.
        super::owned(&["exec", "--dangerously-bypass-hook-trust", prompt])
    }

    fn command_arguments(&self, _plugin: &str, name: &str, arguments: &str) -> Vec<String> {
        self.prompt_arguments(&format!("${name} {arguments}"))
    }

    fn install_natively(&self, user: &User, plugin: &str) {
        // Codex 0.177.3 does not expand the variable in a server's arguments.
        let root = user.market.join(plugin);
        user.replace(&root.join(".mcp.json"), ROOT_VARIABLE, &root.to_string_lossy());
        super::install_from_marketplace(self, user, "add", plugin);
    }

    fn shell_call(&self, command: &str) -> Reply {
        Reply::call("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 }))
    }

    fn skill_names(&self, request: &Request) -> Vec<String> {
        listed_skills(request).into_iter().map(|skill| skill.name).collect()
    }

    fn load_skill(&self, conversation: &mut Conversation, name: &str) -> PathBuf {
        let mut skills = listed_skills(&conversation.first).into_iter();
        let file = skills.find(|skill| skill.name == name).expect("the skill is listed").file;
        conversation.shell(&format!("cat '{}'", file.display()));
        file.parent().unwrap().to_owned()
    }

    fn server_tool_calls(&self, conversation: &mut Conversation, tool: &str) -> Vec<Reply> {
        for _ in 0..MAX_SEARCHES {
            let calls = search(conversation, tool, &json!({}));
            if !calls.is_empty() {
                return calls;
            }
            std::thread::sleep(SEARCH_INTERVAL);
        }
        Vec::new()
    }

    fn subagent_call(&self, conversation: &mut Conversation, role: &str) -> Option<Reply> {
        let input = json!({ "agent_type": role, "message": TASK });
        let call = search(conversation, "spawn_agent", &input).pop();
        if conversation.latest.names_ending(role).is_empty() { None } else { call }
    }
}

struct ListedSkill {
    name: String,
    file: PathBuf,
}

/// Reads lines such as `- NAME: (file: r0/NAME/SKILL.md)`, where `r0` stands for a listed folder.
fn listed_skills(request: &Request) -> Vec<ListedSkill> {
    let parse = |line: &str| {
        let (name, _) = line.strip_prefix("- ")?.split_once(": ")?;
        let (_, path) = line.strip_suffix(')')?.rsplit_once("(file: ")?;
        let (alias, relative) = path.split_once('/')?;
        let file = match request.between(&format!("- `{alias}` = `"), "`").first() {
            Some(root) => Path::new(root).join(relative),
            None => PathBuf::from(path),
        };
        Some(ListedSkill { name: name.to_owned(), file })
    };
    request.text.lines().filter_map(parse).collect()
}

/// Searches for a tool, and returns a call for each namespace that has it.
fn search(conversation: &mut Conversation, tool: &str, input: &Value) -> Vec<Reply> {
    let request = conversation.reply(Reply::ToolSearch { query: tool.to_owned() });
    let mut items = request.body["input"].as_array().into_iter().flatten();
    let output = items.rfind(|item| item["type"] == "tool_search_output").expect("a result");
    let mut calls = Vec::new();
    for namespace in output["tools"].as_array().into_iter().flatten() {
        if namespace["tools"].as_array().into_iter().flatten().any(|found| found["name"] == tool) {
            calls.push(Reply::Call {
                namespace: namespace["name"].as_str().map(str::to_owned),
                tool: tool.to_owned(),
                input: input.clone(),
            });
        }
    }
    calls
}
