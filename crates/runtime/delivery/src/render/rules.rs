//! Rules and context files: in the agent's folder for them, or else as text at the start of a session.

use super::Renderer;
use super::names::slug;
use super::source::PluginSource;
use crate::agents::Format;
use crate::placement::Placement;
use plugwright_outcome::LoadedPlugin;

/// The folder, below the agent's, with the texts that hooks read to the model.
pub(super) const CONTEXT_FOLDER: &str = "plugwright";

pub(crate) struct Rule {
    pub(crate) text: String,
    /// The files that it applies to; none means always.
    pub(crate) globs: Vec<String>,
}

impl<'a> Renderer<'a> {
    pub(super) fn rules(&mut self, source: &PluginSource<'a>) {
        let plugin = source.plugin;
        let id = plugin.config_name.as_str();
        let format = self.rule_format();
        let mut context = String::new();
        for declaration in plugin.rules.iter() {
            let part = format!("rule `{}`", declaration.name);
            let body = match source.read(&declaration.path) {
                Ok(markdown) => source.anchor_paths(&markdown.body, &declaration.path),
                Err(cause) => {
                    self.lose(id, part, format!("it cannot be read: {cause}"));
                    continue;
                }
            };
            let file = declaration.path.under(&source.delivered_root());
            let rule = if declaration.is_always {
                Rule { text: body, globs: Vec::new() }
            } else if format.is_some() && !declaration.globs.is_empty() {
                Rule { text: body, globs: declaration.globs.clone() }
            } else {
                Rule {
                    text: declaration.pointer(&file.to_string_lossy()) + "\n",
                    globs: Vec::new(),
                }
            };
            self.delivered.rules += 1;
            match format {
                Some(format) => {
                    let name = format!("{}-{}", plugin.namespace(), declaration.name);
                    let name = self.file_name(plugin, &name, format);
                    self.place_document(plugin, &part, &name, format, &rule);
                }
                None => context += &format!("{}\n\n", rule.text.trim()),
            }
        }
        if let Some(path) = self.contexts.get(id) {
            let root = self.connection.project.clone().unwrap_or_default();
            self.rendered.placements.push(Placement::file(id, root.join(path), context));
        }
    }

    /// Names the plugin's file for the start of a session, if it needs one. A linked plugin always
    /// does, because the entry that reads the file also brings that plugin up to date.
    pub(super) fn reserve_context(&mut self, plugin: &'a LoadedPlugin) {
        let has_rules_as_text = !plugin.rules.is_empty() && self.rule_format().is_none();
        if plugin.is_immutable() && !has_rules_as_text {
            return;
        }
        let id = plugin.config_name.as_str();
        let folder = self.connection.folder.join(CONTEXT_FOLDER);
        let path_of = |name: &str| folder.join(format!("{name}.md"));
        let name = self.free_file_name(id, &[slug(id)], path_of);
        let path = path_of(&name);
        let in_project =
            self.connection.project.as_ref().and_then(|root| path.strip_prefix(root).ok());
        self.contexts.insert(id, in_project.unwrap_or(&path).to_owned());
    }

    fn rule_format(&self) -> Option<&'static Format<Rule>> {
        let rules = self.agent.rules.as_ref()?;
        if rules.is_for_projects_only && self.connection.is_user() {
            None
        } else {
            Some(&rules.format)
        }
    }
}
