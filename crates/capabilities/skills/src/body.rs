//! Reading a skill through its provider, and bounding what enters the context.

use plugwright_manifest::text;
use plugwright_registry::{Authority, Diagnostic, ExtensionContext, Fragment, Role};
use serde_json::json;

use crate::discovery::with_timeout;
use crate::library::Library;
use crate::substitution::Arguments;
use crate::{codes, locator};

const KIND: &str = "skills.selected_skill_instructions";
const MAX_NAME_CHARS: usize = 256;
const MAX_LOCATOR_CHARS: usize = 2048;
const MAX_BODY_BYTES: usize = 8000;
/// Higher for local skills: the hosts that they are written for send them whole, so they run longer.
const MAX_HOST_BODY_BYTES: usize = 48_000;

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
    let bytes =
        with_timeout(context, library.catalog(id).provider.read(context, skill, file)).await;
    let bytes =
        bytes.map_err(|cause| unreadable(cause.message()).with_optional_hint(cause.to_hint()))?;
    let text = text::decode_visible(&bytes);
    if text.contains('\0') {
        return Err(unreadable(&format!("`{}` is not text", file.unwrap_or(&skill.locator))));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// The fragment for a selected skill whose instructions are `text`.
pub(crate) fn fragment(
    context: &ExtensionContext,
    library: &Library,
    id: usize,
    mut text: String,
    arguments: Arguments<'_>,
) -> Fragment {
    let skill = library.skill(id);
    let authority = library.catalog(id).authority;
    let origin = skill.package.as_ref().map(|(origin, _)| origin);
    let has_host_limit = authority == Authority::Host
        && origin
            .and_then(|origin| origin.dialect)
            .is_none_or(|dialect| dialect.rules().allows_long_skills);
    let limit = library.settings.body_bytes.unwrap_or(if has_host_limit {
        MAX_HOST_BODY_BYTES
    } else {
        MAX_BODY_BYTES
    });
    if text.len() > limit {
        let total = text.len();
        let end = text.floor_char_boundary(limit);
        let name = &skill.name;
        let message =
            format!("the skill `{name}` has {total} bytes, of which the first {end} are sent");
        let hint = "the model can read on with `skill_read`; to send more, raise `max_body_bytes` under `[skills]`";
        context.report(Diagnostic::new(codes::BODY_CUT, message).with_hint(hint));
        text.truncate(end);
        let same = if arguments.text().is_empty() { "" } else { " and the same `arguments`" };
        text +=
            &format!("\n[Cut here. For the rest, call `skill_read` with `offset` {end}{same}.]");
    }
    let name = field(&skill.name, MAX_NAME_CHARS);
    let path = field(&skill.locator, MAX_LOCATOR_CHARS);
    let mut head = format!("<name>{name}</name>\n<path>{path}</path>\n");
    if authority != Authority::Host {
        let mut access = json!({
            "authority": authority,
            "package": field(locator::folder(skill), MAX_LOCATOR_CHARS),
            "main_resource": field(&locator::main_resource(skill), MAX_LOCATOR_CHARS),
        });
        if let Some(origin) = origin {
            access["environment"] = field(&origin.environment_id, MAX_NAME_CHARS).into();
        }
        head += &format!("<resource_access>{access}</resource_access>\n");
    }
    Fragment::new(Role::User, KIND, "skill", &(head + &text))
}

/// Shortens and escapes a value so that it stays on one line and cannot close its tag.
pub(crate) fn field(raw: &str, characters: usize) -> String {
    text::printable(&text::shorten(raw, characters)).replace('<', "&lt;")
}
