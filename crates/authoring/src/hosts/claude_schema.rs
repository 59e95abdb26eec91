//! The schema that Claude Code holds a manifest and a catalog entry to. A plugin that breaks it is
//! not installed.

use plugwright_manifest::syntax::{Fault, Kind, Node};

use super::shape::{self, Shape, Shapes, exact, exact_text, required, required_text};

const MANIFEST: &Shapes = &[
    (
        &["$schema", "displayName", "version", "description", "homepage", "repository", "license"],
        Shape::Text,
    ),
    (&["keywords"], Shape::Texts),
    (&["author", "settings", "userConfig"], Shape::Object),
    (&["defaultEnabled"], Shape::Flag),
    (&["dependencies", "channels"], Shape::List),
];
const ENTRY: &Shapes =
    &[(&["category"], Shape::Text), (&["tags"], Shape::Texts), (&["strict"], Shape::Flag)];
const COMMAND: &Shapes = &[
    (&["source", "content", "description", "argumentHint", "model"], Shape::Text),
    (&["allowedTools"], Shape::Texts),
];
const OPTION: &Shapes = &[
    (&["type"], Shape::OneOf(&["string", "number", "boolean", "directory", "file"])),
    (&["title", "description"], Shape::Text),
    (&["required", "sensitive", "multiple"], Shape::Flag),
    (&["min", "max"], Shape::Number),
    (&["options"], Shape::Texts),
];
const PROCESS_SERVER: &Shapes =
    &[(&["type"], Shape::OneOf(&["stdio"])), (&["args"], Shape::Texts), (&["env"], Shape::TextMap)];
const REMOTE_SERVER: &Shapes = &[
    (&["type"], Shape::OneOf(&["http", "streamable-http", "sse", "ws"])),
    (&["url"], Shape::Text),
    (&["headers"], Shape::TextMap),
    (&["oauth"], Shape::Object),
];
const LANGUAGE_SERVER: &Shapes = &[
    (&["command", "workspaceFolder"], Shape::Text),
    (&["args"], Shape::Texts),
    (&["extensionToLanguage", "env"], Shape::TextMap),
    (&["transport"], Shape::OneOf(&["stdio", "socket"])),
    (&["startupTimeout", "shutdownTimeout", "maxRestarts"], Shape::Whole),
    (&["restartOnCrash", "diagnostics"], Shape::Flag),
];
const BUNDLES: &[&str] = &[".mcpb", ".dxt"];

/// A key of the manifest that names files.
pub(super) struct PathKey {
    pub(super) name: &'static str,
    /// What a path must end with. Any path will do if there are none.
    endings: &'static [&'static str],
    /// Checks an object that stands in place of a path, where one may.
    check_inline: Option<CheckObject>,
}

type CheckObject = fn(&Node) -> Result<(), Fault>;

pub(super) const PATH_KEYS: &[PathKey] = &[
    PathKey { name: "skills", endings: &[], check_inline: None },
    PathKey { name: "agents", endings: &[".md"], check_inline: None },
    PathKey { name: "commands", endings: &[], check_inline: Some(check_commands) },
    PathKey { name: "hooks", endings: &[".json"], check_inline: Some(|_| Ok(())) },
    PathKey {
        name: "mcpServers",
        endings: &[".json", ".mcpb", ".dxt"],
        check_inline: Some(check_servers),
    },
    PathKey { name: "lspServers", endings: &[".json"], check_inline: Some(check_language_servers) },
    PathKey { name: "monitors", endings: &[".json"], check_inline: Some(check_monitor) },
    PathKey { name: "outputStyles", endings: &[], check_inline: None },
    PathKey { name: "workflows", endings: &[], check_inline: None },
    PathKey { name: "themes", endings: &[], check_inline: None },
];

pub(super) fn check_entry(entry: &Node) -> Result<(), Fault> {
    shape::check_with_nulls(entry, ENTRY)?;
    check_manifest(entry)
}

pub(super) fn check_manifest(manifest: &Node) -> Result<(), Fault> {
    if required_text(manifest, "name")?.contains(' ') {
        return Err(Fault::new(manifest.line_of("name"), "`name` cannot have spaces"));
    }
    shape::check_with_nulls(manifest, MANIFEST)?;
    if let Some(author) = exact(manifest, "author") {
        check_person(author).map_err(|fault| fault.within("in `author`"))?;
    }
    let experimental = exact(manifest, "experimental").map_or(&[][..], Node::pairs);
    for (name, value) in manifest.pairs().iter().chain(experimental) {
        if let Some(key) = PATH_KEYS.iter().find(|key| key.name == name) {
            key.check(value)?;
        }
    }
    if let Some(options) = exact(manifest, "userConfig") {
        check_each(options, "option", check_option)?;
        check_option_keys(options)?;
    }
    for dependency in exact(manifest, "dependencies").map_or(&[][..], Node::one_or_many) {
        check_dependency(dependency).map_err(|fault| fault.within("in `dependencies`"))?;
    }
    for channel in exact(manifest, "channels").map_or(&[][..], Node::one_or_many) {
        check_channel(channel).map_err(|fault| fault.within("in `channels`"))?;
    }
    Ok(())
}

/// A plugin's author, or a marketplace's owner.
pub(super) fn check_person(person: &Node) -> Result<(), Fault> {
    required_text(person, "name")?;
    shape::check_with_nulls(person, &[(&["email", "url"], Shape::Text)])
}

/// Whether `path` is the address of a server bundle, which lies in no plugin.
pub(super) fn is_bundle_address(path: &str) -> bool {
    path.starts_with("https://") && BUNDLES.iter().any(|ending| path.ends_with(ending))
}

impl PathKey {
    fn check(&self, value: &Node) -> Result<(), Fault> {
        let name = format!("`{}`", self.name);
        if value.is_null() {
            return Err(value.mismatch(&name, "a path"));
        }
        let allows_inline = self.name != "commands" || value.is_map();
        for item in value.one_or_many() {
            match (&item.kind, self.check_inline) {
                (Kind::Text(path), _) => self.check_path(path, item)?,
                (Kind::Map(_), Some(check)) if allows_inline => {
                    check(item).map_err(|fault| fault.within(format!("in {name}")))?;
                }
                _ => return Err(item.mismatch(&name, "a path")),
            }
        }
        Ok(())
    }

    fn check_path(&self, path: &str, node: &Node) -> Result<(), Fault> {
        let name = self.name;
        if name == "skills" && path == "." || name == "mcpServers" && is_bundle_address(path) {
            return Ok(());
        }
        if !path.starts_with("./") {
            return Err(node.fault(format!("the path `{path}` in `{name}` must start with `./`")));
        }
        match self.endings.first() {
            Some(usual) if !self.endings.iter().any(|ending| path.ends_with(ending)) => {
                let fault =
                    node.fault(format!("the path `{path}` in `{name}` must end with `{usual}`"));
                Err(fault.hint("name each file, or leave the key out to use the default place"))
            }
            _ => Ok(()),
        }
    }
}

fn check_each(map: &Node, noun: &str, check: CheckObject) -> Result<(), Fault> {
    for (name, value) in map.pairs() {
        let checked = value.expect_map("it").and_then(|_| check(value));
        checked.map_err(|fault| fault.within(format!("the {noun} `{name}`")))?;
    }
    Ok(())
}

fn check_commands(commands: &Node) -> Result<(), Fault> {
    check_each(commands, "command", |command| {
        shape::check_with_nulls(command, COMMAND)?;
        match (exact_text(command, "source"), exact(command, "content")) {
            (Some(path), None) if !path.starts_with("./") => {
                Err(command.fault("`source` must start with `./`"))
            }
            (Some(_), None) | (None, Some(_)) => Ok(()),
            _ => Err(command.fault("it needs either `source` or `content`")),
        }
    })
}

fn check_servers(servers: &Node) -> Result<(), Fault> {
    check_each(servers, "server", check_server)
}

pub(super) fn check_server(server: &Node) -> Result<(), Fault> {
    if exact(server, "command").is_some() || exact(server, "url").is_none() {
        required_text(server, "command")?;
        return shape::check_with_nulls(server, PROCESS_SERVER);
    }
    if exact(server, "type").is_none() {
        return Err(server.fault("`url` needs a `type`").hint("add `\"type\": \"http\"`"));
    }
    shape::check_with_nulls(server, REMOTE_SERVER)
}

fn check_language_servers(servers: &Node) -> Result<(), Fault> {
    check_each(servers, "server", |server| {
        shape::check_with_nulls(server, LANGUAGE_SERVER)?;
        shape::check_no_other_keys(
            server,
            LANGUAGE_SERVER,
            &["initializationOptions", "settings"],
        )?;
        let command = required_text(server, "command")?;
        if command.contains(' ') && !command.starts_with('/') {
            return Err(server
                .fault("`command` cannot have spaces")
                .hint("move the rest to `args`"));
        }
        let extensions = required(server, "extensionToLanguage")?;
        let is_extension = |(key, _): &(String, Node)| key.len() > 1 && key.starts_with('.');
        if extensions.pairs().is_empty() || !extensions.pairs().iter().all(is_extension) {
            return Err(extensions.fault("`extensionToLanguage` needs keys such as `.rs`"));
        }
        Ok(())
    })
}

fn check_channel(channel: &Node) -> Result<(), Fault> {
    required_text(channel, "server")?;
    shape::check_no_other_keys(channel, &[], &["server", "displayName", "userConfig"])
}

fn check_monitor(monitor: &Node) -> Result<(), Fault> {
    for key in ["name", "command", "description"] {
        required_text(monitor, key)?;
    }
    Ok(())
}

fn check_option(option: &Node) -> Result<(), Fault> {
    for key in ["type", "title", "description"] {
        required(option, key)?;
    }
    shape::check_with_nulls(option, OPTION)?;
    shape::check_no_other_keys(option, OPTION, &["default"])?;
    match option.pairs().iter().find(|(key, _)| key == "default") {
        Some((_, value)) if value.is_map() || value.is_null() => {
            Err(value.mismatch("`default`", "a plain value"))
        }
        _ => Ok(()),
    }
}

fn check_option_keys(options: &Node) -> Result<(), Fault> {
    for (key, option) in options.pairs() {
        let is_identifier = key.starts_with(|c: char| !c.is_ascii_digit())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_identifier {
            let fault = option.fault(format!("`{key}` cannot name an option"));
            return Err(fault.hint("use letters, digits and `_`, and no digit first"));
        }
    }
    Ok(())
}

fn check_dependency(dependency: &Node) -> Result<(), Fault> {
    let name = match &dependency.kind {
        Kind::Text(name) => name,
        _ => required_text(dependency, "name")?,
    };
    if name.is_empty() || name.contains(char::is_whitespace) {
        return Err(dependency.fault(format!("`{name}` is not a plugin's name")));
    }
    Ok(())
}
