//! The names that Claude Code keeps for itself and for Anthropic.

use plugwright_manifest::syntax::Fault;

const MAKERS: &[&str] = &["claude", "anthropic", "anthropics"];
/// Anthropic's own marketplaces, whose plugins may have its names.
const OFFICIAL_MARKETPLACES: &[&str] = &[
    "claude-code-marketplace",
    "claude-code-plugins",
    "claude-plugins-official",
    "anthropic-marketplace",
    "anthropic-plugins",
    "anthropic-agent-skills",
];
/// The marketplaces of plugins that come from no catalog.
const INTERNAL_MARKETPLACES: &[&str] = &["inline", "builtin", "skills-dir"];

/// `marketplace` is the name of the catalog that lists the plugin.
pub(super) fn check_plugin(name: &str, marketplace: Option<&str>, line: u32) -> Result<(), Fault> {
    if marketplace.is_some_and(|name| OFFICIAL_MARKETPLACES.contains(&name)) {
        return Ok(());
    }
    let words = words(name);
    let starts_as_theirs = match &words[..] {
        [first, second, ..] if first == "cc" => second == "plugin",
        [first, ..] => MAKERS.contains(&first.as_str()),
        [] => false,
    };
    if starts_as_theirs || claims_to_be_official(&words) {
        let fault =
            Fault::new(line, format!("the name `{name}` is reserved for Anthropic's plugins"));
        return Err(fault.hint("name the plugin for what it does"));
    }
    Ok(())
}

pub(super) fn check_marketplace(name: &str, line: u32) -> Result<(), Fault> {
    if name.contains([' ', '/', '\\']) || name.contains("..") {
        return Err(Fault::new(line, "`name` cannot have spaces, slashes or `..`"));
    }
    let passes_as_official =
        claims_to_be_official(&words(name)) && !OFFICIAL_MARKETPLACES.contains(&name);
    if passes_as_official || INTERNAL_MARKETPLACES.contains(&name) {
        return Err(Fault::new(line, format!("the name `{name}` is reserved")));
    }
    Ok(())
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// Whether `official` stands beside a maker's name.
fn claims_to_be_official(words: &[String]) -> bool {
    let joined = words.concat();
    let is_beside = |maker: &&str| {
        joined.contains(&format!("official{maker}")) || joined.contains(&format!("{maker}official"))
    };
    MAKERS.iter().any(is_beside)
}
