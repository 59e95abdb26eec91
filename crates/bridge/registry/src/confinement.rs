//! Running a plugin's processes in a sandbox.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use plugwright_manifest::Permissions;

use crate::{Diagnostic, ExtensionContext, Origin, Process, ProcessLauncher, ProcessRequest};

/// The host's sandbox. Without one, no process of a sandboxed plugin starts.
pub trait Confiner: Send + Sync {
    /// The sandbox of one plugin at this step. Nothing is started or read from the disk yet.
    fn confinement(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
        permissions: &Permissions,
    ) -> Arc<dyn Confinement>;

    /// Whether policy lets no plugin run outside the sandbox.
    fn is_required(&self) -> bool;
}

/// The sandbox of one plugin in one project.
#[async_trait]
pub trait Confinement: Send + Sync {
    /// Starts the process inside it. This returns only once every limit is in force.
    async fn start(
        &self,
        launcher: &dyn ProcessLauncher,
        request: ProcessRequest,
    ) -> Result<Process, Diagnostic>;

    /// What the sandbox has refused the plugin `since` then, or seems to have by the text of a
    /// `failure`. The hint says how to grant it.
    async fn explain(&self, failure: &str, since: Instant) -> Option<Diagnostic>;
}

impl ExtensionContext {
    /// The sandbox of a plugin that has one, to be put in [`ProcessRequest::confinement`].
    pub fn confinement(&self, origin: &Origin) -> Option<Arc<dyn Confinement>> {
        let permissions = origin.sandbox.as_ref()?;
        let confiner = self.registry().all::<dyn Confiner>().first()?;
        Some(confiner.confinement(self, origin, permissions))
    }

    /// Whether policy lets no plugin run outside the sandbox.
    pub fn requires_sandbox(&self) -> bool {
        self.registry().all::<dyn Confiner>().iter().any(|confiner| confiner.is_required())
    }
}
