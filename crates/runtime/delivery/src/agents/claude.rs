//! Claude Code, as of 2.1.358. It loads a whole plugin from a folder in `skills`.

use std::path::Path;

use serde_json::json;

use super::{Agent, Document, Format, Links, RuleFormat, SkillRation, enabled_in};
use crate::render::{Rule, markdown};
use crate::{hooks, settings};

pub(super) static AGENT: Agent = Agent {
    folder_variable: Some(("CLAUDE_CONFIG_DIR", "")),
    project_folder: ".claude",
    // It skips the servers of a project's plugin whose folder leads out of the project.
    follows_links: Links::OutsideProjects,
    also_reads: None,
    native_plugins,
    rules: Some(RuleFormat {
        format: Format { folder: "rules", suffix: ".md", reserved: &[], render: rule },
        is_for_projects_only: false,
    }),
    parts: None,
    // It gives them 1% of the window, which is this much of its smallest.
    skill_ration: Some(SkillRation {
        characters: 8000,
        usage: |_| "Load one with the `Skill` tool before you use it.".to_owned(),
    }),
    protocol: &hooks::CLAUDE,
    hook_advice: None,
    project_advice: Some("Claude Code loads a project's plugins once you trust the folder"),
};

fn native_plugins(folder: &Path) -> Vec<String> {
    let mut switches = settings::value_of(&folder.join("settings.json"))["enabledPlugins"].clone();
    // These ids stand for the folders in `skills`, which is where plugins are delivered to.
    if let Some(switches) = switches.as_object_mut() {
        switches.retain(|id, _| !id.ends_with("@skills-dir"));
    }
    enabled_in(&switches, |switch| switch.as_bool().unwrap_or(switch.is_array()))
}

fn rule(rule: &Rule) -> Result<Document, &'static str> {
    let paths = if rule.globs.is_empty() { None } else { Some(&rule.globs) };
    Ok(markdown::document(&json!({ "paths": paths }), &rule.text).into())
}
