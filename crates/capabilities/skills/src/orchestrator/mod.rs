//! Skills that MCP servers offer as resources.

mod resources;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::join_all;
use plugwright_manifest::{McpServerDeclaration, ReadError};
use plugwright_registry::{
    APPS_SERVER, Authority, Diagnostic, ExtensionContext, McpServer, Skill, SkillProvider,
    async_trait,
};
use tokio::time::Instant;

use self::resources::{Answer, ask, is_address};
use crate::{codes, locator, settings};

const RESOURCE_CHARACTERS: usize = 2048;
const RESOURCE_BYTES: u64 = 1 << 20;
/// How long a complete list is used before its servers are asked again.
const FRESH_FOR: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Orchestrator(Mutex<Option<Arc<Listed>>>);

/// A server's declaration, plugin and revision. The server itself would keep its files leased.
type Identity = (Arc<McpServerDeclaration>, String, Option<String>);

fn identity(server: &McpServer) -> Identity {
    (server.item.clone(), server.origin.plugin.clone(), server.origin.revision.clone())
}

struct Listed {
    servers: Vec<Identity>,
    skills: Arc<[Skill]>,
    /// The name of the server that issued each locator.
    issuers: HashMap<String, String>,
    /// `None` if a server failed, so that the next turn asks again.
    fresh_until: Option<Instant>,
    warnings: Vec<Diagnostic>,
}

/// The list that this turn was given, whatever another thread has listed since.
struct OfTurn(Arc<Listed>);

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
        // Sooner than the catalog's own time-out, so that a server that hangs costs only its own skills.
        let deadline = Instant::now() + settings::timeout(context).min(FRESH_FOR).mul_f64(0.9);
        let servers = servers(context).await;
        if servers.is_empty() {
            return Ok(Arc::default());
        }
        let earlier = self
            .last()
            .clone()
            .filter(|last| last.servers.iter().cloned().eq(servers.iter().map(identity)));
        let listed = match earlier {
            Some(earlier) if earlier.fresh_until.is_some_and(|until| Instant::now() < until) => {
                earlier
            }
            earlier => {
                let answers = join_all(
                    servers
                        .iter()
                        .map(|server| ask(context, mcp, server, deadline))
                        .collect::<Vec<_>>(),
                )
                .await;
                Arc::new(Listed::new(servers, answers, earlier.as_deref())?)
            }
        };
        listed.warnings.iter().cloned().for_each(|warning| context.report(warning));
        *self.last() = Some(listed.clone());
        context.turn_data().insert(OfTurn(listed.clone()));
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
        if !is_address(&address, RESOURCE_CHARACTERS) {
            return Err(
                ReadError::Other("it is not a path inside the skill".to_owned()).at(resource)
            );
        }
        let gone = || ReadError::Other("its server is gone".to_owned()).at(&address);
        let listed = context.turn_data().get::<OfTurn>().ok_or_else(gone)?;
        let server = context
            .mcp_server(listed.0.issuers.get(&skill.locator).ok_or_else(gone)?)
            .await
            .ok_or_else(gone)?;
        server.origin.require_trust()?;
        let text =
            context.mcp().ok_or_else(gone)?.read_resource(context, &server, &address).await?;
        if text.len() as u64 > RESOURCE_BYTES {
            return Err(ReadError::TooLarge(RESOURCE_BYTES).at(&address));
        }
        Ok(text.into_bytes())
    }
}

impl Orchestrator {
    fn last(&self) -> MutexGuard<'_, Option<Arc<Listed>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listed {
    fn new(
        servers: Vec<McpServer>,
        answers: Vec<Answer>,
        earlier: Option<&Self>,
    ) -> Result<Self, Diagnostic> {
        let is_lost = |answer: &Answer| answer.failure.is_some() && answer.skills.is_empty();
        if let Some(failure) =
            answers.iter().all(is_lost).then(|| answers.first()?.failure.clone()).flatten()
        {
            return Err(failure);
        }
        let fresh_until = answers
            .iter()
            .all(|answer| answer.failure.is_none())
            .then(|| Instant::now() + FRESH_FOR);
        let (mut skills, mut issuers, mut warnings) = (Vec::new(), HashMap::new(), Vec::new());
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
            earlier.filter(|earlier| earlier.skills.iter().map(facts).eq(skills.iter().map(facts)));
        let skills = unchanged.map_or_else(|| skills.into(), |earlier| earlier.skills.clone());
        Ok(Self {
            servers: servers.iter().map(identity).collect(),
            skills,
            issuers,
            fresh_until,
            warnings,
        })
    }
}

/// The trusted servers that config names, or else the apps server if there is one.
async fn servers(context: &ExtensionContext) -> Vec<McpServer> {
    let named = settings::names(context, "orchestrator_servers");
    let (mut servers, mut seen) = (Vec::new(), HashSet::new());
    for name in named.clone().unwrap_or_else(|| vec![APPS_SERVER.to_owned()]) {
        match context.mcp_server(&name).await {
            _ if !seen.insert(name.clone()) => {}
            Some(server) => match server.origin.require_trust() {
                Ok(()) => servers.push(server),
                Err(untrusted) => context.report(untrusted),
            },
            None if named.is_some() => context.report(
                Diagnostic::new(
                    codes::CATALOG_INCOMPLETE,
                    format!("there is no enabled MCP server `{name}` to ask for skills"),
                )
                .with_hint("correct `orchestrator_servers` under `[skills]`"),
            ),
            None => {}
        }
    }
    servers
}
