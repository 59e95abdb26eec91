//! `plugwright hooks run --suggest`: the skills that fit a prompt, for a connected agent.

use std::path::Path;
use std::sync::Arc;

use plugwright::SearchModel;
use plugwright::delivery::{ListedSkill, SkillList};
use plugwright::hooks::ForwardedEvent;
use plugwright::manager::PluginsManager;
use plugwright::manifest::Diagnostic;
use plugwright::manifest::codes::JSON_INVALID;
use plugwright::registry::{
    ExtensionContext, ExtensionRegistryBuilder, HookOutcome, Skill, ThreadSettings,
};
use plugwright::search::Wait;
use plugwright::skills::Suggester;
use serde_json::Value;

use crate::commands::runtime::input;
use crate::failure::Failure;
use crate::hosting;

/// This runs before each prompt, so it loads no plugin: `file` has all that it needs of them.
pub(super) fn run(
    file: &Path,
    forwarded: &ForwardedEvent,
    manager: &PluginsManager,
) -> Result<HookOutcome, Failure> {
    let mut outcome = HookOutcome::default();
    let prompt = forwarded.event().fields.get("prompt").and_then(Value::as_str);
    let Some(prompt) = prompt else { return Ok(outcome) };
    // A teammate who has not run `sync` has no file yet.
    if !file.exists() {
        return Ok(outcome);
    }
    let list: SkillList = serde_json::from_str(&input::text(file)?).map_err(|error| {
        Diagnostic::new(JSON_INVALID, format!("the list of skills is damaged: {error}"))
            .in_file(file.display())
            .with_hint("delete it, and run `plugwright connect AGENT --write`")
    })?;
    let skill = |listed: ListedSkill| Skill::new(listed.name, listed.description, "");
    let skills: Vec<_> = list.skills.into_iter().map(skill).collect();

    let mut builder = ExtensionRegistryBuilder::new();
    let config = manager.config()?;
    builder.add_config(Arc::new(config.json().clone()));
    let model = SearchModel::configured(manager, &config, Wait::ForModel);
    model.install(&mut builder);
    let context = ExtensionContext::new(builder.build(), ThreadSettings::new("suggestions"));
    let suggester = Suggester::new(&context, &skills, &list.usage);
    hosting::block_on(async {
        let is_told = async |name: &str| forwarded.remembers(name).await;
        if let Some(suggestion) = suggester.suggest(prompt, is_told).await {
            for name in &suggestion.names {
                forwarded.remember(name).await;
            }
            outcome.additional_context.push(suggestion.fragment.text().to_owned());
        }
        if model.has_lacked_vectors()
            && let Err(error) = super::background::index_skills(manager.home(), file)
        {
            tracing::info!(%error, "cannot start to make the skills' vectors");
        }
        Ok(outcome)
    })
}
