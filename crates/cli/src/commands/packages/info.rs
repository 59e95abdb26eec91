//! `plugwright info`.

use plugwright::diagnosis::{PartCost, part_costs, sandbox_backend};
use plugwright::loaders::PluginLoader;
use plugwright::manager::{Candidate, ManagerError};
use plugwright::manifest::{Permissions, UserOption};
use plugwright::marketplace::{CatalogEntry, PluginSource};
use plugwright::outcome::{AuthMode, LoadedPlugin};
use serde::Serialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{CommandResult, Failure};
use crate::hosting;
use crate::render::{self, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An installed plugin, or one that a marketplace offers
    id: String,
}

/// All that is shown of a plugin.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    id: String,
    version: Option<String>,
    commit: Option<String>,
    status: &'static str,
    description: Option<String>,
    source: Option<String>,
    /// Only an installed plugin has a folder.
    root: Option<String>,
    dependencies: Vec<String>,
    options: Vec<OptionInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sandbox: Option<SandboxInfo>,
    /// `None` if its files could not be had.
    parts: Option<Vec<PartCost>>,
    tokens: Option<Tokens>,
}

#[derive(Serialize)]
struct OptionInfo {
    key: String,
    description: Option<String>,
    required: bool,
    sensitive: bool,
}

/// What holds for a sandboxed plugin, or would once it is trusted.
#[derive(Serialize)]
struct SandboxInfo {
    /// What enforces it on this machine.
    backend: Option<String>,
    /// Why nothing can.
    unavailable: Option<String>,
    permissions: Value,
    #[serde(skip)]
    label: &'static str,
    #[serde(skip)]
    lines: Vec<String>,
}

/// The sums over the parts whose cost is known.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
    always: usize,
    on_use: usize,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let name = args.id.trim();
    if name.contains('/') || name.starts_with("npm:") {
        let message = "`info` takes a plugin's name; `plugwright add SOURCE --list` shows what a source offers";
        return Err(Failure::Usage(message.to_owned()));
    }
    // This says what a plugin has, whether or not this host could route its apps.
    context.manager.set_auth(AuthMode::Apps);
    let info = match context.manager.installed(name) {
        Ok(plugin) => installed(&plugin, context)?,
        Err(unknown @ ManagerError::Unknown { .. }) => offered(name, unknown, context)?,
        Err(error) => return Err(error.into()),
    };
    if context.json {
        context.terminal.json(&info);
    } else {
        print(&info, context);
    }
    Ok(())
}

fn installed(plugin: &LoadedPlugin, context: &Context) -> Result<Info, Failure> {
    text::report_problems(&context.terminal, plugin);
    let mut router = None;
    if plugin.is_active() && plugin.trusted && plugin.has_parts_that_run() {
        let builder = hosting::builder(&context.manager).with_thread_defaults(|settings| {
            settings.config.insert("mcp".to_owned(), json!({ "start_to_list": false }));
        });
        router =
            Some(hosting::run(builder, async |host| Ok(host.start_thread().await.router().await))?);
    }
    let mut sandbox = None;
    if let Some(granted) = &plugin.sandbox
        && plugin.trusted
    {
        let backend = hosting::run(hosting::builder(&context.manager), async |host| {
            Ok(sandbox_backend(&host.start_thread().await.context()).await)
        })?;
        let mut info = SandboxInfo::new(granted, "May");
        match backend {
            Ok(backend) => info.backend = Some(backend.to_string()),
            Err(error) => info.unavailable = Some(error.to_string()),
        }
        sandbox = Some(info);
    }
    let described = described(plugin, part_costs(plugin, router.as_ref()));
    let revision = text::revision(plugin, context.manager.store());
    Ok(Info {
        sandbox: if plugin.trusted { sandbox } else { described.sandbox },
        version: text::declared_version(plugin).map(str::to_owned),
        commit: revision.as_ref().and_then(|revision| revision.commit()).map(str::to_owned),
        status: text::status(plugin),
        source: revision.as_ref().and_then(|revision| revision.source()).map(shown_source),
        root: plugin.root.as_ref().map(|root| root.display().to_string()),
        ..described
    })
}

/// A source names the plugin's folder in it, which is `.` for the whole.
fn shown_source(source: &str) -> String {
    source.strip_suffix(" (.)").unwrap_or(source).to_owned()
}

/// Fetches the plugin as `add` would, and installs nothing. If that fails, its entry is shown.
fn offered(name: &str, not_installed: ManagerError, context: &Context) -> Result<Info, Failure> {
    let plan = context.manager.plan_install(&[name])?;
    let Some(attempt) = plan.attempts().first() else { return Err(not_installed.into()) };
    let (entry, source) = catalog_entry(&attempt.name, context).unzip();
    let mut info = match (&attempt.result, &entry) {
        (Ok(candidate), _) => fetched(candidate),
        (Err(error), Some(_)) => {
            context.terminal.note(format!(
                "its parts are unknown: {}",
                context.terminal.without_staging(&error.to_string())
            ));
            Info { id: attempt.name.clone(), ..Info::default() }
        }
        (Err(ManagerError::Unknown { closest: None, .. }), None) => {
            return Err(not_installed.into());
        }
        (Err(error), None) => return Err(error.clone().into()),
    };
    info.status = entry.as_ref().map_or("available", |entry| text::entry_status(entry, false));
    info.source = source;
    if let Some(entry) = entry {
        info.version = info.version.or(entry.version);
        info.description = info.description.or(entry.description);
    }
    Ok(info)
}

/// The entry, and where its files are.
fn catalog_entry(id: &str, context: &Context) -> Option<(CatalogEntry, String)> {
    let (name, marketplace) = id.rsplit_once('@')?;
    let marketplaces = context.manager.marketplaces().ok()?;
    let marketplace = marketplaces.iter().find(|listed| listed.name == marketplace)?;
    let entry = marketplace.entries().find(|entry| entry.name == name)?;
    let source = match (&entry.source, &marketplace.source) {
        (PluginSource::Local(path), Some(around)) => shown_source(&format!("{around} ({path})")),
        (source, _) => source.to_string(),
    };
    Some((entry.clone(), source))
}

fn fetched(candidate: &Candidate) -> Info {
    let loader = PluginLoader::new(candidate.id().clone(), candidate.root());
    let plugin = loader.apply(Ok(candidate.package().clone()));
    Info {
        version: plugin.version.clone(),
        commit: candidate.commit().map(str::to_owned),
        ..described(&plugin, part_costs(&plugin, None))
    }
}

fn described(plugin: &LoadedPlugin, parts: Vec<PartCost>) -> Info {
    let manifest = plugin.manifest.as_deref();
    let option = |option: &UserOption| OptionInfo {
        key: option.key.clone(),
        description: option.description.clone(),
        required: option.required,
        sensitive: option.is_secret(),
    };
    let needed = manifest.iter().flat_map(|manifest| &manifest.dependencies);
    Info {
        id: plugin.config_name.clone(),
        description: manifest.and_then(|manifest| manifest.description.clone()),
        dependencies: needed.map(|dependency| dependency.name.clone()).collect(),
        options: manifest.iter().flat_map(|manifest| &manifest.user_config).map(option).collect(),
        sandbox: manifest
            .and_then(|manifest| manifest.permissions.as_ref())
            .map(|asked| SandboxInfo::new(asked, "Asks")),
        tokens: Some(Tokens {
            always: parts.iter().filter_map(|part| part.always).sum(),
            on_use: parts.iter().filter_map(|part| part.on_use).sum(),
        }),
        parts: Some(parts),
        ..Info::default()
    }
}

fn print(info: &Info, context: &Context) {
    let terminal = &context.terminal;
    let version = text::version_at(info.version.as_deref(), info.commit.as_deref());
    terminal.line(text::with_version(&info.id, version.as_deref()));
    if let Some(description) = &info.description {
        terminal.paragraph(description);
    }
    let mut facts = vec![("Status", info.status.to_owned())];
    facts.extend(info.source.clone().map(|source| ("Source", source)));
    facts.extend(info.root.clone().map(|root| ("Folder", root)));
    if !info.dependencies.is_empty() {
        facts.push(("Needs", info.dependencies.join(", ")));
    }
    facts.extend(info.options.iter().map(|option| ("Option", option_line(option))));
    if let Some(sandbox) = &info.sandbox {
        facts.push(("Sandbox", sandbox.summary()));
        facts.extend(sandbox.lines.iter().map(|line| (sandbox.label, line.clone())));
    }
    terminal.line("");
    terminal.lines(facts.iter().map(|(label, fact)| format!("{label:8}{fact}")));
    let (Some(parts), Some(tokens)) = (&info.parts, &info.tokens) else { return };
    terminal.line("");
    if parts.is_empty() {
        return terminal.line("It has nothing that Plugwright can use");
    }
    let cost = |tokens: Option<usize>| tokens.map_or("?".to_owned(), |tokens| tokens.to_string());
    let rows = parts.iter().map(|part| {
        let name = format!("{} {}", part.kind, part.name);
        [name, cost(part.always), cost(part.on_use), part.description.clone()]
    });
    terminal.labelled_table(["PART", "ALWAYS", "ON USE", "DESCRIPTION"], rows);
    terminal.line("");
    let lacks_tools =
        parts.iter().any(|part| matches!(part.kind, "server" | "service") && part.always.is_none());
    terminal.paragraph(&format!(
        "{} {} in every conversation, and {} more if every part is used",
        if lacks_tools { "Without its tools, about" } else { "About" },
        text::count(tokens.always, "token"),
        tokens.on_use
    ));
    if lacks_tools {
        terminal.note(
            "tools are counted once the plugin is trusted and `plugwright tools list` has run",
        );
    }
}

impl SandboxInfo {
    fn new(permissions: &Permissions, label: &'static str) -> Self {
        Self {
            backend: None,
            unavailable: None,
            permissions: render::json::permissions(permissions),
            label,
            lines: permissions.iter().map(ToString::to_string).collect(),
        }
    }

    fn summary(&self) -> String {
        match (&self.backend, &self.unavailable) {
            (Some(backend), _) => {
                format!("{backend}; it reads its package and the project, and writes its data")
            }
            (_, Some(cause)) => format!("unavailable, so none of its commands run: {cause}"),
            _ => "by default, once it is trusted".to_owned(),
        }
    }
}

fn option_line(option: &OptionInfo) -> String {
    let traits = match (option.required, option.sensitive) {
        (true, true) => " (required, secret)",
        (true, false) => " (required)",
        (false, true) => " (secret)",
        (false, false) => "",
    };
    let description = option.description.as_ref().map(|text| format!(": {text}"));
    format!("{}{traits}{}", option.key, description.unwrap_or_default())
}
