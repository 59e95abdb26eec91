//! A server's tool list, as it gave it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use plugwright_manifest::text;
use rmcp::model::{ClientRequest, ErrorCode, ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::budget::{MAX_VALUES, count_values, json_size};
use crate::connection::request;
use crate::reporter::{Fault, Reporter};
use crate::{MAX_MESSAGE_BYTES, codes};

const PAGES: usize = 1000;
const TOOLS: usize = 20_000;
const INSTRUCTION_CHARACTERS: usize = 500;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// The start of the server's instructions.
    pub(crate) instructions: Option<String>,
    pub(crate) tools: Vec<ListedTool>,
    /// What was left out, in words that go on from the server's name.
    pub(crate) omissions: Vec<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct ListedTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Arc<Value>,
    pub(crate) details: Arc<Map<String, Value>>,
}

impl Listing {
    /// Reads every page within `limit`.
    pub(crate) async fn fetch(
        peer: &Peer<RoleClient>,
        limit: Duration,
        reporter: &Reporter,
    ) -> Result<Self, Fault> {
        let info = peer.peer_info();
        let instructions = info.as_ref().and_then(|info| info.instructions.as_deref());
        let instructions = instructions
            .map(|all| text::shorten(&reporter.quote(all), INSTRUCTION_CHARACTERS).into_owned());
        let mut listing = Self { instructions, ..Self::default() };
        // A server that names no capability at all may have tools and not know to say so.
        let offered = info.as_ref().map(|info| &info.capabilities);
        if offered.is_some_and(|all| {
            all.tools.is_none() && (all.resources.is_some() || all.prompts.is_some())
        }) {
            return Ok(listing);
        }
        match tokio::time::timeout(limit, listing.read_pages(peer, limit))
            .await
            .unwrap_or(Err(Fault::TimedOut(limit)))
        {
            Err(Fault::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(listing),
            read => read.map(|()| listing),
        }
    }

    async fn read_pages(&mut self, peer: &Peer<RoleClient>, limit: Duration) -> Result<(), Fault> {
        let (mut cursor, mut cursors, mut names) = (None, HashSet::new(), HashSet::new());
        let (mut bytes, mut values, mut skipped) = (0, 0, 0);
        loop {
            let mut page = request(peer, page_request(cursor), limit, None).await?;
            bytes += json_size(&page);
            values += count_values(&page);
            if bytes > MAX_MESSAGE_BYTES || values > MAX_VALUES {
                self.omissions.push(format!(
                    "has a tool list that is too large, so it is cut after {} tools",
                    self.tools.len()
                ));
                break;
            }
            let Some(Value::Array(tools)) = page.get_mut("tools").map(Value::take) else {
                return Err(Fault::Malformed("its tool list has no `tools`".to_owned()));
            };
            for tool in tools {
                match ListedTool::parse(tool).filter(|tool| names.insert(tool.name.clone())) {
                    Some(tool) => self.tools.push(tool),
                    None => skipped += 1,
                }
            }
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(str::to_owned);
            let is_endless =
                |next: &String| !cursors.insert(next.clone()) || cursors.len() >= PAGES;
            if self.tools.len() > TOOLS || cursor.as_ref().is_some_and(is_endless) {
                self.tools.truncate(TOOLS);
                self.omissions.push(format!(
                    "has a tool list without an end, so it is cut after {} tools",
                    self.tools.len()
                ));
                break;
            }
            if cursor.is_none() {
                break;
            }
        }
        if skipped > 0 {
            self.omissions.push(format!(
                "lists tools without a name or schema of their own, which are skipped: {skipped}"
            ));
        }
        Ok(())
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.tools.iter().all(|tool| !tool.name.is_empty() && tool.schema.is_object())
    }

    pub(crate) fn diagnostics(
        &self,
        server: &str,
    ) -> impl Iterator<Item = plugwright_registry::Diagnostic> {
        let said =
            self.omissions.iter().map(move |omission| format!("the server `{server}` {omission}"));
        said.map(|message| plugwright_registry::Diagnostic::new(codes::TOOL_SKIPPED, message))
    }
}

pub(crate) fn page_request(cursor: Option<String>) -> ClientRequest {
    ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor)).into()
}

impl ListedTool {
    fn parse(tool: Value) -> Option<Self> {
        let Value::Object(mut details) = tool else { return None };
        let name =
            details.shift_remove("name")?.as_str().filter(|name| !name.is_empty())?.to_owned();
        let description = details
            .shift_remove("description")
            .unwrap_or_default()
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let mut schema = match details.shift_remove("inputSchema").unwrap_or_default() {
            Value::Object(schema) => schema,
            Value::Null => Map::new(),
            _ => return None,
        };
        // Model providers and MCP clients refuse a whole menu for one schema without this.
        schema.entry("type").or_insert("object".into());
        details.retain(|_, value| !value.is_null());
        Some(Self {
            name,
            description,
            schema: Arc::new(schema.into()),
            details: Arc::new(details),
        })
    }
}
