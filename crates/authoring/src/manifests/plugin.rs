//! Checking or writing the manifests of one plugin.

use plugwright_manifest::codes::MANIFEST_MISSING;
use plugwright_manifest::{CodingAgent, Diagnostic, Dialect, Discovery, Remedy};

use super::derive::SourceManifest;
use super::document::Document;
use super::merge::Merge;
use super::record::{HostRecord, Record};
use super::{DerivedManifest, ManifestOptions, ManifestState, Mode};
use crate::files::{PluginFiles, ROOT_MANIFEST};
use crate::{codes, some_of};

/// Hosts that disagree on these have different plugins, so no value of their own is accepted.
const IDENTITY: [&str; 2] = ["name", "version"];

pub(super) fn run(
    files: &PluginFiles,
    options: &ManifestOptions,
    mode: Mode,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<DerivedManifest>, Diagnostic> {
    let stored = Document::read(files, Record::FILE)?;
    let last = Record::of(&stored)?;
    let source = source(files, options, last.as_ref())?;
    let original = read(files, source)?;
    let last = last
        .filter(|last| last.source == original.parsed.file_name())
        .map(|last| last.hosts)
        .unwrap_or_default();
    let is_wanted = |host: &CodingAgent| match source {
        _ if !options.hosts.is_empty() => options.hosts.contains(host),
        _ if !last.is_empty() => last.contains_key(host),
        // Codex and Cursor read an Agent Plugins manifest themselves.
        None => *host == CodingAgent::Claude,
        Some(_) => true,
    };
    let mut record = Record::new(original.parsed.file_name());
    let mut manifests = Vec::new();
    for host in CodingAgent::WITH_FORMAT
        .iter()
        .copied()
        .filter(|host| source != Some(*host))
        .filter(is_wanted)
    {
        let mut recorded = last.get(&host).cloned().unwrap_or_default();
        match update(&original, host, &mut recorded, options.force, mode, diagnostics) {
            Ok(manifest) => manifests.push(manifest),
            Err(error) => diagnostics.push(error),
        }
        record.hosts.insert(host, recorded);
    }
    // The record comes last: a value that it does not know yet equals the derived one, and is safe.
    if mode == Mode::Write
        && !manifests.is_empty()
        && let Err(error) = stored.replace(&record.object())
    {
        diagnostics.push(error);
    }
    Ok(manifests)
}

/// `None` stands for the Agent Plugins manifest.
fn source(
    files: &PluginFiles,
    options: &ManifestOptions,
    last: Option<&Record>,
) -> Result<Option<CodingAgent>, Diagnostic> {
    let hosts = files.hosts();
    let recorded = || {
        CodingAgent::WITH_FORMAT
            .iter()
            .copied()
            .find(|host| last.is_some_and(|last| last.source == host.manifest()))
    };
    let unclear = |message: String| {
        let names: Vec<_> = hosts.iter().map(|host| format!("`--from {}`", host.key())).collect();
        let error = Diagnostic::new(codes::SOURCE_UNCLEAR, message);
        if names.is_empty() {
            return error;
        }
        error.with_hint(format!("name the one that you keep with {}", names.join(" or ")))
    };
    // Of a marketplace's plugins, some may be written for another host alone.
    let asked = options.source.filter(|host| files.folder.is_root() || hosts.contains(host));
    match (asked.or_else(recorded), &hosts[..]) {
        (Some(host), _) if hosts.contains(&host) => Ok(Some(host)),
        (Some(host), _) => {
            Err(unclear(format!("there is no `{}` to derive from", host.manifest())))
        }
        (None, _) if files.is_portable() => Ok(None),
        (None, [only]) => Ok(Some(*only)),
        (None, []) => match files.json(ROOT_MANIFEST) {
            Err(error) if files.has(ROOT_MANIFEST) => Err(error),
            _ => Err(no_manifest()),
        },
        (None, _) => Err(unclear("the plugin has several manifests".to_owned())),
    }
}

fn read(
    files: &PluginFiles,
    source: Option<CodingAgent>,
) -> Result<SourceManifest<'_>, Diagnostic> {
    let dialect = source.map_or(Dialect::AgentPlugins, CodingAgent::dialect);
    let discovery = Discovery::new(files.folder_name()).with_only_manifests(&[dialect]);
    let parsed = files.parse(&discovery)?.ok_or_else(no_manifest)?;
    Ok(SourceManifest { files, node: files.json(parsed.file_name())?, parsed })
}

fn no_manifest() -> Diagnostic {
    Diagnostic::new(MANIFEST_MISSING, "the folder has no manifest to derive others from").with_hint(
        "name the folder of a plugin or a marketplace; a service plugin runs in no other host",
    )
}

fn update(
    original: &SourceManifest<'_>,
    host: CodingAgent,
    recorded: &mut HostRecord,
    force: bool,
    mode: Mode,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<DerivedManifest, Diagnostic> {
    let file = host.manifest();
    let source = original.parsed.file_name();
    let document = Document::read(original.files, file)?;
    let derived = original.derive(host, diagnostics)?;
    let merge =
        Merge::of(document.object.clone().unwrap_or_default(), &recorded.derived, &derived, force);
    let state = match &document.object {
        None => ManifestState::Missing,
        Some(_) if merge.changed.is_empty() => ManifestState::Current,
        Some(_) => ManifestState::Stale,
    };
    let at = |code, key: &str, message: String| {
        Diagnostic::new(code, message).in_file(file).at_line(document.line_of(key))
    };
    if mode == Mode::Write {
        document.replace(&merge.result)?;
    } else if let Some(first) = merge.changed.first() {
        let message = match state {
            ManifestState::Missing => format!("the manifest for {host} is missing"),
            _ => format!(
                "the manifest for {host} is behind `{source}` in {}",
                some_of(&merge.changed)
            ),
        };
        diagnostics.push(
            at(codes::MANIFEST_STALE, first, message).with_hint(Remedy::WriteManifests.run()),
        );
    }
    for key in &merge.kept {
        let differs = format!("`{key}` was written by hand, and is not what `{source}` gives");
        let derive = "delete it here or add `--force` to have it derived";
        diagnostics.push(match mode {
            _ if IDENTITY.contains(&key.as_str()) => at(codes::MANIFEST_STALE, key, differs)
                .with_hint(format!(
                    "every host needs the same {key}: change it there, or {derive}"
                )),
            _ if recorded.kept.contains(key) => continue,
            Mode::Check => at(codes::MANIFEST_STALE, key, differs).with_hint(
                Remedy::WriteManifests.worded("{} accepts it as this host's own") + "; " + derive,
            ),
            Mode::Write => {
                at(codes::VALUE_KEPT, key, format!("{differs}; it is kept")).with_hint(derive)
            }
        });
    }
    *recorded = HostRecord { derived, kept: merge.kept.clone() };
    let path = |file| original.files.in_marketplace(file).unwrap_or_default().to_string();
    Ok(DerivedManifest {
        host,
        path: path(file),
        source: path(source),
        state,
        changed: merge.changed,
        kept: merge.kept,
    })
}
