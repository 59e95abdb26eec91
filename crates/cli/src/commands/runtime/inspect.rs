//! `plugwright inspect`.

use std::path::PathBuf;
use std::sync::Arc;

use plugwright::executor::{
    EnvironmentManager, ExecutorPluginProvider, InspectedRoot, ResolveError,
};
use plugwright::manifest::{Components, HookFile, SkillDeclaration};
use plugwright::outcome::{LoadedPlugin, LoadedSkill, PluginHookSource, SkillState};
use serde::Serialize;

use super::{report, roots};
use crate::context::Context;
use crate::failure::CommandResult;
use crate::hosting;
use crate::render::{json, text};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin's folder, or a folder of skills
    #[arg(value_name = "DIR")]
    folder: String,
    /// Reach the folder through this command, such as "ssh box codex exec-server --listen stdio"
    #[arg(long, value_name = "COMMAND")]
    exec_server: Option<String>,
}

#[derive(Serialize)]
struct Inspected<'a> {
    #[serde(flatten)]
    plugin: json::Plugin<'a>,
    standalone: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let environments = EnvironmentManager::with_local();
    let terminal = &context.terminal;
    let environment = roots::environment(&environments, args.exec_server.as_deref())?;
    let provider = ExecutorPluginProvider::new(environments);
    let plugin = hosting::block_on(async move {
        match provider.inspect(environment, &args.folder).await {
            Ok(root) => Ok(as_plugin(root)),
            Err(ResolveError::InvalidManifest(fault)) => {
                Ok(LoadedPlugin::new(args.folder, true).with_error(fault))
            }
            Err(error) => Err(error.to_diagnostic().into()),
        }
    })?;
    let standalone = plugin.is_active() && plugin.manifest.is_none();
    if context.json {
        terminal.json(&Inspected { plugin: json::plugin(&plugin), standalone });
    } else if plugin.is_active() {
        let kind = match &plugin.manifest {
            Some(manifest) => format!("a plugin by the rules of {}", manifest.dialect),
            None => "a standalone root, with no manifest".to_owned(),
        };
        terminal.line(format!("{} ({kind}): {}", text::title(&plugin), text::contents(&plugin)));
        terminal.lines(text::plugin(&plugin).into_iter().skip(1));
        terminal.diagnostics(&plugin.diagnostics);
    }
    terminal.diagnostics(&plugin.error);
    report::status(plugin.is_active())
}

/// For showing only: the paths are those of the root's environment, and are never opened.
fn as_plugin(
    InspectedRoot { root, manifest, declarations: found, .. }: InspectedRoot,
) -> LoadedPlugin {
    let root = root.path();
    let skill = |skill: SkillDeclaration| {
        let path = root.join(&skill.path).map(|path| PathBuf::from(path.as_str()));
        LoadedSkill::new(skill, path.unwrap_or_default(), SkillState::Enabled)
    };
    let hooks = |file: HookFile| {
        let mut source = PluginHookSource::default();
        source.handlers = file.handlers;
        source
    };
    let mut plugin =
        LoadedPlugin::new(manifest.as_ref().map_or(root.name(), |manifest| &manifest.name), true);
    plugin.root = Some(root.as_str().into());
    plugin.version = manifest.as_ref().and_then(|manifest| manifest.version.clone());
    plugin.manifest = manifest.map(Arc::new);
    let Components {
        skills,
        mcp_servers,
        apps,
        hooks: files,
        agents,
        rules,
        service,
        processes,
        host_parts,
    } = found.components;
    let skills = skills.into_iter().map(skill).collect();
    let hooks = files.into_iter().map(hooks).collect();
    plugin.components = Components {
        skills,
        mcp_servers,
        apps,
        hooks,
        agents,
        rules,
        service,
        processes,
        host_parts,
    };
    plugin.diagnostics = found.diagnostics;
    plugin
}
