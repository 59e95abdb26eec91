//! Reading a skill through its provider, and bounding what enters the context.

use plugwright_manifest::{Dialect, text};
use plugwright_registry::{Authority, Diagnostic, ExtensionContext, Fragment, Role};
use serde_json::json;

use crate::discovery::guarded;
use crate::library::Library;
use crate::substitution::{self, Arguments};
use crate::{codes, locator};

const KIND: &str = "skills.selected_skill_instructions";
const NAME_CHARACTERS: usize = 256;
const LOCATOR_CHARACTERS: usize = 2048;
const BODY_BYTES: usize = 8000;
/// The hosts that local skills are written for send them whole, so their authors write more.
const HOST_BODY_BYTES: usize = 48_000;

/// A skill's own text, or one of its files, with `\n` for line ends.
pub(crate) async fn read(
    context: &ExtensionContext,
    library: &Library,
    id: usize,
    file: Option<&str>,
) -> Result<String, Diagnostic> {
    let skill = library.skill(id);
    let unreadable = |cause: &str| {
        Diagnostic::new(codes::UNREADABLE, format!("the skill `{}`: {cause}", skill.name))
    };
    let bytes = guarded(context, library.catalog(id).provider.read(context, skill, file)).await;
    let bytes = bytes.map_err(|cause| {
        unreadable(cause.message()).with_optional_hint(cause.hint().map(str::to_owned))
    })?;
    let (text, _) = text::decode(&bytes);
    if text.contains('\0') {
        return Err(unreadable(&format!("`{}` is not text", file.unwrap_or(&skill.locator))));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// A skill's text with its arguments and folders filled in.
pub(crate) async fn instructions(
    context: &ExtensionContext,
    library: &Library,
    id: usize,
    arguments: Arguments<'_>,
) -> Result<String, Diagnostic> {
    let text = read(context, library, id, None).await?;
    Ok(substitution::apply(context, library.skill(id), &text, arguments))
}

pub(crate) async fn fragment(
    context: &ExtensionContext,
    library: &Library,
    id: usize,
    arguments: Arguments<'_>,
) -> Result<Fragment, Diagnostic> {
    let (skill, authority) = (library.skill(id), library.catalog(id).authority);
    let origin = skill.package.as_ref().map(|(origin, _)| origin);
    let mut text = instructions(context, library, id, arguments).await?;
    let is_roomy = authority == Authority::Host
        && origin.is_none_or(|origin| origin.dialect != Some(Dialect::AgentPlugins));
    let limit =
        library.settings.body_bytes.unwrap_or(if is_roomy { HOST_BODY_BYTES } else { BODY_BYTES });
    if text.len() > limit {
        let (whole, end) = (text.len(), text.floor_char_boundary(limit));
        let message = format!(
            "the skill `{}` has {whole} bytes, of which the first {end} are sent",
            skill.name
        );
        let hint = "the model can read on with `skill_read`; to send more, raise `max_body_bytes` under `[skills]`";
        context.report(Diagnostic::new(codes::BODY_CUT, message).with_hint(hint));
        text.truncate(end);
        let same = if arguments.text().is_empty() { "" } else { " and the same `arguments`" };
        text +=
            &format!("\n[Cut here. For the rest, call `skill_read` with `offset` {end}{same}.]");
    }
    let (name, path) =
        (field(&skill.name, NAME_CHARACTERS), field(&skill.locator, LOCATOR_CHARACTERS));
    let mut head = format!("<name>{name}</name>\n<path>{path}</path>\n");
    if authority != Authority::Host {
        let mut access = json!({
            "authority": authority,
            "package": field(locator::folder(skill), LOCATOR_CHARACTERS),
            "main_resource": field(&locator::main_resource(skill), LOCATOR_CHARACTERS),
        });
        if let Some(origin) = origin {
            access["environment"] = field(&origin.environment_id, NAME_CHARACTERS).into();
        }
        head += &format!("<resource_access>{access}</resource_access>\n");
    }
    Ok(Fragment::new(Role::User, KIND, "skill", &(head + &text)))
}

/// A bounded text that stays on its line and between its tags.
pub(crate) fn field(raw: &str, characters: usize) -> String {
    text::printable(&text::shorten(raw, characters)).replace('<', "&lt;")
}
