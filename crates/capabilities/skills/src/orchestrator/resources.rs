//! Asks one server for its resources, and reads those that are skills.

use percent_encoding::percent_decode_str;
use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, ExtensionContext, McpAccess, McpResource, McpServer, Skill};
use serde_json::Value;
use tokio::time::Instant;

use crate::codes;

const MEDIA_TYPE: &str = "mcp/skill";
const MAX_PAGES: usize = 10;
const MAX_SKILLS: usize = 100;
const MAX_PACKAGE_CHARS: usize = 1024;
const MAX_NAME_PART_CHARS: usize = 64;
const MAX_NAME_CHARS: usize = 128;

#[derive(Default)]
pub(super) struct ServerSkills {
    pub(super) skills: Vec<Skill>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) failure: Option<Diagnostic>,
}

pub(super) async fn fetch_skills(
    context: &ExtensionContext,
    mcp: &dyn McpAccess,
    server: &McpServer,
    deadline: Instant,
) -> ServerSkills {
    let about = |code, what: &str| {
        Diagnostic::new(code, format!("the server `{}` {what}", server.item.name))
    };
    let incomplete = |what: &str| about(codes::CATALOG_INCOMPLETE, what);
    let mut answer = ServerSkills::default();
    let mut cursor: Option<String> = None;
    for _ in 0..MAX_PAGES {
        let request = mcp.resources(context, server, cursor.as_deref());
        let page = match tokio::time::timeout_at(deadline, request).await {
            Ok(Ok(page)) => page,
            Ok(Err(cause)) => {
                let failure = incomplete(&format!("cannot list its skills: {}", cause.message()));
                answer.failure = Some(failure.with_optional_hint(cause.to_hint()));
                return answer;
            }
            Err(_) => {
                answer.failure = Some(incomplete("did not list its skills in time"));
                return answer;
            }
        };
        let is_skill = |resource: &&McpResource| {
            resource.mime_type.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case(MEDIA_TYPE))
        };
        for resource in page.resources.iter().filter(is_skill) {
            if answer.skills.len() + answer.warnings.len() == MAX_SKILLS {
                let problem = format!("has over {MAX_SKILLS} skills; the rest are skipped");
                answer.warnings.push(incomplete(&problem));
                return answer;
            }
            match skill(resource) {
                Ok(skill) => answer.skills.push(skill),
                Err(cause) => {
                    let without_query = resource.uri.split('?').next().unwrap_or_default();
                    let address = text::without_credentials(&text::shorten(without_query, 128));
                    let problem = format!("lists `{address}`, which is skipped: {cause}");
                    answer.warnings.push(about(codes::RESOURCE_INVALID, &problem));
                }
            }
        }
        cursor = page.next_cursor.filter(|next| !next.is_empty());
        if cursor.is_none() {
            return answer;
        }
    }
    let problem = format!("has over {MAX_PAGES} pages of resources; the rest are skipped");
    answer.warnings.push(incomplete(&problem));
    answer
}

fn skill(resource: &McpResource) -> Result<Skill, String> {
    let address = resource.uri.trim_end_matches('/');
    if !is_address(address, MAX_PACKAGE_CHARS) {
        return Err("its address is not a plain `skill://HOST/PATH`".to_owned());
    }
    let meta = |key: &str| resource.meta.get(key).and_then(Value::as_str);
    let part = |key: &str| {
        let name = meta(key)
            .map(text::one_line)
            .filter(|name| (1..=MAX_NAME_PART_CHARS).contains(&name.chars().count()));
        name.ok_or_else(|| format!("`_meta.{key}` must have 1 to {MAX_NAME_PART_CHARS} characters"))
    };
    let name = match meta("source") {
        Some("user") => part("skill_name")?,
        _ => format!("{}:{}", part("plugin_name")?, part("skill_name")?),
    };
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(format!("its name is over {MAX_NAME_CHARS} characters"));
    }
    let description = text::one_line(resource.description.as_deref().unwrap_or_default());
    let description = description.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    Ok(Skill::new(name, description, address))
}

/// Whether `address` is a plain `skill://HOST/PATH`, with no part that could mean a parent folder.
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
