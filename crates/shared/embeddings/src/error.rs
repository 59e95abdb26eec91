//! Why a model cannot be used.

use std::io;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// A file of the model is missing or unreadable.
    #[error("cannot read `{}`: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file of the model is damaged.
    #[error("`{}` is invalid: {cause}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The model is of another kind than a sentence-transformers BERT model.
    #[error("the model is not supported, because {0}")]
    Unsupported(String),
    /// The model failed on a text.
    #[error("the model failed: {0}")]
    Inference(String),
}

impl ModelError {
    pub(crate) const HINT: &str = "use a sentence-transformers model of type `bert` with \
        `model.safetensors` and `tokenizer.json`, such as `sentence-transformers/all-MiniLM-L6-v2`";

    /// The next thing to try.
    pub fn hint(&self) -> &'static str {
        match self {
            Self::Read { .. } | Self::Unsupported(_) => Self::HINT,
            Self::Invalid { .. } | Self::Inference(_) => "download or copy the model again",
        }
    }

    pub(crate) fn read(path: &Path, cause: io::Error) -> Self {
        Self::Read { path: path.to_owned(), cause }
    }

    pub(crate) fn invalid(path: &Path, cause: impl ToString) -> Self {
        Self::Invalid { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl From<rten_gemm::GemmError> for ModelError {
    fn from(error: rten_gemm::GemmError) -> Self {
        Self::Inference(error.to_string())
    }
}
