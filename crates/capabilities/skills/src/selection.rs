//! Giving a turn the skills that its message selects, each once.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use futures::future::join_all;
use plugwright_registry::{
    Authority, Diagnostic, ExtensionContext, Fragment, Selection, TurnInput, TurnInputContributor,
    async_trait,
};

use crate::library::Library;
use crate::mention::{self, Form, Mention};
use crate::substitution::Arguments;
use crate::{body, codes, locator};

/// Looking for a near name reads every name, so only so many misses of a message get a diagnostic.
const EXPLAINED_MISSES: usize = 16;

pub(crate) struct Selector;

/// What this turn has been given.
#[derive(Default)]
struct Injected(Mutex<HashSet<Mark>>);

#[derive(PartialEq, Eq, Hash)]
enum Mark {
    /// A locator, and the name too where several commands lie in one manifest.
    Place(String, Option<String>),
    /// The name of an Executor or Orchestrator skill, which a host skill may no longer use.
    Taken(String),
}

#[async_trait]
impl TurnInputContributor for Selector {
    async fn fragments(
        &self,
        context: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic> {
        let mentions = mention::find(&input.text);
        if mentions.is_empty() && input.selections.is_empty() {
            return Ok(Vec::new());
        }
        let library = Library::of(context).await;
        let chosen = Chooser { context, library: &library, misses: 0 }.choose(input, &mentions);
        let read =
            chosen.iter().map(|(id, arguments)| body::fragment(context, &library, *id, *arguments));
        let results = join_all(read.collect::<Vec<_>>()).await;
        let mut read = Vec::new();
        for ((id, _), result) in chosen.iter().zip(results) {
            match result {
                Ok(fragment) => read.push((*id, fragment)),
                Err(failure) => context.report(failure),
            }
        }
        Ok(not_yet_injected(context, &library, read))
    }
}

fn not_yet_injected(
    context: &ExtensionContext,
    library: &Library,
    read: Vec<(usize, Fragment)>,
) -> Vec<Fragment> {
    let injected = context.turn_data().get_or_default::<Injected>();
    let mut marks = injected.0.lock().unwrap_or_else(PoisonError::into_inner);
    let hides = |id: &usize| {
        matches!(library.catalog(*id).authority, Authority::Executor | Authority::Orchestrator)
    };
    marks.extend(
        read.iter()
            .map(|(id, _)| *id)
            .filter(hides)
            .map(|id| Mark::Taken(library.skill(id).name.clone())),
    );
    let mut is_new = |id: usize| {
        let (skill, is_host) =
            (library.skill(id), library.catalog(id).authority == Authority::Host);
        if is_host && marks.contains(&Mark::Taken(skill.name.clone())) {
            let message = format!(
                "the host's skill `{}` gives way to the selected one of that name",
                skill.name
            );
            context.report(Diagnostic::new(codes::HIDDEN, message));
            return false;
        }
        let real = is_host.then(|| locator::real_key(&skill.locator)).flatten();
        let places: HashSet<_> = [locator::key(&skill.locator)].into_iter().chain(real).collect();
        let name = skill.body.as_ref().map(|_| skill.name.clone());
        let (before, count) = (marks.len(), places.len());
        marks.extend(places.into_iter().map(|place| Mark::Place(place, name.clone())));
        marks.len() == before + count
    };
    read.into_iter().filter_map(|(id, fragment)| is_new(id).then_some(fragment)).collect()
}

struct Chooser<'a> {
    context: &'a ExtensionContext,
    library: &'a Library,
    misses: usize,
}

impl Chooser<'_> {
    /// The selected skills with their arguments: picked ones first, then in the order of the text.
    fn choose<'t>(
        &mut self,
        input: &'t TurnInput,
        mentions: &[Mention<'t>],
    ) -> Vec<(usize, Arguments<'t>)> {
        let mut order = Vec::new();
        for selection in &input.selections {
            if let Selection::Skill(reference) = selection {
                order
                    .extend(self.one(reference, self.library.referred_to(self.context, reference)));
            }
        }
        let picked: HashSet<_> = order.iter().copied().collect();
        let (text, mut known, mut found) = (input.text.as_str(), HashMap::new(), Vec::new());
        for mention in mentions {
            let spaced = self.library.spaced_name(mention.target, &text[mention.start + 1..]);
            let target = spaced.filter(|_| mention.form != Form::Link).unwrap_or(mention.target);
            let id = *known
                .entry((mention.form, target))
                .or_insert_with(|| self.mentioned(mention.form, target, &picked));
            found.extend(
                id.map(|id| (id, mention, mention.end + target.len() - mention.target.len())),
            );
        }
        let mut arguments = HashMap::new();
        for (position, (id, mention, end)) in found.iter().enumerate() {
            let next =
                found.get(position + 1).map_or(text.len(), |(_, next, _)| next.start.max(*end));
            order.push(*id);
            arguments.entry(*id).or_insert_with(|| match (mention.form, &text[*end..next]) {
                (Form::Command, _) => Arguments::Given(text[*end..].trim()),
                (_, after) if after.starts_with([' ', '\t']) && !mention.target.ends_with('.') => {
                    Arguments::Nearby(after.lines().next().unwrap_or_default().trim())
                }
                _ => Arguments::Nearby(""),
            });
        }
        let mut seen = HashSet::new();
        order.retain(|id| seen.insert(*id));
        order
            .into_iter()
            .map(|id| (id, arguments.remove(&id).unwrap_or(Arguments::Nearby(""))))
            .collect()
    }

    fn mentioned(&mut self, form: Form, target: &str, picked: &HashSet<usize>) -> Option<usize> {
        if form == Form::Link {
            return self.one(target, self.library.located(self.context, target));
        }
        // `/shell` is a fine command, though `$shell` is a variable.
        let whole = (form == Form::Command).then_some(target);
        let mut readings = whole
            .into_iter()
            .chain(mention::readings(target))
            .map(|name| (name, self.library.named(name)));
        if let Some((name, found)) = readings.find(|(_, found)| !found.is_empty()) {
            // A menu leaves the name in the text, and has said already which skill it means.
            return found
                .iter()
                .copied()
                .find(|id| picked.contains(id))
                .or_else(|| self.one(name, found));
        }
        // Most words after a `$` are variables, so only one that looks like a skill's name is worth a warning.
        let name =
            mention::readings(target).next().filter(|name| name.contains(char::is_lowercase))?;
        let miss = self.miss(name)?;
        if name.contains(':') || name.len() > 3 && miss.hint().is_some() {
            self.context.report(miss);
        }
        None
    }

    fn one(&mut self, reference: &str, found: Vec<usize>) -> Option<usize> {
        let invocable: Vec<_> =
            found.iter().copied().filter(|id| self.library.skill(*id).user_invocable).collect();
        let failure = match (found.first(), invocable.is_empty()) {
            (None, _) => self.miss(reference)?,
            (Some(id), true) => {
                let message = format!(
                    "`{}` has `user-invocable: false`, so only the model can choose it",
                    self.library.skill(*id).name
                );
                Diagnostic::new(codes::NOT_INVOCABLE, message)
            }
            (Some(_), false) => match self.library.only(reference, &invocable) {
                Ok(id) => return Some(id),
                Err(ambiguous) => ambiguous,
            },
        };
        self.context.report(failure);
        None
    }

    fn miss(&mut self, reference: &str) -> Option<Diagnostic> {
        self.misses += 1;
        (self.misses <= EXPLAINED_MISSES).then(|| self.library.only(reference, &[]).err())?
    }
}
