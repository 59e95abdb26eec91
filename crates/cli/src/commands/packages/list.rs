//! `plugwright list`.

use plugwright::manager::{Marketplace, PluginsConfig};
use plugwright::marketplace::CatalogEntry;
use plugwright::outcome::{AuthMode, LoadedPlugin, PluginLoadOutcome};
use serde_json::json;

use super::marketplace;
use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::text;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// List what the marketplaces offer instead
    #[arg(long)]
    available: bool,
    /// Only the plugins of this marketplace
    #[arg(short, long, value_name = "NAME")]
    marketplace: Option<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let config = context.manager.config()?;
    context.terminal.diagnostics(config.diagnostics());
    if !config.features().plugins {
        context
            .terminal
            .note("`plugins` is off under `[features]` in the config, so nothing is loaded");
    }
    // A listing says what a plugin has, whether or not this host could route its apps.
    context.manager.set_auth(AuthMode::Apps);
    let outcome = context.manager.plugins_for_config(&config);
    match (args.available, &args.marketplace) {
        (true, Some(name)) => available(&[context.manager.marketplace(name)?], &outcome, context),
        (true, None) => available(&marketplace::all(context)?, &outcome, context),
        (false, name) => {
            let is_wanted = |plugin: &&LoadedPlugin| {
                name.as_ref().is_none_or(|name| {
                    plugin.id.as_ref().is_some_and(|id| id.marketplace() == name)
                })
            };
            installed(
                &outcome.plugins().iter().filter(is_wanted).collect::<Vec<_>>(),
                &config,
                context,
            );
        }
    }
    Ok(())
}

fn installed(plugins: &[&LoadedPlugin], config: &PluginsConfig, context: &Context) {
    let is_pinned =
        |plugin: &LoadedPlugin| plugin.id.as_ref().is_some_and(|id| config.is_pinned(id));
    let terminal = &context.terminal;
    let store = context.manager.store();
    if context.json {
        let items = plugins.iter().map(|plugin| {
            let revision = text::revision(plugin, store);
            json!({
                "id": plugin.config_name,
                "version": plugin.version,
                "commit": revision.as_ref().and_then(|revision| revision.commit()),
                "status": text::status(plugin),
                "enabled": plugin.enabled,
                "active": plugin.is_active(),
                "trusted": plugin.trusted,
                "project": is_pinned(plugin),
                "error": plugin.error.as_ref().map(ToString::to_string),
            })
        });
        return terminal.json(&json!({ "plugins": items.collect::<Vec<_>>() }));
    }
    if plugins.is_empty() {
        terminal.say("No plugins are installed");
        return terminal.hint("`plugwright list --available` shows what you can add");
    }
    let rows = plugins.iter().map(|plugin| {
        let detail = match &plugin.error {
            Some(error) => error.to_string(),
            None if plugin.enabled => text::contents(plugin),
            None => String::new(),
        };
        [
            plugin.config_name.clone(),
            text::installed_version(plugin, store).unwrap_or("-".into()),
            format!(
                "{}{}",
                text::status(plugin),
                if is_pinned(plugin) { " (project)" } else { "" }
            ),
            detail,
        ]
    });
    terminal.table(["PLUGIN", "VERSION", "STATUS", "CONTENTS"], rows);
}

fn available(marketplaces: &[Marketplace], outcome: &PluginLoadOutcome, context: &Context) {
    let status = |id: &str, entry: &CatalogEntry| {
        text::entry_status(entry, outcome.plugin(id).is_some_and(|plugin| plugin.root.is_some()))
    };
    let entries =
        marketplaces.iter().flat_map(|marketplace| marketplace.ids().zip(marketplace.entries()));
    if context.json {
        let items = entries.map(|(id, entry)| {
            json!({
                "id": id,
                "version": entry.version,
                "status": status(&id, entry),
                "description": entry.description,
                "source": entry.source.to_string(),
            })
        });
        context.terminal.json(&json!({ "plugins": items.collect::<Vec<_>>() }));
    } else if !marketplaces.is_empty() {
        let rows = entries.map(|(id, entry)| {
            let status = status(&id, entry).to_owned();
            [
                id,
                entry.version.clone().unwrap_or("-".into()),
                status,
                entry.description.clone().unwrap_or_default(),
            ]
        });
        context.terminal.table(["PLUGIN", "VERSION", "STATUS", "DESCRIPTION"], rows);
    }
    marketplace::report_unusable(marketplaces, context);
}
