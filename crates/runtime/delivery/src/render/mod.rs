//! Works out what an agent's folder should hold for the plugins of a snapshot. It writes nothing.

mod bundle;
mod extras;
mod hooks;
pub(crate) mod markdown;
mod names;
mod roles;
mod rules;
mod servers;
mod skills;
mod source;
mod suggestions;
pub(crate) mod template;
mod tree;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use plugwright_manager::Snapshot;
use plugwright_manifest::{Diagnostic, Remedy};
use plugwright_outcome::LoadedPlugin;
use serde_json::{Value, json};

pub(crate) use self::names::is_foreign;
use self::names::{Names, slug};
pub(crate) use self::roles::{Role, ToolNames};
pub(crate) use self::rules::Rule;
pub(crate) use self::servers::Server;
pub(crate) use self::skills::Command;
use self::source::PluginSource;
pub use self::suggestions::{ListedSkill, SkillList};
use crate::agents::{Agent, Format, HookPlace, Parts};
use crate::copy::PluginCopy;
use crate::ledger::Ledger;
use crate::placement::Placement;
use crate::report::{Delivered, Loss, Report};
use crate::settings::{Entry, LINES, WantedSettings};
use crate::{Connection, Launcher, codes, disk};

/// All that one connection should have in place.
#[derive(Debug, Default)]
pub(crate) struct Rendered {
    pub(crate) copies: Vec<PluginCopy>,
    pub(crate) placements: Vec<Placement>,
    pub(crate) settings: BTreeMap<PathBuf, WantedSettings>,
    pub(crate) has_linked_plugins: bool,
    /// Whether a part could not have a name because of a file that the ledger does not claim.
    pub(crate) has_avoided_files: bool,
}

pub(crate) struct Input<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) ledger: &'a Ledger,
    pub(crate) launcher: &'a Launcher,
    /// The folder for this agent's copies.
    pub(crate) copies: &'a Path,
    /// For a project: the plugins that the user's own connection to this agent delivers.
    pub(crate) users_plugins: &'a BTreeSet<String>,
    /// Whether to name parts as if the agent's folder had no files that the ledger does not claim.
    pub(crate) ignores_files: bool,
}

struct Renderer<'a> {
    agent: &'static Agent,
    connection: &'a Connection,
    snapshot: &'a Snapshot,
    plugins: Vec<&'a LoadedPlugin>,
    launcher: &'a Launcher,
    /// The launcher for settings files, which a project commits.
    settings_launcher: Launcher,
    copies: &'a Path,
    /// The folder of skills that several agents read, and that other tools write to.
    shared_skills: PathBuf,
    /// The servers in the agent's settings, once they have been read.
    present_servers: Option<Value>,
    names: Names<'a>,
    ignores_files: bool,
    /// The file that is read to the model at the start of a session, by plugin.
    contexts: BTreeMap<&'a str, PathBuf>,
    has_read_only_roles: bool,
    /// The delivered skills that the model may choose.
    listed_skills: Vec<ListedSkill>,
    /// The count of the plugin that is being rendered.
    delivered: Delivered,
    rendered: Rendered,
    report: &'a mut Report,
}

pub(crate) fn render<'a>(input: &Input<'a>, report: &'a mut Report) -> Rendered {
    let connection = &input.ledger.connection;
    let config = input.snapshot.config();
    let is_in_scope = |plugin: &&LoadedPlugin| {
        connection.is_user() || plugin.id.as_ref().is_some_and(|id| config.is_pinned(id))
    };
    let plugins = input.snapshot.outcome().plugins().iter().filter(is_in_scope);
    let plugins: Vec<_> = plugins.filter(|plugin| plugin.enabled).collect();
    let base = connection.project.clone().or_else(std::env::home_dir).unwrap_or_default();
    let mut renderer = Renderer {
        agent: Agent::of(connection.agent),
        connection,
        snapshot: input.snapshot,
        launcher: input.launcher,
        settings_launcher: if connection.is_user() {
            input.launcher.clone()
        } else {
            Launcher::portable()
        },
        copies: input.copies,
        shared_skills: base.join(".agents").join("skills"),
        present_servers: None,
        names: Names::new(
            input.ledger,
            plugins.iter().map(|plugin| &*plugin.config_name).collect(),
        ),
        ignores_files: input.ignores_files,
        plugins,
        contexts: BTreeMap::new(),
        has_read_only_roles: false,
        listed_skills: Vec::new(),
        delivered: Delivered::default(),
        rendered: Rendered::default(),
        report,
    };
    renderer.all_plugins(input.users_plugins);
    if !connection.is_user() {
        renderer.keep_out_of_git();
    }
    renderer.rendered
}

impl<'a> Renderer<'a> {
    fn all_plugins(&mut self, users_plugins: &BTreeSet<String>) {
        let agent = self.connection.agent;
        let mut native = (self.agent.native_plugins)(&self.connection.folder);
        if !self.connection.is_user()
            && let Ok(users) = Connection::user(agent)
        {
            native.extend((self.agent.native_plugins)(&users.folder));
        }
        let mut hooks = Vec::new();
        for plugin in self.plugins.clone() {
            let id = &plugin.config_name;
            if native
                .iter()
                .any(|name| name == plugin.namespace() || id.split('@').next() == Some(name))
            {
                let reason =
                    format!("{agent} has installed it itself; remove it there to get this one");
                self.lose(id, "the whole plugin", reason);
                continue;
            }
            self.delivered = Delivered { plugin: id.clone(), ..Delivered::default() };
            let parts = self.agent.parts.as_ref();
            if users_plugins.contains(id) {
                self.lose(
                    id,
                    "the project's copy",
                    format!("{agent} gets the user's in every folder"),
                );
                // What is committed must not depend on one teammate's own plugins.
                let Some(parts) = parts else { continue };
                self.server_entries(plugin, &parts.servers);
                self.has_read_only_roles |=
                    plugin.agents.iter().any(roles::lists_only_reading_tools);
                if !matches!(parts.hooks, HookPlace::Settings { .. }) {
                    continue;
                }
            } else if let Err(cause) = self.plugin(plugin) {
                self.lose(id, "the whole plugin", cause);
                if parts.is_none() {
                    let guards = self.plugin_hooks(plugin);
                    self.bundle_of_guards(guards);
                }
            }
            if parts.is_some() {
                hooks.push(self.plugin_hooks(plugin));
            }
            self.report.plugins.push(std::mem::take(&mut self.delivered));
        }
        if let Some(parts) = &self.agent.parts {
            // Damage to the home can take a plugin out of the config, and its guards must still deny.
            hooks.extend(self.unlisted_guards());
            self.place_hooks(parts, &hooks);
        } else {
            for guards in self.unlisted_guards() {
                self.bundle_of_guards(guards);
            }
            self.bundle_of_suggestions();
        }
    }

    /// The error says why nothing of the plugin is delivered.
    fn plugin(&mut self, plugin: &'a LoadedPlugin) -> Result<(), String> {
        let (None, Some(root)) = (&plugin.error, &plugin.root) else {
            let cause = plugin.error.as_ref().map_or("it has no files", Diagnostic::message);
            return Err(format!("it does not load: {cause}"));
        };
        self.rendered.has_linked_plugins |= !plugin.is_immutable();
        let result = match &self.agent.parts {
            Some(parts) => self.parts(plugin, root, parts),
            None => self.bundle(plugin, root),
        };
        self.lose_extras(plugin);
        result.map_err(|error| {
            let message = format!("the files of `{}` cannot be read: {error}", plugin.config_name);
            self.report.diagnostics.push(Diagnostic::new(codes::DELIVERY_FAILED, message));
            format!("its files cannot be read: {error}")
        })
    }

    fn parts(&mut self, plugin: &'a LoadedPlugin, root: &'a Path, parts: &Parts) -> io::Result<()> {
        let skills = self.name_skills(plugin, parts);
        let in_copy = skills.iter().filter(|skill| !skill.is_command_file);
        let names: Vec<_> =
            in_copy.map(|skill| (&skill.skill.declaration.name, &skill.name)).collect();
        let mut source = PluginSource::new(self, plugin, root, &json!(names))?;
        for skill in &skills {
            self.skill(&mut source, skill, parts);
        }
        let servers = self.server_entries(plugin, &parts.servers);
        self.roles(&source, &parts.roles, &servers);
        self.reserve_context(plugin);
        self.rules(&source);
        self.rendered.copies.push(source.into_copy());
        Ok(())
    }

    fn file_path<Part>(&self, name: &str, format: &Format<Part>) -> PathBuf {
        self.connection.folder.join(format.folder).join(format!("{name}{}", format.suffix))
    }

    fn file_name<Part>(
        &mut self,
        plugin: &LoadedPlugin,
        name: &str,
        format: &Format<Part>,
    ) -> String {
        let folder = self.connection.folder.join(format.folder);
        let path_of = |name: &str| folder.join(format!("{name}{}", format.suffix));
        let mut candidates = candidates(plugin, name).to_vec();
        candidates.retain(|name| !format.reserved.contains(&name.as_str()));
        self.free_file_name(&plugin.config_name, &candidates, path_of)
    }

    fn free_file_name(
        &mut self,
        plugin: &str,
        candidates: &[String],
        path_of: impl Fn(&str) -> PathBuf,
    ) -> String {
        let has_avoided_files = Cell::from_mut(&mut self.rendered.has_avoided_files);
        let ignores_files = self.ignores_files;
        let is_taken = |name: &str| {
            let is_taken = !ignores_files && disk::is_present(&path_of(name));
            if is_taken {
                has_avoided_files.set(true);
            }
            is_taken
        };
        self.names.assign(plugin, candidates, &path_of, is_taken)
    }

    /// Returns whether the agent's format can express the part, which `label` names for the user.
    fn place_document<Part>(
        &mut self,
        plugin: &LoadedPlugin,
        label: &str,
        name: &str,
        format: &Format<Part>,
        part: &Part,
    ) -> bool {
        let id = &plugin.config_name;
        let document = match (format.render)(part) {
            Ok(document) => document,
            Err(reason) => {
                self.lose(id, label, format!("it is left out: {reason}"));
                return false;
            }
        };
        if let Some(caveat) = document.caveat {
            self.lose(id, label, caveat);
        }
        self.rendered.placements.push(Placement::file(
            id,
            self.file_path(name, format),
            document.text,
        ));
        true
    }

    fn settings(&mut self, file: PathBuf, seed: &'static str) -> &mut WantedSettings {
        let wanted = WantedSettings { seed, ..WantedSettings::default() };
        self.rendered.settings.entry(file).or_insert(wanted)
    }

    /// Delivered files hold paths of this machine. Settings entries do not, and may be committed.
    fn keep_out_of_git(&mut self) {
        let folder = &self.connection.folder;
        let mut lines = Vec::new();
        for placement in &self.rendered.placements {
            if let Ok(path) = placement.claim.path.strip_prefix(folder) {
                lines.push(format!("/{}", path.to_string_lossy().replace('\\', "/")));
            }
        }
        if lines.is_empty() {
            return;
        }
        lines.insert(0, "/.gitignore".to_owned());
        let entry = |line: String| Entry {
            plugin: String::new(),
            container: vec![LINES.to_owned()],
            name: None,
            value: Value::String(line),
        };
        self.settings(folder.join(".gitignore"), "").entries =
            lines.into_iter().map(entry).collect();
    }

    fn lose(&mut self, plugin: &str, part: impl Into<String>, reason: impl Into<String>) {
        self.report.lost.push(Loss {
            plugin: plugin.to_owned(),
            part: part.into(),
            reason: reason.into(),
        });
    }

    fn lose_untrusted(&mut self, plugin: &LoadedPlugin, part: impl Into<String>) {
        let id = &plugin.config_name;
        if plugin.trusted && plugin.sandbox.is_some() {
            return self.lose(id, part, "the agent would run it outside the plugin's sandbox");
        }
        let trust = Remedy::Trust { plugin: id.clone() }.run();
        self.lose(id, part, format!("not trusted; {trust}"));
    }

    fn lose_running_keys(&mut self, plugin: &LoadedPlugin, part: &str) {
        let part = format!("permissions and hooks of {part}");
        if self.agent.parts.is_none() {
            return self.lose_untrusted(plugin, part);
        }
        self.lose(&plugin.config_name, part, "only Claude Code takes them from front matter");
    }
}

/// The names that a part may have in an agent, best first.
fn candidates(plugin: &LoadedPlugin, name: &str) -> [String; 3] {
    let prefixed = |prefix: &str| slug(&format!("{prefix}-{name}"));
    [slug(name), prefixed(plugin.namespace()), prefixed(&plugin.config_name)]
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}
