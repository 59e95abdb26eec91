//! Giving a turn the skills that its message selects, each once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use plugwright_registry::{
    Authority, Diagnostic, ExtensionContext, Fragment, Selection, ThreadSource, TurnInput,
    TurnInputContributor, async_trait, unblock,
};

use crate::invocation::{self, Invoker};
use crate::library::Library;
use crate::mention::{self, Form, Mention};
use crate::substitution::Arguments;
use crate::{body, codes, fork, locator, suggestion};

/// How many unknown names in one message get a diagnostic. Each suggestion scans every skill.
const MAX_REPORTED_MISSES: usize = 16;

pub(crate) struct Selector;

/// The skills that have been injected into this turn.
#[derive(Default)]
struct Injected(Mutex<HashSet<InjectionKey>>);

#[derive(PartialEq, Eq, Hash)]
enum InjectionKey {
    /// A locator, with the name where one manifest declares several commands.
    Locator(String, Option<String>),
    /// The name of an Executor or Orchestrator skill, which a host skill may no longer use.
    ShadowedName(String),
}

#[async_trait]
impl TurnInputContributor for Selector {
    async fn fragments(
        &self,
        context: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic> {
        let mentions = mention::find(&input.text);
        let fork = fork::of_task(context, &input.text);
        if mentions.is_empty() && input.selections.is_empty() && fork.is_none() {
            return Ok(Vec::new());
        }
        let library = Library::of(context).await;
        let Some(fork) = fork else {
            let mut resolver = MentionResolver { context, library: &library, misses: 0 };
            let chosen = resolver.choose(input, &mentions).await;
            let is_users = context.settings().source == ThreadSource::Host;
            let invoker = if is_users { Invoker::User } else { Invoker::Model };
            return Ok(inject(context, &library, &chosen, invoker).await);
        };
        let is_forked = |id: &usize| {
            let skill = library.skill(*id);
            skill.name == fork.skill_name && skill.locator == fork.locator
        };
        let found = Vec::from_iter(library.ids().find(is_forked));
        let id = library.require_one(&fork.skill_name, &found)?;
        let invoker = Invoker::Fork { may_use_shell: fork.may_use_shell };
        Ok(inject(context, &library, &[(id, Arguments::Explicit(&fork.arguments))], invoker).await)
    }

    /// Providers and commands have time-outs. An approval and a subagent take as long as they take.
    fn has_own_timeouts(&self) -> bool {
        true
    }
}

/// Whether the message says which skill it wants.
pub(crate) fn names_a_skill(library: &Library, input: &TurnInput) -> bool {
    let is_skill = |mention: &Mention<'_>| {
        let mut names = mention::candidate_names(mention.target);
        mention.form == Form::Link || names.any(|name| !library.named(name).is_empty())
    };
    input.selections.iter().any(|selection| matches!(selection, Selection::Skill(_)))
        || mention::find(&input.text).iter().any(is_skill)
}

/// The fragments of the chosen skills. One that fails is reported, and the others go on.
async fn inject(
    context: &ExtensionContext,
    library: &Arc<Library>,
    chosen: &[(usize, Arguments<'_>)],
    invoker: Invoker,
) -> Vec<Fragment> {
    let reads = chosen.iter().map(|(id, _)| body::read(context, library, *id, None));
    let results = join_all(reads.collect::<Vec<_>>()).await;
    let mut read = Vec::new();
    for ((id, _), result) in chosen.iter().zip(results) {
        match result {
            Ok(text) => read.push((*id, text)),
            Err(failure) => context.report(failure),
        }
    }
    let filter = {
        let context = context.clone();
        let library = library.clone();
        move || not_yet_injected(&context, &library, read)
    };
    let arguments: HashMap<_, _> = chosen.iter().copied().collect();
    let mut fragments = Vec::new();
    // One after the other, so that the user is asked one thing at a time.
    for (id, text) in unblock(filter).await {
        let skill = library.skill(id);
        match invocation::invoke(context, skill, &text, arguments[&id], invoker).await {
            Ok(text) => {
                let fragment = body::fragment(context, library, id, text, arguments[&id]);
                context.told().insert(suggestion::topic(skill), &fragment);
                fragments.push(fragment);
            }
            Err(failure) => context.report(failure),
        }
    }
    fragments
}

fn not_yet_injected(
    context: &ExtensionContext,
    library: &Library,
    read: Vec<(usize, String)>,
) -> Vec<(usize, String)> {
    let injected = context.turn_data().get_or_default::<Injected>();
    let mut injected_keys = injected.0.lock();
    for (id, _) in &read {
        if matches!(library.catalog(*id).authority, Authority::Executor | Authority::Orchestrator) {
            injected_keys.insert(InjectionKey::ShadowedName(library.skill(*id).name.clone()));
        }
    }
    let mut new = Vec::new();
    for (id, text) in read {
        let skill = library.skill(id);
        let is_host = library.catalog(id).authority == Authority::Host;
        if is_host && injected_keys.contains(&InjectionKey::ShadowedName(skill.name.clone())) {
            let name = &skill.name;
            let message =
                format!("the host's skill `{name}` gives way to the selected one of that name");
            context.report(Diagnostic::new(codes::HIDDEN, message));
            continue;
        }
        let mut places = HashSet::from([locator::key(&skill.locator)]);
        if is_host && let Some(real) = locator::real_key(&skill.locator) {
            places.insert(real);
        }
        let name = if skill.body.is_some() { Some(skill.name.clone()) } else { None };
        let mut is_new = true;
        for place in places {
            is_new &= injected_keys.insert(InjectionKey::Locator(place, name.clone()));
        }
        if is_new {
            new.push((id, text));
        }
    }
    new
}

struct MentionResolver<'a> {
    context: &'a ExtensionContext,
    library: &'a Arc<Library>,
    misses: usize,
}

impl MentionResolver<'_> {
    /// The selected skills with their arguments: picked ones first, then in the order of the text.
    async fn choose<'t>(
        &mut self,
        input: &'t TurnInput,
        mentions: &[Mention<'t>],
    ) -> Vec<(usize, Arguments<'t>)> {
        let mut order = Vec::new();
        for selection in &input.selections {
            if let Selection::Skill(reference) = selection
                && let Some(id) =
                    self.select_one(reference, self.library.find(self.context, reference).await)
            {
                order.push(id);
            }
        }
        let picked: HashSet<_> = order.iter().copied().collect();
        let text = input.text.as_str();
        let mut known = HashMap::new();
        let mut found = Vec::new();
        for mention in mentions {
            let spaced = self.library.spaced_name(mention.target, &text[mention.start + 1..]);
            let target = match spaced {
                Some(name) if mention.form != Form::Link => name,
                _ => mention.target,
            };
            let id = match known.entry((mention.form, target)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    *entry.insert(self.mentioned(mention.form, target, &picked).await)
                }
            };
            if let Some(id) = id {
                found.push((id, mention, mention.end + target.len() - mention.target.len()));
            }
        }
        let mut arguments = HashMap::new();
        for (position, (id, mention, end)) in found.iter().enumerate() {
            let next =
                found.get(position + 1).map_or(text.len(), |(_, next, _)| next.start.max(*end));
            order.push(*id);
            arguments.entry(*id).or_insert_with(|| match (mention.form, &text[*end..next]) {
                (Form::Command, _) => Arguments::Explicit(text[*end..].trim()),
                (_, after) if after.starts_with([' ', '\t']) && !mention.target.ends_with('.') => {
                    Arguments::AfterMention(after.lines().next().unwrap_or_default().trim())
                }
                _ => Arguments::AfterMention(""),
            });
        }
        let mut seen = HashSet::new();
        order.retain(|id| seen.insert(*id));
        order
            .into_iter()
            .map(|id| (id, arguments.remove(&id).unwrap_or(Arguments::AfterMention(""))))
            .collect()
    }

    async fn mentioned(
        &mut self,
        form: Form,
        target: &str,
        picked: &HashSet<usize>,
    ) -> Option<usize> {
        if form == Form::Link {
            let found = self.library.find_by_locator(self.context, target).await;
            return self.select_one(target, found);
        }
        // `/shell` is a fine command, though `$shell` is a variable.
        let whole = if form == Form::Command { Some(target) } else { None };
        for name in whole.into_iter().chain(mention::candidate_names(target)) {
            let found = self.library.named(name);
            // A picker leaves the name in the text, and has already said which skill is meant.
            if let Some(id) = found.iter().find(|id| picked.contains(id)) {
                return Some(*id);
            }
            if !found.is_empty() {
                return self.select_one(name, found);
            }
        }
        // Most words after a `$` are variables, so warn only if the word looks like a skill's name.
        let name = mention::candidate_names(target)
            .next()
            .filter(|name| name.contains(char::is_lowercase))?;
        let unknown_skill = self.unknown_skill(name)?;
        if name.contains(':') || name.len() > 3 && unknown_skill.hint().is_some() {
            self.context.report(unknown_skill);
        }
        None
    }

    fn select_one(&mut self, reference: &str, found: Vec<usize>) -> Option<usize> {
        let invocable: Vec<_> =
            found.iter().copied().filter(|id| self.library.skill(*id).user_invocable).collect();
        let failure = match (found.first(), invocable.is_empty()) {
            (None, _) => self.unknown_skill(reference)?,
            (Some(id), true) => {
                let message = format!(
                    "`{}` has `user-invocable: false`, so only the model can choose it",
                    self.library.skill(*id).name
                );
                Diagnostic::new(codes::NOT_INVOCABLE, message)
            }
            (Some(_), false) => match self.library.require_one(reference, &invocable) {
                Ok(id) => return Some(id),
                Err(ambiguous) => ambiguous,
            },
        };
        self.context.report(failure);
        None
    }

    fn unknown_skill(&mut self, reference: &str) -> Option<Diagnostic> {
        self.misses += 1;
        if self.misses > MAX_REPORTED_MISSES {
            return None;
        }
        self.library.require_one(reference, &[]).err()
    }
}
