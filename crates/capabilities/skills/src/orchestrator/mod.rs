//! Skills that MCP servers offer as resources.

mod resources;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use plugwright_manifest::{McpServerDeclaration, ReadError};
use plugwright_registry::{
    APPS_SERVER, Authority, Diagnostic, ExtensionContext, McpServer, Skill, SkillProvider,
    async_trait,
};
use tokio::time::Instant;

use self::resources::{ServerSkills, fetch_skills, is_address};
use crate::{codes, locator, settings};

const MAX_RESOURCE_CHARS: usize = 2048;
const MAX_RESOURCE_BYTES: u64 = 1 << 20;
/// How long a complete list is used before its servers are asked again.
const CACHE_TTL: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Orchestrator(Mutex<Option<Arc<CachedList>>>);

/// A server's declaration, plugin and revision. Holding the server itself would keep its lease.
type Identity = (Arc<McpServerDeclaration>, String, Option<String>);

fn identity(server: &McpServer) -> Identity {
    (server.item.clone(), server.origin.plugin.clone(), server.origin.revision.clone())
}

struct CachedList {
    servers: Vec<Identity>,
    skills: Arc<[Skill]>,
    /// The name of the server that issued each locator.
    issuers: HashMap<String, String>,
    /// `None` if a server failed, so that the next turn asks again.
    fresh_until: Option<Instant>,
    warnings: Vec<Diagnostic>,
}

/// The list that this turn was given. Another thread may have replaced the shared one since.
struct TurnList(Arc<CachedList>);

#[async_trait]
impl SkillProvider for Orchestrator {
    fn name(&self) -> &str {
        "orchestrator"
    }

    fn authority(&self) -> Authority {
        Authority::Orchestrator
    }

    fn is_enabled(&self, context: &ExtensionContext) -> bool {
        settings::setting(context, "orchestrator").unwrap_or(true)
    }

    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        let Some(mcp) = context.mcp() else { return Ok(Arc::default()) };
        // Expire before the catalog's time-out, so that a hung server loses only its own skills.
        let deadline = Instant::now() + settings::timeout(context).min(CACHE_TTL).mul_f64(0.9);
        let servers = servers(context).await;
        if servers.is_empty() {
            return Ok(Arc::default());
        }
        let cached = self.0.lock().clone();
        let cached =
            cached.filter(|last| last.servers.iter().cloned().eq(servers.iter().map(identity)));
        let listed = match cached {
            Some(cached) if cached.fresh_until.is_some_and(|until| Instant::now() < until) => {
                cached
            }
            cached => {
                let requests: Vec<_> = servers
                    .iter()
                    .map(|server| fetch_skills(context, mcp, server, deadline))
                    .collect();
                let answers = join_all(requests).await;
                Arc::new(CachedList::new(servers, answers, cached.as_deref())?)
            }
        };
        for warning in &listed.warnings {
            context.report(warning.clone());
        }
        *self.0.lock() = Some(listed.clone());
        context.turn_data().insert(TurnList(listed.clone()));
        Ok(listed.skills.clone())
    }

    async fn read(
        &self,
        context: &ExtensionContext,
        skill: &Skill,
        resource: Option<&str>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let resource = resource.unwrap_or(locator::MAIN_FILE);
        let address = format!("{}/{}", skill.locator, resource.replace(' ', "%20"));
        if !is_address(&address, MAX_RESOURCE_CHARS) {
            let error = ReadError::Other("it is not a path inside the skill".to_owned());
            return Err(error.at(resource));
        }
        let gone = || ReadError::Other("its server is gone".to_owned()).at(&address);
        let listed = context.turn_data().get::<TurnList>().ok_or_else(gone)?;
        let issuer = listed.0.issuers.get(&skill.locator).ok_or_else(gone)?;
        let server = context.mcp_server(issuer).await.ok_or_else(gone)?;
        server.origin.require_trust()?;
        let text =
            context.mcp().ok_or_else(gone)?.read_resource(context, &server, &address).await?;
        if text.len() as u64 > MAX_RESOURCE_BYTES {
            return Err(ReadError::TooLarge(MAX_RESOURCE_BYTES).at(&address));
        }
        Ok(text.into_bytes())
    }
}

impl CachedList {
    fn new(
        servers: Vec<McpServer>,
        answers: Vec<ServerSkills>,
        cached: Option<&Self>,
    ) -> Result<Self, Diagnostic> {
        let has_failed =
            |answer: &ServerSkills| answer.failure.is_some() && answer.skills.is_empty();
        if answers.iter().all(has_failed)
            && let Some(ServerSkills { failure: Some(failure), .. }) = answers.first()
        {
            return Err(failure.clone());
        }
        let is_complete = answers.iter().all(|answer| answer.failure.is_none());
        let fresh_until = if is_complete { Some(Instant::now() + CACHE_TTL) } else { None };
        let mut skills = Vec::new();
        let mut issuers = HashMap::new();
        let mut warnings = Vec::new();
        for (server, answer) in servers.iter().zip(answers) {
            warnings.extend(answer.warnings.into_iter().chain(answer.failure));
            for skill in answer.skills {
                if issuers.contains_key(&skill.locator) {
                    let message = format!(
                        "the server `{}` lists `{}`, which is listed already",
                        server.item.name, skill.locator
                    );
                    warnings.push(Diagnostic::new(codes::RESOURCE_INVALID, message));
                } else {
                    issuers.insert(skill.locator.clone(), server.item.name.clone());
                    skills.push(skill);
                }
            }
        }
        fn facts(skill: &Skill) -> [&str; 3] {
            [&skill.name, &skill.description, &skill.locator]
        }
        let unchanged =
            cached.filter(|cached| cached.skills.iter().map(facts).eq(skills.iter().map(facts)));
        let skills = unchanged.map_or_else(|| skills.into(), |cached| cached.skills.clone());
        let servers = servers.iter().map(identity).collect();
        Ok(Self { servers, skills, issuers, fresh_until, warnings })
    }
}

/// The trusted servers that config names, or else the apps server if there is one.
async fn servers(context: &ExtensionContext) -> Vec<McpServer> {
    let named = settings::names(context, "orchestrator_servers");
    let mut servers = Vec::new();
    let mut seen = HashSet::new();
    for name in named.clone().unwrap_or_else(|| vec![APPS_SERVER.to_owned()]) {
        if !seen.insert(name.clone()) {
            continue;
        }
        match context.mcp_server(&name).await {
            Some(server) => match server.origin.require_trust() {
                Ok(()) => servers.push(server),
                Err(untrusted) => context.report(untrusted),
            },
            None if named.is_some() => {
                let message = format!("there is no enabled MCP server `{name}` to ask for skills");
                let hint = "correct `orchestrator_servers` under `[skills]`";
                context.report(Diagnostic::new(codes::CATALOG_INCOMPLETE, message).with_hint(hint));
            }
            None => {}
        }
    }
    servers
}
