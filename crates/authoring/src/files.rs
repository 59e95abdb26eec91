//! One plugin's folder, read as an installed copy of it would be.

use std::path::{Path, PathBuf};

use futures::executor::block_on;
use plugwright_loaders::PackageFolder;
use plugwright_manifest::syntax::{Node, Report};
use plugwright_manifest::{
    CodingAgent, Declarations, Diagnostic, Dialect, Discovery, FolderListing, LoadScope,
    PackagePath, PackageReader, PluginManifest, ReadError,
};

/// The place of an Agent Plugins manifest or a service's contract.
pub(super) const ROOT_MANIFEST: &str = Dialect::ROOT_MANIFEST;

/// A plugin's files. Links may lead anywhere in its marketplace, since installing copies those.
pub(super) struct PluginFiles {
    /// The real path of the plugin.
    pub(super) root: PathBuf,
    /// The real path of its marketplace, or of the plugin if it stands alone.
    pub(super) boundary: PathBuf,
    /// The plugin's place in that.
    pub(super) folder: PackagePath,
    reader: PackageFolder,
}

/// What a plugin declares when it is read by one manifest and one set of rules.
pub(super) struct ParsedPlugin {
    pub(super) manifest: PluginManifest<PackagePath>,
    /// `None` if a catalog entry stands in for the manifest.
    pub(super) file: Option<PackagePath>,
    pub(super) declarations: Declarations,
}

impl PluginFiles {
    pub(super) fn open(boundary: &Path, folder: &PackagePath) -> Result<Self, ReadError> {
        let boundary = dunce::canonicalize(boundary)?;
        let root = dunce::canonicalize(folder.under(&boundary))?;
        if !root.starts_with(&boundary) {
            return Err(ReadError::OutsideRoot);
        } else if !root.is_dir() {
            return Err(ReadError::NotAFolder);
        }
        Ok(Self { reader: PackageFolder::open(&boundary)?, root, boundary, folder: folder.clone() })
    }

    pub(super) fn folder_name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `None` means that there is no manifest, and no entry to stand in for one.
    pub(super) fn parse(&self, discovery: &Discovery) -> Result<Option<ParsedPlugin>, Diagnostic> {
        let Some(found) = block_on(discovery.find_manifest(self))? else { return Ok(None) };
        Ok(Some(ParsedPlugin {
            declarations: block_on(found.declarations(self, LoadScope::AllCapabilities)),
            manifest: found.manifest().clone(),
            file: found.path().cloned(),
        }))
    }

    /// The hosts whose manifests are there.
    pub(super) fn hosts(&self) -> Vec<CodingAgent> {
        CodingAgent::WITH_FORMAT.iter().copied().filter(|host| self.has(host.manifest())).collect()
    }

    /// Whether the root manifest claims to follow Agent Plugins, of any version.
    pub(super) fn is_portable(&self) -> bool {
        let schema = self.json(ROOT_MANIFEST).ok().and_then(|node| node.text("$schema").ok()?);
        schema.is_some_and(|schema| schema.contains("agent-plugins.org"))
    }

    pub(super) fn has_manifest(&self) -> bool {
        Dialect::manifest_files().any(|(_, file)| self.has(file))
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub(super) fn bytes(&self, path: &str) -> Result<Vec<u8>, ReadError> {
        self.reader.read_file(&self.in_marketplace(path).ok_or(ReadError::NotFound)?)
    }

    pub(super) fn json(&self, path: &str) -> Result<Node, Diagnostic> {
        let bytes = self.bytes(path).map_err(|error| error.at(path))?;
        Report::json(path, &bytes, &mut Vec::new(), |node, _| Ok(node))
    }

    /// The same diagnostic, with a path from the marketplace's root.
    pub(super) fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        let path =
            diagnostic.path().map_or(Some(self.folder.clone()), |path| self.in_marketplace(path));
        match path {
            Some(path) => diagnostic.in_file(path),
            None => diagnostic,
        }
    }

    /// A path of the plugin, from the marketplace's root.
    pub(super) fn in_marketplace(&self, path: &str) -> Option<PackagePath> {
        let mut parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        parts.try_fold(self.folder.clone(), |folder, part| folder.child(part))
    }
}

impl PackageReader for PluginFiles {
    fn is_local(&self) -> bool {
        true
    }

    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        let mut listings = Vec::new();
        for folder in folders {
            match self.in_marketplace(folder.as_str()) {
                Some(folder) => listings.extend(self.reader.list(&[folder]).await),
                None => listings.push(Err(ReadError::NotFound)),
            }
        }
        listings
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        files.iter().map(|file| self.bytes(file.as_str())).collect()
    }
}

impl ParsedPlugin {
    /// The manifest's file, or the name that discovery gives to a catalog entry.
    pub(super) fn file_name(&self) -> &str {
        self.file.as_ref().map_or(super::catalogs::ENTRY_FILE, PackagePath::as_str)
    }
}
