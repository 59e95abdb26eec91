//! The files, links and folders in an agent's folder: which to write, and which to take back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_store::StoreError;

use crate::copy::{self, Checksum, Index};
use crate::disk;
use crate::ledger::{Claim, ClaimKind};
use crate::render::is_foreign;
use crate::report::{Action, Report};

/// Something that an agent's folder should hold.
#[derive(Debug)]
pub(crate) struct Placement {
    pub(crate) claim: Claim,
    /// The content, if it is a file.
    text: String,
}

impl Placement {
    pub(crate) fn file(plugin: &str, path: PathBuf, text: String) -> Self {
        let kind = ClaimKind::File { sha256: disk::digest(&text) };
        Self { claim: Claim { plugin: plugin.to_owned(), path, kind }, text }
    }

    pub(crate) fn folder(plugin: &str, path: PathBuf, kind: ClaimKind) -> Self {
        Self { claim: Claim { plugin: plugin.to_owned(), path, kind }, text: String::new() }
    }
}

#[derive(Debug)]
pub(crate) enum Step<'a> {
    Write {
        path: &'a Path,
        text: &'a str,
    },
    Link {
        path: &'a Path,
        target: &'a Path,
    },
    Copy {
        path: PathBuf,
        from: PathBuf,
    },
    Remove {
        path: PathBuf,
    },
    /// Removes a folder unless someone else has put something into it.
    Prune {
        path: PathBuf,
    },
}

impl Step<'_> {
    pub(crate) fn apply(&self) -> Result<(), StoreError> {
        match self {
            Self::Write { path, text } => disk::write(path, text.as_bytes(), false),
            Self::Link { path, target } => disk::link(path, target),
            Self::Copy { path, from } => copy::copy_file(from, path),
            Self::Remove { path } => disk::remove(path),
            Self::Prune { path } => {
                let _ = fs::remove_dir(path);
                Ok(())
            }
        }
    }

    /// The regular file that this step writes.
    pub(crate) fn written_file(&self) -> Option<&Path> {
        match self {
            Self::Write { path, .. } => Some(path),
            Self::Copy { path, .. } => Some(path),
            _ => None,
        }
    }
}

/// Compares an agent's folder with what it should hold.
pub(crate) struct Planner<'a> {
    /// Whether to look into what the ledger has as current, and to report each edit.
    pub(crate) is_thorough: bool,
    /// Whether a write may have been cut short. Planning then deletes its staged file.
    pub(crate) clears_staging: bool,
    /// The folder of this agent's copies.
    pub(crate) copies: &'a Path,
    pub(crate) report: &'a mut Report,
    /// The indexes of copies that have been read.
    pub(crate) indexes: BTreeMap<PathBuf, Index>,
}

#[derive(Default)]
pub(crate) struct Plan<'a> {
    pub(crate) steps: Vec<Step<'a>>,
    /// The claims that hold after the steps.
    pub(crate) claims: Vec<Claim>,
}

impl Planner<'_> {
    pub(crate) fn plan<'a>(mut self, claims: &[Claim], wanted: &'a [Placement]) -> Plan<'a> {
        let mut claims_by_path = BTreeMap::<_, Vec<_>>::new();
        for claim in claims {
            claims_by_path.entry(claim.path.as_path()).or_default().push(claim);
        }
        let mut plan = Plan::default();
        let wanted_paths: BTreeSet<_> = wanted.iter().map(|it| it.claim.path.as_path()).collect();
        // Removals come first, so that a renamed part is never there twice.
        for (path, claims) in &claims_by_path {
            if !wanted_paths.contains(path) {
                self.plan_path(path, claims, None, &mut plan);
            }
        }
        for placement in wanted {
            let path = placement.claim.path.as_path();
            let claims = claims_by_path.get(path).map_or(&[][..], Vec::as_slice);
            self.plan_path(path, claims, Some(placement), &mut plan);
        }
        plan
    }

    fn plan_path<'a>(
        &mut self,
        path: &Path,
        claims: &[&Claim],
        wanted: Option<&'a Placement>,
        plan: &mut Plan<'a>,
    ) {
        if self.clears_staging {
            disk::clear_staging(path);
        }
        let is_current =
            matches!((claims, wanted), ([claim], Some(wanted)) if **claim == wanted.claim);
        let metadata = path.symlink_metadata().ok();
        if is_current && metadata.is_some() && !self.is_thorough {
            return plan.claims.push(claims[0].clone());
        }
        let is_folder = |claim: &Claim| matches!(claim.kind, ClaimKind::Folder { .. });
        let wants_folder = wanted.is_some_and(|wanted| is_folder(&wanted.claim));
        let is_left_over =
            claims.is_empty() && metadata.is_some() && !is_foreign(path, self.copies);
        let is_our_folder = match &metadata {
            Some(metadata) if is_left_over => metadata.is_dir() && wants_folder,
            Some(metadata) => metadata.is_dir() && claims.iter().copied().any(is_folder),
            None => wants_folder,
        };
        if is_our_folder {
            return self.plan_folder(path, claims, wanted, plan);
        }
        let found = found_at(path);
        let is_found = |claim: &Claim| found.as_ref() == Some(&claim.kind);
        let is_ours = claims.iter().copied().any(is_found) || (is_left_over && path.is_symlink());
        match wanted {
            Some(wanted) if is_found(&wanted.claim) => plan.claims.push(wanted.claim.clone()),
            Some(Placement { claim, text }) if is_ours || metadata.is_none() => {
                self.report.change(if is_ours { Action::Update } else { Action::Add }, path, None);
                plan.claims.push(claim.clone());
                plan.steps.push(match &claim.kind {
                    ClaimKind::Link { target } => Step::Link { path: &claim.path, target },
                    _ => Step::Write { path: &claim.path, text },
                });
            }
            Some(_) if claims.is_empty() => self.report.taken(&quoted(path), path),
            None if is_ours => {
                self.report.change(Action::Remove, path, None);
                plan.steps.push(Step::Remove { path: path.to_owned() });
            }
            None if metadata.is_none() => {}
            _ => {
                self.report.edited(&quoted(path), path);
                plan.claims.extend(claims.iter().copied().cloned());
            }
        }
    }

    /// A folder is compared file by file, since a user or an agent may have added to it.
    fn plan_folder(
        &mut self,
        path: &Path,
        claims: &[&Claim],
        wanted: Option<&Placement>,
        plan: &mut Plan<'_>,
    ) {
        let mut written = BTreeMap::<_, Vec<_>>::new();
        for claim in claims {
            for (name, file) in self.files_of(&claim.kind) {
                written.entry(name).or_default().push(file.checksum);
            }
        }
        let files = wanted.map(|wanted| self.files_of(&wanted.claim.kind)).unwrap_or_default();
        let first_step = plan.steps.len();
        let mut emptied = BTreeSet::new();
        let mut has_edits = false;
        for name in written.keys().chain(files.keys()).collect::<BTreeSet<_>>() {
            let file = path.join(name);
            if self.clears_staging {
                disk::clear_staging(&file);
            }
            let found = Checksum::of_file(&file);
            let is_ours =
                found.is_some_and(|found| written.get(name).is_some_and(|it| it.contains(&found)));
            let is_replaceable = is_ours || !disk::is_present(&file);
            match files.get(name) {
                Some(wanted) if found == Some(wanted.checksum) => {}
                Some(wanted) if is_replaceable => {
                    plan.steps.push(Step::Copy { path: file, from: wanted.path.clone() });
                }
                None if is_replaceable => {
                    let folders = file.ancestors().skip(1).take_while(|it| it.starts_with(path));
                    emptied.extend(folders.map(Path::to_owned));
                    if is_ours {
                        plan.steps.push(Step::Remove { path: file });
                    }
                }
                _ => {
                    has_edits = true;
                    self.report.edited(&quoted(&file), &file);
                }
            }
        }
        // In a plan the copy is not written yet, so its files are unknown.
        let is_changed = plan.steps.len() > first_step || (wanted.is_some() && files.is_empty());
        if is_changed {
            let action = match wanted {
                None => Action::Remove,
                Some(_) if path.is_dir() => Action::Update,
                Some(_) => Action::Add,
            };
            self.report.change(action, path, None);
        }
        if is_changed || self.clears_staging {
            plan.steps.extend(emptied.into_iter().rev().map(|path| Step::Prune { path }));
        }
        match wanted {
            Some(wanted) => plan.claims.push(wanted.claim.clone()),
            None if has_edits => plan.claims.extend(claims.iter().copied().cloned()),
            None => {}
        }
    }

    fn files_of(&mut self, kind: &ClaimKind) -> BTreeMap<String, CopiedFile> {
        let ClaimKind::Folder { copy, below } = kind else { return BTreeMap::new() };
        let index = self.indexes.entry(copy.clone()).or_insert_with(|| copy::index_of(copy));
        let prefix = if below.is_empty() { String::new() } else { format!("{below}/") };
        let mut files = BTreeMap::new();
        for (name, &checksum) in index.range(prefix.clone()..) {
            let Some(relative) = name.strip_prefix(&prefix) else { break };
            files.insert(relative.to_owned(), CopiedFile { path: copy.join(name), checksum });
        }
        files
    }
}

struct CopiedFile {
    path: PathBuf,
    checksum: Checksum,
}

/// The link or file at `path`, as a claim would describe it.
pub(crate) fn found_at(path: &Path) -> Option<ClaimKind> {
    if let Ok(target) = fs::read_link(path) {
        return Some(ClaimKind::Link { target });
    }
    Some(ClaimKind::File { sha256: disk::digest(disk::read(path).ok()??) })
}

pub(crate) fn quoted(path: &Path) -> String {
    format!("`{}`", path.display())
}
