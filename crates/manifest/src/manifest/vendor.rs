//! The manifests of Codex, Claude Code and Cursor, and catalog entries that stand in for them.

use std::collections::HashSet;

use super::resources::Resources;
use super::{Dependency, Dialect, PluginManifest, UserOption, interface};
use crate::keys::Holder;
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{ExtensionProcess, OtherKeys, PackagePath, Permissions, PluginId, codes};

/// Reads a manifest. Only a bad shape or name is fatal; after any other fault, that field is ignored.
pub(crate) fn parse(
    node: &Node,
    dialect: Dialect,
    file: &str,
    fallback_name: &str,
    report: &mut Report<'_>,
) -> Result<PluginManifest<PackagePath>, Fault> {
    node.expect_map("the manifest")?;
    unknown_keys(node, report);
    let name = name(node, dialect, fallback_name, report)?;
    Ok(fields(node, PluginManifest::new(dialect, name), file, report))
}

pub(crate) fn unknown_keys(node: &Node, report: &mut Report<'_>) {
    Holder::Manifest.report_unknown(node, report);
}

/// Fills `manifest` with everything in `node` but the name.
pub(crate) fn fields(
    node: &Node,
    manifest: PluginManifest<PackagePath>,
    file: &str,
    report: &mut Report<'_>,
) -> PluginManifest<PackagePath> {
    Holder::Manifest.report_unused(node, report);
    let resources = Resources { dialect: manifest.dialect, file };
    let extension = node.get("extensions").and_then(|extensions| extensions.get("com.openai"));
    PluginManifest {
        version: report.optional(node.text("version")),
        description: report.optional(node.text("description")),
        keywords: report.optional(node.words("keywords", &[','])).unwrap_or_default(),
        interface: interface::parse(node, &resources, report),
        skills: resources.paths(node, "skills", report),
        onboarding_skill: resources.path(extension.unwrap_or(node), "onboardingSkill", report),
        mcp_servers: resources.sources(node, "mcpServers", report),
        apps: resources.path(node, "apps", report),
        hooks: resources.sources(node, "hooks", report),
        commands: resources.sources(node, "commands", report),
        agents: resources.paths(node, "agents", report),
        rules: resources.paths(node, "rules", report),
        output_styles: resources.paths(node, "outputStyles", report),
        language_servers: resources.sources(node, "lspServers", report),
        dependencies: dependencies(node, report),
        user_config: user_config(node, report),
        permissions: Permissions::of_manifest(node, report),
        processes: ExtensionProcess::parse_all(node, report),
        other_keys: OtherKeys::of(node),
        ..manifest
    }
}

/// The manifest's name, or `fallback_name` if it has none.
pub(crate) fn name(
    node: &Node,
    dialect: Dialect,
    fallback_name: &str,
    report: &mut Report<'_>,
) -> Result<String, Fault> {
    Ok(match node.text("name")? {
        Some(name) => checked_name(name, dialect, node.line_of("name"))?,
        None if !dialect.rules().requires_name => fallback_name.to_owned(),
        None => {
            let fault = node.fault(format!("`name` is missing, so `{fallback_name}` is used"));
            report.add(codes::FIELD_IGNORED, fault.hint(format!("{dialect} requires a name")));
            fallback_name.to_owned()
        }
    })
}

fn checked_name(name: String, dialect: Dialect, line: u32) -> Result<String, Fault> {
    let rules = dialect.rules();
    if name.chars().all(rules.is_name_character)
        && name.chars().count() <= 128
        && !name.chars().all(|c| c == '.')
    {
        return Ok(name);
    }
    let fault =
        Fault::new(line, format!("`{}` is not a valid name", crate::text::shorten(&name, 128)));
    Err(fault.hint(format!(
        "{}, up to 128 characters; a title belongs in `displayName`",
        rules.name_hint
    )))
}

fn dependencies(node: &Node, report: &mut Report<'_>) -> Vec<Dependency> {
    let items = node.get("dependencies").map_or(&[][..], Node::one_or_many).iter();
    let parsed = |item| dependency(item).map_err(|fault| fault.within("a dependency is ignored"));
    items.filter_map(|item| report.keep(codes::FIELD_IGNORED, parsed(item))).collect()
}

fn dependency(item: &Node) -> Result<Dependency, Fault> {
    let dependency = match &item.kind {
        Kind::Text(text) => {
            let (name, marketplace) = text.trim().split_once('@').unzip();
            let name = name.unwrap_or(text.trim()).to_owned();
            Dependency { name, marketplace: marketplace.map(str::to_owned), range: None }
        }
        _ => Dependency {
            name: item.required_text("name")?,
            marketplace: item.text("marketplace")?,
            range: item.text("version")?,
        },
    };
    let marketplace = dependency.marketplace.as_deref();
    PluginId::check_plugin_name(&dependency.name)
        .and_then(|()| marketplace.map_or(Ok(()), PluginId::check_marketplace_name))
        .map_err(|error| item.fault(error.to_string()).hint(error.hint()))?;
    Ok(dependency)
}

/// Claude Code's `userConfig`, or the properties of Cursor's `variables` schema.
fn user_config(node: &Node, report: &mut Report<'_>) -> Vec<UserOption> {
    let schema = node.get("variables");
    let options = node.get("userConfig").or_else(|| schema?.get("properties"));
    let required = schema.and_then(|schema| schema.texts("required").ok()?).unwrap_or_default();
    let required: HashSet<String> = required.into_iter().collect();
    let options =
        options.map_or(&[][..], |options| report.optional(options.expect_map("`userConfig`")));
    let option = |(key, option): &(String, Node)| UserOption {
        description: report.optional(
            option.text("description").and_then(|text| Ok(text.or(option.text("title")?))),
        ),
        default: option.get("default").and_then(Node::as_text).map(str::to_owned),
        required: report
            .optional(option.flag("required"))
            .unwrap_or_else(|| required.contains(key)),
        ..UserOption::declared(key.clone(), option)
    };
    options.iter().map(option).collect()
}
