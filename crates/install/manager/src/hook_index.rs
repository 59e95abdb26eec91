//! Which plugins have hooks on which events, so that a process can fire one event without a load.
//!
//! The index decides only which plugins are loaded, never what they answer. It holds while the
//! files that it was made from keep their status. It is not made while a guard is broken or a project
//! needs attention, and without it every plugin is loaded.

use std::path::PathBuf;

use plugwright_manifest::{CodingAgent, PluginId};
use plugwright_outcome::LoadedPlugin;
use plugwright_store::{FileStatus, PluginStatus, PluginStore};
use serde::{Deserialize, Serialize};

use crate::guards::has_unreadable_hooks;
use crate::home::{Home, MANIFEST, checkouts_of};
use crate::load::CacheFile;
use crate::project::LOCK;
use crate::snapshot::Snapshots;
use crate::trust::{TrustFile, guard_record_path, read_trust, trust_path};

/// A plugin that has hooks, or that must be loaded to tell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HookListener {
    /// Its key in the config.
    pub plugin: String,
    /// The name in its manifest.
    pub name: String,
    /// Whether it is certain that the user has not trusted it, so that none of its hooks can run.
    pub is_untrusted: bool,
    /// `None` if they are not known.
    events: Option<Vec<String>>,
}

/// The index of one home, as one agent sees it in one project.
struct HookIndex<'a> {
    home: &'a Home,
    file: CacheFile,
    /// The files that decide which plugins are in use and trusted.
    inputs: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Content {
    statuses: Statuses,
    listeners: Vec<HookListener>,
}

#[derive(Serialize, Deserialize)]
struct Statuses {
    inputs: Vec<(PathBuf, FileStatus)>,
    /// The plugins of which several revisions are trusted. Only these can get another hook that runs
    /// while every input stays the same, as when a rollback is killed before it renews the stamp.
    plugins: Vec<(PluginId, PluginStatus)>,
}

pub(crate) fn narrow_to_listeners(
    snapshots: &Snapshots<'_>,
    is_wanted: impl Fn(&HookListener) -> bool,
) -> Option<Vec<HookListener>> {
    let loader = snapshots.loader;
    loader.set_listeners(None);
    if loader.has_remote_plugins() {
        return None;
    }
    let index = HookIndex::new(snapshots.home, loader.agent);
    let Some(mut listeners) = index.read() else {
        // Every plugin is loaded for the index, so there is nothing to gain by narrowing.
        return Some(index.renew(snapshots)?.into_iter().filter(is_wanted).collect());
    };
    listeners.retain(is_wanted);
    loader.set_listeners(Some(listeners.iter().map(|listener| listener.plugin.clone()).collect()));
    Some(listeners)
}

impl<'a> HookIndex<'a> {
    fn new(home: &'a Home, agent: Option<CodingAgent>) -> Self {
        let mut name = format!("hooks-{}", agent.map_or("default", CodingAgent::key));
        let mut inputs = vec![
            home.config_path(),
            home.store.stamp_path(),
            trust_path(home),
            guard_record_path(home),
        ];
        inputs.extend(home.requirements_files());
        if let Some(root) = home.project_root() {
            name = format!("{name}-{}", PluginStore::project_key(&root));
            inputs.extend([root.join(MANIFEST), root.join(LOCK), home.store.pins_path(&root)]);
            inputs.extend(checkouts_of(&root).iter().map(|other| home.store.pins_path(other)));
        }
        Self { home, file: CacheFile::new(home, name), inputs }
    }

    /// The listeners, if the index is sound and current.
    fn read(&self) -> Option<Vec<HookListener>> {
        let (Content { statuses, listeners }, _) = self.file.read()?;
        let is_current = statuses.inputs.iter().map(|(path, _)| path).eq(&self.inputs)
            && statuses.inputs.iter().all(|(path, status)| status.matches(path))
            && statuses.plugins.iter().all(|(id, status)| self.home.store.has_status(id, status));
        if is_current { Some(listeners) } else { None }
    }

    /// Makes the index from a new snapshot, if the home's state allows one.
    fn renew(&self, snapshots: &Snapshots<'_>) -> Option<Vec<HookListener>> {
        // Each status is taken before its file is read, so a change in between outdates the index.
        let inputs = self.inputs.iter().map(|path| Some((path.clone(), FileStatus::of(path)?)));
        let inputs = inputs.collect::<Option<_>>()?;
        let trust = read_trust(self.home).ok()?;
        let watched = trust.plugins_with_several_revisions().filter_map(|id| id.parse().ok());
        let plugins = watched.map(|id| self.home.store.status(&id).map(|status| (id, status)));
        let statuses = Statuses { inputs, plugins: plugins.collect::<Option<_>>()? };

        let snapshot = snapshots.fresh_snapshot().ok()?;
        let needs_attention = snapshot.config().project_warnings().next().is_some();
        if needs_attention || !snapshot.broken_guards().is_empty() {
            return None;
        }
        let enabled = snapshot.outcome().plugins().iter().filter(|plugin| plugin.enabled);
        let listeners = enabled.filter_map(|plugin| HookListener::of(plugin, &trust)).collect();
        let content = Content { statuses, listeners };
        // A home without plugins loads at once, and must not be created by a reader.
        if !snapshot.outcome().plugins().is_empty() {
            self.file.save(&content, &[]);
        }
        Some(content.listeners)
    }
}

impl HookListener {
    fn of(plugin: &LoadedPlugin, trust: &TrustFile) -> Option<Self> {
        let was_trusted = trust.knows(&plugin.config_name);
        let is_settled = plugin.error.is_none()
            && plugin.is_immutable()
            && plugin.trusted == was_trusted
            && !has_unreadable_hooks(plugin);
        let mut events: Vec<_> = plugin.hook_handlers().map(|hook| hook.event.clone()).collect();
        events.sort();
        events.dedup();
        if is_settled && events.is_empty() {
            return None;
        }
        Some(Self {
            plugin: plugin.config_name.clone(),
            name: plugin.namespace().to_owned(),
            is_untrusted: is_settled && !was_trusted,
            events: if is_settled { Some(events) } else { None },
        })
    }

    /// Whether it may have a hook on an event that `is_wanted` accepts.
    pub fn may_handle(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.events.as_ref().is_none_or(|events| events.iter().any(|event| is_wanted(event)))
    }
}
