//! What each tool's description and schema were when its server first listed it.
//!
//! Trust covers a package's bytes, and not what its server says later. So a definition that changes
//! under one revision stays marked until the user accepts it, even if the server changes it back.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use parking_lot::Mutex;
use plugwright_manifest::{Hint, Remedy, text};
use plugwright_registry::Diagnostic;
use plugwright_support::{AtomicWrite, Redactor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::codes;
use crate::digest::digest;
use crate::identity::Identity;
use crate::listing::ListedTool;

/// Projects may pin different revisions of one plugin.
const MAX_REVISIONS: usize = 4;
/// A server may describe one tool in another way to each kind of client.
const MAX_ACCEPTED: usize = 8;
const MAX_TOOLS: usize = 20_000;
/// How much of the unchanged text is shown on each side of a difference.
const CONTEXT_CHARACTERS: usize = 40;
const MAX_SHOWN_CHARACTERS: usize = 2_000;

/// One file for each server. Without a folder, nothing is remembered.
pub(crate) struct Definitions {
    folder: Option<PathBuf>,
    writing: Mutex<()>,
}

/// A tool that is no longer what the user first got.
#[derive(Clone, PartialEq)]
pub(crate) struct ToolChange {
    pub(crate) tool: String,
    difference: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Revision {
    revision: Option<String>,
    tools: BTreeMap<String, Remembered>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Remembered {
    /// Newest first.
    accepted: Vec<Definition>,
    changed: Option<Definition>,
}

/// Secrets are masked in both, so a new token is no change.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Definition {
    description: String,
    schema: String,
}

impl Definitions {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, writing: Mutex::new(()) }
    }

    /// The changes that wait to be accepted.
    pub(crate) fn changes(&self, identity: &Identity) -> Vec<ToolChange> {
        let revisions = self.read(identity);
        let own = revisions.iter().find(|known| known.revision == identity.revision);
        own.map(Revision::changes).unwrap_or_default()
    }

    /// Remembers new tools, and compares the others. Returns the changes that wait to be accepted.
    pub(crate) fn observe(
        &self,
        identity: &Identity,
        tools: &[ListedTool],
        redactor: &Redactor,
    ) -> (Vec<ToolChange>, io::Result<()>) {
        if self.folder.is_none() {
            return (Vec::new(), Ok(()));
        }
        self.update(identity, |revision| {
            for tool in tools {
                let definition = Definition::of(tool, redactor);
                if let Some(known) = revision.tools.get_mut(&tool.name) {
                    known.compare(identity, &tool.name, definition);
                } else if revision.tools.len() < MAX_TOOLS {
                    let first = Remembered { accepted: vec![definition], changed: None };
                    revision.tools.insert(tool.name.clone(), first);
                }
            }
            revision.changes()
        })
    }

    /// Takes the changed definitions as the known ones, and returns what has changed.
    pub(crate) fn accept(&self, identity: &Identity) -> io::Result<Vec<ToolChange>> {
        let (changes, saved) = self.update(identity, |revision| {
            let changes = revision.changes();
            for known in revision.tools.values_mut() {
                if let Some(definition) = known.changed.take() {
                    known.accepted.insert(0, definition);
                    known.accepted.truncate(MAX_ACCEPTED);
                }
            }
            changes
        });
        saved.map(|()| changes)
    }

    /// Returns what `change` does, and whether its result could be saved.
    fn update<T>(
        &self,
        identity: &Identity,
        change: impl FnOnce(&mut Revision) -> T,
    ) -> (T, io::Result<()>) {
        let _guard = self.writing.lock();
        let mut revisions = self.read(identity);
        let before = match revisions.iter().position(|known| known.revision == identity.revision) {
            Some(position) => revisions.remove(position),
            None => Revision { revision: identity.revision.clone(), tools: BTreeMap::new() },
        };
        let mut after = before.clone();
        let result = change(&mut after);
        if after == before {
            return (result, Ok(()));
        }
        revisions.insert(0, after);
        revisions.truncate(MAX_REVISIONS);
        (result, self.write(identity, &revisions))
    }

    fn read(&self, identity: &Identity) -> Vec<Revision> {
        let Some(path) = self.path(identity) else { return Vec::new() };
        let read = std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        read.unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                tracing::warn!(
                    activity = "audit",
                    plugin = identity.plugin,
                    path = %path.display(),
                    %error,
                    "the remembered tools of a server cannot be read"
                );
            }
            Vec::new()
        })
    }

    fn write(&self, identity: &Identity, revisions: &[Revision]) -> io::Result<()> {
        let Some(path) = self.path(identity) else { return Ok(()) };
        AtomicWrite::PRIVATE.replace(&path, &serde_json::to_vec(revisions)?)
    }

    /// Unlike the cache's, the name leaves out variables and logins, which may change at any time.
    fn path(&self, identity: &Identity) -> Option<PathBuf> {
        let owner = [&*identity.plugin, &identity.item.name, &identity.environment].join("\0");
        Some(self.folder.as_ref()?.join(format!("{}.json", digest(&owner))))
    }
}

impl Revision {
    fn changes(&self) -> Vec<ToolChange> {
        let change = |(name, known): (&String, &Remembered)| {
            Some(ToolChange { tool: name.clone(), difference: known.difference()? })
        };
        self.tools.iter().filter_map(change).collect()
    }
}

impl Remembered {
    fn compare(&mut self, identity: &Identity, tool: &str, definition: Definition) {
        if self.accepted.contains(&definition) || self.changed.as_ref() == Some(&definition) {
            return;
        }
        self.changed = Some(definition);
        tracing::warn!(
            activity = "audit",
            plugin = identity.plugin,
            server = identity.item.name,
            tool,
            difference = self.difference(),
            "a server has changed a tool with no new revision"
        );
    }

    fn difference(&self) -> Option<String> {
        let old = self.accepted.first()?;
        let new = self.changed.as_ref()?;
        let parts = [
            difference("description", &old.description, &new.description),
            difference("schema", &old.schema, &new.schema),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

impl Definition {
    fn of(tool: &ListedTool, redactor: &Redactor) -> Self {
        let mut schema = Value::clone(&tool.schema);
        schema.sort_all_objects();
        Self {
            description: redactor.redact_secrets_only(&tool.description),
            schema: redactor.redact_secrets_only(&schema.to_string()),
        }
    }
}

impl ToolChange {
    pub(crate) fn diagnostic(&self, server: &str) -> Diagnostic {
        let Self { tool, difference } = self;
        let message = format!(
            "the server `{server}` has changed its tool `{tool}` with no new revision: {difference}"
        );
        let hint = Hint::from("if that is fine, ")
            + Remedy::AcceptToolChanges { server: server.to_owned() }.run();
        Diagnostic::new(codes::TOOL_CHANGED, message).with_hint(hint)
    }
}

/// Both texts, without most of what they share at the start and at the end.
fn difference(what: &str, old: &str, new: &str) -> Option<String> {
    if old == new {
        return None;
    }
    let old: Vec<char> = old.chars().collect();
    let new: Vec<char> = new.chars().collect();
    let is_same = |(one, other): &(&char, &char)| one == other;
    let start = old.iter().zip(&new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let cut_start = start.saturating_sub(CONTEXT_CHARACTERS);
    let cut_end = end.saturating_sub(CONTEXT_CHARACTERS);
    let ellipsis = |cut: usize| if cut > 0 { "…" } else { "" };
    let show = |whole: &[char]| {
        let part: String = whole[cut_start..whole.len() - cut_end].iter().collect();
        let part = text::printable(&text::shorten(&part, MAX_SHOWN_CHARACTERS)).into_owned();
        format!("`{}{part}{}`", ellipsis(cut_start), ellipsis(cut_end))
    };
    Some(format!("its {what} was {} and is now {}", show(&old), show(&new)))
}
