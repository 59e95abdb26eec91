//! How the catalog shows a skill, and whether its name selects it.

use plugwright_manager::{Stage, StageName, SubjectKind};
use plugwright_manifest::Hint;
use plugwright_registry::{Authority, ExtensionContext, Skill};
use plugwright_skills::{Listing, Report, SkillReport};
use serde_json::json;

use super::Explanation;

pub(super) struct Skills(Report);

impl Skills {
    pub(super) async fn of(step: &ExtensionContext) -> Self {
        Self(plugwright_skills::report(step).await)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.skills.iter().map(|entry| &*entry.skill.name)
    }

    /// Adds the stages of a turn to those of an installed plugin's skill. `asked` is the name as typed.
    pub(super) fn add_stages(&self, explanation: &mut Explanation, asked: &str) {
        let is_explained = |entry: &&SkillReport| {
            entry.skill.name == explanation.name
                && owner(&entry.skill) == explanation.plugin.as_deref()
        };
        if let Some(entry) = self.0.skills.iter().find(is_explained) {
            explanation.stages.extend([self.listing(entry), self.naming(entry, asked)]);
        }
    }

    /// The skills of this name that the manager does not know, disabled ones too.
    pub(super) async fn outside_plugins(
        &self,
        step: &ExtensionContext,
        asked: &str,
    ) -> Vec<Explanation> {
        let mut without_rules = step.settings().clone();
        without_rules.config.insert("skills".to_owned(), json!({ "config": [] }));
        let all = plugwright_skills::report(&ExtensionContext::new(
            step.registry().clone(),
            without_rules,
        ))
        .await;
        let plugins = step.plugins().await;
        let is_installed = |skill: &Skill| {
            plugins.iter().any(|plugin| {
                !plugin.origin.is_selected && owner(skill) == Some(&plugin.origin.plugin)
            })
        };
        let named = all
            .skills
            .iter()
            .filter(|entry| is_named(&entry.skill, asked) && !is_installed(&entry.skill));
        named.map(|entry| self.standalone(entry, asked)).collect()
    }

    fn standalone(
        &self,
        SkillReport { skill, authority, catalog, .. }: &SkillReport,
        asked: &str,
    ) -> Explanation {
        let place = match authority {
            Authority::Host => format!("in {}, outside any plugin", skill.locator),
            _ => format!("at {}, by {catalog}", skill.locator),
        };
        let mut explanation = Explanation::new(
            SubjectKind::Skill,
            &skill.name,
            Stage::passed(StageName::Declared, place),
        );
        match self.0.skills.iter().find(|entry| entry.skill.locator == skill.locator) {
            Some(entry) => {
                let switch = Stage::passed(StageName::SwitchedOn, "no rule turns it off");
                explanation.stages.extend([switch, self.listing(entry), self.naming(entry, asked)]);
            }
            None => {
                let hint = Some("remove that rule from `config.toml`".into());
                explanation.push(Stage::failed(
                    StageName::SwitchedOn,
                    "a rule under `[[skills.config]]` turns it off",
                    hint,
                ));
            }
        }
        explanation
    }

    fn listing(&self, SkillReport { skill, listing, .. }: &SkillReport) -> Stage {
        let more_room = || {
            let name = &skill.name;
            let budget = self.0.budget;
            format!(
                "under `[skills]`, add \"{name}\" to `pinned`, or raise `budget` from {budget} tokens"
            )
        };
        let hint = match listing {
            Listing::LeftOut if !self.0.is_catalog_included => {
                Some("remove `include_instructions = false` under `[skills]`".to_owned())
            }
            Listing::Shortened { .. } | Listing::NameOnly | Listing::LeftOut => Some(more_room()),
            _ => None,
        };
        let mut stage =
            Stage::failed(StageName::Catalogued, listing.to_string(), hint.map(Hint::from));
        stage.passed =
            matches!(listing, Listing::Whole | Listing::Shortened { .. } | Listing::NameOnly);
        stage
    }

    fn naming(&self, SkillReport { skill, listing, .. }: &SkillReport, asked: &str) -> Stage {
        if !skill.user_invocable {
            return Stage::failed(
                StageName::Selectable,
                "it has `user-invocable: false`, so only a model can choose it",
                None,
            );
        }
        if matches!(listing, Listing::Hidden { .. }) {
            return Stage::failed(
                StageName::Selectable,
                "its name selects the skill that hides it",
                None,
            );
        }
        let is_candidate = |candidate: &&String| [&skill.name, &skill.locator].contains(candidate);
        let ambiguity = self
            .0
            .ambiguous
            .iter()
            .find(|ambiguous| ambiguous.name == asked || ambiguous.name == skill.name);
        match ambiguity.and_then(|ambiguity| {
            Some((ambiguity, ambiguity.candidates.iter().find(is_candidate)?))
        }) {
            Some((ambiguity, own)) => {
                let detail = format!(
                    "`${}` is ambiguous: it fits {}",
                    ambiguity.name,
                    ambiguity.candidates.join(", ")
                );
                let mention = if *own == skill.name {
                    format!("${own}")
                } else {
                    format!("[${}]({own})", skill.name)
                };
                Stage::failed(
                    StageName::Selectable,
                    detail,
                    Some(format!("write `{mention}`").into()),
                )
            }
            None => Stage::passed(
                StageName::Selectable,
                format!("`${}` in a message selects it", skill.name),
            ),
        }
    }
}

fn owner(skill: &Skill) -> Option<&str> {
    skill.package.as_ref().map(|(origin, _)| &*origin.plugin)
}

fn is_named(skill: &Skill, asked: &str) -> bool {
    skill.name == asked
        || skill.locator == asked
        || skill.name.split_once(':').is_some_and(|(_, short)| short == asked)
}
