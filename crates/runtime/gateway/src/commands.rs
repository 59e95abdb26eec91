//! Commands and agent roles as MCP prompts, which clients show to a person as slash commands.

use std::collections::BTreeMap;

use plugwright_manifest::syntax::split_front_matter;
use plugwright_manifest::{AgentDeclaration, SkillKind, text, variables};
use plugwright_registry::{Contribution, ExtensionContext, Skill};
use rmcp::ErrorData;
use serde_json::{Value, json};

use crate::message::RawRequest;
use crate::version::text_block;

const MAX_DESCRIPTION_CHARS: usize = 1024;
/// What a role's name gets if a command has that name already.
const ROLE_SUFFIX: &str = ":agent";

enum Prompt {
    Command {
        skill: Box<Skill>,
        /// Whether another skill has the same name, so that only the locator selects this one.
        is_ambiguous: bool,
    },
    Role(Contribution<AgentDeclaration>),
}

pub(crate) async fn list(context: &ExtensionContext) -> Vec<Value> {
    let describe = |(name, prompt): (String, Prompt)| {
        let (argument, meaning) = match &prompt {
            Prompt::Command { skill, .. } => {
                ("arguments", skill.argument_hint.as_deref().unwrap_or("What follows the command."))
            }
            Prompt::Role(_) => ("task", "What to do in this role."),
        };
        let argument =
            json!({ "name": argument, "description": shown(meaning), "required": false });
        json!({ "name": name, "description": prompt.description(), "arguments": [argument] })
    };
    by_name(context).await.into_iter().map(describe).collect()
}

pub(crate) async fn get(
    context: &ExtensionContext,
    request: &RawRequest,
) -> Result<Value, ErrorData> {
    let name = request.string("name")?;
    let prompts = by_name(context).await;
    let prompt = prompts.get(name).ok_or_else(|| {
        let closest = text::closest(name, prompts.keys().map(String::as_str));
        let hint = closest.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
        let message = format!("There is no prompt `{}`.{hint}", text::shorten(name, 128));
        ErrorData::invalid_params(message, None)
    })?;
    let arguments = join_arguments(&request.params["arguments"]);
    let text = match prompt {
        Prompt::Command { skill, is_ambiguous } => {
            let reference = if *is_ambiguous { &skill.locator } else { &skill.name };
            let rendered = plugwright_skills::render(context, reference, &arguments).await;
            rendered.map_err(|failure| failure.to_string())
        }
        Prompt::Role(role) => role_text(role, arguments.trim())
            .await
            .map_err(|cause| format!("the role `{}` cannot be read: {cause}", role.item.name)),
    };
    let text = text.map_err(|reason| ErrorData::internal_error(reason, None))?;
    let message = json!({ "role": "user", "content": text_block(text) });
    Ok(json!({ "description": prompt.description(), "messages": [message] }))
}

fn join_arguments(arguments: &Value) -> String {
    let values = arguments.as_object().into_iter().flat_map(|members| members.values());
    let words = values.filter_map(|value| match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    });
    Vec::from_iter(words).join(" ")
}

async fn by_name(context: &ExtensionContext) -> BTreeMap<String, Prompt> {
    let skills = plugwright_skills::list(context).await;
    let mut name_counts = BTreeMap::<String, usize>::new();
    for skill in &skills {
        *name_counts.entry(skill.name.clone()).or_default() += 1;
    }
    let mut prompts = BTreeMap::new();
    for skill in skills.into_iter().filter(is_command) {
        let is_ambiguous = name_counts[&skill.name] > 1;
        let entry = prompts.entry(skill.name.clone());
        entry.or_insert(Prompt::Command { skill: Box::new(skill), is_ambiguous });
    }
    for role in context.provided::<AgentDeclaration>().await.iter() {
        let mut name = role.item.name.clone();
        if matches!(prompts.get(&name), Some(Prompt::Command { .. })) {
            name += ROLE_SUFFIX;
        }
        prompts.entry(name).or_insert_with(|| Prompt::Role(role.clone()));
    }
    prompts
}

/// A skill that no model may choose counts as a command, since a person has no other way to it.
fn is_command(skill: &Skill) -> bool {
    skill.user_invocable && (skill.kind == SkillKind::Command || !skill.allows_implicit_use)
}

async fn role_text(role: &Contribution<AgentDeclaration>, task: &str) -> Result<String, String> {
    let origin = &role.origin;
    let bytes = origin.read(&role.item.path).await.map_err(|error| error.to_string())?;
    let text = text::decode_visible(&bytes);
    let body =
        split_front_matter(&text).map_err(|fault| fault.message)?.body.trim().replace("\r\n", "\n");
    let prompt = variables::expand_roots(&body, &origin.root, origin.data_root.as_deref());
    Ok(if task.is_empty() { prompt } else { format!("{prompt}\n\nYour task: {task}") })
}

impl Prompt {
    fn description(&self) -> String {
        shown(match self {
            Self::Command { skill, .. } => &skill.description,
            Self::Role(role) => &role.item.description,
        })
    }
}

/// Clients print descriptions on a terminal.
fn shown(text: &str) -> String {
    text::printable(&text::shorten(text, MAX_DESCRIPTION_CHARS)).into_owned()
}
