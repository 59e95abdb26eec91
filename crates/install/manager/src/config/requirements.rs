//! The administrator's `requirements.toml`. A rule that cannot be read admits nothing.

use std::path::Path;

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_marketplace::{AllowedSource, MarketplacePolicy, PolicyError};

use super::source;
use super::toml::TomlFile;

const KEYS: [&str; 3] = ["restrict_to_allowed_sources", "allowed_sources", "managed"];

pub(crate) fn narrow_policy(
    policy: MarketplacePolicy,
    file: &Path,
) -> Result<MarketplacePolicy, String> {
    let tree =
        TomlFile::read(file).and_then(|file| file.parse()).map_err(|error| error.to_string())?;
    let Some(rules) = tree.get("marketplaces") else { return Ok(policy) };
    apply(policy, rules, file.parent().unwrap_or(file))
        .map_err(|fault| format!("{}:{}: {}", file.display(), fault.line, fault.message))
}

/// Whether the file holds every plugin to the sandbox. One that cannot be understood does.
pub(crate) fn requires_sandbox(file: &Path) -> bool {
    let Ok(tree) = TomlFile::read(file).and_then(|file| file.parse()) else { return true };
    sandbox_rule(&tree).unwrap_or(true)
}

fn sandbox_rule(tree: &Node) -> Result<bool, Fault> {
    refuse_misspelt_keys(tree, "the file", &["sandbox"])?;
    let Some(rules) = tree.get("sandbox") else { return Ok(false) };
    refuse_misspelt_keys(rules, "`sandbox`", &["required"])?;
    Ok(rules.flag("required")? == Some(true))
}

/// A misspelt restriction must not pass for no restriction.
fn refuse_misspelt_keys(table: &Node, what: &str, keys: &[&str]) -> Result<(), Fault> {
    for (key, value) in table.expect_map(what)? {
        let near = plugwright_manifest::text::closest(key, keys.iter().copied());
        if let Some(near) = near.filter(|near| !near.eq_ignore_ascii_case(key)) {
            return Err(value.fault(format!("`{key}` should be `{near}`")));
        }
    }
    Ok(())
}

fn apply(
    mut policy: MarketplacePolicy,
    rules: &Node,
    base: &Path,
) -> Result<MarketplacePolicy, Fault> {
    refuse_misspelt_keys(rules, "`marketplaces`", &KEYS)?;
    let tables =
        |key: &str| rules.get(key).map_or(Ok(&[][..]), |node| node.expect_map(&format!("`{key}`")));
    for (name, node) in tables("managed")? {
        let source = source::read(name, node, base)?;
        // A managed source passes every list, so a later file may bind only what is admitted already.
        if policy.admit_source(&source).is_ok() {
            policy = policy.with_managed(name, source);
        }
    }
    if rules.flag("restrict_to_allowed_sources")? != Some(true) {
        return Ok(policy);
    }
    let allowed = tables("allowed_sources")?.iter().map(|(_, rule)| allowed_source(rule));
    Ok(policy.restricted_to(allowed.collect::<Result<_, _>>()?))
}

fn allowed_source(rule: &Node) -> Result<AllowedSource, Fault> {
    let checked = match rule.required_text("source")?.to_ascii_lowercase().as_str() {
        "git" => Ok(AllowedSource::git(source::git(rule, &rule.required_text("url")?)?)),
        "host_pattern" => AllowedSource::host_pattern(&rule.required_text("host_pattern")?),
        "local" => AllowedSource::folder(rule.required_text("path")?.into()),
        "npm" => Ok(AllowedSource::npm(rule.required_text("package")?)),
        "web" => Ok(AllowedSource::web(source::web(rule, "url")?)),
        kind => {
            return Err(rule
                .fault(format!("`{kind}` is not `git`, `web`, `npm`, `host_pattern` or `local`")));
        }
    };
    checked.map_err(|error| match error {
        PolicyError::InvalidRule(cause) => rule.fault(cause),
        error => rule.fault(error.to_string()),
    })
}
