//! Which model and effort a child gets.

use std::collections::BTreeMap;

use plugwright_manifest::AgentDeclaration;
use plugwright_registry::{Diagnostic, ExtensionContext, ModelChoice, ModelInfo};

use crate::error::quoted;
use crate::{ControlError, SpawnRequest, codes};

/// The request overrides the role. An unknown name is an error in a request, and a note in a role.
pub(crate) fn choose(
    step: &ExtensionContext,
    choices: &[ModelChoice],
    request: &SpawnRequest,
    role: Option<&AgentDeclaration>,
) -> Result<ModelInfo, ControlError> {
    let parent = &step.settings().model;
    let ignore = |error: ControlError| {
        let role = role.map_or("", |role| &role.name);
        let message = format!("the agent role `{role}` does not get its wish: {error}");
        step.report(Diagnostic::new(codes::ROLE_MODEL_IGNORED, message));
    };
    let chosen = match (&request.model, role.and_then(|role| role.model.as_ref())) {
        (Some(name), _) => find(step, choices, name)?,
        (None, Some(name)) => find(step, choices, name).map_err(ignore).ok().flatten(),
        (None, None) => None,
    };
    let mut model = chosen.map_or(parent, |choice| &choice.info).clone();
    // Another mode could reach tools that the parent could not.
    model.tool_mode = parent.tool_mode;

    let listed = choices.iter().find(|choice| choice.info.name == model.name);
    let mut efforts = listed.map(|choice| choice.efforts.clone()).unwrap_or_default();
    if let Some(own) = &model.reasoning_effort
        && !efforts.contains(own)
    {
        efforts.push(own.clone());
    }
    let effort = |name: &String| {
        let found = efforts.iter().find(|effort| effort.eq_ignore_ascii_case(name.trim()));
        let unknown = || ControlError::UnknownEffort { name: quoted(name), known: efforts.clone() };
        found.cloned().ok_or_else(unknown)
    };
    let wanted = match (&request.reasoning_effort, role.and_then(|role| role.effort.as_ref())) {
        (Some(name), _) => Some(effort(name)?),
        (None, Some(name)) => effort(name).map_err(ignore).ok(),
        (None, None) => None,
    };
    let inherited = || effort(parent.reasoning_effort.as_ref()?).ok();
    model.reasoning_effort = wanted.or_else(inherited).or(model.reasoning_effort);
    Ok(model)
}

/// The model that a plugin means by `name`. If the host has none such, it is the step's own.
pub fn model_named(step: &ExtensionContext, choices: &[ModelChoice], name: &str) -> ModelInfo {
    let own = &step.settings().model;
    let chosen = find(step, choices, name).ok().flatten();
    let mut model = chosen.map_or(own, |choice| &choice.info).clone();
    model.tool_mode = own.tool_mode;
    model
}

/// The model of this name or alias; `None` if that is the parent's own.
fn find<'a>(
    step: &ExtensionContext,
    choices: &'a [ModelChoice],
    name: &str,
) -> Result<Option<&'a ModelChoice>, ControlError> {
    let aliases: BTreeMap<String, String> =
        step.setting(&["agents", "model_aliases"]).unwrap_or_default();
    let alias = aliases.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name.trim()));
    let wanted = alias.map_or(name, |(_, model)| model).trim();
    let is_wanted = |name: &String| name.eq_ignore_ascii_case(wanted);
    if wanted.eq_ignore_ascii_case("inherit") || step.settings().model.name.iter().any(is_wanted) {
        return Ok(None);
    }
    let by_name = choices.iter().find(|choice| choice.info.name.iter().any(is_wanted));
    let found = by_name.or_else(|| choices.iter().find(|one| one.aliases.iter().any(is_wanted)));
    found.map(Some).ok_or_else(|| ControlError::UnknownModel {
        name: quoted(wanted),
        known: choices.iter().filter_map(|choice| choice.info.name.clone()).collect(),
    })
}
