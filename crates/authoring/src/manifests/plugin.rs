//! Checking or writing the manifests of one plugin.

use plugwright_manifest::codes::MANIFEST_MISSING;
use plugwright_manifest::{Diagnostic, Dialect, Discovery};

use super::derive::Original;
use super::document::Document;
use super::merge::Merge;
use super::record::{Record, Remembered};
use super::{DerivedManifest, ManifestOptions, ManifestState, Mode};
use crate::files::{Files, ROOT_MANIFEST};
use crate::{Vendor, codes, some_of};

/// Hosts that disagree on these have different plugins, so no value of their own is accepted.
const IDENTITY: [&str; 2] = ["name", "version"];

pub(super) fn run(
    files: &Files,
    options: &ManifestOptions,
    mode: Mode,
    said: &mut Vec<Diagnostic>,
) -> Result<Vec<DerivedManifest>, Diagnostic> {
    let stored = Document::read(files, Record::FILE)?;
    let last = Record::of(&stored)?;
    let source = source(files, options, last.as_ref())?;
    let original = read(files, source)?;
    let last = last
        .filter(|last| last.source == original.reading.file_name())
        .map(|last| last.hosts)
        .unwrap_or_default();
    let is_wanted = |host: &Vendor| match source {
        _ if !options.hosts.is_empty() => options.hosts.contains(host),
        _ if !last.is_empty() => last.contains_key(host),
        // Codex and Cursor read an Agent Plugins manifest themselves.
        None => *host == Vendor::Claude,
        Some(_) => true,
    };
    let (mut record, mut manifests) = (Record::new(original.reading.file_name()), Vec::new());
    for host in Vendor::ALL.iter().copied().filter(|host| source != Some(*host)).filter(is_wanted) {
        let mut remembered = last.get(&host).cloned().unwrap_or_default();
        match update(&original, host, &mut remembered, options.force, mode, said) {
            Ok(manifest) => manifests.push(manifest),
            Err(error) => said.push(error),
        }
        record.hosts.insert(host, remembered);
    }
    // The record comes last: a value that it does not know yet equals the derived one, and is safe.
    if mode == Mode::Write && !manifests.is_empty() {
        said.extend(stored.replace(&record.object()).err());
    }
    Ok(manifests)
}

/// `None` stands for the Agent Plugins manifest.
fn source(
    files: &Files,
    options: &ManifestOptions,
    last: Option<&Record>,
) -> Result<Option<Vendor>, Diagnostic> {
    let vendors = files.vendors();
    let recorded = || {
        Vendor::ALL
            .iter()
            .copied()
            .find(|vendor| last.is_some_and(|last| last.source == vendor.manifest()))
    };
    let unclear = |message: String| {
        let names: Vec<_> =
            vendors.iter().map(|vendor| format!("`--from {}`", vendor.as_str())).collect();
        let hint = (!names.is_empty())
            .then(|| format!("name the one that you keep with {}", names.join(" or ")));
        Diagnostic::new(codes::SOURCE_UNCLEAR, message).with_optional_hint(hint)
    };
    // Of a marketplace's plugins, some may be written for another host alone.
    let asked = options.source.filter(|vendor| files.folder.is_root() || vendors.contains(vendor));
    match (asked.or_else(recorded), &vendors[..]) {
        (Some(vendor), _) if vendors.contains(&vendor) => Ok(Some(vendor)),
        (Some(vendor), _) => {
            Err(unclear(format!("there is no `{}` to derive from", vendor.manifest())))
        }
        (None, _) if files.is_portable() => Ok(None),
        (None, [only]) => Ok(Some(*only)),
        (None, []) => Err(files
            .json(ROOT_MANIFEST)
            .err()
            .filter(|_| files.has(ROOT_MANIFEST))
            .unwrap_or_else(no_manifest)),
        (None, _) => Err(unclear("the plugin has several manifests".to_owned())),
    }
}

fn read(files: &Files, source: Option<Vendor>) -> Result<Original<'_>, Diagnostic> {
    let dialect = source.map_or(Dialect::AgentPlugins, Vendor::dialect);
    let discovery = Discovery::new(files.folder_name()).with_only_manifests(&[dialect]);
    let reading = files.reading(&discovery)?.ok_or_else(no_manifest)?;
    Ok(Original { files, node: files.json(reading.file_name())?, reading })
}

fn no_manifest() -> Diagnostic {
    Diagnostic::new(MANIFEST_MISSING, "the folder has no manifest to derive others from").with_hint(
        "name the folder of a plugin or a marketplace; a service plugin runs in no other host",
    )
}

fn update(
    original: &Original<'_>,
    host: Vendor,
    remembered: &mut Remembered,
    force: bool,
    mode: Mode,
    said: &mut Vec<Diagnostic>,
) -> Result<DerivedManifest, Diagnostic> {
    let (file, source) = (host.manifest(), original.reading.file_name());
    let document = Document::read(original.files, file)?;
    let derived = original.derive(host, said)?;
    let merge = Merge::of(
        document.object.clone().unwrap_or_default(),
        &remembered.derived,
        &derived,
        force,
    );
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
        said.push(
            at(codes::MANIFEST_STALE, first, message)
                .with_hint("run `plugwright manifests --write`"),
        );
    }
    for key in &merge.kept {
        let differs = format!("`{key}` was written by hand, and is not what `{source}` gives");
        let derive = "delete it here or add `--force` to have it derived";
        said.extend(match mode {
            _ if IDENTITY.contains(&key.as_str()) => {
                Some(at(codes::MANIFEST_STALE, key, differs).with_hint(format!(
                    "every host needs the same {key}: change it there, or {derive}"
                )))
            }
            _ if remembered.kept.contains(key) => None,
            Mode::Check => Some(at(codes::MANIFEST_STALE, key, differs).with_hint(format!(
                "`plugwright manifests --write` accepts it as this host's own; {derive}"
            ))),
            Mode::Write => {
                Some(at(codes::VALUE_KEPT, key, format!("{differs}; it is kept")).with_hint(derive))
            }
        });
    }
    *remembered = Remembered { derived, kept: merge.kept.clone() };
    let path = |file| original.files.outer(file).unwrap_or_default().to_string();
    Ok(DerivedManifest {
        host,
        path: path(file),
        source: path(source),
        state,
        changed: merge.changed,
        kept: merge.kept,
    })
}
