//! What changes between two revisions of a plugin.

use std::collections::BTreeMap;

use plugwright_loaders::Package;
use plugwright_manifest::{Declarations, PackagePath, SkillKind};
use plugwright_store::FileChanges;
use serde::Serialize;
use serde_json::{Value, json};

use crate::PartChanges;
use crate::trust::running_parts;

/// How a new revision differs from the one in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RevisionDiff {
    /// The version that the old revision declares.
    pub from: Option<String>,
    /// The version that the new one declares.
    pub to: Option<String>,
    /// The commands and addresses that come and go.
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
    /// `skill`, `command`, `agent`, `server`, `hook`, `service`, `app` or `dependency`.
    pub kind: &'static str,
    /// Its name; for hooks, their event.
    pub name: String,
    /// `added`, `changed` or `removed`.
    pub change: &'static str,
}

/// What is declared of each part, and the file or folder with the rest of it.
type Parts = BTreeMap<(&'static str, String), (Vec<Value>, Option<PackagePath>)>;

impl RevisionDiff {
    pub(super) fn between(old: &Package, new: &Package, files: FileChanges) -> Self {
        let touched = files.added.iter().chain(&files.changed).chain(&files.removed);
        let touched = touched.flat_map(|path| {
            path.match_indices('/').map(|(end, _)| &path[..end]).chain(["", path.as_str()])
        });
        let touched: std::collections::HashSet<_> = touched.collect();
        let (mut before, mut parts) = (parts_of(old), Vec::new());
        for (key, (declared, place)) in parts_of(new) {
            let change = match before.remove(&key) {
                None => "added",
                Some((old, _)) if old != declared => "changed",
                Some(_) if place.is_some_and(|place| touched.contains(place.as_str())) => "changed",
                Some(_) => continue,
            };
            parts.push(PartDiff { kind: key.0, name: key.1, change });
        }
        parts.extend(before.into_keys().map(|(kind, name)| PartDiff {
            kind,
            name,
            change: "removed",
        }));
        Self {
            from: old.manifest.version.clone(),
            to: new.manifest.version.clone(),
            runs: PartChanges::between(
                &running_parts(&old.declarations),
                &running_parts(&new.declarations),
            ),
            parts,
            files,
        }
    }
}

fn parts_of(package: &Package) -> Parts {
    let Declarations { skills, agents, mcp_servers, hooks, service, apps, .. } =
        &package.declarations;
    let mut parts = Parts::new();
    let mut add = |kind, name: &str, declared: Value, place: Option<PackagePath>| {
        parts.entry((kind, name.to_owned())).or_insert((Vec::new(), place)).0.push(declared);
    };
    for skill in skills {
        match skill.kind {
            SkillKind::Command => {
                add("command", &skill.name, json!(skill), Some(skill.path.clone()))
            }
            _ => add("skill", &skill.name, json!(skill), skill.path.parent()),
        }
    }
    for agent in agents {
        add("agent", &agent.name, json!(agent), Some(agent.path.clone()));
    }
    mcp_servers.iter().for_each(|server| add("server", &server.name, json!(server), None));
    for hook in hooks.iter().flat_map(|file| &file.handlers) {
        add("hook", &hook.event, json!(hook), None);
    }
    service.iter().for_each(|service| add("service", &service.id, json!(service), None));
    apps.iter().for_each(|app| add("app", &app.name, json!(app), None));
    for needed in &package.manifest.dependencies {
        add("dependency", &needed.name, json!(needed), None);
    }
    parts
}
