//! What each part of a plugin takes of a model's context.

use std::path::Path;

use plugwright_manifest::{PackagePath, RunningPart, SkillKind};
use plugwright_outcome::{LoadedPlugin, LoadedSkill};
use plugwright_registry::Fragment;
use plugwright_turn::{Exposure, ToolRouter, ToolSpec};
use serde::Serialize;

/// One part of a plugin, with its cost in tokens as [`Fragment::tokens_in`] estimates them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PartCost {
    /// `skill`, `command`, `agent`, `rule`, `app`, or the kind of a [`RunningPart`].
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// What it is for, or what it runs.
    pub description: String,
    /// What it adds to every conversation. `None` if only running it would tell.
    pub always: Option<usize>,
    /// What it adds when it is used. `None` if only running it would tell.
    pub on_use: Option<usize>,
}

/// The parts of a plugin with their cost, before any budget shortens them. Nothing is started.
///
/// Tools are counted if `router` has them. This reads the plugin's files, so it blocks.
pub fn part_costs(plugin: &LoadedPlugin, router: Option<&ToolRouter>) -> Vec<PartCost> {
    let in_file = |path: &PackagePath| tokens_in_file(&path.under(plugin.root.as_ref()?));
    let mut parts: Vec<_> = plugin.skills.iter().map(skill_cost).collect();
    for agent in plugin.agents.iter() {
        parts.push(PartCost {
            kind: "agent",
            name: agent.name.clone(),
            description: agent.description.clone(),
            always: Some(listed(&agent.name, &agent.description, "")),
            on_use: in_file(&agent.path),
        });
    }
    for rule in plugin.rules.iter() {
        let description = rule.description.clone().unwrap_or_default();
        let text = in_file(&rule.path);
        parts.push(PartCost {
            kind: "rule",
            name: rule.name.clone(),
            always: if rule.is_always { text } else { Some(listed(&rule.name, &description, "")) },
            on_use: if rule.is_always { Some(0) } else { text },
            description,
        });
    }
    let tools = router.map_or(&[][..], ToolRouter::tools).iter();
    let own: Vec<_> =
        tools.filter(|spec| spec.tool().plugins.contains(&plugin.config_name)).collect();
    let running = plugin.running_parts().into_iter();
    parts.extend(running.map(|part| running_cost(part, plugin, &own)));
    parts.extend(plugin.declared_apps().map(|app| PartCost {
        kind: "app",
        name: app.name.clone(),
        description: app.connector_id.clone(),
        always: None,
        on_use: None,
    }));
    parts
}

fn skill_cost(skill: &LoadedSkill) -> PartCost {
    let declared = &skill.declaration;
    let mut always = 0;
    if skill.is_enabled() && declared.allows_implicit_use {
        let locator = format!(" (file: {})", declared.path);
        always = listed(&declared.name, &declared.description, &locator);
    }
    let on_use = match &declared.inline_body {
        _ if !skill.is_enabled() => Some(0),
        Some(body) => Some(Fragment::tokens_in(body)),
        None => tokens_in_file(&skill.path),
    };
    let state = if skill.is_enabled() { "" } else { "(off) " };
    PartCost {
        kind: if declared.kind == SkillKind::Command { "command" } else { "skill" },
        name: declared.name.clone(),
        description: format!("{state}{}", declared.description),
        always: Some(always),
        on_use,
    }
}

/// A tool on the menu costs always, and one behind `tool_search` once it is found.
fn running_cost(part: RunningPart, plugin: &LoadedPlugin, tools: &[&ToolSpec]) -> PartCost {
    let server = if part.kind == "server" { Some(part.name.as_str()) } else { None };
    let is_off = plugin
        .declared_servers()
        .any(|declared| Some(declared.name.as_str()) == server && !declared.policy.is_enabled());
    let own: Vec<_> = tools.iter().filter(|spec| spec.tool().server.as_deref() == server).collect();
    let exposed = |exposure: Exposure| {
        let texts = own.iter().filter(|spec| spec.exposure() == exposure).map(|spec| {
            [spec.name(), spec.description(), &spec.input_schema().to_string()].concat()
        });
        Some(texts.map(|text| Fragment::tokens_in(&text)).sum())
    };
    let (always, on_use) = match part.kind {
        _ if is_off => (Some(0), Some(0)),
        "server" | "service" if own.is_empty() => (None, None),
        "server" | "service" => (exposed(Exposure::Direct), exposed(Exposure::Deferred)),
        // The rest adds only what it prints.
        _ => (Some(0), None),
    };
    let state = if is_off { "(off) " } else { "" };
    let name = match part.format {
        Some(format) => format!("{} (for {format})", part.name),
        None => part.name,
    };
    PartCost { kind: part.kind, name, description: format!("{state}{}", part.runs), always, on_use }
}

/// The cost of a line in a catalog.
fn listed(name: &str, description: &str, locator: &str) -> usize {
    Fragment::tokens_in(&format!("- {name}: {description}{locator}\n"))
}

fn tokens_in_file(path: &Path) -> Option<usize> {
    Some(Fragment::tokens_in(&String::from_utf8_lossy(&std::fs::read(path).ok()?)))
}
