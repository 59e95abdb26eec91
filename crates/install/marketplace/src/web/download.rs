//! One download: its redirects, retries, limit and progress.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use plugwright_manifest::text;
use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue, LOCATION, RETRY_AFTER};

use super::WebAddress;
use crate::location::Location;
use crate::{FetchError, Fetcher};

const MOST_REDIRECTS: usize = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Download<'a> {
    pub(crate) fetcher: &'a Fetcher,
    pub(crate) address: &'a WebAddress,
    /// Sent to the address's own origin, and to no other.
    pub(crate) authorization: Option<String>,
    pub(crate) accept: &'static str,
    pub(crate) limit: u64,
    /// Where the file lies while it is open.
    pub(crate) folder: &'a Path,
    pub(crate) progress: &'a (dyn Fn(&str) + Sync),
}

enum Failure {
    /// Worth another try, after the pause that the server asks for.
    Passing(FetchError, Option<Duration>),
    Final(FetchError),
}

impl Download<'_> {
    /// The content, in a file without a name, so that not even a killed process leaves it behind.
    pub(crate) fn run(&self) -> Result<File, FetchError> {
        // The blocking client must not be used on a thread of an async runtime.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || self.with_retries());
            let joined = thread.map_err(|error| self.failed(error.to_string()))?.join();
            joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn with_retries(&self) -> Result<File, FetchError> {
        let (mut left, mut pause) = (self.fetcher.retries, self.fetcher.first_pause);
        loop {
            match self.request().and_then(|response| self.save(response)) {
                Ok(file) => return Ok(file),
                Err(Failure::Passing(error, asked)) if left > 0 => {
                    (self.progress)(&format!("{error}; trying again"));
                    std::thread::sleep(asked.unwrap_or(pause).min(LONGEST_PAUSE));
                    (left, pause) = (left - 1, pause.saturating_mul(2));
                }
                Err(Failure::Passing(error, _) | Failure::Final(error)) => return Err(error),
            }
        }
    }

    fn request(&self) -> Result<Response, Failure> {
        let mut address = self.address.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(&address)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
                address = self.redirected(&address, location).map_err(Failure::Final)?;
                continue;
            }
            let refused =
                FetchError::Status { address: self.address.to_string(), status: status.as_u16() };
            return match status.as_u16() {
                200 | 203 => Ok(response),
                408 | 425 | 429 | 500 | 502..=504 => {
                    let seconds = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                    Err(Failure::Passing(refused, seconds.map(Duration::from_secs)))
                }
                _ => Err(Failure::Final(refused)),
            };
        }
        Err(Failure::Final(self.failed(format!("it redirects more than {MOST_REDIRECTS} times"))))
    }

    fn redirected(&self, from: &WebAddress, location: &str) -> Result<WebAddress, FetchError> {
        let to = from
            .join(location)
            .map_err(|error| self.failed(format!("its redirect is refused: {error}")))?;
        if Location::of_address(&to) < Location::of_address(from) {
            return Err(self.failed(format!("it redirects to this machine, at `{to}`")));
        }
        Ok(to)
    }

    fn send(&self, address: &WebAddress) -> Result<Response, Failure> {
        // The blocking client applies its time-out to each wait, and not to their sum.
        let mut builder = Client::builder()
            .user_agent(concat!("plugwright/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .timeout(self.fetcher.stall_timeout);
        if address.url().scheme() == "http" {
            // Plain HTTP must stay on this machine, and needs no certificates.
            builder = builder.no_proxy().tls_certs_only([]);
        }
        let client =
            builder.build().map_err(|error| Failure::Final(self.failed(causes(&error))))?;
        let mut request = client.get(address.without_user()).header(ACCEPT, self.accept);
        if let Some(credential) = self.credential(address) {
            let mut value = HeaderValue::from_str(&credential).map_err(|_| {
                Failure::Final(self.failed("its credential is not valid in a header".to_owned()))
            })?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        request.send().map_err(|error| self.interrupted(&error.without_url()))
    }

    fn credential(&self, address: &WebAddress) -> Option<String> {
        let is_at = |other: &WebAddress| other.url().origin() == address.url().origin();
        let own = || self.address.authorization().or_else(|| self.authorization.clone());
        let of_marketplace =
            || self.fetcher.marketplace.as_ref().filter(|home| is_at(home))?.authorization();
        address.authorization().or_else(|| is_at(self.address).then(own)?).or_else(of_marketplace)
    }

    fn save(&self, mut response: Response) -> Result<File, Failure> {
        let disk = |error| Failure::Final(FetchError::disk(self.folder, error));
        let too_large = || {
            Failure::Final(FetchError::TooLarge {
                address: self.address.to_string(),
                limit: self.limit,
            })
        };
        let total = response.content_length();
        if total.is_some_and(|total| total > self.limit) {
            return Err(too_large());
        }
        let mut file = tempfile::tempfile_in(self.folder).map_err(disk)?;
        let (mut buffer, mut received) = (vec![0; 64 << 10], 0);
        let mut last_shown: Option<Instant> = None;
        loop {
            let count = response.read(&mut buffer).map_err(|error| self.interrupted(&error))?;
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

    fn interrupted(&self, error: &(dyn Error + 'static)) -> Failure {
        let inner = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        let client =
            inner.map_or(error.downcast_ref(), |inner| inner.downcast_ref::<reqwest::Error>());
        let cause = match client.is_some_and(reqwest::Error::is_timeout) {
            true => format!("nothing arrived for {:?}", self.fetcher.stall_timeout),
            false => causes(error),
        };
        match cause.contains("certificate") {
            true => Failure::Final(self.failed(cause)),
            false => Failure::Passing(self.failed(cause), None),
        }
    }

    fn failed(&self, cause: String) -> FetchError {
        FetchError::Download {
            address: self.address.to_string(),
            cause: text::printable(&cause).into_owned(),
        }
    }
}

/// The innermost cause. The outer ones say little, and may quote the whole address.
fn causes(error: &(dyn Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source()).last();
    text::without_credentials(&innermost.unwrap_or(error).to_string())
}

fn progress_line(received: u64, total: Option<u64>) -> String {
    let size = |bytes: u64| match bytes < 1 << 20 {
        true => format!("{} KiB", bytes.div_ceil(1 << 10)),
        false => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
    };
    match total.filter(|total| *total > 0) {
        Some(total) => format!(
            "Downloading: {}% ({} of {})",
            received * 100 / total,
            size(received),
            size(total)
        ),
        None => format!("Downloading: {}", size(received)),
    }
}
