//! `[[skills.config]]`: the user's switches for single skills.

use std::collections::HashMap;
use std::path::Path;

use plugwright_registry::{Diagnostic, ExtensionContext, Skill};
use serde::Deserialize;
use serde_json::Value;

use crate::{codes, locator, settings};

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct Rule {
    name: Option<String>,
    path: Option<String>,
    enabled: bool,
}

pub(crate) fn read(context: &ExtensionContext) -> Vec<Rule> {
    let entries: Vec<Value> = settings::setting(context, "config").unwrap_or_default();
    let parse = |(position, entry): (usize, &Value)| {
        let rule =
            Rule::deserialize(entry).ok().filter(|rule| rule.name.is_some() != rule.path.is_some());
        if rule.is_none() {
            let message = format!("entry {} of `skills.config` is ignored", position + 1);
            let hint = "give it `enabled = true` or `false`, and either `name` or `path`";
            context.report(Diagnostic::new(codes::RULE_IGNORED, message).with_hint(hint));
        }
        rule
    };
    entries.iter().enumerate().filter_map(parse).collect()
}

/// Rules by what they name. Each value is the rule's position and whether it enables.
#[derive(Default)]
pub(crate) struct Switches<'a> {
    by_name: HashMap<&'a str, (usize, bool)>,
    by_locator: HashMap<String, (usize, bool)>,
}

impl<'a> Switches<'a> {
    pub(crate) fn new(rules: &'a [Rule]) -> Self {
        let mut switches = Self::default();
        for (position, rule) in rules.iter().enumerate() {
            let verdict = (position, rule.enabled);
            switches.by_name.extend(rule.name.as_deref().map(|name| (name.trim(), verdict)));
            if let Some(path) = &rule.path {
                let spellings = [Some(locator::key(path)), locator::real_key(path)];
                switches
                    .by_locator
                    .extend(spellings.into_iter().flatten().map(|key| (key, verdict)));
            }
        }
        switches
    }

    pub(crate) fn allow(&self, skill: &Skill) -> bool {
        let mut verdict = self.by_name.get(skill.name.as_str());
        if !self.by_locator.is_empty() {
            // A selected root on this machine has a `skill://` locator, but the user knows its path.
            let local = skill.package.as_ref().filter(|(origin, _)| origin.is_local());
            let file = local.map(|(origin, main)| main.under(Path::new(&origin.root)));
            let keys = [
                Some(locator::key(&skill.locator)),
                file.map(|file| locator::key(&file.to_string_lossy())),
            ];
            for key in keys.into_iter().flatten() {
                verdict = verdict.max(self.by_locator.get(&key));
            }
        }
        verdict.is_none_or(|(_, enabled)| *enabled)
    }
}
