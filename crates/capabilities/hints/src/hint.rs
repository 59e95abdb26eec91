//! Resolves each mention to a plugin, and lists that plugin's components for the model.

use std::collections::{BTreeSet, HashMap, HashSet};

use parking_lot::Mutex;
use plugwright_manifest::{Remedy, text};
use plugwright_registry::{
    Contribution, Diagnostic, ExtensionContext, Fragment, PluginSummary, Role, Selection,
    TurnInput, TurnInputContributor, UsableApp, async_trait,
};

use crate::codes;
use crate::mention::{self, Mention};

const MARKER: &str = "plugin_hint";
const MAX_HINT_BYTES: usize = 4096;
const MAX_NAME_CHARS: usize = 256;
const TRUNCATION_NOTICE: &str = "…\n[The list is cut short.]";
const APPS_SERVER: &str = "codex_apps";

type Plugin = Contribution<PluginSummary>;

pub(crate) struct Hints;

/// The ids of the plugins that this turn has had a hint for.
#[derive(Default)]
struct Hinted(Mutex<HashSet<String>>);

#[async_trait]
impl TurnInputContributor for Hints {
    async fn fragments(
        &self,
        context: &ExtensionContext,
        input: &TurnInput,
    ) -> Result<Vec<Fragment>, Diagnostic> {
        let mut mentions = Vec::new();
        for selection in &input.selections {
            if let Selection::Plugin(name) = selection {
                let name = name.trim().trim_start_matches("plugin://").trim_start_matches('@');
                mentions.push(Mention { name: name.to_owned(), is_explicit: true });
            }
        }
        mentions.extend(mention::find(&input.text));
        let mut seen = HashSet::new();
        mentions.retain(|mention| seen.insert(mention.clone()));
        if mentions.is_empty() {
            return Ok(Vec::new());
        }
        let plugins = context.plugins().await;
        let names = PluginIndex::new(&plugins);
        let hinted = context.turn_data().get_or_default::<Hinted>();
        let is_hinted = |plugin: &&Plugin| hinted.0.lock().contains(&plugin.origin.plugin);
        let mut fragments = Vec::new();
        for mention in &mentions {
            match names.find(&mention.name)[..] {
                [] if mention.is_explicit => context.report(unknown(&mention.name, &plugins)),
                [] => {}
                [plugin] => {
                    let is_new = hinted.0.lock().insert(plugin.origin.plugin.clone());
                    if is_new && let Some(fragment) = hint(context, plugin).await {
                        fragments.push(fragment);
                    }
                }
                // A picker leaves the name in the text, and has already said which plugin is meant.
                ref several if several.iter().any(is_hinted) => {}
                ref several => context.report(ambiguous(&mention.name, several)),
            }
        }
        Ok(fragments)
    }
}

/// Plugins by id, by name and by display name, in order of priority. Keys are in lower case.
struct PluginIndex<'a>([HashMap<String, Vec<&'a Plugin>>; 3]);

impl<'a> PluginIndex<'a> {
    fn new(plugins: &'a [Plugin]) -> Self {
        let mut tables = <[HashMap<_, Vec<_>>; 3]>::default();
        for plugin in plugins {
            let id = plugin.origin.plugin.as_str();
            let name = id.rsplit_once('@').map_or(id, |(name, _)| name);
            let keys =
                [(0, id), (1, name), (1, &plugin.origin.name), (2, &plugin.item.display_name)];
            let keys = BTreeSet::from(keys.map(|(table, key)| (table, key.to_lowercase())));
            for (table, key) in keys {
                tables[table].entry(key).or_default().push(plugin);
            }
        }
        Self(tables)
    }

    /// A selected root beats an installed plugin of its name, as its skills and servers do.
    fn find(&self, name: &str) -> Vec<&'a Plugin> {
        let name = name.to_lowercase();
        let found = self.0.iter().find_map(|table| table.get(&name)).map_or(&[][..], Vec::as_slice);
        let has_selected = found.iter().any(|plugin| plugin.origin.is_selected);
        found.iter().copied().filter(|plugin| plugin.origin.is_selected == has_selected).collect()
    }
}

fn unknown(name: &str, plugins: &[Plugin]) -> Diagnostic {
    let names =
        plugins.iter().flat_map(|plugin| [plugin.origin.plugin.as_str(), &plugin.origin.name]);
    let message = format!("there is no active plugin `{}`", text::shorten(name, MAX_NAME_CHARS));
    Diagnostic::new(codes::UNKNOWN, message).with_optional_hint(text::did_you_mean(name, names))
}

fn ambiguous(name: &str, plugins: &[&Plugin]) -> Diagnostic {
    let ids: Vec<_> = plugins.iter().map(|plugin| plugin.origin.plugin.as_str()).collect();
    let message = format!("`@{name}` fits several plugins: `{}`", ids.join("`, `"));
    let hint = format!("give the whole id, as in `@{}`", ids[0]);
    Diagnostic::new(codes::AMBIGUOUS, message).with_hint(hint)
}

async fn hint(context: &ExtensionContext, plugin: &Plugin) -> Option<Fragment> {
    let id = &plugin.origin.plugin;
    let servers = context.mcp_servers().await;
    let apps = context.provided::<UsableApp>().await;
    let mut servers: Vec<_> = servers
        .iter()
        .filter(|server| {
            server.origin.plugin == *id
                && server.origin.is_trusted
                && server.item.name != APPS_SERVER
        })
        .map(|server| server.item.name.clone())
        .collect();
    if !servers.is_empty()
        && let Some(router) = context.turn_tools()
    {
        let tools = router.offered(context).await;
        servers.retain(|name| tools.iter().any(|tool| tool.server.as_ref() == Some(name)));
    }
    let apps = apps.iter().filter(|app| app.origin.plugin == *id);
    let mut lines = String::new();
    if plugin.item.has_skills {
        lines +=
            &line("Its skills have names that start with", [format!("{}:", plugin.origin.name)]);
    }
    lines +=
        &line("To set it up or introduce it, use the skill", plugin.item.onboarding_skill.clone());
    lines += &line("Its MCP servers:", servers);
    lines += &line("Its apps:", apps.map(|app| app.item.name.clone()));
    if lines.is_empty() {
        let hint = Remedy::Explain { name: id.to_string() }.worded("{} says why");
        let message = format!("`{id}` has nothing that the model can use");
        context.report(Diagnostic::new(codes::NOTHING_VISIBLE, message).with_hint(hint));
        return None;
    }
    let name = [&plugin.item.display_name, &plugin.origin.name]
        .into_iter()
        .find(|name| !name.trim().is_empty())
        .unwrap_or(id);
    let mut body = format!(
        "The user mentions the plugin {}. Prefer its parts for this request.{lines}",
        quoted(name)
    );
    let fragment = |body: &str| Fragment::new(Role::Developer, "plugins.hint", MARKER, body);
    let max_body_bytes = MAX_HINT_BYTES - fragment("").text().len();
    if body.len() > max_body_bytes {
        body.truncate(body.floor_char_boundary(max_body_bytes - TRUNCATION_NOTICE.len()));
        body += TRUNCATION_NOTICE;
        let message = format!("the hint for `{id}` is cut to {MAX_HINT_BYTES} bytes");
        context.report(Diagnostic::new(codes::HINT_CUT, message));
    }
    Some(fragment(&body))
}

/// One line of the list, or nothing if there are no names.
fn line(lead: &str, names: impl IntoIterator<Item = String>) -> String {
    let names: BTreeSet<_> = names.into_iter().map(|name| quoted(&name)).collect();
    if names.is_empty() {
        String::new()
    } else {
        format!("\n- {lead} {}", Vec::from_iter(names).join(", "))
    }
}

/// Quotes a name so that it cannot leave its line, its quotes or the markers, wherever it is cut.
fn quoted(name: &str) -> String {
    let name = text::one_line(&text::shorten(name, MAX_NAME_CHARS));
    format!("`{}`", text::printable(&name).replace('`', "'").replace('<', "&lt;"))
}
