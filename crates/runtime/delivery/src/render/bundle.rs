//! A whole plugin in Claude Code's format, generated around the plugin's own files.
//!
//! Those lie one folder down, where Claude Code loads nothing by itself. So it gets only what is
//! written here, whatever kinds of part a later version may add.

use std::path::Path;

use plugwright_manager::delivered;
use plugwright_outcome::LoadedPlugin;
use serde_json::{Map, Value, json};

use super::hooks::by_event;
use super::markdown::Markdown;
use super::names::{is_foreign, slug};
use super::source::{PluginSource, SKILL_FILE, in_copy, short_name, skill_folder};
use super::{Renderer, pretty};
use crate::copy::{PluginCopy, Source};
use crate::disk;
use crate::hooks::PluginHooks;
use crate::ledger::ClaimKind;
use crate::placement::Placement;

const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS: &str = "hooks/hooks.json";

impl<'a> Renderer<'a> {
    pub(super) fn bundle(
        &mut self,
        plugin: &'a LoadedPlugin,
        root: &'a Path,
    ) -> std::io::Result<()> {
        let folder_name = self.bundle_name(&plugin.config_name, plugin.namespace());
        let namesakes = self.plugins.iter().filter(|other| other.namespace() == plugin.namespace());
        let is_plain =
            plugin.namespace().chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let name =
            if is_plain && namesakes.count() == 1 { plugin.namespace() } else { &folder_name };

        let mut servers = Map::new();
        for server in self.usable_servers(plugin) {
            let entry = self.server(self.launcher, plugin, server, &[]).command_and_arguments();
            servers.insert(server.name.clone(), entry);
            self.delivered.servers += 1;
        }
        self.reserve_context(plugin);
        let hooks = self.plugin_hooks(plugin);
        let hooks = by_event(self.hook_entries(self.launcher, &[hooks]).events);

        let mut source = PluginSource::new(self, plugin, root, &json!([name, servers, hooks]))?;
        if !servers.is_empty() {
            source.add(
                ".mcp.json".to_owned(),
                Source::Text(pretty(&json!({ "mcpServers": servers }))),
            );
        }
        if !hooks.is_empty() {
            source.add(HOOKS.to_owned(), Source::Text(pretty(&json!({ "hooks": hooks }))));
        }
        let mut manifest = json!({ "name": name });
        if let Some(own) = &plugin.manifest {
            for (key, value) in [("version", &own.version), ("description", &own.description)] {
                if let Some(value) = value {
                    manifest[key] = json!(value);
                }
            }
        }
        let skill_folders = self.bundle_skills(&mut source, name);
        if !skill_folders.is_empty() {
            manifest["skills"] = json!(skill_folders);
        }
        self.bundle_roles(&mut source);
        self.bundle_extras(&mut source);
        self.rules(&source);
        source.add(MANIFEST.to_owned(), Source::Text(pretty(&manifest)));
        self.place_bundle(&folder_name, source.into_copy());
        Ok(())
    }

    /// A plugin that does not load keeps its guards' entries, so that they deny.
    pub(super) fn bundle_of_guards(&mut self, hooks: PluginHooks<'a>) {
        let id = hooks.id;
        let hooks = by_event(self.hook_entries(self.launcher, &[hooks]).events);
        if hooks.is_empty() {
            return;
        }
        let name = self.bundle_name(id, id.split('@').next().unwrap_or(id));
        let hooks = pretty(&json!({ "hooks": hooks }));
        let folder = self.copies.join(format!("{name}-{}", &disk::digest(&hooks)[..12]));
        let files = [(MANIFEST, pretty(&json!({ "name": name }))), (HOOKS, hooks)];
        let files =
            files.into_iter().map(|(path, text)| (path.to_owned(), Source::Text(text))).collect();
        let copy = PluginCopy { plugin: id.to_owned(), folder, is_trusted: false, files };
        self.place_bundle(&name, copy);
    }

    fn bundle_name(&mut self, id: &str, name: &str) -> String {
        let folder = self.connection.folder.join("skills");
        let candidates = [slug(name), slug(id)];
        let is_taken = |name: &str| is_foreign(&folder.join(name), self.copies);
        self.names.assign(id, &candidates, |name| folder.join(name), is_taken)
    }

    fn place_bundle(&mut self, name: &str, mut copy: PluginCopy) {
        let kind = if self.connection.uses_links() {
            ClaimKind::Link { target: copy.folder.clone() }
        } else {
            copy.files.insert(delivered::MARK.to_owned(), Source::Text(String::new()));
            ClaimKind::Folder { copy: copy.folder.clone(), below: String::new() }
        };
        let path = self.connection.folder.join("skills").join(name);
        self.rendered.placements.push(Placement::folder(&copy.plugin, path, kind));
        self.rendered.copies.push(copy);
    }

    /// Returns the skills' folders, for the manifest.
    fn bundle_skills(&mut self, source: &mut PluginSource<'a>, namespace: &str) -> Vec<String> {
        let plugin = source.plugin;
        let mut folders = Vec::new();
        for skill in plugin.skills.iter().filter(|skill| skill.is_enabled()) {
            let declaration = &skill.declaration;
            let Some((part, mut markdown)) = self.read_skill(source, skill) else { continue };
            self.withhold_if_untrusted(plugin, &part, &mut markdown);
            let name = short_name(plugin, &declaration.name);
            if declaration.allows_implicit_use {
                self.list_skill(format!("{namespace}:{name}"), &declaration.description);
            } else {
                markdown.set("disable-model-invocation", true);
            }
            let Some(folder) = skill_folder(&declaration.path) else {
                let path = free_path(source, "commands", name);
                source.add(path, Source::Text(markdown.text()));
                continue;
            };
            if folder.name() != name || markdown.fields.contains_key("name") {
                markdown.set("name", name);
            }
            // A trusted, linked skill that needs no preparing is read in place, so an edit shows at once.
            let can_be_live =
                plugin.host_parts_trusted && !plugin.is_immutable() && self.connection.uses_links();
            let file = if can_be_live && Markdown::read(&skill.path).as_ref() == Ok(&markdown) {
                Source::Link(skill.path.clone())
            } else {
                // OpenCode searches Claude Code's folder too, and a skill that has a name there
                // would race with its own of that name. Claude Code goes by the folder's name.
                if folder.name() == name {
                    markdown.fields.shift_remove("name");
                }
                Source::Text(markdown.text())
            };
            source.add(format!("{}/{SKILL_FILE}", in_copy(&folder)), file);
            folders.push(format!("./{}", in_copy(&folder)));
        }
        folders
    }

    fn bundle_roles(&mut self, source: &mut PluginSource<'a>) {
        let plugin = source.plugin;
        for role in plugin.agents.iter() {
            let name = short_name(plugin, &role.name);
            let part = format!("subagent `{name}`");
            let mut markdown = match source.read(&role.path) {
                Ok(markdown) => markdown,
                Err(cause) => {
                    self.lose(&plugin.config_name, part, format!("it cannot be read: {cause}"));
                    continue;
                }
            };
            let is_read_only = markdown.fields.get("readonly").is_some_and(|flag| *flag == true);
            self.withhold_if_untrusted(plugin, &part, &mut markdown);
            markdown.set("name", name.rsplit(':').next().unwrap_or(name));
            if !markdown.fields.get("description").is_some_and(Value::is_string) {
                markdown.set("description", role.description.as_str());
            }
            // Claude Code would miss a limit under a key in another letter case.
            if is_read_only {
                markdown.set("tools", super::roles::allowed_tools(role, true));
            } else if let Some(tools) = &role.tools {
                markdown.set("tools", tools.clone());
            }
            if !role.disallowed_tools.is_empty() {
                markdown.set("disallowedTools", role.disallowed_tools.clone());
            }
            let path = free_path(source, "agents", name);
            source.add(path, Source::Text(markdown.text()));
            self.delivered.subagents += 1;
        }
    }

    fn withhold_if_untrusted(
        &mut self,
        plugin: &LoadedPlugin,
        part: &str,
        markdown: &mut Markdown,
    ) {
        if plugin.host_parts_trusted {
            return;
        }
        if markdown.has_running_keys() {
            self.lose_running_keys(plugin, part);
        }
        markdown.remove_running_parts();
    }
}

/// The file for the part `a:b`, which is `a/b.md` below `folder`.
fn free_path(source: &PluginSource<'_>, folder: &str, name: &str) -> String {
    let file_name = |part: &str| {
        let is_safe = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        let is_usable =
            part.len() < 200 && part.contains(char::is_alphanumeric) && part.chars().all(is_safe);
        if is_usable { part.to_owned() } else { slug(part) }
    };
    let mut stem = name.split(':').map(file_name).collect::<Vec<_>>().join("/");
    while source.has(&format!("{folder}/{stem}.md")) {
        stem.push('_');
    }
    format!("{folder}/{stem}.md")
}
