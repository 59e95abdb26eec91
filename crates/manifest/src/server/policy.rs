//! The switches of one server, which its plugin and the user both set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::syntax::{Fault, Node};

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
}

impl ServerPolicy {
    pub(super) const KEYS: &[&str] = &[
        "enabled",
        "disabled",
        "enabled_tools",
        "disabled_tools",
        "default_tools_approval_mode",
        "tools",
        "omit_tools_from",
    ];

    #[doc(hidden)]
    pub fn parse(node: &Node) -> Result<Self, Fault> {
        let mut tool_approvals = BTreeMap::new();
        for (tool, settings) in node.get("tools").map_or(&[][..], Node::pairs) {
            tool_approvals
                .extend(approval(settings, "approval_mode")?.map(|mode| (tool.clone(), mode)));
        }
        Ok(Self {
            enabled: node.flag("enabled")?.or(node.flag("disabled")?.map(|disabled| !disabled)),
            enabled_tools: node.words("enabled_tools", &[','])?,
            disabled_tools: node.words("disabled_tools", &[','])?,
            default_approval: approval(node, "default_tools_approval_mode")?,
            tool_approvals,
            omit_tools_from: node.words("omit_tools_from", &[','])?,
        })
    }

    /// Whether the server is used at all.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// Whether the lists let this tool through.
    pub fn allows_tool(&self, tool: &str) -> bool {
        let has = |list: &Vec<String>| list.iter().any(|listed| listed == tool);
        self.enabled_tools.as_ref().is_none_or(has)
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
    }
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
