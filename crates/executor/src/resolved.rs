//! The description of a plugin that lies in an environment.

use plugwright_manifest::PluginManifest;

use crate::{EnvironmentPath, ResolveError};

/// Where a resource of a plugin is, and who may read it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PluginResourceLocator {
    /// In an environment.
    #[non_exhaustive]
    Environment {
        /// The environment's id.
        environment_id: String,
        /// The path there.
        path: EnvironmentPath,
    },
}

impl PluginResourceLocator {
    /// The id of the environment that owns the resource.
    pub fn environment_id(&self) -> &str {
        let Self::Environment { environment_id, .. } = self;
        environment_id
    }

    /// Its path in that environment.
    pub fn path(&self) -> &EnvironmentPath {
        let Self::Environment { path, .. } = self;
        path
    }
}

/// A plugin's manifest with every resource bound to its environment. It can start nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct ResolvedPlugin {
    selected_root_id: String,
    root: PluginResourceLocator,
    manifest_path: PluginResourceLocator,
    manifest: PluginManifest<PluginResourceLocator>,
}

impl ResolvedPlugin {
    /// Binds a manifest to an environment, if it and all that it names lie under `root`.
    pub fn from_environment(
        selected_root_id: impl Into<String>,
        environment_id: &str,
        root: EnvironmentPath,
        manifest_path: EnvironmentPath,
        manifest: PluginManifest<EnvironmentPath>,
    ) -> Result<Self, ResolveError> {
        let bind = |path: EnvironmentPath| match path.below(&root) {
            Some(_) => Ok(PluginResourceLocator::Environment {
                environment_id: environment_id.to_owned(),
                path,
            }),
            None => Err(ResolveError::ResourceOutsideRoot {
                root: root.to_string(),
                path: path.to_string(),
            }),
        };
        Ok(Self {
            selected_root_id: selected_root_id.into(),
            root: bind(root.clone())?,
            manifest_path: bind(manifest_path)?,
            manifest: manifest.try_map_resources(bind)?,
        })
    }

    /// The id of the selected root that it was found in.
    pub fn selected_root_id(&self) -> &str {
        &self.selected_root_id
    }

    /// The package's folder.
    pub fn root(&self) -> &PluginResourceLocator {
        &self.root
    }

    /// The manifest's file.
    pub fn manifest_path(&self) -> &PluginResourceLocator {
        &self.manifest_path
    }

    /// The manifest.
    pub fn manifest(&self) -> &PluginManifest<PluginResourceLocator> {
        &self.manifest
    }
}
