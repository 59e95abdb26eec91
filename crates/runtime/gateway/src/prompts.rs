//! Commands and agent roles as MCP prompts, which clients show to a person as slash commands.

use std::collections::BTreeMap;

use plugwright_manifest::syntax::split_front_matter;
use plugwright_manifest::{AgentDeclaration, SkillKind, text, variables};
use plugwright_registry::{Contribution, ExtensionContext, Skill};
use serde_json::{Value, json};

use super::rpc::{self, Answer, Error};
use super::version::text_block;

const DESCRIPTION_CHARACTERS: usize = 1024;
/// What a role's name gets if a command has it already.
const ROLE_SUFFIX: &str = ":agent";

enum Prompt {
    /// With whether another skill has its name, so that only its locator selects it.
    Command(Box<Skill>, bool),
    Role(Contribution<AgentDeclaration>),
}

pub(super) async fn list(context: &ExtensionContext) -> Value {
    let describe = |(name, prompt): (String, Prompt)| {
        let (argument, meaning) = match &prompt {
            Prompt::Command(skill, _) => {
                ("arguments", skill.argument_hint.as_deref().unwrap_or("What follows the command."))
            }
            Prompt::Role(_) => ("task", "What to do in this role."),
        };
        let arguments =
            [json!({ "name": argument, "description": shown(meaning), "required": false })];
        json!({ "name": name, "description": prompt.description(), "arguments": arguments })
    };
    json!({ "prompts": Vec::from_iter(by_name(context).await.into_iter().map(describe)) })
}

pub(super) async fn get(context: &ExtensionContext, parameters: &Value) -> Answer {
    let (name, prompts) = (rpc::text(parameters, "name")?, by_name(context).await);
    let prompt = prompts.get(name).ok_or_else(|| {
        let near = text::closest(name, prompts.keys().map(String::as_str));
        let near = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
        Error::new(
            Error::INVALID_PARAMETERS,
            format!("There is no prompt `{}`.{near}", text::shorten(name, 128)),
        )
    })?;
    let given = parameters["arguments"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    let words =
        given.map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let arguments = Vec::from_iter(words).join(" ");
    let text = match prompt {
        Prompt::Command(skill, is_shared) => {
            let reference = if *is_shared { &skill.locator } else { &skill.name };
            plugwright_skills::render(context, reference, &arguments)
                .await
                .map_err(|failure| failure.to_string())
        }
        Prompt::Role(role) => role_text(role, arguments.trim())
            .await
            .map_err(|cause| format!("the role `{}` cannot be read: {cause}", role.item.name)),
    };
    let content = text_block(text.map_err(|why| Error::new(Error::INTERNAL, why))?);
    Ok(
        json!({ "description": prompt.description(), "messages": [{ "role": "user", "content": content }] }),
    )
}

/// A skill that no model may choose counts as a command, since a person has no other way to it.
async fn by_name(context: &ExtensionContext) -> BTreeMap<String, Prompt> {
    let (skills, mut bearers) =
        (plugwright_skills::list(context).await, BTreeMap::<String, usize>::new());
    skills.iter().for_each(|skill| *bearers.entry(skill.name.clone()).or_default() += 1);
    let is_command = |skill: &Skill| {
        skill.user_invocable && (skill.kind == SkillKind::Command || !skill.allows_implicit_use)
    };
    let mut prompts = BTreeMap::new();
    for skill in skills.into_iter().filter(is_command) {
        let is_shared = bearers[&skill.name] > 1;
        prompts.entry(skill.name.clone()).or_insert(Prompt::Command(Box::new(skill), is_shared));
    }
    for role in context.provided::<AgentDeclaration>().await.iter() {
        let is_taken = matches!(prompts.get(&role.item.name), Some(Prompt::Command(..)));
        let name = [role.item.name.as_str(), if is_taken { ROLE_SUFFIX } else { "" }].concat();
        prompts.entry(name).or_insert_with(|| Prompt::Role(role.clone()));
    }
    prompts
}

async fn role_text(role: &Contribution<AgentDeclaration>, task: &str) -> Result<String, String> {
    let origin = &role.origin;
    let bytes = origin.read(&role.item.path).await.map_err(|error| error.to_string())?;
    let (text, _) = text::decode(&bytes);
    let body =
        split_front_matter(&text).map_err(|fault| fault.message)?.body.trim().replace("\r\n", "\n");
    let prompt = variables::expand_roots(&body, &origin.root, origin.data_root.as_deref());
    Ok(if task.is_empty() { prompt } else { format!("{prompt}\n\nYour task: {task}") })
}

impl Prompt {
    fn description(&self) -> String {
        shown(match self {
            Self::Command(skill, _) => &skill.description,
            Self::Role(role) => &role.item.description,
        })
    }
}

/// Clients print these on a terminal.
fn shown(text: &str) -> String {
    text::printable(&text::shorten(text, DESCRIPTION_CHARACTERS)).into_owned()
}
