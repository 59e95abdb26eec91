//! Asks one server for its resources, and reads those that are skills.

use percent_encoding::percent_decode_str;
use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, ExtensionContext, McpAccess, McpResource, McpServer, Skill};
use serde_json::Value;
use tokio::time::Instant;

use crate::codes;

const MEDIA_TYPE: &str = "mcp/skill";
const PAGES: usize = 10;
const SKILLS: usize = 100;
const PACKAGE_CHARACTERS: usize = 1024;
const NAME_PART_CHARACTERS: usize = 64;
const NAME_CHARACTERS: usize = 128;

#[derive(Default)]
pub(super) struct Answer {
    pub(super) skills: Vec<Skill>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) failure: Option<Diagnostic>,
}

pub(super) async fn ask(
    context: &ExtensionContext,
    mcp: &dyn McpAccess,
    server: &McpServer,
    deadline: Instant,
) -> Answer {
    let about = |code, what: &str| {
        Diagnostic::new(code, format!("the server `{}` {what}", server.item.name))
    };
    let (mut answer, mut cursor) = (Answer::default(), None::<String>);
    for _ in 0..PAGES {
        let page = match tokio::time::timeout_at(
            deadline,
            mcp.resources(context, server, cursor.as_deref()),
        )
        .await
        {
            Ok(Ok(page)) => page,
            Ok(Err(cause)) => {
                let failure = about(
                    codes::CATALOG_INCOMPLETE,
                    &format!("cannot list its skills: {}", cause.message()),
                );
                return Answer {
                    failure: Some(failure.with_optional_hint(cause.hint().map(str::to_owned))),
                    ..answer
                };
            }
            Err(_) => {
                return Answer {
                    failure: Some(about(
                        codes::CATALOG_INCOMPLETE,
                        "did not list its skills in time",
                    )),
                    ..answer
                };
            }
        };
        let is_skill = |resource: &&McpResource| {
            resource.mime_type.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case(MEDIA_TYPE))
        };
        for resource in page.resources.iter().filter(is_skill) {
            if answer.skills.len() + answer.warnings.len() == SKILLS {
                answer.warnings.push(about(
                    codes::CATALOG_INCOMPLETE,
                    &format!("has over {SKILLS} skills; the rest are skipped"),
                ));
                return answer;
            }
            match skill(resource) {
                Ok(skill) => answer.skills.push(skill),
                Err(cause) => {
                    let address = text::without_credentials(&text::shorten(
                        resource.uri.split('?').next().unwrap_or_default(),
                        128,
                    ));
                    answer.warnings.push(about(
                        codes::RESOURCE_INVALID,
                        &format!("lists `{address}`, which is skipped: {cause}"),
                    ));
                }
            }
        }
        cursor = page.next_cursor.filter(|next| !next.is_empty());
        if cursor.is_none() {
            return answer;
        }
    }
    answer.warnings.push(about(
        codes::CATALOG_INCOMPLETE,
        &format!("has over {PAGES} pages of resources; the rest are skipped"),
    ));
    answer
}

fn skill(resource: &McpResource) -> Result<Skill, String> {
    let address = resource.uri.trim_end_matches('/');
    if !is_address(address, PACKAGE_CHARACTERS) {
        return Err("its address is not a plain `skill://HOST/PATH`".to_owned());
    }
    let meta = |key: &str| resource.meta.get(key).and_then(Value::as_str);
    let part = |key: &str| {
        let name = meta(key)
            .map(text::one_line)
            .filter(|name| (1..=NAME_PART_CHARACTERS).contains(&name.chars().count()));
        name.ok_or_else(|| {
            format!("`_meta.{key}` must have 1 to {NAME_PART_CHARACTERS} characters")
        })
    };
    let name = match meta("source") {
        Some("user") => part("skill_name")?,
        _ => format!("{}:{}", part("plugin_name")?, part("skill_name")?),
    };
    if name.chars().count() > NAME_CHARACTERS {
        return Err(format!("its name is over {NAME_CHARACTERS} characters"));
    }
    let description = text::one_line(resource.description.as_deref().unwrap_or_default());
    Ok(Skill::new(
        name,
        description.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        address,
    ))
}

/// Whether it is `skill://HOST/PATH` and no more, with no part that a server might take as a way up.
pub(super) fn is_address(address: &str, characters: usize) -> bool {
    let is_plain = |part: &str| {
        let decoded = percent_decode_str(part).decode_utf8_lossy();
        !matches!(&*decoded, "" | "." | "..") && !decoded.contains(['/', '\\'])
    };
    let parts = address.strip_prefix("skill://").and_then(|rest| rest.split_once('/'));
    address.chars().nth(characters).is_none()
        && !address.contains(|c: char| c.is_whitespace() || c.is_control() || "?#<>".contains(c))
        && parts.is_some_and(|(host, path)| {
            is_plain(host) && !host.contains(['@', ':']) && path.split('/').all(is_plain)
        })
}
