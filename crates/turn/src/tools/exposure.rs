//! Which surface a tool is offered on. The number of tools plays no part.

use std::fmt;

use plugwright_registry::{ExtensionContext, Surface, Surfaces, Tool, ToolMode};
use serde::Serialize;

use super::allowed::AllowedTools;
use super::{ToolSpec, names};

/// How a model can reach a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Exposure {
    /// Listed in the menu that the model is shown.
    Direct,
    /// Found through `tool_search`.
    Deferred,
    /// Callable from scripts only.
    CodeModeOnly,
    /// Not callable.
    Hidden,
}

impl fmt::Display for Exposure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Direct => "direct",
            Self::Deferred => "deferred",
            Self::CodeModeOnly => "code mode only",
            Self::Hidden => "hidden",
        })
    }
}

/// The settings of a step that decide exposure. By default every tool is direct.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Policy {
    is_search_enabled: bool,
    mode: ToolMode,
    direct_only: Vec<String>,
    pub(super) allowed: Option<AllowedTools>,
}

impl Policy {
    pub(super) fn of(context: &ExtensionContext) -> Self {
        let settings = context.settings();
        Self {
            is_search_enabled: settings.model.searches_tools
                && context.setting(&["tools", "search"]).unwrap_or(true),
            mode: match settings.model.tool_mode {
                ToolMode::Direct if context.setting(&["features", "code_mode"]) == Some(true) => {
                    ToolMode::CodeMode
                }
                mode => mode,
            },
            direct_only: context
                .setting(&["tools", "direct_only_tool_namespaces"])
                .unwrap_or_default(),
            allowed: AllowedTools::of(settings),
        }
    }

    /// The exposure of a tool that is allowed, and whether scripts may call it.
    pub(super) fn apply(&self, tool: &Tool) -> (Exposure, bool) {
        let Surfaces { direct, deferred, code_mode, .. } = if self.is_direct_only(tool) {
            tool.surfaces.without([Surface::Deferred, Surface::CodeMode])
        } else {
            tool.surfaces
        };
        let is_deferred = self.is_search_enabled
            && deferred
            && (self.mode != ToolMode::CodeModeOnly || code_mode);
        let exposure = if is_deferred {
            Exposure::Deferred
        } else if direct {
            Exposure::Direct
        } else if code_mode {
            Exposure::CodeModeOnly
        } else {
            Exposure::Hidden
        };
        (exposure, code_mode && self.mode != ToolMode::Direct && !is_for_a_person(tool))
    }

    /// The rule that gave a tool its exposure.
    pub(super) fn reason(&self, spec: &ToolSpec) -> &'static str {
        let tool = spec.tool();
        match spec.exposure() {
            Exposure::Hidden if !spec.is_allowed => "it is not among the thread's allowed tools",
            Exposure::Deferred => "tool search is on, and finds it",
            Exposure::Direct if self.is_direct_only(tool) => {
                "`direct_only_tool_namespaces` names its server"
            }
            Exposure::Direct if !tool.surfaces.deferred && tool.server.is_none() => {
                "its extension keeps it on the menu"
            }
            Exposure::Direct if !tool.surfaces.deferred => "`omit_tools_from` has `deferred`",
            Exposure::Direct if !self.is_search_enabled => "tool search is off",
            Exposure::Direct => {
                "the model would call it from a script, and `omit_tools_from` has `code_mode`"
            }
            _ if self.is_direct_only(tool) => {
                "`omit_tools_from` has `direct`, and `direct_only_tool_namespaces` names its server"
            }
            _ if tool.surfaces.deferred => {
                "`omit_tools_from` has `direct`, and tool search cannot offer it"
            }
            _ => "`omit_tools_from` has `direct` and `deferred`",
        }
    }

    fn is_direct_only(&self, tool: &Tool) -> bool {
        tool.server.as_ref().is_some_and(|server| {
            self.direct_only.iter().any(|listed| namespace(listed) == namespace(server))
        })
    }
}

/// Whether its server keeps it for an app's interface, or has a person confirm each call. Clients
/// honour these marks, and a client does not see the calls of a script.
fn is_for_a_person(tool: &Tool) -> bool {
    let Some(meta) = tool.details.get("_meta") else { return false };
    let callers = meta["ui"]["visibility"].as_array();
    meta["anthropic/requiresUserInteraction"] == true
        || callers.is_some_and(|callers| !callers.iter().any(|caller| caller == "model"))
}

/// Normalizes a server's name, which config may give with `mcp__` and with `_` for punctuation.
fn namespace(name: &str) -> String {
    let name = names::without_prefix(name.trim()).trim_end_matches("__");
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
