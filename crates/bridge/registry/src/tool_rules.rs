//! Which tools the names in a policy stand for.

use std::collections::{HashMap, HashSet};

use plugwright_manifest::{ApprovalMode, Hint, Remedy, ServerPolicy, codes, text};

use crate::tool_names::sanitize;
use crate::{Diagnostic, Tool};

const MAX_NAMED_RULES: usize = 10;

/// A policy, resolved against a list of tools. Its methods take a tool's index in that list.
///
/// A rule may name a tool by any name that is shown for it.
#[derive(Clone, Debug, Default)]
pub struct ToolRules {
    enabled: Option<HashSet<usize>>,
    disabled: HashSet<usize>,
    switched_on: HashSet<usize>,
    approvals: HashMap<usize, ApprovalMode>,
    default_approval: Option<ApprovalMode>,
    unmatched: Vec<String>,
    suggestion: Option<String>,
}

/// The tools that each name may stand for.
#[derive(Default)]
struct NameIndex {
    exact: HashMap<String, Vec<usize>>,
    normalized: HashMap<String, Vec<usize>>,
}

impl ToolRules {
    /// Finds the tools that each name in `policy` stands for.
    pub fn new(policy: &ServerPolicy, tools: &[Tool]) -> Self {
        let mut rules = Self { default_approval: policy.default_approval, ..Self::default() };
        let mut index = None;
        let mut unmatched = Vec::new();
        let mut find = |name: &String| {
            let found = index.get_or_insert_with(|| NameIndex::new(tools)).find(name);
            if found.is_empty() {
                unmatched.push(name.clone());
            }
            found
        };
        rules.enabled =
            policy.enabled_tools.as_ref().map(|names| names.iter().flat_map(&mut find).collect());
        rules.disabled = policy.disabled_tools.iter().flatten().flat_map(&mut find).collect();
        for (name, is_enabled) in &policy.tool_switches {
            let set = if *is_enabled { &mut rules.switched_on } else { &mut rules.disabled };
            set.extend(find(name));
        }
        for (name, mode) in &policy.tool_approvals {
            for tool in find(name) {
                let earlier = rules.approvals.entry(tool).or_insert(*mode);
                *earlier = earlier.stricter(*mode);
            }
        }
        unmatched.sort();
        unmatched.dedup();
        let own_name = unmatched.first().and_then(|name| name.rsplit("__").next());
        let suggestion = own_name
            .and_then(|name| text::did_you_mean(name, tools.iter().map(|tool| &*tool.name)));
        Self { unmatched, suggestion, ..rules }
    }

    /// Whether no rule keeps the tool from being used.
    pub fn allows(&self, tool: usize) -> bool {
        self.enabled.as_ref().is_none_or(|enabled| enabled.contains(&tool))
            && !self.disabled.contains(&tool)
    }

    /// Whether the user has set `enabled = true` for this very tool.
    pub fn switches_on(&self, tool: usize) -> bool {
        self.switched_on.contains(&tool)
    }

    /// The tool's approval mode, if the policy sets one.
    pub fn approval(&self, tool: usize) -> Option<ApprovalMode> {
        self.approvals.get(&tool).copied().or(self.default_approval)
    }

    /// A warning about the names that match no tool. `owner` is a phrase such as "the app `mail`".
    pub fn unmatched(&self, owner: &str) -> Option<Diagnostic> {
        if self.unmatched.is_empty() {
            return None;
        }
        let shown = self.unmatched.iter().take(MAX_NAMED_RULES);
        let mut names: Vec<_> =
            shown.map(|name| format!("`{}`", text::shorten(name, 80))).collect();
        if self.unmatched.len() > names.len() {
            names.push(format!("and {} more", self.unmatched.len() - names.len()));
        }
        let message = format!(
            "the settings for {owner} name tools that it does not have: {}",
            names.join(", ")
        );
        let default_hint = Remedy::ListTools.worded("use the names that {} shows");
        let hint = self.suggestion.as_ref().map_or(default_hint, Hint::from);
        Some(Diagnostic::new(codes::RULE_UNMATCHED, message).with_hint(hint))
    }
}

impl NameIndex {
    fn new(tools: &[Tool]) -> Self {
        let mut index = Self::default();
        for (position, tool) in tools.iter().enumerate() {
            for name in tool.known_names() {
                index.normalized.entry(normalized(&name)).or_default().push(position);
                index.exact.entry(name).or_default().push(position);
            }
        }
        index
    }

    /// An exact name comes first, so that a rule for `a_b` leaves a tool `a.b` beside it alone.
    fn find(&self, name: &str) -> Vec<usize> {
        let found = self.exact.get(name).or_else(|| self.normalized.get(&normalized(name)));
        found.cloned().unwrap_or_default()
    }
}

fn normalized(name: &str) -> String {
    sanitize(name.trim()).replace('-', "_").to_ascii_lowercase()
}

impl Tool {
    /// Decides from `mode` and its annotations whether a call needs approval.
    pub fn set_approval_mode(&mut self, mode: ApprovalMode) {
        let annotations = self.annotations();
        let is_read_only = annotations.read_only == Some(true);
        let is_harmless =
            annotations.destructive == Some(false) && annotations.open_world == Some(false);
        self.needs_approval = match mode {
            ApprovalMode::Approve => false,
            ApprovalMode::Writes => !is_read_only,
            ApprovalMode::Auto => !is_read_only && !is_harmless,
            _ => true,
        };
        // An approval in the config, like an annotation, was for the tool as it used to be.
        self.needs_approval |= self.is_redefined;
        self.remembers_approval = mode == ApprovalMode::Auto;
    }
}
