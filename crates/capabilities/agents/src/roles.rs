//! Agent roles: finding one, reading its prompt, and listing them for the model.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugwright_manifest::syntax::split_front_matter;
use plugwright_manifest::{AgentDeclaration, text, variables};
use plugwright_registry::{Contribution, ExtensionContext, Fragment, Role};

use crate::ControlError;
use crate::error::quoted;

/// The names by which models ask for no role in particular.
const DEFAULT_ROLE_NAMES: [&str; 2] = ["default", "general-purpose"];
const MAX_CATALOG_BYTES: usize = 8 * 1024;
/// Descriptions are cut to the first of these lengths at which the catalog fits.
const DESCRIPTION_LENGTHS: [usize; 5] = [1024, 400, 160, 60, 0];

pub(crate) struct AgentRole {
    pub(crate) declared: Arc<AgentDeclaration>,
    pub(crate) prompt: String,
}

type Roles<'a> = BTreeMap<&'a str, &'a Contribution<AgentDeclaration>>;

/// Of two roles with one name, a selected root's wins, and otherwise the first.
fn by_name(provided: &[Contribution<AgentDeclaration>]) -> Roles<'_> {
    let mut roles = Roles::new();
    for role in provided {
        let kept = roles.entry(&role.item.name).or_insert(role);
        if role.origin.is_selected && !kept.origin.is_selected {
            *kept = role;
        }
    }
    roles
}

/// The role of this name. The plugin's prefix may be left out where that is unambiguous.
pub(crate) async fn load(
    step: &ExtensionContext,
    name: Option<&str>,
) -> Result<Option<AgentRole>, ControlError> {
    let Some(name) = name.map(str::trim) else { return Ok(None) };
    let provided = step.provided::<AgentDeclaration>().await;
    let Some(role) = find(&by_name(&provided), name)? else { return Ok(None) };
    let Contribution { item: declared, origin, .. } = role;
    let unreadable = |cause| ControlError::UnreadableRole { name: declared.name.clone(), cause };
    let bytes = origin.read(&declared.path).await.map_err(|error| unreadable(error.to_string()))?;
    let text = text::decode_visible(&bytes);
    let file = split_front_matter(&text).map_err(|fault| unreadable(fault.message))?;
    let body = file.body.trim().replace("\r\n", "\n");
    let prompt = variables::expand_roots(&body, &origin.root, origin.data_root.as_deref());
    Ok(Some(AgentRole { declared: declared.clone(), prompt }))
}

fn find<'a>(
    roles: &Roles<'a>,
    name: &str,
) -> Result<Option<&'a Contribution<AgentDeclaration>>, ControlError> {
    if let Some(role) = roles.get(name) {
        return Ok(Some(role));
    }
    if DEFAULT_ROLE_NAMES.iter().any(|plain| plain.eq_ignore_ascii_case(name)) {
        return Ok(None);
    }
    let suffix = format!(":{}", name.to_lowercase());
    let has_suffix = |full: &str| format!(":{}", full.to_lowercase()).ends_with(&suffix);
    let candidates: Vec<_> = roles.values().filter(|role| has_suffix(&role.item.name)).collect();
    match candidates.as_slice() {
        [role] => Ok(Some(role)),
        [] => {
            let bare = || roles.keys().filter_map(|full| full.rsplit(':').next());
            let closest = text::closest(name, roles.keys().copied().chain(bare()));
            Err(ControlError::UnknownRole { name: quoted(name), closest: closest.map(Into::into) })
        }
        several => Err(ControlError::AmbiguousRole {
            name: quoted(name),
            candidates: several.iter().map(|role| role.item.name.clone()).collect(),
        }),
    }
}

/// The roles and models that `spawn_agent` accepts, if there are any.
pub(crate) async fn catalog(step: &ExtensionContext) -> Option<Fragment> {
    let provided = step.provided::<AgentDeclaration>().await;
    let mut body = role_lines(&by_name(&provided));
    let models = step.runner()?.models();
    for (position, choice) in models.iter().enumerate() {
        if position == 0 {
            body.push_str("Models for `spawn_agent`; without one, a subagent has yours:\n");
        }
        body.extend(["- ", choice.info.name.as_deref().unwrap_or_default()]);
        if !choice.efforts.is_empty() {
            body.extend([" (efforts: ", &choice.efforts.join(", "), ")"]);
        }
        body.push('\n');
    }
    if body.is_empty() {
        return None;
    }
    Some(Fragment::new(Role::Developer, "agents.roles", "agent_roles", &body))
}

fn role_lines(roles: &Roles<'_>) -> String {
    if roles.is_empty() {
        return String::new();
    }
    let fitting = |characters: usize| {
        let line = |role: &&Contribution<AgentDeclaration>| {
            let AgentDeclaration { name, description, .. } = &*role.item;
            match characters {
                0 => format!("- {name}\n"),
                _ => format!("- {name}: {}\n", text::shorten(description, characters)),
            }
        };
        let mut bytes = 0;
        let lines = roles.values().map(line).take_while(|line| {
            bytes += line.len();
            bytes <= MAX_CATALOG_BYTES
        });
        lines.collect::<Vec<_>>()
    };
    let whole =
        DESCRIPTION_LENGTHS.into_iter().map(fitting).find(|lines| lines.len() == roles.len());
    let lines = whole.unwrap_or_else(|| fitting(0));
    let mut body = format!("Roles for the `agent_type` of `spawn_agent`:\n{}", lines.concat());
    if lines.len() < roles.len() {
        let more = roles.len() - lines.len();
        body.push_str(&format!("{more} more are not listed, and can be used by name.\n"));
    }
    body
}
