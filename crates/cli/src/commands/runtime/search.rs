//! `plugwright search`.

use std::num::NonZeroUsize;

use plugwright::marketplace::{CatalogEntry, InstallPolicy, PluginSource};
use plugwright::search::{Document, Index};
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A plugin's name, or what it should do
    #[arg(required = true)]
    text: Vec<String>,
    /// Only the plugins of this marketplace
    #[arg(short, long, value_name = "NAME")]
    marketplace: Option<String>,
    /// Show at most this many
    #[arg(long, value_name = "N", default_value = "20")]
    limit: NonZeroUsize,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let (manager, terminal, query) = (&context.manager, &context.terminal, args.text.join(" "));
    let marketplaces = match &args.marketplace {
        Some(name) => vec![manager.marketplace(name)?],
        None => manager.marketplaces()?,
    };
    let entries: Vec<_> = marketplaces
        .iter()
        .flat_map(|marketplace| marketplace.ids().zip(marketplace.entries()))
        .collect();
    let outcome = manager.plugins_for_config(&manager.config()?);
    let status = |id: &str, entry: &CatalogEntry| match entry {
        _ if outcome.plugin(id).is_some_and(|plugin| plugin.root.is_some() || !plugin.enabled) => {
            "installed"
        }
        _ if entry.installation == InstallPolicy::NotAvailable => "unavailable",
        _ if matches!(entry.source, PluginSource::Unsupported(_)) => "unsupported",
        _ => "available",
    };
    let found = ranked(&entries, query.trim(), args.limit.get());
    if context.json {
        let items = found.iter().map(|(id, entry)| {
            json!({
                "id": id,
                "version": entry.version,
                "status": status(id, entry),
                "description": entry.description,
                "source": entry.source.to_string(),
            })
        });
        terminal.json(&json!({ "query": query, "plugins": items.collect::<Vec<_>>() }));
    } else if marketplaces.is_empty() {
        terminal.say("There are no marketplaces to search");
        terminal.hint("add one with `plugwright marketplace add SOURCE`");
    } else if found.is_empty() {
        terminal.say(format!("No plugin matches `{query}`"));
        terminal.hint("`plugwright list --available` shows them all");
    } else {
        let rows = found.iter().map(|(id, entry)| {
            let version = entry.version.clone().unwrap_or("-".into());
            [
                id.clone(),
                version,
                status(id, entry).to_owned(),
                entry.description.clone().unwrap_or_default(),
            ]
        });
        terminal.table(["PLUGIN", "VERSION", "STATUS", "DESCRIPTION"], rows);
    }
    for marketplace in &marketplaces {
        if let Err(error) = &marketplace.catalog {
            terminal.diagnostic(Some(&marketplace.name), &error.to_diagnostic());
        }
    }
    Ok(())
}

type Entry<'a> = (String, &'a CatalogEntry);

/// The exact name first, then by rank, then the names that merely hold the query, as `postg` does.
fn ranked<'a>(entries: &'a [Entry<'a>], query: &str, limit: usize) -> Vec<&'a Entry<'a>> {
    let index = Index::new(entries.iter().map(|(_, entry)| {
        let described = Document::new(&entry.name)
            .with_description(entry.description.as_deref().unwrap_or_default());
        entry.keywords.iter().fold(described, |document, keyword| document.with_detail(keyword))
    }));
    let lower = query.to_lowercase();
    let exact = entries.iter().filter(|(id, entry)| {
        id.eq_ignore_ascii_case(query) || entry.name.eq_ignore_ascii_case(query)
    });
    let hits =
        index.search(query, limit.min(entries.len())).into_iter().map(|hit| &entries[hit.position]);
    let partial = entries.iter().filter(|(_, entry)| entry.name.to_lowercase().contains(&lower));
    let mut seen = std::collections::HashSet::new();
    exact.chain(hits).chain(partial).filter(|(id, _)| seen.insert(id)).take(limit).collect()
}
