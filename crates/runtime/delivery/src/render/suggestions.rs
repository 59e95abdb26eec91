//! The prompt hook that suggests skills, for an agent that has no room to describe them all.

use plugwright_manager::delivered;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hooks::by_event;
use super::rules::CONTEXT_FOLDER;
use super::{Renderer, pretty};
use crate::Launcher;
use crate::placement::Placement;

/// The skills that an agent's model may choose, as `hooks run --suggest` reads them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkillList {
    /// Tells the model how to load one of them.
    pub usage: String,
    /// The skills.
    pub skills: Vec<ListedSkill>,
}

/// A delivered skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedSkill {
    /// Its name in the agent.
    pub name: String,
    /// When to use it.
    pub description: String,
}

impl Renderer<'_> {
    pub(super) fn list_skill(&mut self, name: String, description: &str) {
        self.listed_skills.push(ListedSkill { name, description: description.to_owned() });
    }

    /// Places the list of skills, and returns the event and the entry of the hook that reads it.
    /// `None` if the agent needs no suggestions.
    pub(super) fn suggestion_entry(&mut self, launcher: &Launcher) -> Option<(String, Value)> {
        let ration = self.agent.skill_ration.as_ref()?;
        // What a project commits must not depend on one teammate's settings.
        let is_off = self.connection.is_user()
            && self.snapshot.config().json()["skills"]["suggestion_budget"] == 0;
        if is_off || self.catalog_characters() <= ration.characters {
            return None;
        }
        let folder = &self.connection.folder;
        let file = folder.join(CONTEXT_FOLDER).join("skills.json");
        let in_project =
            self.connection.project_root().and_then(|root| file.strip_prefix(root).ok());
        let entry = self.agent.protocol.suggestion_entry(launcher, in_project.unwrap_or(&file))?;
        let list = SkillList {
            usage: (ration.usage)(&folder.join("skills")),
            skills: std::mem::take(&mut self.listed_skills),
        };
        self.rendered.placements.push(Placement::file("", file, json!(list).to_string()));
        Some(entry)
    }

    /// For an agent that takes hooks from plugins: a plugin that has only this hook.
    pub(super) fn bundle_of_suggestions(&mut self) {
        let Some(entry) = self.suggestion_entry(self.launcher) else { return };
        let name = if self.connection.is_user() {
            "plugwright-suggestions"
        } else {
            "plugwright-project-suggestions"
        };
        let folder = self.connection.folder.join("skills").join(name);
        let manifest =
            json!({ "name": name, "description": "Suggests the skills that fit a message." });
        let hooks = json!({ "hooks": by_event(vec![entry]) });
        for (path, text) in [
            (folder.join(delivered::MARK), String::new()),
            (folder.join(".claude-plugin").join("plugin.json"), pretty(&manifest)),
            (folder.join("hooks").join("hooks.json"), pretty(&hooks)),
        ] {
            self.rendered.placements.push(Placement::file("", path, text));
        }
    }

    /// Counts the plugins that the agent gets in another way too, since they take the same room.
    fn catalog_characters(&self) -> usize {
        let skills = self.plugins.iter().flat_map(|plugin| plugin.skills.iter());
        let listed =
            skills.map(|skill| &skill.declaration).filter(|skill| skill.allows_implicit_use);
        listed.map(|skill| skill.name.chars().count() + skill.description.chars().count()).sum()
    }
}
