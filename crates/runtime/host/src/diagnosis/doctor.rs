//! Everything that would keep installed plugins from working.

use std::collections::HashSet;

use futures::future::join_all;
use plugwright_manager::{ManagerError, PluginsConfig};
use plugwright_manifest::{Diagnostic, Hint, Remedy, Severity};
use plugwright_outcome::LoadedPlugin;
use plugwright_registry::{ExtensionContext, McpServer, Origin, unblock};
use plugwright_search::Wait;
use plugwright_services::{Enforcement, ServiceSettings, ServiceState, check_isolation};
use serde::Serialize;

use super::{apps, codes, options, sandbox};
use crate::{Host, SearchModel};

/// Looks for missing programs, variables, options, trust, logins and search models.
#[derive(Clone, Debug)]
pub struct Doctor<'a> {
    host: &'a Host,
    has_live_servers: bool,
    has_outside_client: bool,
}

/// One problem. The diagnostic's hint is its fix, and is never absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The id of the plugin that it is about.
    pub plugin: Option<String>,
    /// What it is.
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
}

/// A finding that is about no one plugin.
impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { plugin: None, diagnostic }
    }
}

#[derive(Default)]
struct Findings {
    all: Vec<Finding>,
    seen: HashSet<(Option<String>, String)>,
}

impl<'a> Doctor<'a> {
    /// A doctor that starts no plugin's program, and contacts no plugin's address.
    pub fn new(host: &'a Host) -> Self {
        Self { host, has_live_servers: false, has_outside_client: false }
    }

    /// Whether each trusted MCP server is also started anew and asked for its tools.
    #[must_use]
    pub fn with_live_servers(self, has_live_servers: bool) -> Self {
        Self { has_live_servers, ..self }
    }

    /// Whether the agent is another program, whose own events this host does not see.
    #[must_use]
    pub fn with_outside_client(self, has_outside_client: bool) -> Self {
        Self { has_outside_client, ..self }
    }

    /// The findings, the most severe first. It fails only if the config is unreadable.
    pub async fn examine(&self) -> Result<Vec<Finding>, ManagerError> {
        let mut findings = Findings::default();
        let config = self.host.manager().config()?;
        self.home(&config, &mut findings)?;
        let model = SearchModel::configured(self.host.manager(), &config, Wait::ForModel);
        findings.general(unblock(move || model.try_on(&[])).await);
        let thread = self.host.start_thread().await;
        let step = thread.context();
        for plugin in step.plugins().await {
            findings
                .about(&plugin.origin.plugin, step.load_credentials(&plugin.origin).await.err());
            findings.about(&plugin.origin.plugin, options::faults(&step, &plugin.origin));
            let home = self.host.manager().home();
            findings
                .about(&plugin.origin.plugin, sandbox::faults(&step, home, &plugin.origin).await);
        }
        let servers = step.mcp_servers().await;
        let faults = join_all(servers.iter().map(|server| self.server(&step, server))).await;
        for (server, faults) in servers.iter().zip(faults) {
            findings.about(&server.origin.plugin, faults);
        }
        self.hooks(&step, &mut findings).await;
        self.services(&step, &mut findings).await;
        // Gathering them reports the faults of standalone skills, and of the settings for skills.
        plugwright_skills::list(&step).await;
        thread.end().await;

        // Each inactive plugin has been named already, with its cause.
        let inactive = plugwright_install_contributors::codes::PLUGIN_INACTIVE.name();
        findings.general(
            thread
                .take_diagnostics()
                .into_iter()
                .filter(|diagnostic| diagnostic.code() != inactive),
        );
        findings.all.sort_by_key(|finding| {
            (std::cmp::Reverse(finding.diagnostic.severity()), finding.plugin.clone())
        });
        Ok(findings.all)
    }

    fn home(&self, config: &PluginsConfig, findings: &mut Findings) -> Result<(), ManagerError> {
        let manager = self.host.manager();
        findings.general(config.diagnostics().iter().cloned());
        if !config.features().plugins {
            findings.general([Diagnostic::new(codes::PLUGINS_OFF, "plugins are turned off")
                .with_hint("remove `plugins = false` under `[features]` in `config.toml`")]);
        }
        for marketplace in manager.marketplaces()? {
            findings.general(marketplace.catalog.err().map(|error| {
                let name = &marketplace.name;
                let fix = Remedy::UpdateMarketplace { name: name.clone() }.run()
                    + ", or "
                    + Remedy::RemoveMarketplace { name: name.clone() }.worded("{}");
                let cause = Diagnostic::new(
                    codes::MARKETPLACE_UNUSABLE,
                    format!("the marketplace `{name}` cannot be used: {error}"),
                );
                cause.with_hint(error.to_diagnostic().to_hint().unwrap_or(fix))
            }));
        }
        let outcome = manager.plugins_for_config(config);
        for plugin in outcome.plugins().iter().filter(|plugin| plugin.enabled) {
            findings
                .about(&plugin.config_name, plugin.error.clone().or_else(|| skipped_parts(plugin)));
            if plugin.is_active() && !plugin.trusted && plugin.has_parts_that_run() {
                let untrusted = Origin::new(&plugin.config_name, "").require_trust();
                findings.about(&plugin.config_name, untrusted.err());
            }
            let pending = plugwright_manager::codes::PERMISSIONS_PENDING.name();
            let unreviewed = plugin.diagnostics.iter().filter(|found| found.code() == pending);
            findings.about(&plugin.config_name, unreviewed.cloned());
        }
        let unrouted = outcome
            .active_plugins()
            .filter(|plugin| plugin.apps.is_empty() && !apps::declared(plugin).is_empty());
        let unrouted: Vec<_> = unrouted.map(|plugin| &plugin.config_name).collect();
        if config.features().apps
            && let Some((first, others)) = unrouted.split_first()
        {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            findings.general([Diagnostic::new(
                codes::APPS_UNROUTED,
                format!("the apps of `{first}`{others} have no route"),
            )
            .with_hint(
                "set `url` under `[apps]` in `config.toml` to a server that has their connectors",
            )]);
        }
        Ok(())
    }

    async fn server(&self, step: &ExtensionContext, server: &McpServer) -> Vec<Diagnostic> {
        let mcp = self.host.mcp();
        let name = &server.item.name;
        let mut check = mcp.check(step, server).await;
        if check.diagnostics.iter().any(|diagnostic| diagnostic.severity() > Severity::Note) {
            return check.diagnostics;
        }
        if self.has_live_servers {
            check.diagnostics.extend(mcp.refresh(step, server).await.err());
        } else if check.has_login == Some(false) {
            let absent = Diagnostic::new(
                codes::LOGIN_ABSENT,
                format!("no login is stored for the server `{name}`"),
            );
            let fix = Remedy::CheckServers
                .worded_or("if it needs one, which {} tells", "if it needs one")
                + ", "
                + Remedy::Login { server: name.to_string() }.run();
            check.diagnostics.push(absent.with_hint(fix));
        }
        check.diagnostics
    }

    async fn hooks(&self, step: &ExtensionContext, findings: &mut Findings) {
        let hooks = plugwright_hooks::list(step).await;
        if self.has_outside_client && !hooks.is_empty() {
            let unless = Remedy::ForwardHooks.worded_or("forwards them to {}", "forwards them");
            let message =
                format!("a client's own tools and events fire no hooks, unless it {unless}");
            let connect = Remedy::Connect { agent: None, is_project: false };
            findings.general([Diagnostic::new(
                plugwright_hooks::codes::HOOKS_NOT_FORWARDED,
                message,
            )
            .with_hint(connect.worded("{} adds the entries that do so"))]);
        }
        for status in hooks {
            let is_general = |diagnostic: &Diagnostic| {
                diagnostic.code() == plugwright_hooks::codes::HOOKS_OFF.name()
            };
            let (general, own): (Vec<_>, Vec<_>) =
                status.obstacles.into_iter().partition(is_general);
            findings.general(general);
            findings.about(&status.hook.origin.plugin, own);
        }
    }

    async fn services(&self, step: &ExtensionContext, findings: &mut Findings) {
        let plugins = step.plugins().await;
        for status in self.host.services().status(step).await {
            let id = &status.plugin;
            let origin =
                plugins.iter().map(|plugin| &plugin.origin).find(|origin| origin.plugin == *id);
            findings.about(id, origin.and_then(|origin| origin.require_trust().err()));
            if status.state == ServiceState::Refused {
                let message =
                    format!("its service cannot run: {}", status.message.unwrap_or_default());
                let hint = Remedy::CheckServices.worded("{} shows what is lacking")
                    + "; the settings are under `[services]`";
                let refusal = Diagnostic::new(plugwright_services::codes::UNAVAILABLE, message);
                findings.about(id, [refusal.with_hint(hint)]);
                continue;
            }
            // Trust alone would not let it run.
            let isolation = check_isolation(id, &status.limits, &ServiceSettings::read(step));
            if let Err(refusal) = isolation {
                findings.about(id, [refusal]);
                continue;
            }
            let unenforced =
                status.limits.iter().filter(|limit| limit.enforcement == Enforcement::Unenforced);
            let unenforced: Vec<_> =
                unenforced.map(|limit| format!("{} ({})", limit.limit, limit.detail)).collect();
            if !unenforced.is_empty() {
                let message = format!(
                    "its service would run without these limits: {}",
                    unenforced.join(", ")
                );
                findings.about(id, [Diagnostic::new(codes::LIMITS_UNENFORCED, message)
                    .with_hint("supply what is lacking, or refuse such services with `require_isolation = true` under `[services]`")]);
            }
        }
    }
}

fn skipped_parts(plugin: &LoadedPlugin) -> Option<Diagnostic> {
    let mut errors =
        plugin.diagnostics.iter().filter(|diagnostic| diagnostic.severity() == Severity::Error);
    let id = &plugin.config_name;
    let first = errors.next()?;
    let mut message = format!("a part of `{id}` did not load: {first}");
    let others = errors.count();
    if others > 0 {
        message += &format!(" (and {others} more)");
    }
    Some(Diagnostic::new(codes::PARTS_SKIPPED, message))
}

impl Findings {
    fn general(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            let fix = if diagnostic.path().is_some() {
                "correct that file"
            } else {
                "check the settings in `config.toml`"
            };
            self.add(None, diagnostic, fix);
        }
    }

    fn about(&mut self, id: &str, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        let fix = Remedy::Explain { name: id.to_owned() }.worded("see {}")
            + "; then mend or update the plugin, or "
            + Remedy::Disable { plugin: id.to_owned() }.run();
        for diagnostic in diagnostics {
            self.add(Some(id.to_owned()), diagnostic, fix.clone());
        }
    }

    fn add(&mut self, plugin: Option<String>, diagnostic: Diagnostic, usual_fix: impl Into<Hint>) {
        if self.seen.insert((plugin.clone(), diagnostic.to_string())) {
            let fix = diagnostic.to_hint().unwrap_or_else(|| usual_fix.into());
            self.all.push(Finding { plugin, diagnostic: diagnostic.with_hint(fix) });
        }
    }
}
