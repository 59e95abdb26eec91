//! Gathers what one host loads of one plugin, and names what is left over.

use std::collections::{BTreeSet, HashSet};

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{
    Code, CodingAgent, Diagnostic, PackagePath, SkillDeclaration, SkillKind, Source,
};

use super::{HostVerdict, hooks, servers, shape};
use crate::catalogs::{ENTRY_FILE, Entry};
use crate::files::{ParsedPlugin, PluginFiles};
use crate::validate::plugin::{Target, View};
use crate::{codes, derive_hint, some_of};

/// The keys of features that one host alone has.
const OWN_FEATURES: [(CodingAgent, &[&str]); 2] = [
    (CodingAgent::Claude, &["lspServers", "outputStyles", "workflows", "channels", "dependencies"]),
    (CodingAgent::Cursor, &["rules"]),
];
/// Losses that are listed for one host and plugin. A refusal is always listed.
const MAX_LOSSES: usize = 1_000;

pub(super) struct CompatChecker<'a> {
    pub(super) target: &'a Target<'a>,
    pub(super) files: &'a PluginFiles,
    /// The plugin's entry in this host's catalog.
    pub(super) entry: Option<Entry<'a>>,
    pub(super) verdict: HostVerdict,
    /// The skill and hook files that are loaded, or whose loss has been explained.
    seen_files: HashSet<String>,
    seen_servers: HashSet<String>,
    has_lost_servers: bool,
    losses: usize,
}

/// Servers or hooks as they are written.
pub(super) struct RawSettings {
    pub(super) file: String,
    pub(super) node: Result<Node, Fault>,
    pub(super) is_inline: bool,
}

impl<'a> CompatChecker<'a> {
    pub(super) fn new(host: CodingAgent, target: &'a Target<'a>, entry: Option<Entry<'a>>) -> Self {
        let verdict = HostVerdict { installs: true, ..HostVerdict::refused(host, Vec::new()) };

        Self {
            target,
            files: target.files,
            entry,
            verdict,
            seen_files: HashSet::new(),
            seen_servers: HashSet::new(),
            has_lost_servers: false,
            losses: 0,
        }
    }

    pub(super) fn refusal(&self, cause: &str) -> Diagnostic {
        Diagnostic::new(
            codes::HOST_REFUSES,
            format!("{} refuses the plugin: {cause}", self.verdict.host),
        )
    }

    pub(super) fn refusal_in(&self, file: &str, fault: Fault) -> Diagnostic {
        let fault = fault.within(format!("{} refuses the plugin", self.verdict.host));
        fault.into_diagnostic(codes::HOST_REFUSES, file)
    }

    /// A refusal for what stops Plugwright too.
    pub(super) fn refusal_for(&self, error: &Diagnostic) -> Diagnostic {
        self.refusal_in(error.path().unwrap_or("."), Fault::from(error))
    }

    /// Adds a diagnostic whose message is the host's name followed by the fault's message.
    pub(super) fn report(&mut self, code: Code, file: &str, mut fault: Fault) {
        if code == codes::HOST_LOSES || code == codes::HOST_INVALID {
            self.losses += 1;
            if self.losses > MAX_LOSSES {
                return;
            } else if self.losses == MAX_LOSSES {
                fault.message.push_str(" (any more of this kind are not listed)");
            }
        }
        fault.message = format!("{} {}", self.verdict.host, fault.message);
        let diagnostic = fault.into_diagnostic(code, file);
        self.verdict.diagnostics.push(self.target.locate(diagnostic, self.entry));
    }

    /// Reports something in `file` that the host would not load.
    pub(super) fn report_dropped(&mut self, file: &str, fault: Fault) {
        self.seen_files.insert(file.to_owned());
        self.report(codes::HOST_LOSES, file, fault);
    }

    /// Reports something in `file` for which the host's own validator fails the plugin.
    pub(super) fn report_invalid(&mut self, file: &str, fault: Fault) {
        self.seen_files.insert(file.to_owned());
        self.report(codes::HOST_INVALID, file, fault.within("finds the plugin invalid"));
    }

    pub(super) fn load_skill(&mut self, skill: &SkillDeclaration) {
        self.seen_files.insert(skill.path.to_string());
        let HostVerdict { skills, commands, .. } = &mut self.verdict;
        let names = if skill.kind == SkillKind::Skill { skills } else { commands };
        names.insert(unqualified(skill).to_owned());
    }

    /// Marks a file as handled, so that it is not also reported as unreachable.
    pub(super) fn mark_handled(&mut self, file: &PackagePath) {
        self.seen_files.insert(file.to_string());
    }

    /// The default file if it is there, and then each of `sources`, every file once.
    pub(super) fn read_settings(
        &self,
        default: Option<&str>,
        sources: &[Source<PackagePath>],
    ) -> Vec<RawSettings> {
        let default = default.and_then(|path| PackagePath::parse(path).ok()).map(Source::Path);
        let mut seen = HashSet::new();
        let read = |source: &Source<PackagePath>| match source {
            Source::Path(path) if !self.files.has(path.as_str()) || !seen.insert(path.clone()) => {
                None
            }
            Source::Path(path) => {
                let node = self.files.json(path.as_str()).map_err(|error| Fault::from(&error));
                Some(RawSettings { file: path.to_string(), node, is_inline: false })
            }
            Source::Inline(value) => {
                let (file, node) = value.written();
                Some(RawSettings { file: file.to_owned(), node: Ok(node.clone()), is_inline: true })
            }
            _ => None,
        };
        default.iter().chain(sources).filter_map(read).collect()
    }

    /// A later server replaces an earlier one of its name. `variables` are those that the user fills in.
    pub(super) fn load_servers(&mut self, sources: Vec<RawSettings>, variables: &[&str]) {
        let is_validated = self.verdict.host == CodingAgent::Claude;
        let skipped = if is_validated { codes::HOST_INVALID } else { codes::HOST_LOSES };
        let mut names = HashSet::new();
        for RawSettings { file, node, .. } in sources.into_iter().rev() {
            let listed = node.as_ref().map_err(Clone::clone).and_then(servers::listed);
            let listed = listed.unwrap_or_else(|fault| {
                self.has_lost_servers = true;
                self.report(skipped, &file, fault.within("skips the servers in this file"));
                Vec::new()
            });
            for (name, server) in listed.into_iter().filter(|(name, _)| names.insert(name.clone()))
            {
                self.seen_servers.insert(name.clone());
                match servers::check(self.verdict.host, name, server, variables) {
                    Ok(losses) => {
                        self.verdict.mcp_servers.insert(name.clone());
                        for loss in losses {
                            self.report(codes::HOST_LOSES, &file, loss);
                        }
                    }
                    Err(fault) => self.report(skipped, &file, fault),
                }
            }
        }
    }

    pub(super) fn load_portable_servers(&mut self, parsed: &ParsedPlugin) {
        let names = parsed.declarations.mcp_servers.iter().map(|server| server.name.clone());
        self.verdict.mcp_servers.extend(names.clone());
        self.seen_servers.extend(names);
    }

    pub(super) fn load_hooks(&mut self, sources: Vec<RawSettings>) {
        for RawSettings { file, node, is_inline } in sources {
            self.seen_files.insert(file.clone());
            match node.and_then(|node| hooks::check(self.verdict.host, &node, is_inline)) {
                Ok(hooks::LoadedHooks { events, losses }) => {
                    for event in events {
                        *self.verdict.hooks.entry(event).or_default() += 1;
                    }
                    for loss in losses {
                        self.report_dropped(&file, loss);
                    }
                }
                Err(fault) => self.report_dropped(&file, fault.within("skips all these hooks")),
            }
        }
    }

    /// Names what some manifest of the plugin has and this host never reaches.
    pub(super) fn finish(mut self, views: &[View<'_>]) -> HostVerdict {
        let host = self.verdict.host;
        let declarations = || views.iter().map(|view| &view.parsed.declarations);
        let unseen = |file: &String| !self.seen_files.contains(file);
        let skills = |kind| {
            let skills = declarations()
                .flat_map(|declarations| &declarations.skills)
                .filter(move |skill| skill.kind == kind);
            skills
                .filter(|skill| {
                    unseen(&skill.path.to_string())
                        || skill.inline_body.is_some() && host != CodingAgent::Claude
                })
                .map(|skill| skill.name.clone())
                .collect()
        };
        let servers = declarations()
            .flat_map(|declarations| &declarations.mcp_servers)
            .map(|server| server.name.clone());
        // A host with a manifest of its own may well have hooks of its own.
        let has_own_hooks = self.files.has(host.manifest()) && !self.verdict.hooks.is_empty();
        let hooks = declarations()
            .flat_map(|declarations| &declarations.hooks)
            .map(|file| file.source.clone());
        let out_of_reach: [(_, BTreeSet<_>); 4] = [
            ("skills", skills(SkillKind::Skill)),
            ("commands", skills(SkillKind::Command)),
            (
                "servers",
                servers
                    .filter(|name| !self.has_lost_servers && !self.seen_servers.contains(name))
                    .collect(),
            ),
            ("hooks in", hooks.filter(|file| !has_own_hooks && unseen(file)).collect()),
        ];
        let hint = if self.files.has(host.manifest()) { None } else { Some(derive_hint().text) };
        for (kind, names) in out_of_reach.into_iter().filter(|(_, names)| !names.is_empty()) {
            let message = format!("does not find the {kind} {}", some_of(names));
            self.report(codes::HOST_LOSES, ".", Fault { line: 0, message, hint: hint.clone() });
        }
        self.report_dropped_features(views);
        self.verdict
    }

    fn report_dropped_features(&mut self, views: &[View<'_>]) {
        let host = self.verdict.host;
        let declarations = || views.iter().map(|view| &view.parsed.declarations);
        let agents: BTreeSet<_> = declarations()
            .flat_map(|declarations| declarations.agents.iter())
            .map(|agent| &agent.name)
            .collect();
        let apps: BTreeSet<_> = declarations()
            .flat_map(|declarations| &declarations.apps)
            .map(|app| &app.name)
            .collect();
        let (kind, names) =
            if host == CodingAgent::Codex { ("agents", agents) } else { ("apps", apps) };
        if !names.is_empty() {
            let message = format!("takes no {kind} from a plugin, and loses {}", some_of(names));
            self.report(codes::HOST_LOSES, ".", Fault::new(0, message));
        }
        for (owner, keys) in OWN_FEATURES.into_iter().filter(|(owner, _)| *owner != host) {
            let manifest = self.files.json(owner.manifest()).ok();
            let entry =
                self.target.entries.iter().find(|listed| listed.file.place == owner.catalog());
            let nodes = [
                (owner.manifest(), manifest.as_ref()),
                (ENTRY_FILE, entry.and_then(|listed| listed.item())),
            ];
            for (file, node) in nodes.into_iter().filter_map(|(file, node)| Some((file, node?))) {
                for (key, value) in shape::present(node, keys) {
                    let fault = value.fault(format!("{host} ignores `{key}`"));
                    let diagnostic = fault.into_diagnostic(codes::HOST_LOSES, file);
                    self.verdict.diagnostics.push(self.target.locate(diagnostic, entry.copied()));
                }
            }
        }
    }
}

/// The skill's name without the plugin's.
fn unqualified(skill: &SkillDeclaration) -> &str {
    skill.name.split_once(':').map_or(&skill.name, |(_, name)| name)
}
