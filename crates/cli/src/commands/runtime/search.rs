//! `plugwright search`.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use plugwright::loaders::PluginLoader;
use plugwright::manager::Marketplace;
use plugwright::manifest::{EntryManifest, PackagePath};
use plugwright::marketplace::{CatalogEntry, PluginSource};
use plugwright::outcome::{LoadedPlugin, PluginLoadOutcome};
use plugwright::search::{Document, Embedder, Index};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::failure::CommandResult;
use crate::render::text;

/// What a match in one skill is worth, beside a match in what the whole plugin says of itself.
const SKILL_WEIGHT: f32 = 0.7;
/// The most skills of one plugin that are named as matches.
const MAX_SKILLS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The name of a plugin or of a skill, or what it should do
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
    #[serde(skip)]
    skills: Vec<Skill>,
}

struct Skill {
    /// Its name without its plugin's.
    name: String,
    description: String,
}

/// A plugin that matches.
#[derive(Serialize)]
struct Found<'a> {
    #[serde(flatten)]
    listing: &'a Listing,
    /// The names of its skills that match, the best first.
    skills: Vec<&'a str>,
    /// The skill that it was found by, if that matches better than the plugin itself.
    #[serde(skip)]
    found_by: Option<&'a Skill>,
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
        listings.extend(entries.map(|(id, entry)| offered(id, entry, marketplace, &outcome)));
        listings.extend(unlisted(marketplace, &outcome));
        if let Err(error) = &marketplace.catalog {
            terminal.diagnostic(Some(&marketplace.name), &error.to_diagnostic());
        }
    }
    let model = super::model::for_search(context)?;
    let found = ranked(&listings, query.trim(), args.limit.get(), model.embedder());
    terminal.diagnostics(&model.take_problem());
    if context.json {
        terminal.json(&json!({ "query": query, "plugins": found }));
    } else if marketplaces.is_empty() {
        terminal.say("There are no marketplaces to search");
        terminal.hint("add one with `plugwright marketplace add SOURCE`");
    } else if found.is_empty() {
        terminal.say(format!("No plugin matches `{query}`"));
        terminal.hint("`plugwright list --available` shows them all");
    } else {
        let rows = found.iter().map(|Found { listing, found_by, .. }| {
            let version = listing.version.clone().unwrap_or("-".into());
            let description = match found_by {
                Some(skill) => format!("skill {}: {}", skill.name, skill.description),
                None => listing.description.clone().unwrap_or_default(),
            };
            [listing.id.clone(), version, listing.status.to_owned(), description]
        });
        terminal.table(["PLUGIN", "VERSION", "STATUS", "DESCRIPTION"], rows);
    }
    Ok(())
}

fn offered(
    id: String,
    entry: &CatalogEntry,
    marketplace: &Marketplace,
    outcome: &PluginLoadOutcome,
) -> Listing {
    let is_installed =
        outcome.plugin(&id).is_some_and(|plugin| plugin.root.is_some() || !plugin.enabled);
    let status = text::entry_status(entry, is_installed);
    let installed = || outcome.plugin(&id).cloned();
    let plugin = in_marketplace(&id, entry, marketplace).or_else(installed).unwrap_or_default();
    listing(id, entry, status, &plugin)
}

/// The plugins from a marketplace that its catalog does not list, such as a skill that was taken alone.
fn unlisted(marketplace: &Marketplace, outcome: &PluginLoadOutcome) -> Vec<Listing> {
    let (Some(source), Ok(catalog)) = (&marketplace.source, &marketplace.catalog) else {
        return Vec::new();
    };
    let mut listings = Vec::new();
    for plugin in outcome.plugins().iter().filter(|plugin| plugin.root.is_some()) {
        if let Some(id) = &plugin.id
            && id.marketplace() == marketplace.name
            && catalog.entry(id.plugin()).is_none()
        {
            let name = id.plugin().to_owned();
            let entry = CatalogEntry::of_folder(name, PackagePath::ROOT, EntryManifest::blank());
            let listing = listing(id.to_string(), &entry, "installed", plugin);
            listings.push(Listing { source: source.to_string(), ..listing });
        }
    }
    listings
}

fn listing(
    id: String,
    entry: &CatalogEntry,
    status: &'static str,
    plugin: &LoadedPlugin,
) -> Listing {
    let manifest = plugin.manifest.as_deref();
    let skills = plugin.skills.iter().map(|skill| {
        let name = &skill.declaration.name;
        Skill {
            name: name.split_once(':').map_or(&**name, |(_, own)| own).to_owned(),
            description: skill.declaration.description.clone(),
        }
    });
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
        skills: skills.collect(),
    }
}

/// A catalog names no skills, and Codex's describes nothing, so files that are at hand are read.
fn in_marketplace(
    id: &str,
    entry: &CatalogEntry,
    marketplace: &Marketplace,
) -> Option<LoadedPlugin> {
    let (PluginSource::Local(path), Ok(catalog)) = (&entry.source, &marketplace.catalog) else {
        return None;
    };
    let loader = PluginLoader::new(id.parse().ok()?, path.under(catalog.root()));
    Some(loader.with_entry(Some(&entry.manifest)).load())
}

/// The exact name first, then a skill's exact name, then by rank, and then the names that merely
/// hold the query, as `postg` does. Those still come before any match by meaning alone.
fn ranked<'a>(
    listings: &'a [Listing],
    query: &str,
    limit: usize,
    embedder: Option<Arc<dyn Embedder>>,
) -> Vec<Found<'a>> {
    // Each skill is a document of its own, so that a plugin with many is found by any one.
    let mut subjects = Vec::new();
    for listing in listings {
        subjects.push((listing, None));
        subjects.extend(listing.skills.iter().map(|skill| (listing, Some(skill))));
    }
    let index = Index::new(subjects.iter().map(|(listing, skill)| match skill {
        Some(skill) => Document::new(&skill.name).with_description(&skill.description),
        None => listing.document.clone(),
    }));
    let mut hits = index.with_embedder(embedder).search(query, subjects.len());
    for hit in hits.iter_mut().filter(|hit| subjects[hit.position].1.is_some()) {
        hit.score *= SKILL_WEIGHT;
    }
    hits.sort_by(|one, other| other.score.total_cmp(&one.score));
    let first_by_meaning = hits.iter().position(|hit| hit.fit == 0.0).unwrap_or(hits.len());
    let hits: Vec<_> = hits.iter().map(|hit| subjects[hit.position]).collect();
    let mut matching_skills = HashMap::<_, Vec<_>>::new();
    for (listing, skill) in &hits {
        let names = matching_skills.entry(&listing.id).or_default();
        if let Some(skill) = skill
            && names.len() < MAX_SKILLS_SHOWN
        {
            names.push(skill.name.as_str());
        }
    }

    let lower = query.to_lowercase();
    let exact = subjects.iter().filter(|(listing, skill)| {
        skill.is_none() && (listing.id.eq_ignore_ascii_case(query) || listing.name == lower)
    });
    let exact_skills = subjects
        .iter()
        .filter(|(_, skill)| skill.is_some_and(|skill| skill.name.eq_ignore_ascii_case(query)));
    let partial = subjects.iter().filter(|(listing, skill)| match skill {
        Some(skill) => skill.name.to_lowercase().contains(&lower),
        None => listing.name.contains(&lower),
    });
    let mut seen = HashSet::new();
    let (by_words, others) = hits.split_at(first_by_meaning);
    let ordered = exact.chain(exact_skills).chain(by_words).chain(partial).chain(others);
    let found = ordered.filter(|(listing, _)| seen.insert(&listing.id)).take(limit);
    let found = found.map(|&(listing, found_by)| {
        let skills = matching_skills.remove(&listing.id).unwrap_or_default();
        Found { listing, skills, found_by }
    });
    found.collect()
}
