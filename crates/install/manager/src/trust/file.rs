//! `state/trust.json`: for each plugin, the identities that the user has trusted.
//!
//! An identity that is trusted only inside the sandbox is stored with a prefix, and never without.
//! So whatever loses that entry, or does not know the prefix, finds no trust at all. The permissions
//! that the user has consented to are entries of the same set.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use plugwright_manifest::{Diagnostic, McpServerDeclaration, Permission, Permissions, Remedy};
use plugwright_outcome::{LoadedPlugin, PluginHookSource};
use plugwright_store::{StoreError, StoreWriter};
use serde::{Deserialize, Serialize};

use super::guard_record::read_guard_record;
use super::readings::MODEL_HOOKS_PREFIX;
use super::sandbox::SandboxDefaults;
use super::{TrustReview, is_declared_identity};
use crate::home::Home;
use crate::{ManagerError, Progress, codes};

const FORMAT: u32 = 1;
const SANDBOXED_PREFIX: &str = "sandboxed:";
const PERMISSION_PREFIX: &str = "permission:";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrustFile {
    format: u32,
    trusted: BTreeMap<String, BTreeSet<String>>,
    /// What decides a review besides this file. Only [`trust_to_change`] fills it in.
    #[serde(skip)]
    pub(super) defaults: SandboxDefaults,
}

pub(crate) enum TrustFault {
    /// The next grant replaces it.
    Damaged(PathBuf, serde_json::Error),
    /// It may be sound, so it is never replaced.
    Inaccessible(StoreError),
}

impl TrustFault {
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Damaged(path, cause) => format!("`{}` is damaged: {cause}", path.display()),
            Self::Inaccessible(error) => error.to_string(),
        }
    }

    /// The fix, unless it is to trust the plugin again.
    pub(crate) fn hint(&self) -> Option<String> {
        match self {
            Self::Damaged(..) => None,
            Self::Inaccessible(error) => {
                Some(error.hint().unwrap_or_else(|| "make that file readable".to_owned()))
            }
        }
    }

    pub(crate) fn warning(&self) -> Diagnostic {
        Diagnostic::new(codes::TRUST_UNREADABLE, format!("nothing is trusted: {}", self.cause()))
            .with_hint(self.hint().unwrap_or_else(|| "trust the plugin again".to_owned()))
    }
}

impl TrustFile {
    const EMPTY: Self =
        Self { format: FORMAT, trusted: BTreeMap::new(), defaults: SandboxDefaults::NONE };

    pub(crate) fn contains(&self, name: &str, identity: &str) -> bool {
        self.has_entry(name, identity) || self.is_sandboxed(name, identity)
    }

    /// Whether this identity is trusted only inside the sandbox.
    pub(super) fn is_sandboxed(&self, name: &str, identity: &str) -> bool {
        self.has_entry(name, &format!("{SANDBOXED_PREFIX}{identity}"))
    }

    /// Whether some revision of this plugin is.
    pub(super) fn has_sandboxed_revision(&self, name: &str) -> bool {
        self.entries(name).any(|entry| entry.starts_with(SANDBOXED_PREFIX))
    }

    /// Every permission that the user has consented to, for any revision.
    pub(super) fn permissions(&self, name: &str) -> Permissions {
        let shown = self.entries(name).filter_map(|entry| entry.strip_prefix(PERMISSION_PREFIX));
        shown.filter_map(Permission::from_shown).collect()
    }

    fn has_entry(&self, name: &str, entry: &str) -> bool {
        self.trusted.get(name).is_some_and(|entries| entries.contains(entry))
    }

    fn entries(&self, name: &str) -> impl Iterator<Item = &String> {
        self.trusted.get(name).into_iter().flatten()
    }

    /// Marks what of a plugin the user has trusted. A trusted plugin loses each server, process and
    /// hook whose own identity is not trusted.
    pub(crate) fn apply_to(&self, plugin: &mut LoadedPlugin) {
        let name = &plugin.config_name;
        let covers = |further: &Option<String>| {
            further.as_ref().is_none_or(|identity| self.contains(name, identity))
        };
        let is_trusted = plugin.identity.is_some() && covers(&plugin.identity);
        plugin.trusted = is_trusted;
        plugin.host_parts_trusted = is_trusted;
        if !is_trusted {
            return;
        }
        for reading in Arc::make_mut(&mut plugin.readings) {
            reading.is_trusted = covers(&reading.identity);
            let covers_all = reading.identities().all(|identity| self.contains(name, identity));
            reading.is_wholly_trusted = covers_all;
            if reading.dialect == plugin.read_for {
                plugin.trusted = reading.is_trusted;
                plugin.host_parts_trusted =
                    reading.is_trusted && covers(&reading.host_parts_identity);
                let is_covered = |server: &McpServerDeclaration| {
                    covers(&reading.server_identities.get(&server.name).cloned())
                };
                plugin.components.mcp_servers.retain(is_covered);
                if !covers(&reading.model_hooks_identity) {
                    self.withhold_model_hooks(name, &mut plugin.components.hooks);
                }
                if !covers(&reading.processes_identity) {
                    plugin.components.processes = Arc::default();
                }
            }
        }
    }

    fn withhold_model_hooks(&self, name: &str, sources: &mut [PluginHookSource]) {
        // A user who trusted an earlier wording relies on the guard, so its calls must stop.
        let is_relied_on = self.entries(name).any(|entry| entry.contains(MODEL_HOOKS_PREFIX));
        let handlers = sources.iter_mut().flat_map(|source| &mut source.handlers);
        for handler in handlers.filter(|handler| handler.needs_model()) {
            handler.blocks_on_failure |= is_relied_on && handler.guard().is_some();
            handler.withhold("it asks a model, and its prompt has not been trusted");
        }
    }

    /// Whether any revision of this plugin was ever trusted.
    pub(crate) fn knows(&self, name: &str) -> bool {
        self.trusted.contains_key(name)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.trusted.is_empty()
    }

    /// The plugins of which some revision is trusted.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = &str> {
        self.trusted.keys().map(String::as_str)
    }

    /// The plugins of which more than one revision is trusted.
    pub(crate) fn plugins_with_several_revisions(&self) -> impl Iterator<Item = &str> {
        let is_revision = |entry: &&String| {
            let identity = entry.strip_prefix(SANDBOXED_PREFIX).unwrap_or(entry);
            identity.starts_with("sha256:") || is_declared_identity(identity)
        };
        self.plugins().filter(move |name| self.entries(name).filter(is_revision).count() > 1)
    }

    pub(crate) fn grant(&mut self, review: &TrustReview) {
        let entries = self.trusted.entry(review.id().to_string()).or_default();
        let Some(permissions) = review.sandbox() else {
            for identity in review.identities() {
                entries.remove(&format!("{SANDBOXED_PREFIX}{identity}"));
                entries.insert(identity.clone());
            }
            return;
        };
        // The other revisions go in too, or a rollback or a project's pin would lead out again.
        let confined = |entry: &String| {
            if entry.starts_with(SANDBOXED_PREFIX) || entry.starts_with(PERMISSION_PREFIX) {
                entry.clone()
            } else {
                format!("{SANDBOXED_PREFIX}{entry}")
            }
        };
        *entries = entries.iter().chain(review.identities()).map(confined).collect();
        entries.extend(permissions.iter().map(|one| format!("{PERMISSION_PREFIX}{one}")));
    }

    /// Trusts `new` exactly as far as `old` is trusted, in the sandbox or outside. The two must
    /// have the same files and declarations, so that their identities correspond one to one.
    pub(crate) fn carry_over(&mut self, old: &TrustReview, new: &TrustReview) {
        let Some(entries) = self.trusted.get_mut(new.id().as_str()) else { return };
        for (old, new) in old.identities().zip(new.identities()) {
            for prefix in ["", SANDBOXED_PREFIX] {
                if entries.contains(&format!("{prefix}{old}")) {
                    entries.insert(format!("{prefix}{new}"));
                }
            }
        }
    }

    pub(crate) fn revoke(&mut self, name: &str) {
        self.trusted.remove(name);
    }
}

pub(crate) fn trust_path(home: &Home) -> PathBuf {
    home.state("trust.json")
}

pub(crate) fn read_trust(home: &Home) -> Result<TrustFile, TrustFault> {
    let path = trust_path(home);
    let bytes = match std::fs::read(&path) {
        Ok(bytes) => bytes,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(TrustFile::EMPTY),
        Err(cause) => {
            return Err(TrustFault::Inaccessible(StoreError::io("read", path, cause)));
        }
    };
    StoreError::check_format(&path, &bytes, FORMAT).map_err(TrustFault::Inaccessible)?;
    serde_json::from_slice(&bytes).map_err(|cause| TrustFault::Damaged(path, cause))
}

/// The record to base a review on.
pub(crate) fn trust_to_change(home: &Home) -> Result<TrustFile, ManagerError> {
    Ok(TrustFile { defaults: SandboxDefaults::read(home)?, ..sound_or_empty(home)? })
}

fn sound_or_empty(home: &Home) -> Result<TrustFile, ManagerError> {
    match read_trust(home) {
        Ok(trust) => Ok(trust),
        Err(TrustFault::Damaged(..)) => Ok(TrustFile::EMPTY),
        Err(TrustFault::Inaccessible(error)) => Err(error.into()),
    }
}

/// Changes the record, and returns it as it then is.
pub(crate) fn edit_trust(
    home: &Home,
    writer: &StoreWriter<'_>,
    edit: impl FnOnce(&mut TrustFile),
) -> Result<TrustFile, ManagerError> {
    let before = sound_or_empty(home)?;
    let mut after = before.clone();
    edit(&mut after);
    if after == before {
        return Ok(after);
    }
    let loss = if before.is_empty() { lost_trust(home, &after) } else { None };
    let json = serde_json::json!(after);
    writer.replace_file(&trust_path(home), format!("{json:#}\n").as_bytes())?;
    if let Some(warning) = &loss {
        home.report(Progress::TrustLost { warning });
    }
    Ok(after)
}

/// Names the plugins that were trusted before the record was damaged, and that `new` lacks.
fn lost_trust(home: &Home, new: &TrustFile) -> Option<Diagnostic> {
    let others = match read_guard_record(home) {
        Some(record) => {
            let mut lost = record.plugins();
            lost.retain(|name| !new.knows(name));
            if lost.is_empty() {
                return None;
            }
            lost.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
        }
        None if read_trust(home).is_err() => "every other plugin".to_owned(),
        None => return None,
    };
    let message = format!(
        "`{}` was damaged or missing, so your trust in {others} is lost",
        trust_path(home,).display()
    );
    let hint = Remedy::TrustAgain.worded("run {} for each")
        + "; until then, calls that it guards are denied";
    Some(Diagnostic::new(codes::TRUST_LOST, message).with_hint(hint))
}
