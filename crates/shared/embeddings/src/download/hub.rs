//! Fetches one file of a model, by the same requests as the `huggingface_hub` client.

use std::path::{Path, PathBuf};
use std::time::Duration;

use plugwright_manifest::address::is_secure_address;
use plugwright_manifest::network::NetworkSettings;
use plugwright_support::http::{ClientConfig, Clients, describe};
use reqwest::header::{ETAG, LOCATION};
use reqwest::{Method, Response, Url};
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::{DownloadError, DownloadProgress};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const MAX_FILE_BYTES: u64 = 4 << 30;
/// The length in hex of a Git object's id, and of the SHA-256 that names a large file.
const GIT_ID_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;

/// Hugging Face, or a mirror of it.
pub struct Hub {
    endpoint: Url,
    token: Option<String>,
    /// How long the hub may stay silent.
    timeout: Duration,
    network: NetworkSettings,
    clients: Clients,
}

/// A file that has arrived and matches its checksum.
pub(super) struct Fetched {
    pub(super) commit: Option<String>,
    pub(super) sha256: String,
}

/// What the answers for one file said of it.
#[derive(Default)]
struct Stated {
    commit: Option<String>,
    checksum: Option<String>,
}

impl Hub {
    /// Reads `HF_ENDPOINT`, `HF_TOKEN`, `HF_HUB_DOWNLOAD_TIMEOUT` and the variables for proxies and
    /// certificates through `lookup`. Without `HF_TOKEN` it takes the token that `hf auth login` saved.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, DownloadError> {
        let variable = |name: &str| lookup(name).filter(|value| !value.trim().is_empty());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.to_owned());
        let endpoint = Url::parse(&format!("{}/", endpoint.trim().trim_end_matches('/')));
        let endpoint = endpoint.ok().filter(is_secure_address).ok_or(DownloadError::Endpoint)?;
        let saved_token = || std::fs::read_to_string(token_file(variable)?).ok();
        let token = variable("HF_TOKEN").or_else(saved_token);
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.trim().parse().ok());
        Ok(Self {
            endpoint,
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            timeout: seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            network: NetworkSettings::from_variables(&lookup),
            clients: Clients::new(ClientConfig::default()),
        })
    }

    /// Saves `file` of the model at `revision` under `folder`.
    pub(super) async fn fetch(
        &self,
        model: &str,
        revision: &str,
        file: &'static str,
        folder: &Path,
        on_progress: &impl Fn(DownloadProgress),
    ) -> Result<Fetched, DownloadError> {
        let failed = |cause: &str| DownloadError::Transfer { file, cause: cause.to_owned() };
        let url = |revision: &str| {
            let url = self.endpoint.join(&format!("{model}/resolve/{revision}/{file}"));
            url.map_err(|_| DownloadError::Endpoint)
        };
        // Some mirrors describe a file only in their answer to HEAD.
        let (_, stated) = self.request(Method::HEAD, url(revision)?, file).await?;
        let expected = stated.checksum.ok_or_else(|| failed("the hub gave no checksum"))?;
        let revision = stated.commit.as_deref().unwrap_or(revision);
        let (mut response, _) = self.request(Method::GET, url(revision)?, file).await?;

        let path = folder.join(file);
        let parent = path.parent().unwrap_or(folder);
        tokio::fs::create_dir_all(parent).await.map_err(DownloadError::write(parent))?;
        let mut output =
            tokio::fs::File::create(&path).await.map_err(DownloadError::write(&path))?;
        let mut progress = DownloadProgress { file, done: 0, total: response.content_length() };
        let mut hasher = Sha256::new();
        on_progress(progress);
        while let Some(chunk) = self.in_time(file, response.chunk()).await? {
            progress.done += chunk.len() as u64;
            if progress.done > MAX_FILE_BYTES {
                return Err(failed("it is over the limit of 4 GiB"));
            }
            hasher.update(&chunk);
            output.write_all(&chunk).await.map_err(DownloadError::write(&path))?;
            on_progress(progress);
        }
        // Tokio writes in the background, and only a flush reports a failure of the last write.
        output.flush().await.map_err(DownloadError::write(&path))?;
        output.sync_all().await.map_err(DownloadError::write(&path))?;

        let sha256 = hex::encode(hasher.finalize());
        let found = if expected.len() == GIT_ID_LENGTH {
            git_blob_id(&tokio::fs::read(&path).await.map_err(DownloadError::write(&path))?)
        } else {
            sha256.clone()
        };
        if found != expected {
            return Err(DownloadError::Checksum { file, expected, found });
        }
        Ok(Fetched { commit: stated.commit, sha256 })
    }

    /// Follows redirects by hand, since the checksum is in the hub's own answer, and the token must not
    /// reach the storage that the hub redirects to.
    async fn request(
        &self,
        method: Method,
        mut url: Url,
        file: &'static str,
    ) -> Result<(Response, Stated), DownloadError> {
        let failed = |cause: String| DownloadError::Transfer { file, cause };
        let mut stated = Stated::default();
        for _ in 0..=MAX_REDIRECTS {
            let client = self.clients.client_for(&url, &self.network).await;
            let mut request = client
                .map_err(|error| failed(error.to_string()))?
                .request(method.clone(), url.clone());
            if let Some(token) = &self.token
                && url.origin() == self.endpoint.origin()
            {
                request = request.bearer_auth(token);
            }
            let response = self.in_time(file, request.send()).await?;
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            stated.commit = stated.commit.or_else(|| hex_id(header("x-repo-commit")?));
            stated.checksum = stated.checksum.or_else(|| hex_id(header("x-linked-etag")?));
            match response.status().as_u16() {
                200 => {
                    stated.checksum = stated.checksum.or_else(|| hex_id(header(ETAG.as_str())?));
                    return Ok((response, stated));
                }
                301..=308 if method == Method::HEAD && stated.checksum.is_some() => {
                    return Ok((response, stated));
                }
                301 | 302 | 303 | 307 | 308 => {
                    let next = header(LOCATION.as_str()).and_then(|place| url.join(place).ok());
                    url = next.filter(is_secure_address).ok_or_else(|| {
                        failed("the hub redirects to an address that is not HTTPS".to_owned())
                    })?;
                }
                404 => return Err(DownloadError::Missing { file }),
                status @ (401 | 403) => return Err(DownloadError::Refused { status }),
                status => return Err(failed(format!("the hub answers {status}"))),
            }
        }
        Err(failed("there are too many redirects".to_owned()))
    }

    async fn in_time<T>(
        &self,
        file: &'static str,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, DownloadError> {
        let cause = match tokio::time::timeout(self.timeout, step).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => describe(error),
            Err(_) => format!("the hub was silent for {} s", self.timeout.as_secs()),
        };
        Err(DownloadError::Transfer { file, cause })
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Hub").finish_non_exhaustive()
    }
}

fn token_file(variable: impl Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let cache = || {
        let in_home = || Some(path("HOME").or_else(|| path("USERPROFILE"))?.join(".cache"));
        path("XDG_CACHE_HOME").or_else(in_home)
    };
    let hub_home = || path("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    path("HF_TOKEN_PATH").or_else(|| Some(hub_home()?.join("token")))
}

/// The hash in a header, which may be a quoted or weak entity tag.
fn hex_id(value: &str) -> Option<String> {
    let id = value.trim_start_matches("W/").trim_matches('"');
    let is_hash = [GIT_ID_LENGTH, SHA256_LENGTH].contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { Some(id.to_ascii_lowercase()) } else { None }
}

/// The hub names a small file as Git does.
fn git_blob_id(content: &[u8]) -> String {
    let header = format!("blob {}\0", content.len());
    hex::encode(Sha1::new().chain_update(header).chain_update(content).finalize())
}
