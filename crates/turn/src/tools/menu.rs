//! All tools of a step under their qualified names, built once for as long as nothing changes.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use plugwright_registry::{Diagnostic, Tool};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use super::exposure::{Exposure, Policy};
use super::{ToolIndex, names, search};
use crate::codes;

/// Enough for a few sets of roots and agent roles to be in use side by side.
const KEPT_MENUS: usize = 8;

/// A tool as a step offers it. As JSON it has `name`, `description`, `inputSchema` and `exposure`.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    name: String,
    exposure: Exposure,
    pub(super) runs_in_scripts: bool,
    /// Whether the thread's `allowed_tools` let it be used.
    pub(super) is_allowed: bool,
    tool: Tool,
}

impl ToolSpec {
    /// Its qualified name: at most 64 ASCII letters, digits, `_` and `-`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does.
    pub fn description(&self) -> &str {
        &self.tool.description
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Value {
        &self.tool.input_schema
    }

    /// How a model can reach it.
    pub fn exposure(&self) -> Exposure {
        self.exposure
    }

    /// What its contributor says about it.
    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// The other names that hooks and agent roles know it by, Codex's spelling among them.
    pub fn aliases(&self) -> Vec<String> {
        names::aliases(&self.name, &self.tool)
    }

    pub(super) fn is_for_the_model(&self) -> bool {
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
pub(super) struct Menu {
    /// Sorted by name.
    pub(super) specs: Vec<ToolSpec>,
    pub(super) diagnostics: Vec<Diagnostic>,
    index: OnceLock<ToolIndex>,
    sources: Vec<Arc<[Tool]>>,
    pub(super) policy: Policy,
}

impl Menu {
    fn new(sources: Vec<Arc<[Tool]>>, policy: Policy) -> Self {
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
        let diagnostics = skipped.into_iter().map(|tool| {
            let message =
                format!("a tool is skipped, because its name `{}` is taken", names::literal(tool));
            Diagnostic::new(codes::TOOL_NAME_TAKEN, message)
        });
        let diagnostics = diagnostics.chain(allowed.unwrap_or_default().diagnostics).collect();
        Self { specs, diagnostics, index: OnceLock::new(), sources, policy }
    }

    pub(super) fn get(&self, name: &str) -> Option<&ToolSpec> {
        self.specs
            .binary_search_by(|spec| spec.name.as_str().cmp(name))
            .ok()
            .map(|index| &self.specs[index])
    }

    /// The best tools for `query` among those that `is_wanted` accepts.
    pub(super) fn search(
        &self,
        query: &str,
        limit: usize,
        is_wanted: impl Fn(&ToolSpec) -> bool,
    ) -> Vec<&ToolSpec> {
        let index = self.index.get_or_init(|| ToolIndex::of_specs(&self.specs));
        let mut asked = limit.min(self.specs.len());
        loop {
            let found = index.search(query, asked);
            let wanted =
                found.iter().map(|position| &self.specs[*position]).filter(|spec| is_wanted(spec));
            let wanted: Vec<_> = wanted.take(limit).collect();
            if wanted.len() == limit || found.len() < asked || asked >= self.specs.len() {
                return wanted;
            }
            asked *= 2;
        }
    }

    fn is_made_of(&self, sources: &[Arc<[Tool]>], policy: &Policy) -> bool {
        self.sources.len() == sources.len()
            && self.sources.iter().zip(sources).all(|(one, other)| Arc::ptr_eq(one, other))
            && self.policy == *policy
    }
}

/// The menus that were used last, the latest first.
///
/// They are held weakly but for the latest, since a tool keeps its plugin's old files in place.
#[derive(Debug, Default)]
pub(crate) struct MenuCache(Mutex<Recent>);

#[derive(Debug, Default)]
struct Recent {
    latest: Option<Arc<Menu>>,
    in_use: VecDeque<std::sync::Weak<Menu>>,
}

impl MenuCache {
    pub(super) fn menu(&self, mut sources: Vec<Arc<[Tool]>>, policy: Policy) -> Arc<Menu> {
        sources.retain(|source| !source.is_empty());
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known = recent.in_use.iter().filter_map(std::sync::Weak::upgrade);
        let menu = known.find(|menu| menu.is_made_of(&sources, &policy)).unwrap_or_else(|| {
            let menu = Arc::new(Menu::new(sources, policy));
            recent.in_use.retain(|menu| menu.strong_count() > 0);
            recent.in_use.push_front(Arc::downgrade(&menu));
            recent.in_use.truncate(KEPT_MENUS);
            menu
        });
        recent.latest = Some(menu.clone());
        menu
    }
}
