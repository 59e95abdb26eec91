//! Downloading a model from Hugging Face.
//!
//! Invariant: a model's folder appears only when all its files match their checksums and it loads.

mod error;
mod hub;

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use self::error::DownloadError;
pub use self::hub::Hub;
use crate::layout::{CONFIG, Layout, SETTINGS, TOKENIZER, WEIGHTS};
use crate::{Model, ModelError};

/// How far one file has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DownloadProgress {
    /// The file's path in the model.
    pub file: &'static str,
    /// The bytes that have arrived.
    pub done: u64,
    /// Its size, if the hub has said.
    pub total: Option<u64>,
}

/// A model that has been downloaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Downloaded {
    /// The commit that all its files are from, if the hub has said.
    pub commit: Option<String>,
    /// The SHA-256 of its weights, in hex.
    pub sha256: String,
}

/// A folder beside the model's, which one process at a time fills. Dropping it deletes the folder.
struct Staging {
    folder: PathBuf,
    _lock: File,
}

impl Hub {
    /// Downloads the main branch of `model`, such as `sentence-transformers/all-MiniLM-L6-v2`, and
    /// replaces `folder` with it. A model that cannot be run is refused before its weights are fetched.
    pub async fn download(
        &self,
        model: &str,
        folder: &Path,
        on_progress: impl Fn(DownloadProgress),
    ) -> Result<Downloaded, DownloadError> {
        let staging = Staging::beside(folder)?;
        let new = staging.folder.join("new");
        // The first answer names a commit, so that a push meanwhile cannot mix two versions.
        let commit = self.fetch(model, "main", CONFIG, &new, &on_progress).await?.commit;
        let revision = commit.as_deref().unwrap_or("main");
        for file in SETTINGS {
            match self.fetch(model, revision, file, &new, &on_progress).await {
                Ok(_) | Err(DownloadError::Missing { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Layout::read(&new)?;
        self.fetch(model, revision, TOKENIZER, &new, &on_progress).await?;
        let sha256 = self.fetch(model, revision, WEIGHTS, &new, &on_progress).await?.sha256;

        let folder = folder.to_owned();
        let publishing = tokio::task::spawn_blocking(move || {
            Model::load(&new)?.embed_query("test")?;
            staging.publish(&new, &folder)
        });
        publishing.await.map_err(|error| ModelError::Inference(error.to_string()))??;
        Ok(Downloaded { commit, sha256 })
    }
}

impl Staging {
    fn beside(target: &Path) -> Result<Self, DownloadError> {
        let name = target.file_name().unwrap_or_default().display();
        let folder = target.with_file_name(format!(".{name}.partial"));
        let lock_path = target.with_file_name(format!(".{name}.lock"));
        let parent = target.parent().unwrap_or(target);
        plugwright_support::create_private_folder(parent).map_err(DownloadError::write(parent))?;
        let lock = File::create(&lock_path).map_err(DownloadError::write(&lock_path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(DownloadError::Busy),
            Err(TryLockError::Error(cause)) => return Err(DownloadError::write(&lock_path)(cause)),
        }
        // A download that was killed has left its files.
        ignore_missing(fs::remove_dir_all(&folder)).map_err(DownloadError::write(&folder))?;
        Ok(Self { folder, _lock: lock })
    }

    fn publish(self, new: &Path, target: &Path) -> Result<(), DownloadError> {
        let old = self.folder.join("old");
        ignore_missing(fs::rename(target, &old)).map_err(DownloadError::write(target))?;
        fs::rename(new, target).map_err(|cause| {
            // The first failure is the one to report, whether or not the old model can go back.
            let _ = fs::rename(&old, target);
            DownloadError::write(target)(cause)
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be deleted now is deleted by the next download.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn ignore_missing(result: std::io::Result<()>) -> std::io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
