//! Copying one package into staging, and checking that it would load.

use plugwright_loaders::{Package, PluginLoader};
use plugwright_manifest::{Diagnostic, Dialect, PackagePath, Version, text};
use plugwright_marketplace::{MarketplaceSource, PluginSource};
use plugwright_store::{Publication, Staging};

use super::fetch::Origin;
use super::select::Selected;
use crate::trust::TrustFile;
use crate::{ManagerError, TrustReview, codes};

pub(super) fn stage(
    selected: &Selected<'_>,
    origin: Origin,
    staging: &Staging,
    trust: &TrustFile,
) -> Result<(Publication, Package, TrustReview), ManagerError> {
    let (id, entry) = (&selected.id, &selected.entry.manifest);
    let folder = origin.path.under(&origin.boundary);
    if !folder.is_dir() {
        return Err(ManagerError::NotInstallable {
            id: id.to_string(),
            cause: no_folder(selected, &origin),
        });
    }
    let mut staged = staging.copy_package(&folder, &origin.boundary, entry.clone())?;
    let package = PluginLoader::new(id.clone(), staged.root()).with_entry(Some(entry)).read()?;
    let version = match package.manifest.version.as_deref().map(str::parse::<Version>).transpose() {
        Ok(version) => version,
        Err(error) => {
            let file =
                package.manifest_path.as_ref().map_or("marketplace.json", PackagePath::as_str);
            let said = |code, message: String| {
                Diagnostic::new(code, message).in_file(file).with_hint(error.hint())
            };
            if package.manifest.dialect == Dialect::Codex {
                return Err(said(codes::VERSION_INVALID, error.to_string()).into());
            }
            staged.remark(said(
                codes::VERSION_UNUSABLE,
                format!("{error}, so the revision is named by its content"),
            ));
            None
        }
    };
    if origin.commit.is_some() {
        skipped_submodules(&origin).into_iter().for_each(|warning| staged.remark(warning));
    }
    let review = TrustReview::of_content(id, staged.identity(), &package.declarations, trust);
    let publication =
        Publication::new(id.clone(), staged, version).with_source(origin.source, origin.commit);
    Ok((publication, package, review))
}

fn no_folder(selected: &Selected<'_>, origin: &Origin) -> String {
    let path = &origin.path;
    match (&selected.entry.source, &selected.marketplace.source) {
        (PluginSource::Git { repository, .. }, _) => {
            format!("`{repository}` has no folder `{path}`")
        }
        (_, Some(MarketplaceSource::Git(git))) if !git.sparse_paths().is_empty() => {
            format!("its folder `{path}` is not among the marketplace's sparse paths")
        }
        _ => format!(
            "`{}` names the folder `{path}`, which does not exist",
            selected.catalog.file().display()
        ),
    }
}

fn skipped_submodules(origin: &Origin) -> Vec<Diagnostic> {
    let file = origin.boundary.join(".gitmodules");
    let is_plain =
        file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    let bytes = is_plain.then(|| std::fs::read(&file).ok()).flatten().unwrap_or_default();
    let (listed, _) = text::decode(&bytes);
    let paths = listed
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim() == "path");
    let warnings = paths.filter_map(|(_, path)| {
        let path = PackagePath::parse(path.trim().trim_matches('"')).ok()?;
        path.below(&origin.path)?;
        let warning = Diagnostic::new(
            codes::SUBMODULE_SKIPPED,
            format!("the git submodule `{path}` is not fetched"),
        );
        Some(warning.with_hint("commit its files to the plugin's own repository"))
    });
    warnings.collect()
}
