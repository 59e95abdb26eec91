//! What changes between two revisions of a plugin.

use std::collections::BTreeMap;

use plugwright_loaders::Package;
use plugwright_manifest::{Components, PackagePath, SkillKind};
use plugwright_store::FileChanges;
use serde::Serialize;
use serde_json::{Value, json};

use crate::PartChanges;
use crate::keyword::keyword_enum;

keyword_enum! {
    /// What a [`PartDiff`] is about. A diff lists its parts in this order.
    PartKind {
        Agent = "agent",
        App = "app",
        Command = "command",
        Dependency = "dependency",
        Hook = "hook",
        LanguageServer = "lsp",
        OutputStyle = "output-style",
        Process = "process",
        Program = "program",
        Rule = "rule",
        Server = "server",
        Service = "service",
        Skill = "skill",
    }
}

keyword_enum! {
    /// What happened to a part between two revisions.
    PartChange {
        Added = "added",
        Changed = "changed",
        Removed = "removed",
    }
}

/// How a new revision differs from the one in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RevisionDiff {
    /// The version that the old revision declares.
    pub from: Option<String>,
    /// The version that the new one declares.
    pub to: Option<String>,
    /// The permissions, commands and addresses that come and go.
    pub runs: PartChanges,
    /// The parts that differ, by kind and name.
    pub parts: Vec<PartDiff>,
    /// The files that differ.
    pub files: FileChanges,
}

/// One part that is not the same in two revisions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartDiff {
    /// What sort of part this is.
    pub kind: PartKind,
    /// Its name; for hooks, their event.
    pub name: String,
    /// What happened to the part.
    pub change: PartChange,
}

/// What is declared of each part, and the file or folder with the rest of it.
type Parts = BTreeMap<(PartKind, String), (Vec<Value>, Option<PackagePath>)>;

impl RevisionDiff {
    pub(super) fn between(
        old: &Package,
        new: &Package,
        runs: PartChanges,
        files: FileChanges,
    ) -> Self {
        let touched = files.added.iter().chain(&files.changed).chain(&files.removed);
        let touched = touched.flat_map(|path| {
            path.match_indices('/').map(|(end, _)| &path[..end]).chain(["", path.as_str()])
        });
        let touched: std::collections::HashSet<_> = touched.collect();
        let mut before = parts_of(old);
        let mut parts = Vec::new();
        for (key, (declared, place)) in parts_of(new) {
            let change = match before.remove(&key) {
                None => PartChange::Added,
                Some((old, _)) if old != declared => PartChange::Changed,
                Some(_) if place.is_some_and(|place| touched.contains(place.as_str())) => {
                    PartChange::Changed
                }
                Some(_) => continue,
            };
            parts.push(PartDiff { kind: key.0, name: key.1, change });
        }
        parts.extend(before.into_keys().map(|(kind, name)| PartDiff {
            kind,
            name,
            change: PartChange::Removed,
        }));
        Self {
            from: old.manifest.version.clone(),
            to: new.manifest.version.clone(),
            runs,
            parts,
            files,
        }
    }
}

fn parts_of(package: &Package) -> Parts {
    let Components {
        skills,
        agents,
        mcp_servers,
        hooks,
        service,
        apps,
        rules,
        processes,
        host_parts,
    } = &package.declarations.components;
    let mut parts = Parts::new();
    let mut add = |kind, name: &str, declared: Value, place: Option<PackagePath>| {
        parts.entry((kind, name.to_owned())).or_insert((Vec::new(), place)).0.push(declared);
    };
    for skill in skills {
        match skill.kind {
            SkillKind::Command => {
                add(PartKind::Command, &skill.name, json!(skill), Some(skill.path.clone()))
            }
            _ => add(PartKind::Skill, &skill.name, json!(skill), skill.path.parent()),
        }
    }
    for agent in agents.iter() {
        add(PartKind::Agent, &agent.name, json!(agent), Some(agent.path.clone()));
    }
    for server in mcp_servers {
        add(PartKind::Server, &server.name, json!(server), None);
    }
    for hook in hooks.iter().flat_map(|file| &file.handlers) {
        add(PartKind::Hook, &hook.event, json!(hook), None);
    }
    if let Some(service) = service {
        add(PartKind::Service, &service.id, json!(service), None);
    }
    for process in processes.iter() {
        add(PartKind::Process, &process.full_name(), json!(process), None);
    }
    for app in apps {
        add(PartKind::App, &app.name, json!(app), None);
    }
    for server in &host_parts.language_servers {
        add(PartKind::LanguageServer, &server.name, json!(server), None);
    }
    for file in &host_parts.output_styles {
        add(PartKind::OutputStyle, file.as_str(), Value::Null, Some(file.clone()));
    }
    for file in &host_parts.programs {
        add(PartKind::Program, file.name(), Value::Null, Some(file.clone()));
    }
    for rule in rules.iter() {
        add(PartKind::Rule, &rule.name, json!(rule), Some(rule.path.clone()));
    }
    for needed in &package.manifest.dependencies {
        add(PartKind::Dependency, &needed.name, json!(needed), None);
    }
    parts
}
