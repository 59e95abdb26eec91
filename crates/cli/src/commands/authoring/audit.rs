//! `plugwright audit`.

use std::path::Path;

use plugwright::authoring::codes::NOT_AUDITED;
use plugwright::authoring::{AUDIT_CODES, ValidateOptions, audit, validate};
use plugwright::manifest::{Code, Diagnostic, Severity};
use plugwright::mcp;
use serde::Serialize;
use serde_json::json;

use super::{located, sarif};
use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::text::count;

const SERVER_CODES: &[Code] = &[mcp::codes::TOOL_CHANGED, mcp::codes::HIDDEN_TEXT];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Installed plugins, or folders such as `./my-plugin` [default: every enabled plugin]
    #[arg(value_name = "ID|DIR")]
    targets: Vec<String>,
    /// Print the result as SARIF 2.1.0, for a code scanner
    #[arg(long)]
    sarif: bool,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Accept the changes that this MCP server has made to its tools
    #[arg(long, value_name = "SERVER", conflicts_with_all = ["targets", "sarif"])]
    accept: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Finding {
    /// `None` for a catalog, or a server that belongs to no plugin.
    pub(super) plugin: Option<String>,
    #[serde(flatten)]
    pub(super) diagnostic: Diagnostic,
}

#[derive(Default)]
struct Audited {
    plugins: Vec<String>,
    findings: Vec<Finding>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    if let Some(server) = &args.accept {
        return accept(server, context);
    }
    let mut audited = Audited::default();
    let mut ids = Vec::new();
    for target in &args.targets {
        let path = Path::new(target);
        if target.starts_with('.') || path.components().count() > 1 || target.ends_with('/') {
            audited.folder(path)?;
            continue;
        }
        match context.manager.review(target) {
            Ok(review) => ids.push(review.id().to_string()),
            Err(_) if path.is_dir() => audited.folder(path)?,
            Err(error) => return Err(error.into()),
        }
    }
    if args.targets.is_empty() || !ids.is_empty() {
        audited.installed(&ids, context)?;
        audited.servers(&ids, context)?;
    }

    let Audited { plugins, findings } = audited;
    let [errors, warnings] = [Severity::Error, Severity::Warning].map(|severity| {
        findings.iter().filter(|finding| finding.diagnostic.severity() == severity).count()
    });
    let ok = errors == 0 && (warnings == 0 || !args.deny_warnings);
    let terminal = &context.terminal;
    if args.sarif {
        terminal.json(&sarif::log(&[AUDIT_CODES, SERVER_CODES].concat(), &findings));
    } else if context.json {
        terminal.json(&json!({
            "ok": ok,
            "errors": errors,
            "warnings": warnings,
            "plugins": plugins,
            "findings": findings,
        }));
    } else {
        for Finding { plugin, diagnostic } in &findings {
            terminal.diagnostic(plugin.as_deref(), diagnostic);
        }
        terminal.line(format_args!(
            "{}: {} and {} in {}",
            if ok { "Passed" } else { "Failed" },
            count(errors, "error"),
            count(warnings, "warning"),
            count(plugins.len(), "plugin"),
        ));
    }
    if ok { Ok(()) } else { Err(Failure::Reported) }
}

fn has_code(diagnostic: &Diagnostic, codes: &[Code]) -> bool {
    codes.iter().any(|code| code.name() == diagnostic.code())
}

impl Audited {
    fn add(&mut self, plugin: &str, root: &Path, diagnostics: &[Diagnostic]) {
        self.plugins.push(plugin.to_owned());
        for diagnostic in diagnostics.iter().filter(|found| has_code(found, AUDIT_CODES)) {
            let diagnostic = located(root, diagnostic);
            self.findings.push(Finding { plugin: Some(plugin.to_owned()), diagnostic });
        }
    }

    /// A plugin, a marketplace or any other folder.
    fn folder(&mut self, path: &Path) -> CommandResult {
        let validation = validate(path, &ValidateOptions::default())?;
        for found in validation.diagnostics.iter().filter(|found| has_code(found, AUDIT_CODES)) {
            self.findings
                .push(Finding { plugin: None, diagnostic: located(&validation.root, found) });
        }
        for plugin in &validation.plugins {
            self.add(&plugin.name, &validation.root, &plugin.diagnostics);
        }
        Ok(())
    }

    /// The plugins with these ids, or else all that are enabled.
    fn installed(&mut self, ids: &[String], context: &Context) -> CommandResult {
        let manager = &context.manager;
        let outcome = manager.plugins_for_config(&manager.config()?);
        for plugin in outcome.plugins() {
            let id = &plugin.config_name;
            let is_wanted = if ids.is_empty() { plugin.enabled } else { ids.contains(id) };
            if !is_wanted {
                continue;
            }
            // A plugin that is off has not been read.
            let parts = if plugin.is_active() {
                plugin.running_parts()
            } else {
                manager.review(id).map(|review| review.parts().to_vec()).unwrap_or_default()
            };
            if let Some(root) = &plugin.root {
                self.add(id, root, &audit(root, &parts));
            } else {
                let skipped = Diagnostic::new(NOT_AUDITED, "it has no files to audit")
                    .with_hint(format!("`plugwright explain {id}` says why"));
                self.add(id, Path::new(""), &[skipped]);
            }
        }
        Ok(())
    }

    /// What servers have said so far. None is started or contacted.
    fn servers(&mut self, ids: &[String], context: &Context) -> CommandResult {
        hosting::run(hosting::builder(&context.manager), async |host| {
            let thread = host.start_thread().await;
            let step = thread.context();
            for server in step.mcp_servers().await.iter() {
                let owner = &server.origin.plugin;
                if !ids.is_empty() && !ids.contains(owner) {
                    continue;
                }
                host.mcp().check(&step, server).await;
                let plugin = if self.plugins.contains(owner) { Some(owner) } else { None };
                for diagnostic in thread.take_diagnostics() {
                    if has_code(&diagnostic, SERVER_CODES) {
                        self.findings.push(Finding { plugin: plugin.cloned(), diagnostic });
                    }
                }
            }
            Ok(())
        })
    }
}

fn accept(name: &str, context: &Context) -> CommandResult {
    let accepted = hosting::run(hosting::builder(&context.manager), async |host| {
        let thread = host.start_thread().await;
        let step = thread.context();
        let Some(server) = step.mcp_server(name).await else {
            let message = format!("no enabled plugin has a server `{name}`");
            let unknown = Diagnostic::new(plugwright::manager::codes::NAME_UNKNOWN, message);
            return Err(unknown
                .with_hint("`plugwright audit` names the servers that have changed")
                .into());
        };
        Ok(host.mcp().accept_tool_changes(&step, &server).await?)
    })?;
    let terminal = &context.terminal;
    if context.json {
        let changes: Vec<_> = accepted.iter().map(Diagnostic::message).collect();
        terminal.json(&json!({ "server": name, "accepted": changes }));
    } else if accepted.is_empty() {
        terminal.line(format_args!("No tool of {name} has changed"));
    } else {
        terminal.lines(accepted.iter().map(|change| format!("Accepted: {}", change.message())));
    }
    Ok(())
}
