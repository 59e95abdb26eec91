//! What a server says about itself and offers, as it gave it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::{invisible, text};
use plugwright_registry::{Diagnostic, McpError};
use rmcp::model::SKILLS_EXTENSION_ID;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::budget::{MAX_VALUES, count_values, json_size};
use crate::connection::Link;
use crate::reporter::Fault;
use crate::{MAX_MESSAGE_BYTES, codes};

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 20_000;
/// Resources may be a whole drive, which is not worth reading at each connection.
const MAX_RESOURCE_PAGES: usize = 10;
const MAX_INSTRUCTION_CHARACTERS: usize = 64_000;
const MAX_HIDDEN_TEXTS: usize = 20;
/// The tools wait this long for the other lists.
const SECONDARY_LIST_TIMEOUT: Duration = Duration::from_secs(3);
/// Older servers are often hand-written, and end or hang on `resources/templates/list`.
const MIN_VERSION_FOR_TEMPLATES: &str = "2025-06-18";

/// All that a server offers besides its tools. The JSON is the server's own, and its texts are not
/// escaped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServerOverview {
    /// The protocol that was agreed on.
    pub protocol_version: String,
    /// Its name, version, title and icons, or null.
    pub server_info: Value,
    /// Its capabilities.
    pub capabilities: Map<String, Value>,
    /// How a model should use it, with secrets masked.
    pub instructions: Option<String>,
    /// The entries of `prompts/list`.
    pub prompts: Vec<Value>,
    /// The entries of `resources/list`.
    pub resources: Vec<Value>,
    /// The entries of `resources/templates/list`.
    pub resource_templates: Vec<Value>,
    /// Whether the resources and templates are complete. If not, ask the server for them.
    pub has_all_resources: bool,
    /// The entries of `skills/list`.
    pub skills: Vec<Value>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub(crate) overview: Arc<ServerOverview>,
    pub(crate) tools: Vec<ListedTool>,
    /// What was left out, in words that go on from the server's name.
    omissions: Vec<String>,
    /// The invisible text that was taken out, in words that go on from "has".
    hidden: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct ListedTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Arc<Value>,
    pub(crate) details: Arc<Map<String, Value>>,
}

/// The entries of all pages of one list.
#[derive(Default)]
struct List {
    items: Vec<Value>,
    /// Why the list is incomplete, in words that go on from "a list".
    cut: Option<&'static str>,
}

impl Listing {
    /// Fails only if the tools cannot be read within `limit`.
    pub(crate) async fn fetch(link: &Link, limit: Duration) -> Result<Self, Fault> {
        let mut listing = Self::default();
        if !link.lacks("tools") {
            listing.add_tools(List::read(link, "tools/list", "tools", MAX_PAGES, limit).await?);
        }
        let has_resources = !link.capability("resources").is_null();
        let asks_templates = has_resources && *link.protocol_version >= *MIN_VERSION_FOR_TEMPLATES;
        let has_prompts = !link.capability("prompts").is_null();
        let has_skills = !link.capability("extensions")[SKILLS_EXTENSION_ID].is_null();
        let (mut prompts, mut skills, mut resources, mut templates) = tokio::join!(
            List::read_if(has_prompts, link, "prompts/list", "prompts", MAX_PAGES),
            List::read_if(has_skills, link, "skills/list", "skills", MAX_PAGES),
            List::read_if(has_resources, link, "resources/list", "resources", MAX_RESOURCE_PAGES),
            List::read_if(
                asks_templates,
                link,
                "resources/templates/list",
                "resourceTemplates",
                MAX_RESOURCE_PAGES
            ),
        );
        listing.note_cut("prompt", &prompts);
        listing.note_cut("skill", &skills);

        listing.remove_hidden("prompt", &mut prompts);
        listing.remove_hidden("skill", &mut skills);
        listing.remove_hidden("resource", &mut resources);
        listing.remove_hidden("resource template", &mut templates);

        let mut handshake = Value::clone(&link.handshake);
        if let Some(instructions) = handshake.get_mut("instructions") {
            listing.note_hidden("its instructions", invisible::remove_from_json(instructions));
        }
        listing.note_hidden("what it says of itself", invisible::remove_from_json(&mut handshake));
        let redactor = link.inbox.reporter.redactor();
        for hidden in &mut listing.hidden {
            *hidden = redactor.redact(hidden);
        }
        let server_info = handshake["_meta"].get("io.modelcontextprotocol/serverInfo");
        let instructions =
            handshake["instructions"].as_str().filter(|text| !text.trim().is_empty());
        listing.overview = Arc::new(ServerOverview {
            protocol_version: link.protocol_version.to_string(),
            server_info: server_info.unwrap_or(&handshake["serverInfo"]).clone(),
            capabilities: handshake["capabilities"].as_object().cloned().unwrap_or_default(),
            instructions: instructions.map(|instructions| {
                let redacted = redactor.redact(instructions);
                text::shorten(&redacted, MAX_INSTRUCTION_CHARACTERS).into_owned()
            }),
            has_all_resources: asks_templates == has_resources
                && resources.cut.is_none()
                && templates.cut.is_none(),
            prompts: prompts.items,
            resources: resources.items,
            resource_templates: templates.items,
            skills: skills.items,
        });
        Ok(listing)
    }

    fn add_tools(&mut self, mut list: List) {
        self.remove_hidden("tool", &mut list);
        let mut names = HashSet::new();
        let mut skipped = 0;
        for tool in std::mem::take(&mut list.items) {
            match ListedTool::parse(tool) {
                Some(tool) if names.insert(tool.name.clone()) => self.tools.push(tool),
                _ => skipped += 1,
            }
        }
        if let Some(cut) = list.cut {
            let count = self.tools.len();
            self.omissions.push(format!("has a tool list {cut}, so it is cut after {count} tools"));
        }
        if skipped > 0 {
            self.omissions.push(format!(
                "lists tools without a name or schema of their own, which are skipped: {skipped}"
            ));
        }
    }

    fn remove_hidden(&mut self, noun: &str, list: &mut List) {
        for item in &mut list.items {
            let found = invisible::remove_from_json(item);
            if !found.is_empty() {
                let name = text::shorten(item["name"].as_str().unwrap_or_default(), 128);
                self.note_hidden(&format!("its {noun} `{name}`"), found);
            }
        }
    }

    fn note_hidden(&mut self, place: &str, found: Vec<invisible::InvisibleText>) {
        for text in found.iter().take(MAX_HIDDEN_TEXTS - self.hidden.len()) {
            self.hidden.push(format!("{} in {place}", text.description));
        }
    }

    fn note_cut(&mut self, noun: &str, list: &List) {
        if let Some(cut) = list.cut {
            let count = list.items.len();
            self.omissions
                .push(format!("has a {noun} list {cut}, so it is cut after {count} {noun}s"));
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.tools.iter().all(|tool| !tool.name.is_empty() && tool.schema.is_object())
    }

    pub(crate) fn diagnostics(&self, server: &str) -> impl Iterator<Item = Diagnostic> {
        let omissions = self.omissions.iter().map(move |omission| {
            Diagnostic::new(codes::TOOL_SKIPPED, format!("the server `{server}` {omission}"))
        });
        omissions.chain(self.hidden.iter().map(move |hidden| {
            Diagnostic::new(codes::HIDDEN_TEXT, format!("the server `{server}` has {hidden}"))
                .with_hint(
                    "Plugwright keeps it from models; decide whether you still trust the server",
                )
        }))
    }
}

impl List {
    /// A list that the server's tools can do without.
    async fn read_if(
        is_offered: bool,
        link: &Link,
        method: &str,
        key: &str,
        max_pages: usize,
    ) -> Self {
        if !is_offered {
            return Self::default();
        }
        let read = Self::read(link, method, key, max_pages, SECONDARY_LIST_TIMEOUT).await;
        read.unwrap_or(Self { items: Vec::new(), cut: Some("that cannot be read") })
    }

    async fn read(
        link: &Link,
        method: &str,
        key: &str,
        max_pages: usize,
        limit: Duration,
    ) -> Result<Self, Fault> {
        let mut list = Self::default();
        let reading = list.read_pages(link, method, key, max_pages, limit);
        match tokio::time::timeout(limit, reading).await.unwrap_or(Err(Fault::TimedOut(limit))) {
            Err(Fault::Refused(error)) if error.code == McpError::METHOD_NOT_FOUND => Ok(list),
            read => read.map(|()| list),
        }
    }

    async fn read_pages(
        &mut self,
        link: &Link,
        method: &str,
        key: &str,
        max_pages: usize,
        limit: Duration,
    ) -> Result<(), Fault> {
        let mut params = json!({});
        let mut cursors = HashSet::new();
        let mut bytes = 0;
        let mut values = 0;
        loop {
            // An empty cursor is a cursor, but some servers mean it as the end. Asked with it, they
            // refuse or start over.
            let may_be_over = params["cursor"] == "";
            let mut page = match link.request(method, params, limit).await {
                Err(Fault::Refused(_)) if may_be_over => return Ok(()),
                page => page?,
            };
            let next = page["nextCursor"].as_str().map(str::to_owned);
            let is_repeated = next.as_ref().is_some_and(|next| !cursors.insert(next.clone()));
            if is_repeated && may_be_over {
                return Ok(());
            }
            bytes += json_size(&page);
            values += count_values(&page);
            if bytes > MAX_MESSAGE_BYTES || values > MAX_VALUES {
                self.cut = Some("that is too large");
                return Ok(());
            }
            let Some(Value::Array(items)) = page.get_mut(key).map(Value::take) else {
                let noun = key.trim_end_matches('s');
                return Err(Fault::Malformed(format!("its {noun} list has no `{key}`")));
            };
            self.items.extend(items);
            if self.items.len() > MAX_ITEMS || is_repeated || cursors.len() >= max_pages {
                self.items.truncate(MAX_ITEMS);
                self.cut = Some("without an end");
                return Ok(());
            }
            let Some(next) = next else { return Ok(()) };
            params = json!({ "cursor": next });
        }
    }
}

impl ListedTool {
    fn parse(tool: Value) -> Option<Self> {
        let Value::Object(mut details) = tool else { return None };
        let name =
            details.shift_remove("name")?.as_str().filter(|name| !name.is_empty())?.to_owned();
        let description = details.shift_remove("description").unwrap_or_default();
        let mut schema = match details.shift_remove("inputSchema").unwrap_or_default() {
            Value::Object(schema) => schema,
            Value::Null => Map::new(),
            _ => return None,
        };
        // Model providers and MCP clients refuse all tools for one schema without a type.
        schema.entry("type").or_insert("object".into());
        details.retain(|_, value| !value.is_null());
        Some(Self {
            name,
            description: description.as_str().unwrap_or_default().to_owned(),
            schema: Arc::new(schema.into()),
            details: Arc::new(details),
        })
    }
}
