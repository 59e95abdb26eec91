//! Names the few skills that fit a message, where the catalog does not describe them.

use plugwright_manifest::text;
use plugwright_registry::{
    Diagnostic, ExtensionContext, Fragment, Role, Skill, TurnInput, TurnInputContributor,
    async_trait, unblock,
};
use plugwright_search::Hit;

use crate::catalog::BYTES_PER_TOKEN;
use crate::library::{self, Library};
use crate::mention::{self, Form, Mention};
use crate::{Listing, body, selection, settings};

const KIND: &str = "skills.suggestions";
const MARKER: &str = "skill_suggestions";
const LEAD: &str = "These skills may fit the user's message. Ignore those that do not.";
const USAGE: &str = "Read one with `skill_read` before you use it.";
const MAX_SKILLS: usize = 8;
/// The best skill must match more than one rare word of its description would: a second word, or
/// that word in its name too. Among a thousand skills, almost any single word is in some skill.
const MIN_BEST_FIT: f32 = 1.3;
/// The others must match about one rare word.
const MIN_FIT: f32 = 0.8;
/// The same two limits for a search by meaning, as cosines.
const MIN_BEST_SIMILARITY: f32 = 0.45;
const MIN_SIMILARITY: f32 = 0.3;
/// Less of a description than this says little more than the name does.
const MIN_DESCRIPTION_CHARS: usize = 40;
const MAX_DESCRIPTION_CHARS: usize = 300;
const MAX_NAME_CHARS: usize = 2048;
/// A longer message is mostly pasted material, with a request before or after it.
const MAX_QUERY_BYTES: usize = 2000;
const ELLIPSIS: &str = "...";

/// A fragment that names skills for one message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suggestion {
    /// The text for the model.
    pub fragment: Fragment,
    /// The skills that it names, the best first.
    pub names: Vec<String>,
}

/// Suggests skills to an agent that keeps a catalog of its own, and has no room in it for all.
///
/// ```
/// use plugwright_registry::*;
/// use plugwright_skills::Suggester;
///
/// # #[tokio::main] async fn main() {
/// let context = ExtensionContext::new(ExtensionRegistryBuilder::new().build(), ThreadSettings::new("t"));
/// let skills = [Skill::new("tides", "Predicts the tide in a harbour.", "/skills/tides/SKILL.md")];
/// let suggester = Suggester::new(&context, &skills, "Load one with your tool for skills.");
/// let suggestion = suggester.suggest("Which harbour has high tide?", async |_| false).await;
/// assert_eq!(suggestion.unwrap().names, ["tides"]);
/// # }
/// ```
#[derive(Debug)]
pub struct Suggester<'a> {
    context: &'a ExtensionContext,
    skills: &'a [Skill],
    usage: &'a str,
}

impl<'a> Suggester<'a> {
    /// `usage` tells the model how to load a skill. The context gives the budget and the model.
    pub fn new(context: &'a ExtensionContext, skills: &'a [Skill], usage: &'a str) -> Self {
        Self { context, skills, usage }
    }

    /// The skills that fit a message, except those whose names `is_told` knows. A message that
    /// is a command, or that names a skill, gets none.
    pub async fn suggest(
        &self,
        message: &str,
        is_told: impl AsyncFn(&str) -> bool,
    ) -> Option<Suggestion> {
        let names_a_skill = |mention: &Mention<'_>| {
            let is_known = |name| self.skills.iter().any(|skill| skill.name == name);
            mention.form != Form::Name || mention::candidate_names(mention.target).any(is_known)
        };
        if mention::find(message).iter().any(names_a_skill) {
            return None;
        }
        self.context.prepare().await;
        let mut hits = Vec::new();
        for hit in library::index(self.context, self.skills).search(&query(message), MAX_SKILLS) {
            if !is_told(&self.skills[hit.position].name).await {
                hits.push(hit);
            }
        }
        let line = |hit: &Hit| {
            let skill = &self.skills[hit.position];
            Line { name: skill.name.clone(), description: &skill.description }
        };
        let lines = fitting(hits).iter().map(line).collect();
        render(lines, self.usage, settings::suggestion_budget(self.context))
    }
}

/// The suggestions of Plugwright's own turns.
pub(crate) struct Suggestions;

#[async_trait]
impl TurnInputContributor for Suggestions {
    async fn fragments(
        &self,
        context: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic> {
        let library = Library::of(context).await;
        let layout = library.layout();
        let budget = settings::suggestion_budget(context);
        if budget == 0
            || !layout.settings.is_included
            || !layout.listings.iter().any(lacks_description)
            || selection::names_a_skill(&library, input)
        {
            return Ok(Vec::new());
        }
        let search = {
            let library = library.clone();
            let context = context.clone();
            let query = query(&input.text);
            move || library.search(&context, &query, MAX_SKILLS)
        };
        let mut hits = unblock(search).await;
        let told = context.told();
        hits.retain(|hit| {
            lacks_description(&layout.listings[hit.position])
                && !told.contains(&topic(library.skill(hit.position)))
        });
        let ids: Vec<_> = fitting(hits).iter().map(|hit| hit.position).collect();
        let line = |(id, name): (&usize, String)| Line {
            name,
            description: &library.skill(*id).description,
        };
        let lines = ids.iter().zip(library.unique_references(&ids)).map(line).collect();
        let Some(Suggestion { fragment, names }) = render(lines, USAGE, budget) else {
            return Ok(Vec::new());
        };
        for id in &ids[..names.len()] {
            told.insert(topic(library.skill(*id)), &fragment);
        }
        Ok(vec![fragment])
    }
}

/// The topic under which a thread remembers that its model knows of this skill.
pub(crate) fn topic(skill: &Skill) -> String {
    format!("skills.{}", skill.name)
}

fn lacks_description(listing: &Listing) -> bool {
    match listing {
        Listing::LeftOut | Listing::NameOnly => true,
        Listing::Shortened { characters } => *characters < MIN_DESCRIPTION_CHARS,
        Listing::Whole | Listing::Unlisted | Listing::Hidden { .. } => false,
    }
}

/// The message, or the two ends of a long one.
fn query(message: &str) -> String {
    if message.len() <= MAX_QUERY_BYTES {
        return message.to_owned();
    }
    let head = &message[..message.floor_char_boundary(MAX_QUERY_BYTES / 2)];
    let tail = &message[message.ceil_char_boundary(message.len() - MAX_QUERY_BYTES / 2)..];
    format!("{head}\n{tail}")
}

/// The hits that are worth naming: none, unless one of them fits well.
fn fitting(mut hits: Vec<Hit>) -> Vec<Hit> {
    let reaches = |hit: &Hit, fit: f32, similarity: f32| {
        hit.fit >= fit || hit.similarity.is_some_and(|own| own >= similarity)
    };
    if !hits.iter().any(|hit| reaches(hit, MIN_BEST_FIT, MIN_BEST_SIMILARITY)) {
        return Vec::new();
    }
    hits.retain(|hit| reaches(hit, MIN_FIT, MIN_SIMILARITY));
    hits
}

struct Line<'a> {
    name: String,
    description: &'a str,
}

/// Takes as many lines as fit with the start of their descriptions, which then share the rest.
fn render(lines: Vec<Line<'_>>, usage: &str, budget: usize) -> Option<Suggestion> {
    let fragment = |body: &str| Fragment::new(Role::Developer, KIND, MARKER, body);
    let mut body = format!("{LEAD} {}", Fragment::escape(MARKER, usage));
    let capacity = budget.saturating_mul(BYTES_PER_TOKEN);
    let mut spare = capacity.checked_sub(fragment("").text().len() + body.len())?;
    let mut starts = Vec::new();
    for line in &lines {
        let start = format!("\n- {}: ", body::field(&line.name, MAX_NAME_CHARS));
        let Some(rest) = spare.checked_sub(start.len() + MIN_DESCRIPTION_CHARS) else { break };
        spare = rest;
        starts.push(start);
    }
    if starts.is_empty() {
        return None;
    }
    for (position, (start, line)) in starts.iter().zip(&lines).enumerate() {
        let room = MIN_DESCRIPTION_CHARS + spare / (starts.len() - position);
        let mut description = body::field(&text::one_line(line.description), MAX_DESCRIPTION_CHARS);
        if description.len() > room {
            description.truncate(description.floor_char_boundary(room - ELLIPSIS.len()));
            description += ELLIPSIS;
        }
        spare = spare + MIN_DESCRIPTION_CHARS - description.len();
        body += start;
        body += &description;
    }
    let names = lines.into_iter().take(starts.len()).map(|line| line.name).collect();
    Some(Suggestion { fragment: fragment(&body), names })
}
