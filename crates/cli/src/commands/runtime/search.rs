//! `plugwright search`.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use plugwright::loaders::PluginLoader;
use plugwright::manager::Marketplace;
use plugwright::manifest::{LoadScope, PackagePath, PluginManifest};
use plugwright::marketplace::{CatalogEntry, PluginSource};
use plugwright::outcome::PluginLoadOutcome;
use plugwright::search::{Document, Index};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::text;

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

/// One plugin that a marketplace lists.
#[derive(Serialize)]
struct Listing {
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
    let manager = &context.manager;
    let terminal = &context.terminal;
    let query = args.text.join(" ");
    let marketplaces = match &args.marketplace {
        Some(name) => vec![manager.marketplace(name)?],
        None => manager.marketplaces()?,
    };
    let outcome = manager.plugins_for_config(&manager.config()?);
    let mut listings = Vec::new();
    for marketplace in &marketplaces {
        let entries = marketplace.ids().zip(marketplace.entries());
        listings.extend(entries.map(|(id, entry)| listing(id, entry, marketplace, &outcome)));
        if let Err(error) = &marketplace.catalog {
            terminal.diagnostic(Some(&marketplace.name), &error.to_diagnostic());
        }
    }
    let found = ranked(&listings, query.trim(), args.limit.get());
    if context.json {
        terminal.json(&json!({ "query": query, "plugins": found }));
    } else if marketplaces.is_empty() {
        terminal.say("There are no marketplaces to search");
        terminal.hint("add one with `plugwright marketplace add SOURCE`");
    } else if found.is_empty() {
        terminal.say(format!("No plugin matches `{query}`"));
        terminal.hint("`plugwright list --available` shows them all");
    } else {
        let rows = found.iter().map(|listing| {
            let version = listing.version.clone().unwrap_or("-".into());
            [
                listing.id.clone(),
                version,
                listing.status.to_owned(),
                listing.description.clone().unwrap_or_default(),
            ]
        });
        terminal.table(["PLUGIN", "VERSION", "STATUS", "DESCRIPTION"], rows);
    }
    Ok(())
}

fn listing(
    id: String,
    entry: &CatalogEntry,
    marketplace: &Marketplace,
    outcome: &PluginLoadOutcome,
) -> Listing {
    let is_installed =
        outcome.plugin(&id).is_some_and(|plugin| plugin.root.is_some() || !plugin.enabled);
    let status = text::entry_status(entry, is_installed);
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
    Listing {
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
fn ranked<'a>(listings: &'a [Listing], query: &str, limit: usize) -> Vec<&'a Listing> {
    let index = Index::new(listings.iter().map(|listing| listing.document.clone()));
    let lower = query.to_lowercase();
    let mut seen = HashSet::new();
    let exact = listings
        .iter()
        .filter(|listing| listing.id.eq_ignore_ascii_case(query) || listing.name == lower);
    let hits = index
        .search(query, limit.min(listings.len()))
        .into_iter()
        .map(|hit| &listings[hit.position]);
    let partial = listings.iter().filter(|listing| listing.name.contains(&lower));
    exact
        .chain(hits)
        .chain(partial)
        .filter(|listing| seen.insert(&listing.id))
        .take(limit)
        .collect()
}
