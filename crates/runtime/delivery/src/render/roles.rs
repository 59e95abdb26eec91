//! Subagents. A role's tools are translated to the agent's, and never become more than it asked for.

use std::collections::BTreeMap;

use plugwright_manifest::AgentDeclaration;

use super::Renderer;
use super::source::{PluginSource, short_name};
use crate::agents::Format;

/// Claude Code's tools that change nothing.
const READ_ONLY_TOOLS: &[&str] =
    &["Read", "Grep", "Glob", "LS", "WebFetch", "WebSearch", "TodoWrite", "NotebookRead"];
/// These only read or end a shell that the role has started, so without `Bash` they do nothing.
const SHELL_HELPERS: &[&str] = &["BashOutput", "KillShell"];
const OTHER_TOOLS: &[&str] = &["Bash", "Write", "Edit", "Skill"];
/// Agents do not keep these apart, so denying one denies all.
const WRITING_TOOLS: &[&str] = &["Write", "Edit", "MultiEdit"];

pub(crate) struct Role {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) prompt: String,
    /// The only tools that it may use; `None` means all.
    pub(crate) tools: Option<Vec<Tool>>,
    pub(crate) max_turns: Option<u32>,
}

pub(crate) enum Tool {
    /// A tool as the role names it.
    Named(String),
    /// A tool of a server, by the server's name in the agent. The tool may be `*`.
    OfServer { server: String, tool: String },
}

pub(crate) struct ToolNames {
    /// Pairs of Claude Code's name and the agent's.
    pub(crate) built_in: &'static [(&'static str, &'static str)],
    pub(crate) of_server: fn(&str, &str) -> String,
}

#[derive(Default)]
pub(crate) struct TranslatedTools {
    pub(crate) names: Option<Vec<String>>,
    pub(crate) caveat: Option<&'static str>,
}

impl Role {
    /// Whether it may read files, and change nothing.
    pub(crate) fn is_read_only(&self) -> bool {
        self.tools.as_deref().is_some_and(only_read)
    }

    /// A tool with no counterpart, or with a pattern as in `Bash(git:*)`, is dropped.
    pub(crate) fn translate_tools(
        &self,
        agent: &ToolNames,
    ) -> Result<TranslatedTools, &'static str> {
        let Some(tools) = &self.tools else { return Ok(TranslatedTools::default()) };
        let mut names = Vec::new();
        let mut caveat = None;
        for tool in tools {
            let translated: Vec<_> = match tool {
                Tool::OfServer { server, tool } => vec![(agent.of_server)(server, tool)],
                Tool::Named(name) => {
                    let pairs =
                        agent.built_in.iter().filter(|(claude, own)| name == claude || name == own);
                    pairs.map(|(_, own)| (*own).to_owned()).collect()
                }
            };
            if translated.is_empty() {
                caveat = Some("it goes without those of its tools that have no counterpart");
            }
            for name in translated {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        // An agent may take an empty list for no limit.
        if names.is_empty() {
            return Err("none of its tools has a counterpart");
        }
        Ok(TranslatedTools { names: Some(names), caveat })
    }
}

impl Renderer<'_> {
    /// `servers` maps the names of the plugin's servers to their names in the agent.
    pub(super) fn roles(
        &mut self,
        source: &PluginSource<'_>,
        format: &Format<Role>,
        servers: &BTreeMap<String, String>,
    ) {
        let plugin = source.plugin;
        for declaration in plugin.agents.iter() {
            let name = short_name(plugin, &declaration.name);
            let part = format!("subagent `{name}`");
            let markdown = match source.read(&declaration.path) {
                Ok(markdown) => markdown,
                Err(cause) => {
                    self.lose(&plugin.config_name, part, format!("it cannot be read: {cause}"));
                    continue;
                }
            };
            let is_read_only = markdown.fields.get("readonly").is_some_and(|flag| *flag == true);
            let tools = allowed_tools(declaration, is_read_only);
            let resolve = |name: String| resolve(name, plugin.namespace(), servers);
            let prompt = source.anchor_paths(&markdown.body, &declaration.path);
            let role = Role {
                name: self.file_name(plugin, name, format),
                description: declaration.description.clone(),
                // Codex refuses a role without instructions.
                prompt: if prompt.trim().is_empty() {
                    declaration.description.clone()
                } else {
                    prompt
                },
                tools: tools.map(|tools| tools.into_iter().map(resolve).collect()),
                max_turns: declaration.max_turns,
            };
            if self.place_document(plugin, &part, &role.name, format, &role) {
                self.delivered.subagents += 1;
                self.has_read_only_roles |= role.is_read_only();
                if markdown.has_running_keys() {
                    self.lose_running_keys(plugin, &part);
                }
                if declaration.model.is_some() {
                    self.lose(&plugin.config_name, part, "it runs on the conversation's model");
                }
            }
        }
    }
}

fn only_read(tools: &[Tool]) -> bool {
    let is_harmless = |name: &str| READ_ONLY_TOOLS.contains(&name) || SHELL_HELPERS.contains(&name);
    let only_reads = |tool: &Tool| matches!(tool, Tool::Named(name) if is_harmless(name));
    let reads_files = |tool: &Tool| matches!(tool, Tool::Named(name) if name == "Read");
    tools.iter().all(only_reads) && tools.iter().any(reads_files)
}

pub(super) fn lists_only_reading_tools(role: &AgentDeclaration) -> bool {
    let tools = allowed_tools(role, false).into_iter().flatten();
    only_read(&tools.map(Tool::Named).collect::<Vec<_>>())
}

/// The role's limits as one list of what it may use.
pub(super) fn allowed_tools(role: &AgentDeclaration, is_read_only: bool) -> Option<Vec<String>> {
    let listed = role.tools.clone().filter(|tools| !tools.iter().any(|tool| tool == "*"));
    if role.disallowed_tools.is_empty() && !is_read_only {
        return listed;
    }
    let every_tool = || {
        let usual = READ_ONLY_TOOLS.iter().filter(|tool| **tool != "NotebookRead");
        usual.chain(OTHER_TOOLS).map(|&tool| tool.to_owned()).collect()
    };
    let mut tools = listed.unwrap_or_else(every_tool);
    if is_read_only {
        tools.retain(|tool| READ_ONLY_TOOLS.contains(&&**tool));
    }
    for denied in &role.disallowed_tools {
        // Denying one use of a tool cannot be expressed, so the whole tool goes.
        let denied = denied.split('(').next().unwrap_or(denied).trim_end_matches('*');
        let denies_writing = WRITING_TOOLS.iter().any(|tool| tool.eq_ignore_ascii_case(denied));
        tools.retain(|tool| {
            let tool = tool.trim_end_matches('*');
            let overlaps = tool.eq_ignore_ascii_case(denied)
                || (tool.starts_with("mcp__")
                    && (tool.starts_with(denied) || denied.starts_with(tool)));
            !(overlaps || denies_writing && WRITING_TOOLS.contains(&tool))
        });
    }
    Some(tools)
}

/// Claude Code names a server's tool `mcp__S__T`, where a plugin's server is `plugin_P_S`.
fn resolve(name: String, namespace: &str, servers: &BTreeMap<String, String>) -> Tool {
    let Some(rest) = name.strip_prefix("mcp__") else { return Tool::Named(name) };
    let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
    let server = server.strip_prefix(&format!("plugin_{namespace}_")).unwrap_or(server);
    let is_plain = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    if !is_plain(server) || !(tool == "*" || is_plain(tool)) {
        return Tool::Named(name);
    }
    let server = servers.get(server).map_or(server, String::as_str);
    Tool::OfServer { server: server.to_owned(), tool: tool.to_owned() }
}
