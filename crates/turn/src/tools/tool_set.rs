//! A step's tools under their qualified names, cached until a contributor or the policy changes.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use plugwright_registry::{Diagnostic, ExtensionContext, Tool};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::exposure::{Exposure, Policy};
use super::{ToolIndex, names, search};
use crate::codes;

/// Enough for a few sets of roots and agent roles to be in use side by side.
const MAX_CACHED_TOOL_SETS: usize = 8;

/// A tool as a step offers it. As JSON it has `name`, `description`, `inputSchema` and `exposure`.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    name: String,
    exposure: Exposure,
    pub(super) runs_in_scripts: bool,
    /// Whether the thread's `allowed_tools` permit this tool.
    pub(super) is_allowed: bool,
    tool: Tool,
}

impl ToolSpec {
    /// The qualified name: at most 64 ASCII letters, digits, `_` and `-`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does.
    pub fn description(&self) -> &str {
        &self.tool.description
    }

    /// The JSON Schema of the arguments.
    pub fn input_schema(&self) -> &Value {
        &self.tool.input_schema
    }

    /// How a model can reach the tool.
    pub fn exposure(&self) -> Exposure {
        self.exposure
    }

    /// Whether a script may call the tool at this step.
    pub fn runs_in_scripts(&self) -> bool {
        self.runs_in_scripts
    }

    /// The tool as its contributor declared it.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The other names by which hooks and agent roles may refer to the tool, including Codex's.
    pub fn aliases(&self) -> Vec<String> {
        names::aliases(&self.name, &self.tool)
    }

    pub(super) fn is_model_callable(&self) -> bool {
        matches!(self.exposure, Exposure::Direct | Exposure::Deferred)
    }
}

impl Serialize for ToolSpec {
    fn serialize<Output: Serializer>(&self, output: Output) -> Result<Output::Ok, Output::Error> {
        let mut map = output.serialize_map(None)?;
        map.serialize_entry("name", &self.name)?;
        map.serialize_entry("description", self.description())?;
        map.serialize_entry("inputSchema", self.input_schema())?;
        map.serialize_entry("exposure", &self.exposure)?;
        map.serialize_entry("server", &self.tool.server)?;
        map.serialize_entry("plugins", &self.tool.plugins)?;
        map.end()
    }
}

#[derive(Debug)]
pub(super) struct ToolSet {
    /// Sorted by name.
    pub(super) specs: Vec<ToolSpec>,
    pub(super) diagnostics: Vec<Diagnostic>,
    index: OnceLock<ToolIndex>,
    sources: Vec<Arc<[Tool]>>,
    pub(super) policy: Policy,
}

impl ToolSet {
    pub(super) fn new(sources: Vec<Arc<[Tool]>>, policy: Policy) -> Self {
        let mut seen = HashSet::new();
        let (tools, mut skipped): (Vec<_>, Vec<_>) =
            sources.iter().flat_map(|source| source.iter()).partition(|tool| {
                (tool.server.is_some() || !names::is_reserved(&tool.name))
                    && seen.insert((&tool.server, &tool.name))
            });
        let named: Vec<_> = names::qualify(&tools).into_iter().zip(tools).collect();
        let allowed = policy.allowed.as_ref().map(|allowed| allowed.select(&named));
        let mut specs = Vec::with_capacity(named.len() + 1);
        let mut taken = HashSet::new();
        for (name, tool) in named {
            if !taken.insert(name.clone()) {
                skipped.push(tool);
                continue;
            }
            let is_allowed = allowed.as_ref().is_none_or(|allowed| allowed.names.contains(&name));
            let (exposure, runs_in_scripts) =
                if is_allowed { policy.apply(tool) } else { (Exposure::Hidden, false) };
            specs.push(ToolSpec {
                name,
                exposure,
                runs_in_scripts,
                is_allowed,
                tool: tool.clone(),
            });
        }
        if let Some(tool) = search::tool(&specs) {
            specs.push(ToolSpec {
                name: tool.name.clone(),
                exposure: Exposure::Direct,
                runs_in_scripts: false,
                is_allowed: true,
                tool,
            });
        }
        specs.sort_by(|one, other| one.name.cmp(&other.name));
        let mut diagnostics = Vec::new();
        for tool in skipped {
            let name = names::literal(tool);
            let message = format!("a tool is skipped, because its name `{name}` is taken");
            diagnostics.push(Diagnostic::new(codes::TOOL_NAME_TAKEN, message));
        }
        diagnostics.extend(allowed.unwrap_or_default().diagnostics);
        Self { specs, diagnostics, index: OnceLock::new(), sources, policy }
    }

    pub(super) fn get(&self, name: &str) -> Option<&ToolSpec> {
        let position = self.specs.binary_search_by(|spec| spec.name.as_str().cmp(name)).ok()?;
        Some(&self.specs[position])
    }

    /// The best tools for `query` among those that `is_wanted` accepts.
    pub(super) fn search(
        &self,
        context: &ExtensionContext,
        query: &str,
        limit: usize,
        is_wanted: impl Fn(&ToolSpec) -> bool,
    ) -> Vec<&ToolSpec> {
        let index = self.index.get_or_init(|| ToolIndex::of_specs(&self.specs, context));
        let found = index.search(query, self.specs.len()).into_iter();
        let found = found.map(|position| &self.specs[position]);
        found.filter(|spec| is_wanted(spec)).take(limit).collect()
    }

    fn is_built_from(&self, sources: &[Arc<[Tool]>], policy: &Policy) -> bool {
        self.sources.len() == sources.len()
            && self.sources.iter().zip(sources).all(|(one, other)| Arc::ptr_eq(one, other))
            && self.policy == *policy
    }
}

/// Recently used tool sets, the latest first.
///
/// Only the latest is held strongly, because a tool keeps its plugin's revision on disk.
#[derive(Debug, Default)]
pub(crate) struct ToolSetCache(Mutex<Recent>);

#[derive(Debug, Default)]
struct Recent {
    latest: Option<Arc<ToolSet>>,
    in_use: VecDeque<Weak<ToolSet>>,
}

impl ToolSetCache {
    pub(super) fn tool_set(
        &self,
        mut sources: Vec<Arc<[Tool]>>,
        context: &ExtensionContext,
    ) -> Arc<ToolSet> {
        let policy = Policy::of(context);
        sources.retain(|source| !source.is_empty());
        let mut recent = self.0.lock();
        let mut known = recent.in_use.iter().filter_map(Weak::upgrade);
        let tool_set =
            known.find(|tool_set| tool_set.is_built_from(&sources, &policy)).unwrap_or_else(|| {
                let tool_set = Arc::new(ToolSet::new(sources, policy));
                search::prepare(&tool_set.specs, context);
                recent.in_use.retain(|tool_set| tool_set.strong_count() > 0);
                recent.in_use.push_front(Arc::downgrade(&tool_set));
                recent.in_use.truncate(MAX_CACHED_TOOL_SETS);
                tool_set
            });
        recent.latest = Some(tool_set.clone());
        tool_set
    }
}
