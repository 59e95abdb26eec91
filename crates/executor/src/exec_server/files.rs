//! The `fs/` methods. Every request of a batch is sent before the first answer is awaited.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use plugwright_manifest::{EntryKind, ReadError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::connection::Session;
use super::inbox::RpcError;
use super::{ExecServer, uri};
use crate::file_system::{entry_kind, within_limit};
use crate::{Answers, EnvironmentError, EnvironmentPath, ExecutorFileSystem, FileMetadata};

const NOT_FOUND: i64 = -32004;
const MAX_METADATA_BATCH: usize = 1024;
/// As much as discovery searches under one root.
const MAX_WALK_FOLDERS: usize = 2_000;
const MAX_WALK_ENTRIES: usize = 20_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    is_directory: bool,
    is_file: bool,
    size: u64,
}

#[derive(Deserialize)]
struct MetadataBatch {
    results: Vec<Result<Metadata, RpcError>>,
}

#[derive(Deserialize)]
struct Entries<T> {
    entries: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DirectoryEntry {
    file_name: String,
    is_directory: bool,
    is_file: bool,
}

#[derive(Deserialize)]
struct WalkEntry {
    path: String,
    kind: String,
}

#[derive(Deserialize)]
struct CanonicalPath {
    path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Contents {
    data_base64: String,
}

impl From<Metadata> for FileMetadata {
    fn from(metadata: Metadata) -> Self {
        Self::new(entry_kind(metadata.is_directory, metadata.is_file), metadata.size)
    }
}

impl From<RpcError> for ReadError {
    fn from(error: RpcError) -> Self {
        match error.message.as_str() {
            _ if error.code == NOT_FOUND => Self::NotFound,
            message if message.starts_with("Not a directory") => Self::NotAFolder,
            message if message.ends_with("is not a file") => Self::NotAFile,
            _ => Self::Other(error.reason()),
        }
    }
}

impl Session {
    async fn each<Answer: DeserializeOwned, T>(
        &self,
        method: &str,
        paths: &[EnvironmentPath],
        convert: impl Fn(Answer) -> Result<T, ReadError>,
    ) -> Answers<T> {
        let send = |path| self.connection.send(method, json!({"path": uri::encode(path)}));
        let mut answers = Vec::with_capacity(paths.len());
        for reply in paths.iter().map(send).collect::<Vec<_>>() {
            let answer = self.connection.receive(reply).await?;
            answers.push(answer.map_err(ReadError::from).and_then(&convert));
        }
        Ok(answers)
    }
}

#[async_trait]
impl ExecutorFileSystem for ExecServer {
    async fn working_folder(&self) -> Result<EnvironmentPath, EnvironmentError> {
        Ok(self.session().await?.cwd.clone())
    }

    async fn metadata(&self, paths: &[EnvironmentPath]) -> Answers<FileMetadata> {
        let session = self.session().await?;
        if !session.has_metadata_batch {
            return session.each("fs/getMetadata", paths, |found: Metadata| Ok(found.into())).await;
        }
        let connection = &session.connection;
        let mut replies = Vec::new();
        for batch in paths.chunks(MAX_METADATA_BATCH) {
            let uris: Vec<_> = batch.iter().map(uri::encode).collect();
            replies.push((
                batch.len(),
                connection.send("fs/getMetadataBatch", json!({"paths": uris})),
            ));
        }
        let mut answers = Vec::with_capacity(paths.len());
        for (count, reply) in replies {
            match connection.receive::<MetadataBatch>(reply).await? {
                Ok(batch) if batch.results.len() != count => return Err(connection.malformed()),
                Ok(batch) => {
                    answers.extend(batch.results.into_iter().map(|found| Ok(found?.into())))
                }
                Err(error) => answers.extend(vec![Err(error.into()); count]),
            }
        }
        Ok(answers)
    }

    async fn canonicalize(&self, paths: &[EnvironmentPath]) -> Answers<EnvironmentPath> {
        let session = self.session().await?;
        let decode = |real: CanonicalPath| {
            uri::decode(session.cwd.style(), &real.path)
                .ok_or_else(|| ReadError::Other("its real path is not a Unicode file URI".into()))
        };
        session.each("fs/canonicalize", paths, decode).await
    }

    async fn list(&self, folders: &[EnvironmentPath]) -> Answers<Vec<(String, EntryKind)>> {
        let entry = |entry: DirectoryEntry| {
            (entry.file_name, entry_kind(entry.is_directory, entry.is_file))
        };
        let entries =
            |listing: Entries<DirectoryEntry>| Ok(listing.entries.into_iter().map(entry).collect());
        self.session().await?.each("fs/readDirectory", folders, entries).await
    }

    async fn read(&self, files: &[EnvironmentPath], limit: u64) -> Answers<Vec<u8>> {
        let decode = |contents: Contents| match BASE64_STANDARD.decode(contents.data_base64) {
            Ok(bytes) => within_limit(bytes, limit),
            Err(_) => Err(ReadError::Other("the exec-server sent it in broken base64".into())),
        };
        self.session().await?.each("fs/readFile", files, decode).await
    }

    fn is_distant(&self) -> bool {
        true
    }

    async fn walk(
        &self,
        folder: &EnvironmentPath,
        depth: usize,
    ) -> Result<Vec<(EnvironmentPath, EntryKind)>, EnvironmentError> {
        let session = self.session().await?;
        let options = json!({
            "maxDepth": depth,
            "maxDirectories": MAX_WALK_FOLDERS,
            "maxEntries": MAX_WALK_ENTRIES,
            "followDirectorySymlinks": false,
        });
        let params = json!({"path": uri::encode(folder), "options": options});
        let reply = session.connection.send("fs/walk", params);
        // An error is ignored here, since listing the folders later reports its cause.
        let walked = session.connection.receive::<Entries<WalkEntry>>(reply).await?;
        let entries = walked.into_iter().flat_map(|walked| walked.entries);
        Ok(Vec::from_iter(entries.filter_map(|WalkEntry { path, kind }| {
            Some((
                uri::decode(folder.style(), &path)?,
                entry_kind(kind == "directory", kind == "file"),
            ))
        })))
    }
}
