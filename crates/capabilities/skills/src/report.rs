//! What a host can ask about the skills of a step.

use std::collections::BTreeSet;
use std::fmt;

use plugwright_registry::{Authority, Diagnostic, ExtensionContext, Fragment, Skill};
use serde::Serialize;

use crate::library::Library;
use crate::substitution::{self, Arguments};
use crate::{body, lookup};

/// Why each skill is or is not before the model.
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
    /// The tokens that the catalog may cost.
    pub budget: usize,
    /// The tokens that it does cost.
    pub cost: usize,
}

/// One provider's part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CatalogReport {
    /// The provider's name.
    pub name: String,
    /// Who holds its skills.
    pub authority: Authority,
    /// Whether it answered.
    pub status: CatalogStatus,
}

/// Whether a provider answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "cause", rename_all = "camelCase")]
#[non_exhaustive]
pub enum CatalogStatus {
    /// It did, perhaps with no skills.
    Available,
    /// It failed or hung.
    Unavailable(Diagnostic),
    /// It is switched off, and was not asked.
    Disabled,
}

/// One skill's part.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SkillReport {
    /// The skill.
    pub skill: Skill,
    /// The name of its provider.
    pub catalog: String,
    /// Who holds it.
    pub authority: Authority,
    /// How the catalog shows it.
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
        /// How much of it is shown.
        characters: usize,
    },
    /// By name and locator alone.
    NameOnly,
    /// Not at all, for want of room. It can be found and mentioned.
    LeftOut,
    /// Not at all, because it forbids implicit use. It can be mentioned.
    Unlisted,
    /// Not at all, because an Executor or Orchestrator skill has its name.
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

/// Reports on the catalogs and skills of this step. It reads no skill's text.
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
    let ambiguous = names.into_iter().filter_map(|name| {
        let mut found = library.named(name);
        found.retain(|id| library.skill(*id).user_invocable);
        (found.len() > 1).then(|| AmbiguousName {
            name: name.to_owned(),
            candidates: library.distinguished(&found),
        })
    });
    Report {
        catalogs: catalogs.collect(),
        skills: skills.collect(),
        ambiguous: ambiguous.collect(),
        is_catalog_included: layout.settings.is_included,
        budget: layout.settings.budget,
        cost: layout.sections.iter().map(|section| &section.fragment).map(Fragment::tokens).sum(),
    }
}

/// Every enabled skill and command that is not hidden, whether or not the catalog lists it.
pub async fn list(context: &ExtensionContext) -> Vec<Skill> {
    let library = Library::of(context).await;
    library
        .ids()
        .filter(|id| library.entry(*id).hidden_by.is_none())
        .map(|id| library.skill(id).clone())
        .collect()
}

/// The text of one skill or command, as if a person had typed `/skill arguments`.
///
/// `skill` is a name or a locator. The text is whole, and has no front matter and no markers.
pub async fn render(
    context: &ExtensionContext,
    skill: &str,
    arguments: &str,
) -> Result<String, Diagnostic> {
    let library = Library::of(context).await;
    let id = library.only(skill, &library.referred_to(context, skill))?;
    let text =
        body::instructions(context, &library, id, Arguments::Given(arguments.trim())).await?;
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
