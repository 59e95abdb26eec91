//! Where each agent keeps each kind of part, and in which format. An agent is one file here.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use std::fs;
use std::path::{Path, PathBuf};

use plugwright_manifest::CodingAgent;
use serde_json::Value;

use crate::hooks::Protocol;
use crate::render::{Command, Role, Rule, Server};

pub(crate) struct Agent {
    /// A variable that moves the user's folder of it, and the folder's path below the variable's value.
    pub(crate) folder_variable: Option<(&'static str, &'static str)>,
    /// Its folder in a project.
    pub(crate) project_folder: &'static str,
    /// Where a folder in `skills` may be a link.
    pub(crate) follows_links: Links,
    /// Other agents whose `skills` folder it reads too.
    pub(crate) also_reads: Option<Overlap>,
    /// The names of the plugins that it has installed itself, given its folder.
    pub(crate) native_plugins: fn(&Path) -> Vec<String>,
    pub(crate) rules: Option<RuleFormat>,
    /// How it takes each part; `None` if it loads a whole plugin from its `skills` folder.
    pub(crate) parts: Option<Parts>,
    /// Its limit on skills in the prompt, if it has one.
    pub(crate) skill_ration: Option<SkillRation>,
    pub(crate) protocol: &'static Protocol,
    /// What the user must do before new hooks run.
    pub(crate) hook_advice: Option<&'static str>,
    /// What the user must do before a project's folder is read.
    pub(crate) project_advice: Option<&'static str>,
}

pub(crate) struct SkillRation {
    /// Past this many characters of names and descriptions, its model is given suggestions.
    pub(crate) characters: usize,
    /// Tells its model how to load a skill by name, given the folder of skills.
    pub(crate) usage: fn(&Path) -> String,
}

pub(crate) struct Parts {
    /// Whether a skill can be kept from the model. If not, such a skill becomes a command.
    pub(crate) manual_skills: ManualSkills,
    /// Whether the text or front matter of a skill can make it run or allow something.
    pub(crate) acts_on_skills: bool,
    /// Without a format, a command becomes a skill.
    pub(crate) commands: Option<Format<Command>>,
    /// Whether the model is offered such a skill, as it is the commands of the agent's own plugins.
    pub(crate) offers_commands_to_model: bool,
    /// Whether it takes a hook to keep a read-only subagent from writing.
    pub(crate) needs_read_only_hook: bool,
    pub(crate) roles: Format<Role>,
    pub(crate) servers: ServerSettings,
    pub(crate) hooks: HookPlace,
}

#[derive(Clone, Copy)]
pub(crate) enum Links {
    Everywhere,
    OutsideProjects,
    Nowhere,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ManualSkills {
    Unsupported,
    /// By `disable-model-invocation` in the front matter.
    FrontMatter,
    /// By a policy in the skill's `agents/openai.yaml`.
    OpenAiPolicy,
}

/// One file for each part of a kind.
pub(crate) struct Format<Part> {
    /// The folder of those files, below the agent's.
    pub(crate) folder: &'static str,
    pub(crate) suffix: &'static str,
    /// The agent's own names, which a plugin must not take over.
    pub(crate) reserved: &'static [&'static str],
    /// The file's text, or the reason why the part is left out.
    pub(crate) render: fn(&Part) -> Result<Document, &'static str>,
}

pub(crate) struct Document {
    pub(crate) text: String,
    /// How the part differs from what its author wrote.
    pub(crate) caveat: Option<&'static str>,
}

pub(crate) struct RuleFormat {
    pub(crate) format: Format<Rule>,
    pub(crate) is_for_projects_only: bool,
}

pub(crate) struct ServerSettings {
    /// Files below the agent's folder. The first that exists is edited, else the first is created.
    pub(crate) user_files: &'static [&'static str],
    /// The same, below a project's root.
    pub(crate) project_files: &'static [&'static str],
    pub(crate) key: &'static str,
    /// More arguments for `serve`.
    pub(crate) arguments: &'static [&'static str],
    pub(crate) entry: fn(&Server) -> Value,
}

/// Each path is below the agent's folder.
pub(crate) enum HookPlace {
    /// Under `hooks` in a file of the user's, which begins as `seed` if it is new.
    Settings { file: &'static str, seed: &'static str },
    /// In a file of Plugwright's own.
    File(&'static str),
    /// In a JavaScript module.
    Module(&'static str),
}

pub(crate) struct Overlap {
    pub(crate) agents: &'static [CodingAgent],
    pub(crate) is_in_projects_only: bool,
    /// What comes of it, and how to end it.
    pub(crate) advice: &'static str,
}

impl From<String> for Document {
    fn from(text: String) -> Self {
        Self { text, caveat: None }
    }
}

impl Agent {
    pub(crate) fn of(agent: CodingAgent) -> &'static Self {
        match agent {
            CodingAgent::Claude => &claude::AGENT,
            CodingAgent::Codex => &codex::AGENT,
            CodingAgent::Copilot => &copilot::AGENT,
            CodingAgent::Cursor => &cursor::AGENT,
            CodingAgent::Gemini => &gemini::AGENT,
            CodingAgent::OpenCode => &opencode::AGENT,
        }
    }
}

impl ServerSettings {
    pub(crate) fn file(&self, folder: &Path, project: Option<&Path>) -> PathBuf {
        let (base, names) = match project {
            Some(project) => (project, self.project_files),
            None => (folder, self.user_files),
        };
        let existing = names.iter().map(|name| base.join(name)).find(|file| file.exists());
        existing.unwrap_or_else(|| base.join(names[0]))
    }
}

/// How `agent` speaks to its hooks.
pub fn protocol(agent: CodingAgent) -> &'static Protocol {
    Agent::of(agent).protocol
}

/// The plugins that a map from `plugin@marketplace` turns on.
fn enabled_in(plugins: &Value, is_enabled: impl Fn(&Value) -> bool) -> Vec<String> {
    let enabled = plugins.as_object().into_iter().flatten().filter(|(_, value)| is_enabled(value));
    enabled.filter_map(|(id, _)| id.split('@').next()).map(str::to_owned).collect()
}

fn folders_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    folders.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}
