//! Codex, which reads every vendor's manifest by its own rules and installs no links.

use plugwright_manifest::syntax::{Fault, Kind, Node, parse_json};
use plugwright_manifest::{CodingAgent, Diagnostic, Dialect, PackagePath, Version, text};

use super::checker::{CompatChecker, RawSettings};
use super::codex_skills;
use super::shape::{self, Shape, exact, exact_text};
use crate::catalogs::ENTRY_FILE;
use crate::files::{PluginFiles, ROOT_MANIFEST};
use crate::{codes, some_of};

const MANIFEST: &shape::Shapes = &[
    (&["name", "version", "description", "apps"], Shape::Text),
    (&["keywords"], Shape::Texts),
    (&["interface"], Shape::Object),
];
const INTERFACE: &shape::Shapes = &[
    (
        &[
            "displayName",
            "shortDescription",
            "longDescription",
            "developerName",
            "category",
            "brandColor",
        ],
        Shape::Text,
    ),
    (
        &[
            "websiteURL",
            "privacyPolicyURL",
            "termsOfServiceURL",
            "composerIcon",
            "logo",
            "logoDark",
        ],
        Shape::Text,
    ),
    (&["websiteUrl", "privacyPolicyUrl", "termsOfServiceUrl"], Shape::Text),
    (&["capabilities", "screenshots"], Shape::Texts),
];
const NEVER_NULL: [&str; 2] = ["name", "keywords"];

pub(super) fn read(checker: &mut CompatChecker<'_>) -> Result<(), Diagnostic> {
    let files = checker.files;
    let is_portable = files.is_portable();
    let own_file = if is_portable {
        Some(ROOT_MANIFEST)
    } else {
        files.hosts().first().map(|host| host.manifest())
    };
    let manifest = match own_file {
        Some(file) => json(files, file).map_err(|fault| checker.refusal_in(file, fault))?,
        None => from_entry(checker)?,
    };
    let file = own_file.unwrap_or(ENTRY_FILE);
    let listed_as = checker.entry.map(|listed| listed.entry.name.as_str());
    check_manifest(&manifest, is_portable, listed_as)
        .map_err(|fault| checker.refusal_in(file, fault))?;
    if is_portable {
        read_portable(checker, &manifest)?;
    } else {
        codex_skills::load(checker, &manifest, false);
        if exact_text(&manifest, "name").is_none_or(|name| name.trim().is_empty())
            && !checker.verdict.skills.is_empty()
        {
            let fault = Fault::new(
                manifest.line_of("name"),
                "puts the version in front of each skill's name, since `name` is missing",
            );
            checker.report(codes::HOST_DIFFERS, file, fault);
        }
        let servers = match exact(&manifest, "mcpServers") {
            Some(node) if node.is_map() => {
                vec![RawSettings { file: file.to_owned(), node: Ok(node.clone()), is_inline: true }]
            }
            declared => {
                in_files(files, declared.and_then(path).into_iter().collect(), Some(".mcp.json"))
            }
        };
        checker.load_servers(servers, &[]);
        load_hooks(checker, file, &manifest, Some("hooks/hooks.json"));
    }
    let links: Vec<_> = checker.target.scan.links.iter().map(|(link, _)| link).collect();
    if !links.is_empty() {
        let fault = Fault::new(0, format!("installs no links, and drops {}", some_of(links)));
        checker.report(codes::HOST_LOSES, ".", fault.hint("replace each with a copy"));
    }
    Ok(())
}

fn read_portable(checker: &mut CompatChecker<'_>, manifest: &Node) -> Result<(), Diagnostic> {
    let discovery = checker.target.discovery(None).with_only_manifests(&[Dialect::AgentPlugins]);
    if let Some(parsed) =
        checker.files.parse(&discovery).map_err(|error| checker.refusal_for(&error))?
    {
        checker.load_portable_servers(&parsed);
    }
    codex_skills::load(checker, &Node::EMPTY_MAP, true);
    if let Some(extension) =
        exact(manifest, "extensions").and_then(|extensions| exact(extensions, "com.openai"))
    {
        load_hooks(checker, ROOT_MANIFEST, extension, None);
    } else if let file = CodingAgent::Codex.manifest()
        && checker.files.has(file)
    {
        // Codex takes no hooks from this file, but does not install the plugin if the file is broken.
        let checked = json(checker.files, file).and_then(|beside| {
            beside.expect_map("the manifest").and(shape::check(&beside, MANIFEST))
        });
        checked.map_err(|fault| checker.refusal_in(file, fault))?;
    }
    Ok(())
}

/// Codex builds a manifest from an entry that says anything about the plugin.
fn from_entry(checker: &CompatChecker<'_>) -> Result<Node, Diagnostic> {
    let describes = |item: &&Node| {
        item.pairs().iter().any(|(key, _)| !["name", "source", "policy"].contains(&key.as_str()))
    };
    let item = checker.entry.and_then(|listed| listed.item()).filter(describes);
    item.cloned().ok_or_else(|| {
        checker
            .refusal("it has no manifest, and no catalog entry describes it")
            .with_hint("add a manifest, or a `description` to its entry")
    })
}

fn check_manifest(
    manifest: &Node,
    is_portable: bool,
    listed_as: Option<&str>,
) -> Result<(), Fault> {
    let pairs = manifest.expect_map("the manifest")?;
    if !is_portable {
        if let Some((key, null)) =
            pairs.iter().find(|(key, value)| value.is_null() && NEVER_NULL.contains(&key.as_str()))
        {
            return Err(null.fault(format!("`{key}` cannot be null")));
        }
        shape::check(manifest, MANIFEST)?;
        if let Some(interface) = exact(manifest, "interface") {
            shape::check(interface, INTERFACE)?;
        }
        if let Some(Err(error)) =
            exact_text(manifest, "version").map(|version| version.trim().parse::<Version>())
        {
            return Err(
                Fault::new(manifest.line_of("version"), error.to_string()).hint(error.hint())
            );
        }
    }
    let name = exact_text(manifest, "name").filter(|name| !name.trim().is_empty());
    let at_name = |message: String| Err(Fault::new(manifest.line_of("name"), message));
    match (name, listed_as) {
        (Some(name), Some(listed)) if name != listed => {
            at_name(format!("it is named `{name}` here, but `{listed}` in the catalog"))
        }
        (Some(name), _)
            if !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) =>
        {
            at_name(format!(
                "the name `{name}` has other than ASCII letters, digits, `.`, `_` and `-`"
            ))
        }
        _ => Ok(()),
    }
}

/// `hooks` is paths or objects. Anything else, such as a mix, counts as absent.
fn load_hooks(checker: &mut CompatChecker<'_>, file: &str, manifest: &Node, default: Option<&str>) {
    let items = exact(manifest, "hooks").map_or(&[][..], Node::one_or_many);
    if !items.is_empty() && items.iter().all(Node::is_map) {
        let inline = |node: &Node| RawSettings {
            file: file.to_owned(),
            node: Ok(node.clone()),
            is_inline: true,
        };
        checker.load_hooks(items.iter().map(inline).collect());
        if items.iter().all(|node| super::hooks::check(CodingAgent::Codex, node, true).is_ok()) {
            return;
        }
    } else if items.iter().any(Node::is_map) {
        let message = "ignores a `hooks` list that mixes paths and objects";
        checker.report_dropped(file, Fault::new(manifest.line_of("hooks"), message));
    }
    let is_all_paths = items.iter().all(|item| shape::text(item).is_some());
    let paths = if is_all_paths { items.iter().filter_map(path).collect() } else { Vec::new() };
    checker.load_hooks(in_files(checker.files, paths, default));
}

fn path(node: &Node) -> Option<PackagePath> {
    let written = shape::text(node).filter(|written| written.starts_with("./"))?;
    PackagePath::parse(written).ok().filter(|path| !path.is_root())
}

fn in_files(
    files: &PluginFiles,
    declared: Vec<PackagePath>,
    default: Option<&str>,
) -> Vec<RawSettings> {
    let default = if declared.is_empty() { default } else { None };
    let present =
        declared.iter().map(PackagePath::as_str).chain(default).filter(|file| files.has(file));
    present
        .map(|file| RawSettings {
            file: file.to_owned(),
            node: json(files, file),
            is_inline: false,
        })
        .collect()
}

/// The text of a file as Codex finds it in its installed copy.
pub(super) fn read_text(files: &PluginFiles, file: &str) -> Result<String, Fault> {
    let place = files.root.join(file);
    if !dunce::canonicalize(&place).is_ok_and(|real| real == place) {
        return Err(Fault::new(0, "it is reached through a link"));
    }
    let bytes = files.bytes(file).map_err(|error| Fault::new(0, error.to_string()))?;
    let (text, _) = text::decode(&bytes);
    if text.as_bytes() == bytes { Ok(text.into_owned()) } else { Err(encoding_fault()) }
}

pub(super) fn encoding_fault() -> Fault {
    Fault::new(0, "the file has a byte order mark, or is not UTF-8").hint("save it as plain UTF-8")
}

fn json(files: &PluginFiles, file: &str) -> Result<Node, Fault> {
    let (node, repeated) = parse_json(&read_text(files, file)?)?;
    let is_field = |key: &str| {
        MANIFEST.iter().any(|(keys, _)| keys.contains(&key))
            && matches!(&node.kind, Kind::Map(_) if exact(&node, key).is_some())
    };
    match repeated.into_iter().find(|(key, _)| is_field(key)) {
        Some((key, line)) => Err(Fault::new(line, format!("`{key}` is given twice"))),
        None => Ok(node),
    }
}
