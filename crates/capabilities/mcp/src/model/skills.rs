//! Skills that servers offer through the extension `io.modelcontextprotocol/skills`.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use parking_lot::Mutex;
use plugwright_manifest::ReadError;
use plugwright_registry::{
    Diagnostic, ExtensionContext, McpServer, Skill, SkillProvider, async_trait,
};
use rmcp::model::{SKILL_MD, Skill as Entry, SkillResources};
use serde_json::{Value, json};

use crate::access::Access;
use crate::connection::Request;
use crate::reporter::Fault;
use crate::{codes, launch};

/// How long a turn waits for servers that have never been listed. Their skills come a turn later.
const FIRST_LISTING_WAIT: Duration = Duration::from_secs(2);
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct ServedSkills {
    access: Arc<Access>,
    /// Given again while nothing has changed, so that the catalog's index is reused.
    latest: Mutex<Arc<[Skill]>>,
}

/// A valid entry of a server's `skills/list`.
struct Served {
    server: McpServer,
    entry: Entry,
}

impl ServedSkills {
    pub(super) fn new(access: Arc<Access>) -> Self {
        Self { access, latest: Mutex::default() }
    }

    /// The skills in the lists that are known. This starts no server.
    async fn served(&self, context: &ExtensionContext) -> Vec<Served> {
        let mut served = Vec::new();
        for declared in context.mcp_servers().await {
            if launch::admit(&declared).is_err() {
                continue;
            }
            let server = self.access.pool.server(context, &declared).await;
            server.load_cache().await;
            let Some(listing) = server.listing() else { continue };
            for entry in &listing.overview.skills {
                match parse_entry(entry) {
                    Ok(entry) => served.push(Served { server: declared.clone(), entry }),
                    Err(cause) => {
                        let message = format!(
                            "a skill of the server `{}` is skipped: {cause}",
                            declared.item.name
                        );
                        context.report(Diagnostic::new(codes::SKILL_SKIPPED, message));
                    }
                }
            }
        }
        served
    }
}

#[async_trait]
impl SkillProvider for ServedSkills {
    fn name(&self) -> &str {
        "mcp"
    }

    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        if super::has_peer(context) {
            return Ok(Arc::default());
        }
        // A turn is about to list its servers anyway. Outside one, listing skills starts nothing.
        if context.turn_number() > 0 {
            let listing = self.access.step_servers(context);
            let _ = tokio::time::timeout(FIRST_LISTING_WAIT, listing).await;
        }
        let skills: Vec<_> = self.served(context).await.iter().map(Served::skill).collect();
        let is_same = |(old, new): (&Skill, &Skill)| {
            old.locator == new.locator && old.description == new.description
        };
        let mut latest = self.latest.lock();
        if latest.len() != skills.len() || !latest.iter().zip(&skills).all(is_same) {
            *latest = skills.into();
        }
        Ok(latest.clone())
    }

    async fn read(
        &self,
        context: &ExtensionContext,
        skill: &Skill,
        resource: Option<&str>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let path = resource.unwrap_or(SKILL_MD);
        let all = self.served(context).await;
        let Some(Served { server, entry }) =
            all.iter().find(|served| served.locator() == skill.locator)
        else {
            return Err(ReadError::Other("its server is gone".to_owned()).at(&skill.locator));
        };
        if path.contains(['%', '\\', '?', '#'])
            || path.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            return Err(ReadError::OutsideRoot.at(path));
        }
        let folder = entry.uri.trim_end_matches(SKILL_MD);
        let uri = format!("{folder}{}", path.replace(' ', "%20"));
        // A manifest names every file of the skill, with the digest that its bytes must have.
        let promised = match &entry.resources {
            SkillResources::Files(files) => {
                let named = files.iter().find(|file| file.uri.replace(' ', "%20") == uri);
                Some(named.ok_or_else(|| ReadError::NotFound.at(path))?)
            }
            _ => None,
        };
        let params = json!({ "uri": promised.map_or(&uri, |file| &file.uri) });
        let request = Request::new("resources/read", params);
        let bytes = self
            .access
            .pool
            .request(context, server, request, |result| file_bytes(&result))
            .await?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge(MAX_FILE_BYTES).at(path));
        }
        if promised.is_some_and(|file| file.verify(&bytes).is_err()) {
            return Err(
                ReadError::Other("it is not the file that its server listed".to_owned()).at(path)
            );
        }
        Ok(bytes)
    }
}

impl Served {
    /// Two servers may use one URI, so the locator names the server too.
    fn locator(&self) -> String {
        let path = self.entry.uri.split_once("://").map_or(&*self.entry.uri, |(_, path)| path);
        format!("skill://mcp/{}/{path}", self.server.item.name)
    }

    fn skill(&self) -> Skill {
        let name = format!("{}:{}", self.server.item.name, self.entry.name());
        Skill::new(name, &self.entry.frontmatter.description, self.locator())
    }
}

fn parse_entry(entry: &Value) -> Result<Entry, String> {
    let entry: Entry =
        serde_json::from_str(&entry.to_string()).map_err(|error| error.to_string())?;
    entry.validate().map_err(|error| error.to_string())?;
    Ok(entry)
}

fn file_bytes(result: &Value) -> Result<Vec<u8>, Fault> {
    let part = &result["contents"][0];
    if let Some(text) = part["text"].as_str() {
        return Ok(text.into());
    }
    let blob =
        part["blob"].as_str().and_then(|blob| base64::prelude::BASE64_STANDARD.decode(blob).ok());
    blob.ok_or_else(|| Fault::Malformed("the resource has neither text nor data".to_owned()))
}
