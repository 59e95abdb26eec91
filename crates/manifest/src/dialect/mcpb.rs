//! MCP bundles: `.mcpb` and the older `.dxt`, up to manifest version 0.4. A bundle is one server.

use super::rules::{Defaults, Rules, SharedManifest};
use super::translate::{self, set, set_text, set_texts, take};
use crate::syntax::{Fault, Kind, Node, Report};
use crate::{Dialect, PackagePath, PluginManifest, Subject, UserOption, codes};

const MANIFEST: &str = "manifest.json";

pub(super) static RULES: Rules = Rules {
    manifests: &[MANIFEST],
    shared_manifest: Some(SharedManifest { file: MANIFEST, is_claimed }),
    defaults: Defaults { skills: &[], ..Defaults::ONLY_SKILLS },
    is_last_resort: true,
    parse_manifest,
    has_cursor_variables: true,
    ..Rules::common("mcpb", "MCP bundle")
};

const VARIABLES: &[(&str, &str)] = &[
    ("__dirname", "${PLUGIN_ROOT}"),
    ("HOME", "${userHome}"),
    ("DESKTOP", "${userHome}${/}Desktop"),
    ("DOCUMENTS", "${userHome}${/}Documents"),
    ("DOWNLOADS", "${userHome}${/}Downloads"),
];
const VERSION_KEYS: &[&str] = &["manifest_version", "dxt_version", "mcpb_version"];
const READ_KEYS: &[&str] = &[
    "name",
    "display_name",
    "version",
    "description",
    "long_description",
    "author",
    "homepage",
    "keywords",
    "server",
    "user_config",
    "compatibility",
];
/// These describe the bundle in a store's listing. Its server lists the tools and prompts itself.
const METADATA_KEYS: &[&str] = &[
    "repository",
    "documentation",
    "support",
    "icon",
    "icons",
    "screenshots",
    "license",
    "privacy_policies",
    "localization",
    "tools",
    "tools_generated",
    "prompts",
    "prompts_generated",
    "_meta",
];

/// Web apps and browser extensions have a `manifest.json` too, but none with a `server`.
fn is_claimed(manifest: &Node) -> bool {
    manifest.get("server").is_some() && VERSION_KEYS.iter().any(|key| manifest.get(key).is_some())
}

/// This system's name in Node, which is the one that bundles use.
fn platform() -> &'static str {
    match std::env::consts::OS {
        "windows" => "win32",
        "macos" => "darwin",
        other => other,
    }
}

fn parse_manifest(
    node: &Node,
    dialect: Dialect,
    file: &str,
    fallback_name: &str,
    report: &mut Report<'_>,
) -> Result<PluginManifest<PackagePath>, Fault> {
    report.unknown_keys(node, &[VERSION_KEYS, READ_KEYS, METADATA_KEYS]);
    // A bundle's name is free text, such as `Files (beta)` or `@scope/server`.
    let written = node.required_text("name")?;
    let words = written.split(|c| !(dialect.rules().is_name_character)(c) || c == '.');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().take(64).collect();
    let name = if name.is_empty() { fallback_name } else { &name };

    let mut manifest = PluginManifest::new(dialect, name);
    manifest.version = report.optional(node.text("version"));
    manifest.description = report.optional(node.text("description"));
    manifest.keywords = report.optional(node.words("keywords", &[','])).unwrap_or_default();
    let interface = &mut manifest.interface;
    interface.display_name = report.optional(node.text("display_name"));
    interface.long_description = report.optional(node.text("long_description"));
    interface.website_url = report.optional(node.text("homepage"));
    interface.developer_name = node.get("author").and_then(|author| author.text("name").ok()?);
    if let Some(options) = node.get("user_config") {
        for (key, declared) in options.expect_map("`user_config`")? {
            manifest.user_config.push(option(key, declared, report));
        }
    }

    let server = server(node.get("server").unwrap_or(node))?;
    let compatibility = node.get("compatibility").unwrap_or(node);
    let platforms = report.optional(compatibility.words("platforms", &[','])).unwrap_or_default();
    if !platforms.is_empty() && !platforms.iter().any(|listed| listed == platform()) {
        let message =
            format!("server `{name}` is skipped: it runs only on {}", platforms.join(", "));
        let fault = Fault::new(compatibility.line_of("platforms"), message);
        report.add_about(Subject::Server(name.to_owned()), codes::SERVER_UNSUPPORTED, fault);
        return Ok(manifest);
    }
    let mut wrapped = Node::EMPTY_MAP;
    set(&mut wrapped, "mcpServers", Kind::Map(vec![(name.to_owned(), server)]));
    manifest.mcp_servers.push(translate::inline(file, wrapped));
    Ok(manifest)
}

fn option(key: &str, declared: &Node, report: &mut Report<'_>) -> UserOption {
    let required = report.optional(declared.flag("required")).unwrap_or(false);
    // The default of a required option only fills in a form, which the user must confirm.
    let default = if required { None } else { declared.get("default") };
    let defaults = default.map_or(&[][..], Node::one_or_many).iter().filter_map(Node::as_text);
    let defaults: Vec<_> =
        defaults.map(|text| translate::rename_variables(text, VARIABLES)).collect();
    let description = report.optional(declared.text("description"));
    let mut option = UserOption {
        description: description.or(report.optional(declared.text("title"))),
        required,
        ..UserOption::declared(key.to_owned(), declared)
    };
    if !defaults.is_empty() {
        option.default = Some(defaults.join(","));
    }
    if report.optional(declared.flag("multiple")) == Some(true) {
        option.default_items = Some(defaults);
    }
    option
}

/// The bundle's server for this system, in the form of `.mcp.json`.
fn server(declared: &Node) -> Result<Node, Fault> {
    declared.expect_map("`server`")?;
    let kind = declared.text("type")?.unwrap_or_default();
    let mut server = match declared.get("mcp_config") {
        Some(config) => config.clone(),
        None if kind == "uv" => {
            let mut server = Node { line: declared.line, ..Node::EMPTY_MAP };
            set_text(&mut server, "command", "uv");
            set_texts(
                &mut server,
                "args",
                ["run".to_owned(), declared.required_text("entry_point")?],
            );
            server
        }
        None => return Err(declared.fault("`server.mcp_config` is missing")),
    };
    server.expect_map("`mcp_config`")?;
    let overrides = take(&mut server, "platform_overrides").unwrap_or(Node::EMPTY_MAP);
    for (key, value) in overrides.get(platform()).map_or(&[][..], Node::pairs) {
        if !value.is_null() {
            set(&mut server, key, value.kind.clone());
        }
    }
    translate::map_texts(&mut server, &|text| translate::rename_variables(text, VARIABLES));

    let mut command = server.required_text("command")?;
    let is_inside = !command.starts_with('$') && PackagePath::parse(&command).is_ok();
    let is_entry_point = declared.text("entry_point")?.as_ref() == Some(&command);
    if is_inside && (command.contains('/') || is_entry_point) {
        command = format!("${{PLUGIN_ROOT}}/{}", command.trim_start_matches("./"));
    }
    let file_name = command.rsplit(['/', '\\']).next().unwrap_or_default();
    if cfg!(windows) && kind == "binary" && !file_name.contains('.') {
        command += ".exe";
    }
    set_text(&mut server, "command", command);
    if server.get("cwd").is_none() {
        set_text(&mut server, "cwd", "${PLUGIN_ROOT}");
    }
    if kind == "uv" {
        // An installed revision never changes, so the environment that uv builds lies outside it.
        let mut variables = take(&mut server, "env").unwrap_or(Node::EMPTY_MAP);
        set_text(&mut variables, "UV_PROJECT_ENVIRONMENT", "${PLUGIN_DATA}/venv");
        set(&mut server, "env", variables.kind);
    }
    Ok(server)
}
