//! From a mention to its plugin, and from that to a list of its parts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use plugwright_manifest::text;
use plugwright_registry::{
    Contribution, Diagnostic, ExtensionContext, Fragment, PluginSummary, Role, Selection,
    TurnInput, TurnInputContributor, UsableApp, async_trait,
};

use crate::codes;
use crate::mention::{self, Mention};

const MARKER: &str = "plugin_hint";
const HINT_BYTES: usize = 4096;
const NAME_CHARACTERS: usize = 256;
const CUT: &str = "…\n[The list is cut short.]";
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
        let picked = input.selections.iter().filter_map(|selection| match selection {
            Selection::Plugin(name) => {
                let name = name.trim().trim_start_matches("plugin://").trim_start_matches('@');
                Some(Mention { name: name.to_owned(), is_certain: true })
            }
            _ => None,
        });
        let mut seen = HashSet::new();
        let mentions: Vec<_> = picked
            .chain(mention::find(&input.text))
            .filter(|mention| seen.insert(mention.clone()))
            .collect();
        if mentions.is_empty() {
            return Ok(Vec::new());
        }
        let plugins = context.plugins().await;
        let (names, hinted) =
            (Names::new(&plugins), context.turn_data().get_or_default::<Hinted>());
        let mut fragments = Vec::new();
        for mention in &mentions {
            let hinted = || hinted.0.lock().unwrap_or_else(PoisonError::into_inner);
            match names.find(&mention.name)[..] {
                [] if mention.is_certain => context.report(unknown(&mention.name, &plugins)),
                [] => {}
                [plugin] => {
                    let is_new = hinted().insert(plugin.origin.plugin.clone());
                    if is_new {
                        fragments.extend(hint(context, plugin).await);
                    }
                }
                // A menu leaves the name in the text, and has said already which plugin it means.
                ref several
                    if several.iter().any(|plugin| hinted().contains(&plugin.origin.plugin)) => {}
                ref several => context.report(ambiguous(&mention.name, several)),
            }
        }
        Ok(fragments)
    }
}

/// Plugins by id, then by name, then by the name that is shown. Keys are in lower case.
struct Names<'a>([HashMap<String, Vec<&'a Plugin>>; 3]);

impl<'a> Names<'a> {
    fn new(plugins: &'a [Plugin]) -> Self {
        let mut tables = <[HashMap<_, Vec<_>>; 3]>::default();
        for plugin in plugins {
            let id = plugin.origin.plugin.as_str();
            let name = id.rsplit_once('@').map_or(id, |(name, _)| name);
            let keys =
                [(0, id), (1, name), (1, &plugin.origin.name), (2, &plugin.item.display_name)];
            for (table, key) in keys
                .map(|(table, key)| (table, key.to_lowercase()))
                .into_iter()
                .collect::<BTreeSet<_>>()
            {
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
    Diagnostic::new(
        codes::UNKNOWN,
        format!("there is no active plugin `{}`", text::shorten(name, NAME_CHARACTERS)),
    )
    .with_optional_hint(text::did_you_mean(name, names))
}

fn ambiguous(name: &str, plugins: &[&Plugin]) -> Diagnostic {
    let ids: Vec<_> = plugins.iter().map(|plugin| plugin.origin.plugin.as_str()).collect();
    Diagnostic::new(
        codes::AMBIGUOUS,
        format!("`@{name}` fits several plugins: `{}`", ids.join("`, `")),
    )
    .with_hint(format!("give the whole id, as in `@{}`", ids[0]))
}

async fn hint(context: &ExtensionContext, plugin: &Plugin) -> Option<Fragment> {
    let (id, servers, apps) =
        (&plugin.origin.plugin, context.mcp_servers().await, context.provided::<UsableApp>().await);
    let servers = servers.iter().filter(|server| {
        server.origin.plugin == *id && server.origin.is_trusted && server.item.name != APPS_SERVER
    });
    let apps = apps.iter().filter(|app| app.origin.plugin == *id);
    let lines = [
        line(
            "Its skills have names that start with",
            plugin.item.has_skills.then(|| format!("{}:", plugin.origin.name)),
        ),
        line("Its MCP servers:", servers.map(|server| server.item.name.clone())),
        line("Its apps:", apps.map(|app| app.item.name.clone())),
    ]
    .concat();
    if lines.is_empty() {
        let hint = format!("`plugwright explain {id}` says why");
        context.report(
            Diagnostic::new(
                codes::NOTHING_VISIBLE,
                format!("`{id}` has nothing that the model can use"),
            )
            .with_hint(hint),
        );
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
    let room = HINT_BYTES - fragment("").text().len();
    if body.len() > room {
        body.truncate(body.floor_char_boundary(room - CUT.len()));
        body += CUT;
        context.report(Diagnostic::new(
            codes::HINT_CUT,
            format!("the hint for `{id}` is cut to {HINT_BYTES} bytes"),
        ));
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

/// A name that stays on its line, inside its quotes and between the markers, wherever it is cut.
fn quoted(name: &str) -> String {
    let name = text::one_line(&text::shorten(name, NAME_CHARACTERS));
    format!("`{}`", text::printable(&name).replace('`', "'").replace('<', "&lt;"))
}
