//! The switches of one server, which its plugin and the user both set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ServerOverrides;
use crate::syntax::{Fault, Node};
use crate::{Diagnostic, Severity};

/// When a tool call needs the user's approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ApprovalMode {
    /// Unless the tool says that it is read-only, or harmless and closed.
    #[default]
    Auto,
    /// Always.
    Prompt,
    /// Unless the tool says that it is read-only.
    Writes,
    /// Never.
    Approve,
}

impl ApprovalMode {
    /// The one of two modes that asks more often.
    #[must_use]
    pub fn stricter(self, other: Self) -> Self {
        let strictness = |mode: &Self| match mode {
            Self::Approve => 0,
            Self::Auto => 1,
            Self::Writes => 2,
            Self::Prompt => 3,
        };
        std::cmp::max_by_key(self, other, strictness)
    }
}

/// The switches of one server. The user's config is laid over the plugin's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerPolicy {
    /// Whether it is used at all; `None` means yes.
    pub enabled: Option<bool>,
    /// The only tools that may be used.
    pub enabled_tools: Option<Vec<String>>,
    /// Tools that may not be used, applied second.
    pub disabled_tools: Option<Vec<String>>,
    /// The approval mode of tools that have none of their own.
    pub default_approval: Option<ApprovalMode>,
    /// Approval modes by tool.
    pub tool_approvals: BTreeMap<String, ApprovalMode>,
    /// Surfaces that its tools stay off: `direct`, `deferred` or `code_mode`.
    pub omit_tools_from: Option<Vec<String>>,
    /// The user's `tools.NAME.enabled`, by tool.
    #[serde(skip)]
    pub tool_switches: BTreeMap<String, bool>,
    /// The user's variables and login settings.
    #[serde(skip)]
    pub overrides: ServerOverrides,
    /// What is amiss with the user's settings for the server. An error keeps it from starting.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

impl ServerPolicy {
    pub(crate) const KEYS: &[&str] = &[
        "enabled",
        "disabled",
        "enabled_tools",
        "disabled_tools",
        "default_tools_approval_mode",
        "tools",
        "omit_tools_from",
    ];

    /// Reads the policy keys of a server's declaration or of a user's table.
    pub fn parse(node: &Node) -> Result<Self, Fault> {
        let mut tool_approvals = BTreeMap::new();
        for (tool, settings) in node.get("tools").map_or(&[][..], Node::pairs) {
            if let Some(mode) = approval(settings, "approval_mode")? {
                tool_approvals.insert(tool.clone(), mode);
            }
        }
        Ok(Self {
            enabled: node.flag("enabled")?.or(node.flag("disabled")?.map(|disabled| !disabled)),
            enabled_tools: node.words("enabled_tools", &[','])?,
            disabled_tools: node.words("disabled_tools", &[','])?,
            default_approval: approval(node, "default_tools_approval_mode")?,
            tool_approvals,
            omit_tools_from: node.words("omit_tools_from", &[','])?,
            ..Self::default()
        })
    }

    /// Whether the server is used at all.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// The error in the user's settings that keeps the server from starting, if there is one.
    pub fn fault(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    /// Whether the lists let a tool through, going by this one name of it.
    pub fn allows_tool(&self, tool: &str) -> bool {
        let has = |list: &Vec<String>| list.iter().any(|listed| listed == tool);
        self.fault().is_none()
            && self.tool_switches.get(tool) != Some(&false)
            && self.enabled_tools.as_ref().is_none_or(has)
            && !self.disabled_tools.as_ref().is_some_and(has)
    }

    /// The approval mode of this tool.
    pub fn approval_for(&self, tool: &str) -> ApprovalMode {
        self.tool_approvals.get(tool).copied().or(self.default_approval).unwrap_or_default()
    }

    /// Takes every switch that `user` sets.
    pub fn overlay(&mut self, user: &Self) {
        let user = user.clone();
        // A mode that the user sets for the whole server outranks the plugin's modes per tool.
        if user.default_approval.is_some() {
            self.tool_approvals.clear();
        }
        self.tool_approvals.extend(user.tool_approvals);
        self.enabled = user.enabled.or(self.enabled);
        self.enabled_tools = user.enabled_tools.or(self.enabled_tools.take());
        self.disabled_tools = user.disabled_tools.or(self.disabled_tools.take());
        self.default_approval = user.default_approval.or(self.default_approval);
        self.omit_tools_from = user.omit_tools_from.or(self.omit_tools_from.take());
        self.tool_switches.extend(user.tool_switches);
        let earlier = std::mem::replace(&mut self.overrides, user.overrides);
        self.overrides.fill_from(&earlier);
        self.diagnostics.extend(user.diagnostics);
    }

    /// Adds the restrictions of `other`, which can take tools away but gives none back.
    /// Where both set `enabled`, this one's stays.
    pub fn narrow(&mut self, other: &Self) {
        self.enabled = self.enabled.or(other.enabled);
        match (&mut self.enabled_tools, &other.enabled_tools) {
            (Some(own), Some(others)) => {
                own.retain(|tool| others.iter().any(|other| is_same_tool(tool, other)));
            }
            (own @ None, others) => own.clone_from(others),
            (Some(_), None) => {}
        }
        if let Some(denied) = &other.disabled_tools {
            self.disabled_tools.get_or_insert_default().extend_from_slice(denied);
        }
        if let Some(surfaces) = &other.omit_tools_from {
            self.omit_tools_from.get_or_insert_default().extend_from_slice(surfaces);
        }
        for (tool, is_enabled) in &other.tool_switches {
            *self.tool_switches.entry(tool.clone()).or_insert(true) &= is_enabled;
        }
        if let Some(mode) = other.default_approval {
            self.default_approval = Some(mode.stricter(self.default_approval.unwrap_or(mode)));
            for own in self.tool_approvals.values_mut() {
                *own = own.stricter(mode);
            }
        }
        for (tool, mode) in &other.tool_approvals {
            let own = self.tool_approvals.entry(tool.clone()).or_insert(*mode);
            *own = own.stricter(*mode);
        }
        self.overrides.fill_from(&other.overrides);
        self.diagnostics.extend_from_slice(&other.diagnostics);
    }
}

/// Whether two names are equal, or one is the other with its server in front.
fn is_same_tool(one: &str, other: &str) -> bool {
    let qualifies =
        |long: &str, short| long.strip_suffix(short).is_some_and(|rest| rest.ends_with("__"));
    one == other || qualifies(one, other) || qualifies(other, one)
}

fn approval(node: &Node, key: &str) -> Result<Option<ApprovalMode>, Fault> {
    let Some(mode) = node.text(key)? else { return Ok(None) };
    match mode.to_ascii_lowercase().as_str() {
        "auto" => Ok(Some(ApprovalMode::Auto)),
        "prompt" => Ok(Some(ApprovalMode::Prompt)),
        "writes" => Ok(Some(ApprovalMode::Writes)),
        "approve" => Ok(Some(ApprovalMode::Approve)),
        _ => Err(Fault::new(node.line_of(key), format!("`{mode}` is not an approval mode"))
            .suggest(&mode, &["auto", "prompt", "writes", "approve"])),
    }
}
