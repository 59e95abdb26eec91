//! One download: its redirects, retries, limit and progress.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::{Duration, Instant};

use plugwright_manifest::text;
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue, LOCATION, RETRY_AFTER};

use super::{Download, WebAddress};
use crate::FetchError;
use crate::location::Location;

const MAX_REDIRECTS: usize = 10;
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const CONNECTION_HINT: &str = "check the connection, and `HTTPS_PROXY` if you need a proxy";
const REDIRECT_HINT: &str = "ask the address's owner to correct it";
const CERTIFICATE_HINT: &str = "add the certificate's issuer to the system's trusted roots, or name its file in `SSL_CERT_FILE`";

enum AttemptError {
    /// Worth a retry, after the server's `Retry-After` if there is one.
    Transient(FetchError, Option<Duration>),
    Permanent(FetchError),
}

impl AttemptError {
    fn into_error(self) -> FetchError {
        let (Self::Transient(error, _) | Self::Permanent(error)) = self;
        error
    }
}

impl Download<'_> {
    /// Downloads into an unnamed temporary file, which not even a killed process leaves behind.
    pub(crate) fn run(&self) -> Result<File, FetchError> {
        // The query is left out, because any of its parameters may be a secret.
        let url = self.address.url();
        let span = tracing::info_span!("download", host = url.host_str(), path = url.path());
        // The blocking client must not be used on a thread of an async runtime.
        std::thread::scope(|scope| {
            let download = || span.in_scope(|| self.with_retries());
            let thread = std::thread::Builder::new().spawn_scoped(scope, download);
            let joined = thread.map_err(|error| self.failed(error, CONNECTION_HINT))?.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn with_retries(&self) -> Result<File, FetchError> {
        let started = Instant::now();
        let mut retries_left = self.fetcher.retries;
        let mut delay = self.fetcher.first_delay;
        loop {
            tracing::info!(retries_left, "downloading");
            match self.request().and_then(|response| self.save(response)) {
                Ok(file) => {
                    tracing::info!(elapsed = ?started.elapsed(), "downloaded");
                    return Ok(file);
                }
                Err(AttemptError::Transient(error, retry_after)) if retries_left > 0 => {
                    (self.progress)(&format!("{error}; trying again"));
                    std::thread::sleep(retry_after.unwrap_or(delay).min(MAX_RETRY_DELAY));
                    retries_left -= 1;
                    delay = delay.saturating_mul(2);
                }
                Err(failure) => return Err(failure.into_error()),
            }
        }
    }

    fn request(&self) -> Result<Response, AttemptError> {
        let mut address = self.address.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&address)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            tracing::debug!(host = address.host(), status = status.as_u16(), "response");
            if status.is_redirection()
                && let Some(location) = header(LOCATION)
            {
                address = self.redirected(&address, location).map_err(AttemptError::Permanent)?;
                continue;
            }
            let refused =
                FetchError::Status { address: self.address.to_string(), status: status.as_u16() };
            return match status.as_u16() {
                200 | 203 => Ok(response),
                408 | 425 | 429 | 500 | 502..=504 => {
                    let seconds = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                    Err(AttemptError::Transient(refused, seconds.map(Duration::from_secs)))
                }
                _ => Err(AttemptError::Permanent(refused)),
            };
        }
        let cause = format!("it redirects more than {MAX_REDIRECTS} times");
        Err(AttemptError::Permanent(self.failed(cause, REDIRECT_HINT)))
    }

    fn redirected(&self, from: &WebAddress, location: &str) -> Result<WebAddress, FetchError> {
        let refused = |cause: String| self.failed(cause, REDIRECT_HINT);
        let to = from
            .join(location)
            .map_err(|error| refused(format!("its redirect is refused: {error}")))?;
        if Location::of_address(&to) < Location::of_address(from) {
            return Err(refused(format!("it redirects to this machine, at `{to}`")));
        }
        Ok(to)
    }

    fn send(&self, address: &WebAddress) -> Result<Response, AttemptError> {
        let network = self.fetcher.variables.network();
        let client = self.fetcher.clients.get(address, self.fetcher.stall_timeout, network);
        let client =
            client.map_err(|error| AttemptError::Permanent(self.classify(&error).into_error()))?;
        let mut request = client.get(address.without_user()).header(ACCEPT, self.accept);
        if let Some(credential) = self.credential(address) {
            let mut value = HeaderValue::from_str(&credential).map_err(|_| {
                let cause = "its credential is not valid in a header";
                AttemptError::Permanent(self.failed(cause, CONNECTION_HINT))
            })?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        request.send().map_err(|error| self.classify(&error.without_url()))
    }

    fn credential(&self, address: &WebAddress) -> Option<String> {
        let is_at = |other: &WebAddress| other.url().origin() == address.url().origin();
        let mut credential = address.authorization();
        if is_at(self.address) {
            credential = credential.or(self.address.authorization()).or(self.authorization.clone());
        }
        let marketplace = self.fetcher.marketplace.as_ref().filter(|catalog| is_at(catalog));
        credential.or_else(|| marketplace?.authorization())
    }

    fn save(&self, mut response: Response) -> Result<File, AttemptError> {
        let disk = |error| AttemptError::Permanent(FetchError::disk(self.folder, error));
        let too_large = || {
            let address = self.address.to_string();
            AttemptError::Permanent(FetchError::TooLarge { address, limit: self.limit })
        };
        let total = response.content_length();
        if total.is_some_and(|total| total > self.limit) {
            return Err(too_large());
        }
        let mut file = tempfile::tempfile_in(self.folder).map_err(disk)?;
        let mut buffer = vec![0; 64 << 10];
        let mut received = 0;
        let mut last_shown: Option<Instant> = None;
        loop {
            let count = response.read(&mut buffer).map_err(|error| self.classify(&error))?;
            received += count as u64;
            if received > self.limit {
                return Err(too_large());
            }
            file.write_all(&buffer[..count]).map_err(disk)?;
            if count == 0 || last_shown.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL) {
                last_shown = Some(Instant::now());
                (self.progress)(&progress_line(received, total));
            }
            if count == 0 {
                return file.rewind().map(|()| file).map_err(disk);
            }
        }
    }

    fn classify(&self, error: &(dyn Error + 'static)) -> AttemptError {
        let inner = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        let client =
            inner.map_or(error.downcast_ref(), |inner| inner.downcast_ref::<reqwest::Error>());
        let cause = if client.is_some_and(reqwest::Error::is_timeout) {
            format!("nothing arrived for {:?}", self.fetcher.stall_timeout)
        } else {
            root_cause(error)
        };
        // reqwest 0.13 has no typed error for a rejected certificate.
        if cause.contains("certificate") {
            AttemptError::Permanent(self.failed(cause, CERTIFICATE_HINT))
        } else {
            AttemptError::Transient(self.failed(cause, CONNECTION_HINT), None)
        }
    }

    fn failed(&self, cause: impl ToString, hint: &'static str) -> FetchError {
        let cause = text::printable(&cause.to_string()).into_owned();
        FetchError::Download { address: self.address.to_string(), cause, hint }
    }
}

/// The innermost cause. The outer ones say little, and may quote the whole address.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last();
    text::without_credentials(&innermost.unwrap_or(error).to_string())
}

fn progress_line(received: u64, total: Option<u64>) -> String {
    let size = |bytes: u64| {
        if bytes < 1 << 20 {
            format!("{} KiB", bytes.div_ceil(1 << 10))
        } else {
            format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
        }
    };
    match total {
        Some(total @ 1..) => {
            let percent = received * 100 / total;
            format!("Downloading: {percent}% ({} of {})", size(received), size(total))
        }
        _ => format!("Downloading: {}", size(received)),
    }
}
