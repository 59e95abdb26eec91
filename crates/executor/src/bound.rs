//! A root together with the one file system that may read it.

use std::fmt;
use std::sync::Arc;

use plugwright_manifest::{
    Declarations, Discovery, FolderListing, FoundManifest, LoadScope, PackagePath, PackageReader,
    PluginManifest, ReadError,
};

use crate::reader::{RootReader, query_batch};
use crate::{
    Answers, EnvironmentError, EnvironmentPath, ExecutorFileSystem, MAX_FILE_BYTES, ResolveError,
    ResolvedPlugin,
};

/// A folder and its file system. Nothing outside the folder can be read through it.
#[derive(Clone)]
pub struct BoundRoot {
    pub(crate) environment_id: String,
    pub(crate) path: EnvironmentPath,
    /// Where the folder lay, links resolved, when it was bound.
    pub(crate) real_path: EnvironmentPath,
    pub(crate) files: Arc<dyn ExecutorFileSystem>,
}

impl BoundRoot {
    /// The id of the environment that owns it.
    pub fn environment_id(&self) -> &str {
        &self.environment_id
    }

    /// Its absolute path there.
    pub fn path(&self) -> &EnvironmentPath {
        &self.path
    }

    /// The file system that it was found in.
    pub fn file_system(&self) -> &dyn ExecutorFileSystem {
        &*self.files
    }

    /// Reads a regular file of at most `limit` bytes, and never more than [`MAX_FILE_BYTES`].
    /// A link that leaves the root is refused.
    pub async fn read_file(&self, file: &PackagePath, limit: u64) -> Result<Vec<u8>, ResolveError> {
        let limit = limit.min(MAX_FILE_BYTES);
        let read = async {
            let checked = self.check_files(std::slice::from_ref(file), limit).await?;
            self.read_checked(&checked, limit).await
        };
        let bytes = read.await.map_err(|cause| self.unavailable(cause))?.pop();
        bytes
            .unwrap_or(Err(ReadError::NotFound))
            .map_err(|cause| ResolveError::UnreadableFile { path: file.to_string(), cause })
    }

    /// Lists a folder. A link that leaves the root is refused.
    pub async fn list_folder(&self, folder: &PackagePath) -> Result<FolderListing, ResolveError> {
        let reader = RootReader::new(self, Vec::new());
        let listing = reader.list(std::slice::from_ref(folder)).await.pop();
        reader.finish()?;
        listing
            .unwrap_or(Err(ReadError::NotFound))
            .map_err(|cause| ResolveError::UnreadableFile { path: folder.to_string(), cause })
    }

    /// Reads the folder as one that is not a plugin: skills alone, with no namespace.
    pub async fn standalone_skills(&self) -> Result<Declarations, ResolveError> {
        let reader = RootReader::new(self, Vec::new());
        let declarations = self.discovery().standalone_skills(&reader).await;
        reader.finish().map(|_| declarations)
    }

    pub(crate) fn discovery(&self) -> Discovery {
        let name = Some(self.path.name()).filter(|name| !name.is_empty());
        Discovery::new(name.unwrap_or("root"))
    }

    pub(crate) fn real_path(&self) -> &EnvironmentPath {
        &self.real_path
    }

    pub(crate) fn unavailable(&self, cause: EnvironmentError) -> ResolveError {
        ResolveError::unavailable(&self.environment_id, cause)
    }

    pub(crate) fn locate(&self, paths: &[PackagePath]) -> Vec<Result<EnvironmentPath, ReadError>> {
        paths.iter().map(|path| self.real_path.join(path).ok_or(ReadError::NotFound)).collect()
    }

    /// Where a path with no links in it lies in the package.
    pub(crate) fn confine(&self, real: &EnvironmentPath) -> Result<PackagePath, ReadError> {
        real.below(&self.real_path).ok_or(ReadError::OutsideRoot)
    }

    /// The real path of each file that may be read.
    pub(crate) async fn check_files(
        &self,
        files: &[PackagePath],
        limit: u64,
    ) -> Answers<EnvironmentPath> {
        let system = self.file_system();
        let paths = self.locate(files);
        let (real_paths, metadata) = futures::try_join!(
            query_batch(&paths, |paths| async move { system.canonicalize(&paths).await }),
            query_batch(&paths, |paths| async move { system.metadata(&paths).await }),
        )?;
        Ok(Vec::from_iter(real_paths.into_iter().zip(metadata).map(|(real, metadata)| {
            let real = real?;
            self.confine(&real)?;
            metadata?.check_readable(limit).map(|()| real)
        })))
    }

    pub(crate) async fn read_checked(
        &self,
        files: &[Result<EnvironmentPath, ReadError>],
        limit: u64,
    ) -> Answers<Vec<u8>> {
        query_batch(files, |paths| async move { self.files.read(&paths, limit).await }).await
    }
}

impl fmt::Debug for BoundRoot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "BoundRoot({} in {})", self.path, self.environment_id)
    }
}

/// A resolved plugin, and the root through which every later read of it goes.
#[derive(Clone, Debug)]
pub struct BoundPlugin {
    pub(crate) plugin: ResolvedPlugin,
    pub(crate) root: BoundRoot,
    pub(crate) found: FoundManifest,
    pub(crate) likely_files: Vec<PackagePath>,
}

impl BoundPlugin {
    /// Its description.
    pub fn plugin(&self) -> &ResolvedPlugin {
        &self.plugin
    }

    /// Its files.
    pub fn root(&self) -> &BoundRoot {
        &self.root
    }

    /// Reads what it declares, with `${PLUGIN_ROOT}` filled in in server settings.
    ///
    /// A selected root has no data folder, so `${PLUGIN_DATA}` stays as written.
    pub async fn declarations(&self, scope: LoadScope) -> Result<Declarations, ResolveError> {
        let reader = RootReader::new(&self.root, self.likely_files.clone());
        let mut declarations = self.found.declarations(&reader, scope).await;
        reader.finish()?;
        for server in &mut declarations.mcp_servers {
            server.bind_roots(self.root.path.as_str(), None);
        }
        Ok(declarations)
    }
}

/// All that a root holds, whether it is a plugin or a folder of skills.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InspectedRoot {
    /// Its absolute path and its files.
    pub root: BoundRoot,
    /// Its manifest, with paths relative to the root. A standalone root has none.
    pub manifest: Option<PluginManifest<PackagePath>>,
    /// The manifest's file.
    pub manifest_path: Option<PackagePath>,
    /// What it declares, with `${PLUGIN_ROOT}` filled in in server settings.
    pub declarations: Declarations,
}
