//! One host's manifest, from the author's.

use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::{Diagnostic, Dialect, PackagePath, SkillKind, Source};
use serde_json::{Value, json};

use super::{Object, hooks, servers};
use crate::files::{Files, Reading};
use crate::{Vendor, codes, some_of};

const COPIED: &[&str] = &["author", "homepage", "repository", "license"];
const TRANSLATED: &[&str] = &[
    "name",
    "version",
    "description",
    "keywords",
    "skills",
    "commands",
    "agents",
    "mcpServers",
    "hooks",
];
/// Codex ignores these, but Plugwright needs them and goes by Codex's manifest if there is one.
const CARRIED_BY_CODEX: &[&str] =
    &["dependencies", "userConfig", "variables", "apps", "extensions"];
/// Each key in Codex's `interface`, in Claude Code's manifest and in Cursor's.
const PRESENTATION: &[[Option<&str>; 3]] = &[
    [Some("displayName"), Some("displayName"), Some("displayName")],
    [Some("category"), None, Some("category")],
    [Some("logo"), Some("icon"), Some("logo")],
    [Some("privacyPolicyURL"), Some("privacyPolicyUrl"), None],
    [Some("termsOfServiceURL"), Some("termsOfServiceUrl"), None],
];

/// The manifest that the author keeps.
pub(super) struct Original<'a> {
    pub(super) files: &'a Files,
    pub(super) node: Node,
    pub(super) reading: Reading,
}

/// Servers or hooks of the original.
pub(super) struct Part {
    pub(super) file: String,
    pub(super) node: Node,
    pub(super) is_inline: bool,
}

impl Original<'_> {
    /// Adds to `said` what the host cannot be given.
    pub(super) fn derive(
        &self,
        host: Vendor,
        said: &mut Vec<Diagnostic>,
    ) -> Result<Object, Diagnostic> {
        let manifest = &self.reading.manifest;
        let carried = if host == Vendor::Codex { CARRIED_BY_CODEX } else { &[] };
        let copies =
            |keys: &'static [&str]| keys.iter().map(|key| (*key, self.node.get(key).map(value)));
        let (mut derived, mut used) = (Object::new(), [COPIED, TRANSLATED, carried].concat());
        let mut fields = vec![
            ("name", Some(json!(manifest.name))),
            ("version", manifest.version.as_ref().map(|version| json!(version))),
            ("description", manifest.description.as_ref().map(|description| json!(description))),
            ("keywords", (!manifest.keywords.is_empty()).then(|| json!(manifest.keywords))),
        ];
        fields.extend(copies(COPIED));
        fields.extend(self.presentation(host, &mut used));
        fields.extend([
            ("skills", self.skills(host, said)),
            ("commands", self.commands(host, said)),
            ("agents", self.agents()),
            ("mcpServers", servers::derive(self, host, said)?),
            ("hooks", hooks::derive(self, host, said)?),
        ]);
        fields.extend(copies(carried));
        derived
            .extend(fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        if let Some(author) = derived.get_mut("author") {
            match author {
                Value::String(name) => *author = json!({ "name": name }),
                Value::Object(author) if host == Vendor::Cursor => drop(author.shift_remove("url")),
                _ => {}
            }
        }
        let is_used =
            |key: &str| is_comment(key) || used.iter().any(|used| used.eq_ignore_ascii_case(key));
        let left: Vec<_> =
            self.node.pairs().iter().map(|(key, _)| key).filter(|key| !is_used(key)).collect();
        if let Some(first) = left.first() {
            let fault = Fault::new(
                self.node.line_of(first),
                format!("has no counterpart of {}", some_of(&left)),
            );
            said.push(note(host, self.reading.file_name(), fault));
        }
        Ok(derived)
    }

    /// The files and objects that the original's own host reads. A broken file is an error.
    pub(super) fn parts(
        &self,
        defaults: &[&str],
        declared: &[Source<PackagePath>],
    ) -> Result<Vec<Part>, Diagnostic> {
        let applies = declared.is_empty() || self.reading.manifest.dialect == Dialect::Claude;
        let defaults = defaults
            .iter()
            .filter(|path| applies && self.files.has(path))
            .filter_map(|path| PackagePath::parse(path).ok());
        let mut parts: Vec<Part> = Vec::new();
        for source in defaults.map(Source::Path).chain(declared.iter().cloned()) {
            parts.push(match source {
                Source::Path(path) if parts.iter().any(|part| part.file == path.as_str()) => {
                    continue;
                }
                Source::Path(path) => Part {
                    node: self.files.json(path.as_str())?,
                    file: path.to_string(),
                    is_inline: false,
                },
                Source::Inline(inline) => {
                    let (file, node) = inline.written();
                    Part { file: file.to_owned(), node: node.clone(), is_inline: true }
                }
                _ => continue,
            });
        }
        Ok(parts)
    }

    fn presentation(
        &self,
        host: Vendor,
        used: &mut Vec<&str>,
    ) -> Vec<(&'static str, Option<Value>)> {
        let extension = self.node.get("extensions").and_then(|all| all.get("com.openai"));
        let interface = self.node.get("interface").or_else(|| extension?.get("interface"));
        used.push("interface");
        let mut fields = Vec::new();
        for [codex, claude, cursor] in PRESENTATION.iter().copied() {
            let flat = [claude, cursor].into_iter().flatten();
            let written = codex
                .and_then(|key| interface?.get(key))
                .or_else(|| flat.clone().find_map(|key| self.node.get(key)));
            let key = match host {
                Vendor::Codex => codex,
                Vendor::Claude => claude,
                Vendor::Cursor => cursor,
            };
            let (Some(key), Some(text)) = (key, written.and_then(Node::as_text)) else { continue };
            let text = match PackagePath::parse(text) {
                Ok(path) if codex == Some("logo") => relative(&path),
                // Codex shows only images that lie in the plugin.
                Err(_) if codex == Some("logo") && host == Vendor::Codex => continue,
                _ => text.to_owned(),
            };
            used.extend(flat);
            fields.push((key, Some(json!(text))));
        }
        if host != Vendor::Codex {
            return fields;
        }
        let members: Object =
            fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        vec![("interface", (!members.is_empty()).then_some(Value::Object(members)))]
    }

    /// Claude Code adds the listed folders to `skills/`, where the others replace it.
    fn skills(&self, host: Vendor, said: &mut Vec<Diagnostic>) -> Option<Value> {
        let (declared, found) = (&self.reading.manifest.skills, &self.reading.found);
        let skills = found.skills.iter().filter(|skill| skill.kind == SkillKind::Skill);
        let mut folders = match declared.iter().any(is_pattern) {
            true => skills.filter_map(|skill| skill.path.parent()).collect(),
            false => found.skill_roots.clone(),
        };
        let mut lose = |message: &str, hint| {
            said.push(note(host, self.reading.file_name(), Fault::new(0, message).hint(hint)))
        };
        let is_default = |folder: &PackagePath| folder.as_str() == "skills";
        if host == Vendor::Codex && folders.iter().any(PackagePath::is_root) {
            lose("takes no skills from the plugin's root", "move each skill into `skills/<name>/`");
            folders.retain(|folder| !folder.is_root());
        }
        if host == Vendor::Claude {
            if self.files.has("skills") && !folders.iter().any(is_default) {
                lose(
                    "loads all of `skills/` too, whatever a manifest says",
                    "keep the skills of one host in a folder of another name",
                );
            }
            folders.retain(|folder| !is_default(folder));
        }
        paths(folders.iter()).filter(|_| !folders.iter().all(is_default))
    }

    fn commands(&self, host: Vendor, said: &mut Vec<Diagnostic>) -> Option<Value> {
        let declared = &self.reading.manifest.commands;
        let listed: Vec<_> = declared
            .iter()
            .filter_map(|source| if let Source::Path(path) = source { Some(path) } else { None })
            .collect();
        if listed.len() < declared.len() {
            let fault = Fault::new(
                self.node.line_of("commands"),
                "takes no commands that are written into a manifest",
            );
            said.push(note(
                host,
                self.reading.file_name(),
                fault.hint("put each in a file of `commands/`"),
            ));
        }
        let found =
            self.reading.found.skills.iter().filter(|skill| skill.kind == SkillKind::Command);
        match listed.iter().copied().any(is_pattern) {
            true => paths(found.map(|command| &command.path)),
            false => paths(listed.into_iter()),
        }
    }

    /// As single files, since Claude Code takes no folder here.
    fn agents(&self) -> Option<Value> {
        paths(self.reading.found.agents.iter().map(|agent| &agent.path))
            .filter(|_| !self.reading.manifest.agents.is_empty())
    }
}

/// The fault's message goes after the host's name.
pub(super) fn note(host: Vendor, file: &str, fault: Fault) -> Diagnostic {
    let note = Diagnostic::new(codes::NOT_DERIVED, format!("{host} {}", fault.message));
    note.in_file(file).at_line(fault.line).with_optional_hint(fault.hint)
}

pub(super) fn value(node: &Node) -> Value {
    serde_json::from_str(&node.json()).unwrap_or_default()
}

/// One item as itself, and several as a list.
pub(super) fn one_or_many(mut items: Vec<Value>) -> Option<Value> {
    if items.len() > 1 { Some(Value::Array(items)) } else { items.pop() }
}

fn paths<'a>(paths: impl Iterator<Item = &'a PackagePath>) -> Option<Value> {
    one_or_many(paths.map(|path| json!(relative(path))).collect())
}

fn relative(path: &PackagePath) -> String {
    format!("./{}", path.as_str())
}

fn is_pattern(path: &PackagePath) -> bool {
    path.as_str().contains(['*', '?', '[', '{'])
}
