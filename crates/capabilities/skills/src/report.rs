//! What a host can ask about the skills of a step.

use std::collections::BTreeSet;
use std::fmt;

use plugwright_registry::{Authority, Diagnostic, ExtensionContext, Fragment, Skill};
use serde::Serialize;

use crate::library::Library;
use crate::substitution::{self, Arguments};
use crate::{body, lookup};

/// Why each skill is or is not shown to the model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Every provider, in order of priority.
    pub catalogs: Vec<CatalogReport>,
    /// Every enabled skill.
    pub skills: Vec<SkillReport>,
    /// The names that select nothing because they fit several skills, sorted.
    pub ambiguous: Vec<AmbiguousName>,
    /// Whether config lets the model have a catalog. If not, its skills count as left out.
    pub is_catalog_included: bool,
    /// The tokens that the catalog may cost. If neither the window nor a budget is given, each stands
    /// for four characters, and a catalog outside ASCII can cost more.
    pub budget: usize,
    /// The tokens that the catalog does cost.
    pub cost: usize,
}

/// The state of one provider's catalog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CatalogReport {
    /// The provider's name.
    pub name: String,
    /// Who owns the provider's skills.
    pub authority: Authority,
    /// Whether the provider answered.
    pub status: CatalogStatus,
}

/// Whether a provider answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "cause", rename_all = "camelCase")]
#[non_exhaustive]
pub enum CatalogStatus {
    /// The provider answered, perhaps with no skills.
    Available,
    /// The provider failed or timed out.
    Unavailable(Diagnostic),
    /// The provider is disabled, and was not asked.
    Disabled,
}

/// The state of one skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SkillReport {
    /// The skill.
    pub skill: Skill,
    /// The name of its provider.
    pub catalog: String,
    /// Who owns the skill.
    pub authority: Authority,
    /// How the catalog shows the skill.
    pub listing: Listing,
}

/// How the catalog shows a skill. `Display` gives a phrase for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Listing {
    /// With its whole description.
    Whole,
    /// With the start of its description.
    #[non_exhaustive]
    Shortened {
        /// How much of the description is shown.
        characters: usize,
    },
    /// By name and locator alone.
    NameOnly,
    /// Omitted to fit the budget. The skill can still be found and mentioned.
    LeftOut,
    /// Omitted because the skill forbids implicit use. It can still be mentioned.
    Unlisted,
    /// Omitted because an Executor or Orchestrator skill has the same name.
    #[non_exhaustive]
    Hidden {
        /// That skill's locator.
        by: String,
    },
}

/// A name that fits several skills.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AmbiguousName {
    /// The name.
    pub name: String,
    /// What selects each of them alone: its full name, or its locator where that is shared too.
    pub candidates: Vec<String>,
}

/// Reports on the catalogs and skills of this step, without reading any skill's text.
pub async fn report(context: &ExtensionContext) -> Report {
    let library = Library::of(context).await;
    let layout = library.layout();
    let catalogs = library.catalogs.iter().map(|catalog| CatalogReport {
        name: catalog.provider.name().to_owned(),
        authority: catalog.authority,
        status: catalog.status.clone(),
    });
    let skills = library.ids().map(|id| SkillReport {
        skill: library.skill(id).clone(),
        catalog: library.catalog(id).provider.name().to_owned(),
        authority: library.catalog(id).authority,
        listing: layout.listings[id].clone(),
    });
    let names: BTreeSet<_> =
        library.ids().flat_map(|id| lookup::spellings(&library.skill(id).name)).collect();
    let mut ambiguous = Vec::new();
    for name in names {
        let mut found = library.named(name);
        found.retain(|id| library.skill(*id).user_invocable);
        if found.len() > 1 {
            let candidates = library.unique_references(&found);
            ambiguous.push(AmbiguousName { name: name.to_owned(), candidates });
        }
    }
    Report {
        catalogs: catalogs.collect(),
        skills: skills.collect(),
        ambiguous,
        is_catalog_included: layout.settings.is_included,
        budget: layout.settings.budget,
        cost: layout.sections.iter().map(|section| &section.fragment).map(Fragment::tokens).sum(),
    }
}

/// Every enabled skill and command that is not hidden, whether or not the catalog lists it.
pub async fn list(context: &ExtensionContext) -> Vec<Skill> {
    let library = Library::of(context).await;
    let ids = library.ids().filter(|id| library.entry(*id).hidden_by.is_none());
    ids.map(|id| library.skill(id).clone()).collect()
}

/// The text of one skill or command, as if a person had typed `/skill arguments`.
///
/// `skill` is a name or a locator. The text is whole, and has no front matter and no markers.
/// Its shell commands stay as they are written.
pub async fn render(
    context: &ExtensionContext,
    skill: &str,
    arguments: &str,
) -> Result<String, Diagnostic> {
    let library = Library::of(context).await;
    let id = library.require_one(skill, &library.find(context, skill).await)?;
    let text = body::read(context, &library, id, None).await?;
    let arguments = Arguments::Explicit(arguments.trim());
    let text = substitution::apply(context, library.skill(id), &text, arguments);
    Ok(substitution::body_of(&text).trim().to_owned())
}

impl fmt::Display for CatalogStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Available => "available",
            Self::Unavailable(_) => "unavailable",
            Self::Disabled => "disabled",
        })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => formatter.write_str("listed with its whole description"),
            Self::Shortened { characters } => write!(
                formatter,
                "listed with its description shortened to {characters} characters"
            ),
            Self::NameOnly => formatter.write_str("listed by name only, to fit the budget"),
            Self::LeftOut => {
                formatter.write_str("left out of the catalog; it can still be found and mentioned")
            }
            Self::Unlisted => formatter
                .write_str("unlisted because it forbids implicit use; it can still be mentioned"),
            Self::Hidden { by } => {
                write!(formatter, "hidden by the skill of the same name at `{by}`")
            }
        }
    }
}
