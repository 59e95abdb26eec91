//! Gathers what one host loads of one plugin, and names what is left over.

use std::collections::{BTreeSet, HashSet};

use plugwright_manifest::syntax::{Fault, Node};
use plugwright_manifest::{Code, Diagnostic, PackagePath, SkillDeclaration, SkillKind, Source};

use super::{HostVerdict, hooks, servers, shape};
use crate::catalogs::{ENTRY_FILE, Entry};
use crate::files::{Files, Reading};
use crate::validate::plugin::{Subject, View};
use crate::{DERIVE_HINT, Vendor, codes, some_of};

/// The keys of features that one host alone has.
const OWN_FEATURES: [(Vendor, &[&str]); 2] = [
    (Vendor::Claude, &["lspServers", "outputStyles", "workflows", "channels", "dependencies"]),
    (Vendor::Cursor, &["rules"]),
];
/// Losses that are listed for one host and plugin. A refusal is always listed.
const MAX_LOSSES: usize = 1_000;

pub(super) struct Judge<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) files: &'a Files,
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
pub(super) struct Written {
    pub(super) file: String,
    pub(super) node: Result<Node, Fault>,
    pub(super) is_inline: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(host: Vendor, subject: &'a Subject<'a>, entry: Option<Entry<'a>>) -> Self {
        let verdict = HostVerdict { installs: true, ..HostVerdict::refused(host, Vec::new()) };
        let (seen_files, seen_servers) = Default::default();
        Self {
            subject,
            files: subject.files,
            entry,
            verdict,
            seen_files,
            seen_servers,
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
        self.refusal(&fault.message)
            .in_file(file)
            .at_line(fault.line)
            .with_optional_hint(fault.hint)
    }

    /// A refusal for what stops Plugwright too.
    pub(super) fn refusal_for(&self, error: &Diagnostic) -> Diagnostic {
        self.refusal_in(error.path().unwrap_or("."), fault_of(error))
    }

    /// The fault's message goes after the host's name.
    pub(super) fn say(&mut self, code: Code, file: &str, mut fault: Fault) {
        if code == codes::HOST_LOSES {
            self.losses += 1;
            if self.losses > MAX_LOSSES {
                return;
            } else if self.losses == MAX_LOSSES {
                fault.message.push_str(" (any more of this kind are not listed)");
            }
        }
        let said = Diagnostic::new(code, format!("{} {}", self.verdict.host, fault.message));
        let said = said.in_file(file).at_line(fault.line).with_optional_hint(fault.hint);
        self.verdict.diagnostics.push(self.subject.placed(said, self.entry));
    }

    pub(super) fn lose(&mut self, file: &str, fault: Fault) {
        self.seen_files.insert(file.to_owned());
        self.say(codes::HOST_LOSES, file, fault);
    }

    pub(super) fn load_skill(&mut self, skill: &SkillDeclaration) {
        self.seen_files.insert(skill.path.to_string());
        let HostVerdict { skills, commands, .. } = &mut self.verdict;
        let names = if skill.kind == SkillKind::Skill { skills } else { commands };
        names.insert(unqualified(skill).to_owned());
    }

    /// Takes a file as dealt with, so that it is not said to be out of reach.
    pub(super) fn account_for(&mut self, file: &PackagePath) {
        self.seen_files.insert(file.to_string());
    }

    /// The default file if it is there, and then each of `sources`, every file once.
    pub(super) fn written(
        &self,
        default: Option<&str>,
        sources: &[Source<PackagePath>],
    ) -> Vec<Written> {
        let default = default.and_then(|path| PackagePath::parse(path).ok()).map(Source::Path);
        let mut seen = HashSet::new();
        let read = |source: &Source<PackagePath>| match source {
            Source::Path(path) if !self.files.has(path.as_str()) || !seen.insert(path.clone()) => {
                None
            }
            Source::Path(path) => {
                let node = self.files.json(path.as_str()).map_err(|error| fault_of(&error));
                Some(Written { file: path.to_string(), node, is_inline: false })
            }
            Source::Inline(value) => {
                let (file, node) = value.written();
                Some(Written { file: file.to_owned(), node: Ok(node.clone()), is_inline: true })
            }
            _ => None,
        };
        default.iter().chain(sources).filter_map(read).collect()
    }

    /// A later server replaces an earlier one of its name. `variables` are those that the user fills in.
    pub(super) fn load_servers(&mut self, sources: Vec<Written>, variables: &[&str]) {
        let mut names = HashSet::new();
        for Written { file, node, .. } in sources.into_iter().rev() {
            let listed = node.as_ref().map_err(Clone::clone).and_then(servers::listed);
            let listed = listed.unwrap_or_else(|fault| {
                self.has_lost_servers = true;
                self.lose(&file, fault.within("skips the servers in this file"));
                Vec::new()
            });
            for (name, server) in listed.into_iter().filter(|(name, _)| names.insert(name.clone()))
            {
                self.seen_servers.insert(name.clone());
                let losses = servers::check(self.verdict.host, name, server, variables);
                self.verdict.mcp_servers.extend(losses.is_ok().then(|| name.clone()));
                losses
                    .unwrap_or_else(|fault| vec![fault])
                    .into_iter()
                    .for_each(|loss| self.say(codes::HOST_LOSES, &file, loss));
            }
        }
    }

    pub(super) fn load_portable_servers(&mut self, reading: &Reading) {
        let names = reading.found.mcp_servers.iter().map(|server| server.name.clone());
        self.verdict.mcp_servers.extend(names.clone());
        self.seen_servers.extend(names);
    }

    pub(super) fn load_hooks(&mut self, sources: Vec<Written>) {
        for Written { file, node, is_inline } in sources {
            self.seen_files.insert(file.clone());
            match node.and_then(|node| hooks::check(self.verdict.host, &node, is_inline)) {
                Ok(hooks::Loaded { events, losses }) => {
                    events
                        .into_iter()
                        .for_each(|event| *self.verdict.hooks.entry(event).or_default() += 1);
                    losses.into_iter().for_each(|loss| self.lose(&file, loss));
                }
                Err(fault) => self.lose(&file, fault.within("skips all these hooks")),
            }
        }
    }

    /// Names what some manifest of the plugin has and this host never reaches.
    pub(super) fn conclude(mut self, views: &[View<'_>]) -> HostVerdict {
        let host = self.verdict.host;
        let found = || views.iter().map(|view| &view.reading.found);
        let unseen = |file: &String| !self.seen_files.contains(file);
        let skills = |origin| {
            let skills =
                found().flat_map(|found| &found.skills).filter(move |skill| skill.kind == origin);
            skills
                .filter(|skill| {
                    unseen(&skill.path.to_string())
                        || skill.inline_body.is_some() && host != Vendor::Claude
                })
                .map(|skill| skill.name.clone())
                .collect()
        };
        let servers =
            found().flat_map(|found| &found.mcp_servers).map(|server| server.name.clone());
        // A host with a manifest of its own may well have hooks of its own.
        let has_own_hooks = self.files.has(host.manifest()) && !self.verdict.hooks.is_empty();
        let hooks = found().flat_map(|found| &found.hooks).map(|file| file.source.clone());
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
        let hint = (!self.files.has(host.manifest())).then(|| DERIVE_HINT.to_owned());
        for (kind, names) in out_of_reach.into_iter().filter(|(_, names)| !names.is_empty()) {
            let message = format!("does not find the {kind} {}", some_of(names));
            self.say(codes::HOST_LOSES, ".", Fault { line: 0, message, hint: hint.clone() });
        }
        self.lose_features(views);
        self.verdict
    }

    fn lose_features(&mut self, views: &[View<'_>]) {
        let host = self.verdict.host;
        let found = || views.iter().map(|view| &view.reading.found);
        let agents: BTreeSet<_> =
            found().flat_map(|found| &found.agents).map(|agent| &agent.name).collect();
        let apps: BTreeSet<_> =
            found().flat_map(|found| &found.apps).map(|app| &app.name).collect();
        let (kind, names) = if host == Vendor::Codex { ("agents", agents) } else { ("apps", apps) };
        if !names.is_empty() {
            self.say(
                codes::HOST_LOSES,
                ".",
                Fault::new(
                    0,
                    format!("takes no {kind} from a plugin, and loses {}", some_of(names)),
                ),
            );
        }
        for (owner, keys) in OWN_FEATURES.into_iter().filter(|(owner, _)| *owner != host) {
            let manifest = self.files.json(owner.manifest()).ok();
            let entry =
                self.subject.entries.iter().find(|listed| listed.file.place == owner.catalog());
            let nodes = [
                (owner.manifest(), manifest.as_ref()),
                (ENTRY_FILE, entry.and_then(|listed| listed.item())),
            ];
            for (file, node) in nodes.into_iter().filter_map(|(file, node)| Some((file, node?))) {
                for (key, value) in shape::present(node, keys) {
                    let said =
                        Diagnostic::new(codes::HOST_LOSES, format!("{host} ignores `{key}`"));
                    self.verdict.diagnostics.push(
                        self.subject.placed(said.in_file(file).at_line(value.line), entry.copied()),
                    );
                }
            }
        }
    }
}

/// Its name without the plugin's.
fn unqualified(skill: &SkillDeclaration) -> &str {
    skill.name.split_once(':').map_or(&skill.name, |(_, name)| name)
}

pub(super) fn fault_of(error: &Diagnostic) -> Fault {
    Fault {
        line: error.line().unwrap_or(0),
        message: error.message().to_owned(),
        hint: error.hint().map(Into::into),
    }
}
