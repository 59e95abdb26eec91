//! `plugwright search`.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use plugwright::loaders::PluginLoader;
use plugwright::manager::Marketplace;
use plugwright::manifest::{LoadScope, PackagePath, PluginManifest};
use plugwright::marketplace::{CatalogEntry, InstallPolicy, PluginSource};
use plugwright::outcome::PluginLoadOutcome;
use plugwright::search::{Document, Index};
use serde::Serialize;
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

/// One plugin on offer.
#[derive(Serialize)]
struct Offer {
    id: String,
    version: Option<String>,
    status: &'static str,
    description: Option<String>,
    source: String,
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    document: Document,
}

pub(crate) fn run(args: Args, context: &Context) -> CommandResult {
    let (manager, terminal, query) = (&context.manager, &context.terminal, args.text.join(" "));
    let marketplaces = match &args.marketplace {
        Some(name) => vec![manager.marketplace(name)?],
        None => manager.marketplaces()?,
    };
    let outcome = manager.plugins_for_config(&manager.config()?);
    let mut offers = Vec::new();
    for marketplace in &marketplaces {
        let entries = marketplace.ids().zip(marketplace.entries());
        offers.extend(entries.map(|(id, entry)| offer(id, entry, marketplace, &outcome)));
        if let Err(error) = &marketplace.catalog {
            terminal.diagnostic(Some(&marketplace.name), &error.to_diagnostic());
        }
    }
    let found = ranked(&offers, query.trim(), args.limit.get());
    if context.json {
        terminal.json(&json!({ "query": query, "plugins": found }));
    } else if marketplaces.is_empty() {
        terminal.say("There are no marketplaces to search");
        terminal.hint("add one with `plugwright marketplace add SOURCE`");
    } else if found.is_empty() {
        terminal.say(format!("No plugin matches `{query}`"));
        terminal.hint("`plugwright list --available` shows them all");
    } else {
        let rows = found.iter().map(|offer| {
            let version = offer.version.clone().unwrap_or("-".into());
            [
                offer.id.clone(),
                version,
                offer.status.to_owned(),
                offer.description.clone().unwrap_or_default(),
            ]
        });
        terminal.table(["PLUGIN", "VERSION", "STATUS", "DESCRIPTION"], rows);
    }
    Ok(())
}

fn offer(
    id: String,
    entry: &CatalogEntry,
    marketplace: &Marketplace,
    outcome: &PluginLoadOutcome,
) -> Offer {
    let status = match entry {
        _ if outcome.plugin(&id).is_some_and(|plugin| plugin.root.is_some() || !plugin.enabled) => {
            "installed"
        }
        _ if entry.installation == InstallPolicy::NotAvailable => "unavailable",
        _ if matches!(entry.source, PluginSource::Unsupported(_)) => "unsupported",
        _ => "available",
    };
    let manifest = manifest(&id, entry, marketplace);
    let manifest = manifest.as_ref();
    let description = entry.description.clone().or_else(|| manifest?.description.clone());
    let interface = manifest.map(|manifest| &manifest.interface);
    let labels = interface
        .into_iter()
        .flat_map(|interface| interface.display_name.iter().chain(&interface.short_description));
    let details = entry
        .keywords
        .iter()
        .chain(manifest.into_iter().flat_map(|manifest| &manifest.keywords))
        .chain(labels);
    let described =
        Document::new(&entry.name).with_description(description.as_deref().unwrap_or_default());
    Offer {
        id,
        version: entry.version.clone().or_else(|| manifest?.version.clone()),
        status,
        description,
        source: entry.source.to_string(),
        name: entry.name.to_lowercase(),
        document: details.fold(described, |document, detail| document.with_detail(detail)),
    }
}

/// A Codex catalog describes nothing itself, so the manifest is read where it is at hand.
fn manifest(
    id: &str,
    entry: &CatalogEntry,
    marketplace: &Marketplace,
) -> Option<PluginManifest<PackagePath>> {
    let (PluginSource::Local(path), Ok(catalog)) = (&entry.source, &marketplace.catalog) else {
        return None;
    };
    let loader = PluginLoader::new(id.parse().ok()?, path.under(catalog.root()));
    Some(loader.with_scope(LoadScope::HooksOnly).read().ok()?.manifest)
}

/// The exact name first, then by rank, then the names that merely hold the query, as `postg` does.
fn ranked<'a>(offers: &'a [Offer], query: &str, limit: usize) -> Vec<&'a Offer> {
    let index = Index::new(offers.iter().map(|offer| offer.document.clone()));
    let (lower, mut seen) = (query.to_lowercase(), HashSet::new());
    let exact =
        offers.iter().filter(|offer| offer.id.eq_ignore_ascii_case(query) || offer.name == lower);
    let hits =
        index.search(query, limit.min(offers.len())).into_iter().map(|hit| &offers[hit.position]);
    let partial = offers.iter().filter(|offer| offer.name.contains(&lower));
    exact.chain(hits).chain(partial).filter(|offer| seen.insert(&offer.id)).take(limit).collect()
}
