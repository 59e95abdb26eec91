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
    pub(crate) path: Option<String>,
    enabled: bool,
}

pub(crate) fn read(context: &ExtensionContext) -> Vec<Rule> {
    let entries: Vec<Value> = settings::setting(context, "config").unwrap_or_default();
    let mut rules = Vec::new();
    for (position, entry) in entries.iter().enumerate() {
        match Rule::deserialize(entry) {
            Ok(rule) if rule.name.is_some() != rule.path.is_some() => rules.push(rule),
            _ => {
                let message = format!("entry {} of `skills.config` is ignored", position + 1);
                let hint = "give it `enabled = true` or `false`, and either `name` or `path`";
                context.report(Diagnostic::new(codes::RULE_IGNORED, message).with_hint(hint));
            }
        }
    }
    rules
}

/// Rules by name and by locator. Each value is a position and `enabled`, so the last rule wins.
#[derive(Default)]
pub(crate) struct RuleIndex<'a> {
    by_name: HashMap<&'a str, (usize, bool)>,
    by_locator: HashMap<String, (usize, bool)>,
}

impl<'a> RuleIndex<'a> {
    pub(crate) fn new(rules: &'a [Rule]) -> Self {
        let mut rule_index = Self::default();
        for (position, rule) in rules.iter().enumerate() {
            let last_rule = (position, rule.enabled);
            if let Some(name) = &rule.name {
                rule_index.by_name.insert(name.trim(), last_rule);
            }
            if let Some(path) = &rule.path {
                let spellings = [Some(locator::key(path)), locator::real_key(path)];
                for key in spellings.into_iter().flatten() {
                    rule_index.by_locator.insert(key, last_rule);
                }
            }
        }
        rule_index
    }

    pub(crate) fn allow(&self, skill: &Skill) -> bool {
        let mut last_rule = self.by_name.get(skill.name.as_str());
        // A plugin's folder gives a standalone skill a namespace, which its user need not write.
        if skill.package.as_ref().is_some_and(|(origin, _)| origin.dialect.is_none())
            && let Some((_, own_name)) = skill.name.split_once(':')
        {
            last_rule = last_rule.max(self.by_name.get(own_name));
        }
        if !self.by_locator.is_empty() {
            // A selected root on this machine has a `skill://` locator, but the user knows its path.
            let local = skill.package.as_ref().filter(|(origin, _)| origin.is_local());
            let file = local.map(|(origin, main)| main.under(Path::new(&origin.root)));
            let keys = [
                Some(locator::key(&skill.locator)),
                file.map(|file| locator::key(&file.to_string_lossy())),
            ];
            for key in keys.into_iter().flatten() {
                last_rule = last_rule.max(self.by_locator.get(&key));
            }
        }
        last_rule.is_none_or(|(_, enabled)| *enabled)
    }
}
