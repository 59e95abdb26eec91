//! Stands for the engine in a build without the feature `semantic`.

use std::path::Path;

use plugwright_manifest::Diagnostic;
use plugwright_search::{Embedder, Wait};

use super::{ModelLocation, ProgressListener, unavailable};

#[derive(Debug)]
pub(super) enum Engine {}

impl Engine {
    pub(super) fn new(
        _: &ModelLocation,
        _: &Path,
        _: Wait,
        _: ProgressListener,
    ) -> Result<Self, Diagnostic> {
        Err(unavailable("this build cannot run a model")
            .with_hint("build it with `--features semantic`, or unset `search.model`"))
    }

    pub(super) fn embedder(&self) -> &dyn Embedder {
        match *self {}
    }

    pub(super) fn problem(&self) -> Option<Diagnostic> {
        match *self {}
    }
}
