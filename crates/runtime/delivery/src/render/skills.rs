//! Skills and commands, for an agent that takes them one by one.

use std::fs;
use std::path::Path;

use plugwright_manager::delivered;
use plugwright_manifest::SkillKind;
use plugwright_outcome::{LoadedPlugin, LoadedSkill};

use super::markdown::Markdown;
use super::names::{is_foreign, slug};
use super::source::{PluginSource, SKILL_FILE, in_copy, short_name, skill_folder};
use super::{Renderer, template};
use crate::agents::{ManualSkills, Parts};
use crate::copy::Source;
use crate::ledger::ClaimKind;
use crate::placement::Placement;

const POLICY_FILE: &str = "agents/openai.yaml";
const MANUAL_POLICY: &str = "policy:\n  allow_implicit_invocation: false\n";
const ARGUMENTS_NOTE: &str =
    "\n\nIn this text, `$ARGUMENTS` stands for what the user wrote along with this skill's name.\n";

pub(crate) struct Command {
    pub(crate) description: String,
    pub(crate) body: String,
    /// Whether the shell commands in the body may run.
    pub(crate) may_run: bool,
}

/// A skill or command with its name in the agent.
pub(super) struct NamedSkill<'a> {
    pub(super) skill: &'a LoadedSkill,
    pub(super) name: String,
    pub(super) is_command_file: bool,
}

impl<'a> Renderer<'a> {
    pub(super) fn name_skills(
        &mut self,
        plugin: &'a LoadedPlugin,
        parts: &Parts,
    ) -> Vec<NamedSkill<'a>> {
        let mut skills: Vec<_> = plugin.skills.iter().filter(|skill| skill.is_enabled()).collect();
        // A skill has the first right to a name that a command shares.
        skills.sort_by_key(|skill| skill.declaration.kind == SkillKind::Command);
        let mut named = Vec::new();
        for skill in skills {
            let declaration = &skill.declaration;
            let own_name = short_name(plugin, &declaration.name);
            let cannot_be_manual = !declaration.allows_implicit_use
                && parts.manual_skills == ManualSkills::Unsupported;
            if let Some(format) = &parts.commands
                && (declaration.kind == SkillKind::Command || cannot_be_manual)
            {
                let name = self.file_name(plugin, own_name, format);
                named.push(NamedSkill { skill, name, is_command_file: true });
                continue;
            }
            let twin = self.shared_skills.join(slug(own_name)).join(SKILL_FILE);
            if has_same_content(&twin, &skill.path) {
                let reason =
                    format!("the agent has it already, in `{}`", self.shared_skills.display());
                self.lose(&plugin.config_name, format!("skill `{own_name}`"), reason);
                continue;
            }
            let folder = self.connection.folder.join("skills");
            let is_taken = |name: &str| {
                is_foreign(&folder.join(name), self.copies)
                    || self.shared_skills.join(name).exists()
            };
            let candidates = super::candidates(plugin, own_name);
            let name = self.names.assign(
                &plugin.config_name,
                &candidates,
                |name| folder.join(name),
                is_taken,
            );
            named.push(NamedSkill { skill, name, is_command_file: false });
        }
        named
    }

    pub(super) fn skill(
        &mut self,
        source: &mut PluginSource<'a>,
        named: &NamedSkill<'a>,
        parts: &Parts,
    ) {
        let plugin = source.plugin;
        let declaration = &named.skill.declaration;
        let Some((part, mut markdown)) = self.read_skill(source, named.skill) else { return };
        if markdown.has_running_keys() {
            self.lose_running_keys(plugin, &part);
        }
        markdown.keep_inert_keys();
        markdown.body = source.anchor_paths(&markdown.body, &declaration.path);
        match &parts.commands {
            Some(format) if named.is_command_file => {
                let mut body = markdown.body;
                if let Some(folder) = skill_folder(&declaration.path) {
                    let folder = folder.under(&source.delivered_root());
                    body =
                        format!("Relative paths below start in `{}`.\n\n{body}", folder.display());
                }
                let description = declaration.description.clone();
                let command = Command { description, body, may_run: plugin.host_parts_trusted };
                self.place_document(plugin, &part, &named.name, format, &command);
            }
            _ => self.place_skill(source, named, markdown, parts),
        }
    }

    /// Reads a skill or command, counts it, and reports a shell command that is withheld.
    pub(super) fn read_skill(
        &mut self,
        source: &PluginSource<'_>,
        skill: &LoadedSkill,
    ) -> Option<(String, Markdown)> {
        let plugin = source.plugin;
        let is_command = skill.declaration.kind == SkillKind::Command;
        let kind = if is_command { "command" } else { "skill" };
        let part = format!("{kind} `{}`", short_name(plugin, &skill.declaration.name));
        let markdown = match source.read_skill(skill) {
            Ok(markdown) => markdown,
            Err(cause) => {
                self.lose(&plugin.config_name, part, format!("it cannot be read: {cause}"));
                return None;
            }
        };
        if !plugin.host_parts_trusted && template::has_shell(&markdown.body) {
            self.lose_untrusted(plugin, format!("shell commands in {part}"));
        }
        if is_command {
            self.delivered.commands += 1;
        } else {
            self.delivered.skills += 1;
        }
        Some((part, markdown))
    }

    fn place_skill(
        &mut self,
        source: &mut PluginSource<'a>,
        named: &NamedSkill<'a>,
        mut markdown: Markdown,
        parts: &Parts,
    ) {
        let plugin = source.plugin;
        let declaration = &named.skill.declaration;
        let is_command = declaration.kind == SkillKind::Command;
        markdown.set("name", named.name.as_str());
        let description = markdown.fields.get("description").and_then(|text| text.as_str());
        if description.is_none_or(|text| text.trim().is_empty()) {
            markdown.set("description", declaration.description.as_str());
        }
        let is_manual =
            (is_command && !parts.offers_commands_to_model) || !declaration.allows_implicit_use;
        if is_manual {
            markdown.set("disable-model-invocation", true);
        } else {
            self.list_skill(named.name.clone(), &declaration.description);
        }
        markdown.body = template::as_plain_text(&markdown.body, plugin.host_parts_trusted);
        if is_command && markdown.body.contains("$ARGUMENTS") {
            markdown.body += ARGUMENTS_NOTE;
        }

        let own_folder = skill_folder(&declaration.path);
        let below = own_folder.as_ref().map_or_else(|| format!("commands/{}", named.name), in_copy);
        let policy = format!("{below}/{POLICY_FILE}");
        let needs_policy =
            is_manual && parts.manual_skills == ManualSkills::OpenAiPolicy && !source.has(&policy);
        if needs_policy {
            source.add(policy, Source::Text(MANUAL_POLICY.to_owned()));
        }
        source.add(format!("{below}/{SKILL_FILE}"), Source::Text(markdown.text()));

        // A linked plugin's skill that needs no preparing is read in place, so an edit shows at once.
        let can_be_live = !plugin.is_immutable()
            && (plugin.host_parts_trusted || !parts.acts_on_skills)
            && !needs_policy;
        if !self.connection.uses_links()
            && own_folder.as_ref().is_some_and(|folder| source.needs_linked_packages(folder))
        {
            let part = format!("Node dependencies of skill `{}`", named.name);
            self.lose(&plugin.config_name, part, "the agent gets a copy without links");
        }
        let kind = match own_folder {
            _ if !self.connection.uses_links() => {
                source.add(format!("{below}/{}", delivered::MARK), Source::Text(String::new()));
                ClaimKind::Folder { copy: source.copy.clone(), below }
            }
            Some(folder) if can_be_live && Markdown::read(&named.skill.path) == Ok(markdown) => {
                ClaimKind::Link { target: folder.under(source.root) }
            }
            _ => ClaimKind::Link { target: source.copy.join(below) },
        };
        let path = self.connection.folder.join("skills").join(&named.name);
        self.rendered.placements.push(Placement::folder(&plugin.config_name, path, kind));
    }
}

fn has_same_content(one: &Path, other: &Path) -> bool {
    one.is_file() && fs::read(one).is_ok_and(|bytes| fs::read(other).is_ok_and(|it| it == bytes))
}
