//! Runs a model, in a build with the feature `semantic`.

use std::path::Path;

use plugwright_embeddings::{LocalEmbedder, ModelError};
use plugwright_manifest::{Diagnostic, Remedy};
use plugwright_search::{Embedder, Wait};

use super::{ModelLocation, ProgressListener, unavailable};

#[derive(Debug)]
pub(super) struct Engine {
    embedder: LocalEmbedder,
    is_from_hub: bool,
}

impl Engine {
    pub(super) fn new(
        location: &ModelLocation,
        cache: &Path,
        wait: Wait,
        on_progress: ProgressListener,
    ) -> Result<Self, Diagnostic> {
        if !location.folder.is_dir() {
            return Err(match &location.hub_name {
                Some(name) => unavailable(format!("`{name}` is not downloaded"))
                    .with_hint(Remedy::DownloadModel.run()),
                None => unavailable(format!("there is no folder `{}`", location.folder.display()))
                    .with_hint(
                        "set `search.model` to an absolute path, or to OWNER/NAME on Hugging Face",
                    ),
            });
        }
        let embedder = LocalEmbedder::new(&location.folder, cache).with_wait(wait);
        Ok(Self {
            embedder: embedder.with_progress(on_progress),
            is_from_hub: location.hub_name.is_some(),
        })
    }

    pub(super) fn embedder(&self) -> &dyn Embedder {
        &self.embedder
    }

    pub(super) fn problem(&self) -> Option<Diagnostic> {
        let error = self.embedder.error()?;
        let problem = unavailable(error);
        if self.is_from_hub && !matches!(error, ModelError::Unsupported(_)) {
            Some(problem.with_hint(Remedy::DownloadModel.run()))
        } else {
            Some(problem.with_hint(error.hint()))
        }
    }
}
