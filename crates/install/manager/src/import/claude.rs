//! Claude Code's home: `settings.json`, and its records of marketplaces and installed plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use plugwright_manifest::syntax::{Fault, Kind, Node, Report};
use plugwright_manifest::{CodingAgent, Diagnostic};
use plugwright_marketplace::MarketplaceSource;

use super::files::{object_in, pairs};
use super::{ForeignPlugin, Import, personal};
use crate::codes;
use crate::config::{source, to_json};

const STATE_FILE: &str = ".claude.json";

pub(super) fn read(home: &Path) -> Result<Import, Diagnostic> {
    let moved = std::env::var_os("CLAUDE_CODE_PLUGIN_CACHE_DIR").filter(|path| !path.is_empty());
    let plugins = moved.map_or_else(|| home.join("plugins"), PathBuf::from);
    let settings_file = home.join("settings.json");
    let known_file = plugins.join("known_marketplaces.json");
    let settings = object_in(&settings_file)?;
    let known = object_in(&known_file)?;
    let installed = object_in(&plugins.join("installed_plugins.json"))?;

    let mut marketplaces = BTreeMap::new();
    for (file, listed) in
        [(&settings_file, pairs(&settings, "extraKnownMarketplaces")), (&known_file, known.pairs())]
    {
        for (name, node) in listed {
            let refuse = |fault| {
                Report::new(&file.to_string_lossy(), "", &mut Vec::new())
                    .diagnostic(codes::IMPORT_FAILED, fault)
            };
            marketplaces.insert(name.clone(), marketplace(node, home).map_err(refuse));
        }
    }
    let mut import =
        Import { marketplaces: marketplaces.into_iter().collect(), ..Import::default() };

    let switches = pairs(&settings, "enabledPlugins");
    let records = by_id(&installed, "plugins");
    let configs = by_id(&settings, "pluginConfigs");
    for (id, switch) in switches {
        if matches!(switch.kind, Kind::Bool(false) | Kind::Null)
            || switch.as_text() == Some("false")
        {
            import.diagnostics.push(super::left_out(id, "it is disabled there"));
            continue;
        }
        let options = configs.get(id.as_str()).and_then(|config| config.get("options"));
        import.plugins.push(ForeignPlugin {
            id: id.clone(),
            is_unlisted: false,
            data: data_folder(&plugins, id).into_iter().collect(),
            disabled_skills: Vec::new(),
            copy: records.get(id.as_str()).and_then(|records| installed_copy(records)),
            settings: options
                .map(|options| ("options".to_owned(), to_json(options)))
                .into_iter()
                .collect(),
        });
    }
    let switched = by_id(&settings, "enabledPlugins");
    for id in records.keys().filter(|id| !switched.contains_key(*id)) {
        import.diagnostics.push(super::left_out(
            id,
            "the user's own settings do not enable it; for one project, use `add --project`",
        ));
    }
    import.diagnostics.extend(personal::servers(&state_file(home)));
    import.diagnostics.extend(personal::hooks(&settings_file));
    import.diagnostics.extend(personal::folders(home));
    Ok(import)
}

/// The file with the user's servers: in a home that a variable names, or else beside `.claude`.
fn state_file(home: &Path) -> PathBuf {
    let inside = home.join(STATE_FILE);
    if inside.exists() || !home.ends_with(CodingAgent::Claude.home_folder()) {
        inside
    } else {
        home.with_file_name(STATE_FILE)
    }
}

fn by_id<'a>(node: &'a Node, key: &str) -> BTreeMap<&'a str, &'a Node> {
    pairs(node, key).iter().map(|(id, node)| (id.as_str(), node)).collect()
}

fn marketplace(node: &Node, home: &Path) -> Result<MarketplaceSource, Fault> {
    let node = node.get("source").ok_or_else(|| node.fault("`source` is missing"))?;
    let parse = |text: &str| {
        MarketplaceSource::parse(text, home).map_err(|error| node.fault(error.to_string()))
    };
    match node.required_text("source")?.to_ascii_lowercase().as_str() {
        "github" => source::git(node, &node.required_text("repo")?).map(MarketplaceSource::Git),
        "git" => source::git(node, &node.required_text("url")?).map(MarketplaceSource::Git),
        "url" => node
            .required_text("url")?
            .parse()
            .map(MarketplaceSource::Web)
            .map_err(|error| node.fault(error.to_string())),
        "directory" | "file" => {
            parse(&source::absolute(&node.required_text("path")?, home).to_string_lossy())
        }
        kind => Err(node.fault(format!("a marketplace of the kind `{kind}` is not supported"))),
    }
}

/// Claude Code names it after the id, with `-` for all but ASCII letters, digits and `_`.
fn data_folder(plugins: &Path, id: &str) -> Option<PathBuf> {
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    Some(plugins.join("data").join(name)).filter(|folder| folder.is_dir())
}

/// The copy for the user, else any.
fn installed_copy(records: &Node) -> Option<PathBuf> {
    let is_for_user = |record: &&Node| record.get("scope").and_then(Node::as_text) == Some("user");
    let record = records.one_or_many().iter().min_by_key(|record| !is_for_user(record))?;
    Some(PathBuf::from(record.get("installPath")?.as_text()?)).filter(|folder| folder.is_dir())
}
