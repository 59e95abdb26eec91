//! One host's manifest, from the author's.

use plugwright_manifest::syntax::{Fault, Node, is_comment};
use plugwright_manifest::{CodingAgent, Diagnostic, PackagePath, SkillKind, Source};
use serde_json::{Value, json};

use super::{Object, hooks, servers};
use crate::files::{ParsedPlugin, PluginFiles};
use crate::{codes, some_of};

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
pub(super) struct SourceManifest<'a> {
    pub(super) files: &'a PluginFiles,
    pub(super) node: Node,
    pub(super) parsed: ParsedPlugin,
}

/// Servers or hooks of the original.
pub(super) struct SourceSettings {
    pub(super) file: String,
    pub(super) node: Node,
    pub(super) is_inline: bool,
}

impl SourceManifest<'_> {
    /// Adds to `diagnostics` what the host cannot be given.
    pub(super) fn derive(
        &self,
        host: CodingAgent,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Object, Diagnostic> {
        let manifest = &self.parsed.manifest;
        let carried = if host == CodingAgent::Codex { CARRIED_BY_CODEX } else { &[] };
        let copies =
            |keys: &'static [&str]| keys.iter().map(|key| (*key, self.node.get(key).map(value)));
        let mut derived = Object::new();
        let mut used = [COPIED, TRANSLATED, carried].concat();
        let keywords =
            if manifest.keywords.is_empty() { None } else { Some(json!(manifest.keywords)) };
        let mut fields = vec![
            ("name", Some(json!(manifest.name))),
            ("version", manifest.version.as_ref().map(|version| json!(version))),
            ("description", manifest.description.as_ref().map(|description| json!(description))),
            ("keywords", keywords),
        ];
        fields.extend(copies(COPIED));
        fields.extend(self.presentation(host, &mut used));
        fields.extend([
            ("skills", self.skills(host, diagnostics)),
            ("commands", self.commands(host, diagnostics)),
            ("agents", self.agents()),
            ("mcpServers", servers::derive(self, host, diagnostics)?),
            ("hooks", hooks::derive(self, host, diagnostics)?),
        ]);
        fields.extend(copies(carried));
        derived
            .extend(fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        if let Some(author) = derived.get_mut("author") {
            match author {
                Value::String(name) => *author = json!({ "name": name }),
                Value::Object(author) if host == CodingAgent::Cursor => {
                    drop(author.shift_remove("url"))
                }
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
            diagnostics.push(note(host, self.parsed.file_name(), fault));
        }
        Ok(derived)
    }

    /// The files and objects that the original's own host reads. A broken file is an error.
    pub(super) fn parts(
        &self,
        mut defaults: Vec<PackagePath>,
        declared: &[Source<PackagePath>],
    ) -> Result<Vec<SourceSettings>, Diagnostic> {
        defaults.retain(|path| self.files.has(path.as_str()));
        let mut parts: Vec<SourceSettings> = Vec::new();
        for source in defaults.into_iter().map(Source::Path).chain(declared.iter().cloned()) {
            parts.push(match source {
                Source::Path(path) if parts.iter().any(|part| part.file == path.as_str()) => {
                    continue;
                }
                Source::Path(path) => SourceSettings {
                    node: self.files.json(path.as_str())?,
                    file: path.to_string(),
                    is_inline: false,
                },
                Source::Inline(inline) => {
                    let (file, node) = inline.written();
                    SourceSettings { file: file.to_owned(), node: node.clone(), is_inline: true }
                }
                _ => continue,
            });
        }
        Ok(parts)
    }

    fn presentation(
        &self,
        host: CodingAgent,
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
                CodingAgent::Codex => codex,
                CodingAgent::Claude => claude,
                CodingAgent::Cursor => cursor,
                _ => None,
            };
            let (Some(key), Some(text)) = (key, written.and_then(Node::as_text)) else { continue };
            let text = match PackagePath::parse(text) {
                Ok(path) if codex == Some("logo") => relative(&path),
                // Codex shows only images that lie in the plugin.
                Err(_) if codex == Some("logo") && host == CodingAgent::Codex => continue,
                _ => text.to_owned(),
            };
            used.extend(flat);
            fields.push((key, Some(json!(text))));
        }
        if host != CodingAgent::Codex {
            return fields;
        }
        let members: Object =
            fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        if members.is_empty() {
            Vec::new()
        } else {
            vec![("interface", Some(Value::Object(members)))]
        }
    }

    /// Claude Code adds the listed folders to `skills/`, where the others replace it.
    fn skills(&self, host: CodingAgent, diagnostics: &mut Vec<Diagnostic>) -> Option<Value> {
        let declared = &self.parsed.manifest.skills;
        let declarations = &self.parsed.declarations;
        let skills = declarations.skills.iter().filter(|skill| skill.kind == SkillKind::Skill);
        let mut folders = if declared.iter().any(is_pattern) {
            skills.filter_map(|skill| skill.path.parent()).collect()
        } else {
            declarations.skill_roots.clone()
        };
        let mut report_dropped = |message: &str, hint| {
            diagnostics.push(note(host, self.parsed.file_name(), Fault::new(0, message).hint(hint)))
        };
        let is_default = |folder: &PackagePath| folder.as_str() == "skills";
        if host == CodingAgent::Codex && folders.iter().any(PackagePath::is_root) {
            report_dropped(
                "takes no skills from the plugin's root",
                "move each skill into `skills/<name>/`",
            );
            folders.retain(|folder| !folder.is_root());
        }
        if host == CodingAgent::Claude {
            if self.files.has("skills") && !folders.iter().any(is_default) {
                report_dropped(
                    "loads all of `skills/` too, whatever a manifest says",
                    "keep the skills of one host in a folder of another name",
                );
            }
            folders.retain(|folder| !is_default(folder));
        }
        if folders.iter().all(is_default) { None } else { paths(folders.iter()) }
    }

    fn commands(&self, host: CodingAgent, diagnostics: &mut Vec<Diagnostic>) -> Option<Value> {
        let declared = &self.parsed.manifest.commands;
        let listed: Vec<_> = declared
            .iter()
            .filter_map(|source| if let Source::Path(path) = source { Some(path) } else { None })
            .collect();
        if listed.len() < declared.len() {
            let message = "takes no commands that are written into a manifest";
            let fault = Fault::new(self.node.line_of("commands"), message)
                .hint("put each in a file of `commands/`");
            diagnostics.push(note(host, self.parsed.file_name(), fault));
        }
        let declarations =
            self.parsed.declarations.skills.iter().filter(|skill| skill.kind == SkillKind::Command);
        if listed.iter().copied().any(is_pattern) {
            paths(declarations.map(|command| &command.path))
        } else {
            paths(listed.into_iter())
        }
    }

    /// Lists agents as single files, since Claude Code takes no folder here.
    fn agents(&self) -> Option<Value> {
        if self.parsed.manifest.agents.is_empty() {
            return None;
        }
        paths(self.parsed.declarations.agents.iter().map(|agent| &agent.path))
    }
}

/// A note whose message is the host's name followed by the fault's message.
pub(super) fn note(host: CodingAgent, file: &str, fault: Fault) -> Diagnostic {
    let message = format!("{host} {}", fault.message);
    Fault { message, ..fault }.into_diagnostic(codes::NOT_DERIVED, file)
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
