//! Finds the plugins that lie among standalone skills, so that their skills keep their namespace.

use std::collections::BTreeSet;

use super::collector::Collector;
use super::jobs::Job;
use crate::discovery::plan::Component;
use crate::discovery::tree::Tree;
use crate::discovery::{Discovery, FolderListing, PackageReader, ReadError};
use crate::{Diagnostic, Dialect, PackagePath, codes};

pub(super) struct PluginFolder {
    pub(super) path: PackagePath,
    /// The name in its manifest.
    pub(super) name: String,
}

/// Tells the collector of each folder above a skill that has a manifest, outer ones first.
pub(super) async fn find(
    reader: &impl PackageReader,
    tree: &Tree,
    jobs: &[Job<'_>],
    collector: &mut Collector<'_>,
) {
    let files = jobs.iter().filter_map(Job::file);
    let above = files.flat_map(|file| std::iter::successors(file.parent(), PackagePath::parent));
    for path in above.collect::<BTreeSet<_>>() {
        if !may_have_manifest(tree, &path) {
            continue;
        }
        let discovery = Discovery::new(collector.folder_name(&path));
        match discovery.find_manifest(&Subfolder { reader, path: &path }).await {
            Ok(Some(found)) => {
                collector.add_plugin_folder(PluginFolder { path, name: found.manifest.name });
            }
            Ok(None) => {}
            Err(cause) => {
                let message = format!(
                    "the skills in this folder get no namespace, since its manifest is unusable: {}",
                    cause.message()
                );
                let ignored = Diagnostic::new(codes::FIELD_IGNORED, message).in_file(&path);
                collector.report(Component::Skills, ignored);
            }
        }
    }
}

/// Judges by the listing at hand, which spares an ordinary skill any further read.
fn may_have_manifest(tree: &Tree, folder: &PackagePath) -> bool {
    Dialect::manifest_files().any(|(dialect, file)| {
        let top = file.split('/').next().unwrap_or(file);
        !dialect.rules().is_last_resort && tree.child(folder, top).is_some()
    })
}

/// A folder of a package, read as a package.
struct Subfolder<'a, Reader> {
    reader: &'a Reader,
    path: &'a PackagePath,
}

impl<Reader> Subfolder<'_, Reader> {
    fn in_package(&self, paths: &[PackagePath]) -> Vec<PackagePath> {
        let joined = |path: &PackagePath| {
            let joined = path.parts().try_fold(self.path.clone(), |above, part| above.child(part));
            // Each part is a valid name, since it comes from a path.
            joined.unwrap_or_else(|| self.path.clone())
        };
        paths.iter().map(joined).collect()
    }
}

impl<Reader: PackageReader> PackageReader for Subfolder<'_, Reader> {
    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        self.reader.list(&self.in_package(folders)).await
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        self.reader.read(&self.in_package(files)).await
    }

    fn is_local(&self) -> bool {
        self.reader.is_local()
    }
}
