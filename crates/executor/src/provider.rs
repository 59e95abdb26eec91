//! From a selected root to the plugin in it.

use plugwright_manifest::{EntryKind, LoadScope, PackagePath, ReadError, SelectedCapabilityRoot};

use crate::reader::RootReader;
use crate::{
    BoundPlugin, BoundRoot, EnvironmentManager, EnvironmentPath, InspectedRoot, ResolveError,
    ResolvedPlugin,
};

/// Finds the plugin in a selected root, through the environment that owns the root.
#[derive(Clone, Debug)]
pub struct ExecutorPluginProvider {
    environments: EnvironmentManager,
}

impl ExecutorPluginProvider {
    /// A provider for roots in these environments.
    pub fn new(environments: EnvironmentManager) -> Self {
        Self { environments }
    }

    /// Describes the plugin. `None` means that the folder has no manifest.
    pub async fn resolve(
        &self,
        selected: &SelectedCapabilityRoot,
    ) -> Result<Option<ResolvedPlugin>, ResolveError> {
        Ok(self.resolve_bound(selected).await?.map(|bound| bound.plugin))
    }

    /// As [`resolve`](Self::resolve), with the file system that the manifest came from.
    pub async fn resolve_bound(
        &self,
        selected: &SelectedCapabilityRoot,
    ) -> Result<Option<BoundPlugin>, ResolveError> {
        let (root, entries) = self.open(selected).await?;
        let reader = RootReader::new(&root, Vec::new()).with_top(entries);
        let found = root.discovery().find_manifest(&reader).await;
        let likely_files = reader.finish()?;
        let Some(found) = found.map_err(ResolveError::InvalidManifest)? else {
            return Ok(None);
        };
        let locate = |path: PackagePath| {
            root.path.join(&path).ok_or_else(|| ResolveError::ResourceOutsideRoot {
                root: root.path.to_string(),
                path: path.to_string(),
            })
        };
        let plugin = ResolvedPlugin::from_environment(
            &selected.id,
            selected.environment_id(),
            root.path.clone(),
            locate(found.path().cloned().unwrap_or_default())?,
            found.manifest().clone().try_map_resources(locate)?,
        )?;
        Ok(Some(BoundPlugin { plugin, root, found, likely_files }))
    }

    /// Reads all that a root declares. A folder with no manifest gives its standalone skills.
    pub async fn read(
        &self,
        selected: &SelectedCapabilityRoot,
    ) -> Result<InspectedRoot, ResolveError> {
        let Some(plugin) = self.resolve_bound(selected).await? else {
            let (root, _) = self.open(selected).await?;
            let declarations = root.standalone_skills().await?;
            return Ok(InspectedRoot { root, manifest: None, manifest_path: None, declarations });
        };
        Ok(InspectedRoot {
            declarations: plugin.declarations(LoadScope::AllCapabilities).await?,
            manifest: Some(plugin.found.manifest().clone()),
            manifest_path: plugin.found.path().cloned(),
            root: plugin.root,
        })
    }

    /// As [`read`](Self::read), for a path as a person types it: a relative one starts at the
    /// environment's working folder.
    pub async fn inspect(
        &self,
        environment_id: &str,
        path: &str,
    ) -> Result<InspectedRoot, ResolveError> {
        let absolute = async { self.environments.get(environment_id)?.absolute(path).await };
        let path = absolute.await.map_err(|cause| match cause {
            crate::EnvironmentError::NotAbsolute { style, .. } => not_absolute(path, style),
            cause => ResolveError::unavailable(environment_id, cause),
        })?;
        self.read(&SelectedCapabilityRoot::new(path.name(), environment_id, path.as_str())).await
    }

    /// Binds a root to its file system, and lists its top folder.
    async fn open(
        &self,
        selected: &SelectedCapabilityRoot,
    ) -> Result<(BoundRoot, Vec<(String, EntryKind)>), ResolveError> {
        let environment_id = selected.environment_id();
        let unavailable = |cause| ResolveError::unavailable(environment_id, cause);
        let environment = self.environments.get(environment_id).map_err(unavailable)?;
        let style = environment.path_style().await.map_err(unavailable)?;
        let path = EnvironmentPath::parse(style, selected.path())
            .map_err(|_| not_absolute(selected.path(), style))?;

        // Only a folder can be listed, and the listing is the first thing that discovery wants.
        let files = environment.file_system();
        let asked = std::slice::from_ref(&path);
        let (real, entries) = futures::try_join!(files.canonicalize(asked), files.list(asked))
            .map_err(unavailable)?;
        let real_path = only(real, &path)?;
        let entries = only(entries, &path)?;
        let root = BoundRoot { environment_id: environment_id.to_owned(), path, real_path, files };
        Ok((root, entries))
    }
}

fn only<T>(
    mut answers: Vec<Result<T, ReadError>>,
    root: &EnvironmentPath,
) -> Result<T, ResolveError> {
    answers.pop().unwrap_or(Err(ReadError::NotFound)).map_err(|error| ResolveError::InvalidRoot {
        path: root.to_string(),
        reason: error.to_string(),
    })
}

fn not_absolute(path: &str, style: crate::PathStyle) -> ResolveError {
    let reason = format!("it is not an absolute {style} path");
    ResolveError::InvalidRoot { path: path.to_owned(), reason }
}
