//! The one shape in which every call ends.

use std::fmt;
use std::time::Instant;

use plugwright_manifest::{Diagnostic, text};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

const MAX_ERROR_NAME_BYTES: usize = 64;
const MAX_MESSAGE_CHARACTERS: usize = 2000;

/// The result of a call, whether it succeeded or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ServiceCallResult {
    /// The capability that was asked for.
    pub capability_id: String,
    /// How the call ended.
    pub status: ServiceCallStatus,
    /// The service's `data`; `null` on failure.
    pub output: Value,
    /// How long the call took, with any start of the service.
    pub duration_ms: u64,
    /// The W3C trace id that the service was given.
    pub trace_id: String,
    /// Why it failed, on one printable line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// How a call ended. It is shown and serialised as `SUCCESS`, `NOT_FOUND` and so on.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ServiceCallStatus {
    /// The service answered, and its answer is valid.
    Success,
    /// No plugin has the capability, or more than one has.
    NotFound,
    /// The plugin is not trusted.
    Untrusted,
    /// The installed version is not the wanted one.
    VersionMismatch,
    /// The request is malformed, or its parameters fail `input_schema`.
    InvalidInput,
    /// The service is unhealthy, or cannot be started or reached.
    Degraded,
    /// There is no token for its audience, or it refused the token.
    AuthFailed,
    /// It did not answer in time.
    Timeout,
    /// The request or the answer is over 128 KiB.
    PayloadTooLarge,
    /// The answer is malformed, or fails `output_schema`.
    InvalidOutput,
    /// A hook or the host's approval kept the call from the service.
    Blocked,
    /// The service failed. This is what follows `PLUGIN_`, such as `DEVICE_OFFLINE`.
    #[serde(untagged, deserialize_with = "plugin_error")]
    Plugin(String),
}

fn plugin_error<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let status = String::deserialize(deserializer)?;
    status
        .strip_prefix("PLUGIN_")
        .map(str::to_owned)
        .ok_or_else(|| serde::de::Error::custom("unknown status"))
}

impl ServiceCallResult {
    /// Whether its status is `SUCCESS`.
    pub fn is_success(&self) -> bool {
        self.status == ServiceCallStatus::Success
    }
}

impl ServiceCallStatus {
    /// Turns a service's own words, such as `device offline`, into a status.
    pub(crate) fn plugin(error: &str) -> Self {
        let words: Vec<_> = error
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let mut name = words.join("_").to_ascii_uppercase();
        name.truncate(MAX_ERROR_NAME_BYTES);
        Self::Plugin(if name.is_empty() { "ERROR" } else { name.trim_end_matches('_') }.to_owned())
    }
}

impl fmt::Display for ServiceCallStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Plugin(name) => return formatter.pad(&format!("PLUGIN_{name}")),
            Self::Success => "SUCCESS",
            Self::NotFound => "NOT_FOUND",
            Self::Untrusted => "UNTRUSTED",
            Self::VersionMismatch => "VERSION_MISMATCH",
            Self::InvalidInput => "INVALID_INPUT",
            Self::Degraded => "DEGRADED",
            Self::AuthFailed => "AUTH_FAILED",
            Self::Timeout => "TIMEOUT",
            Self::PayloadTooLarge => "PAYLOAD_TOO_LARGE",
            Self::InvalidOutput => "INVALID_OUTPUT",
            Self::Blocked => "BLOCKED",
        })
    }
}

impl Serialize for ServiceCallStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Why a call did not succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CallError {
    pub(crate) status: ServiceCallStatus,
    pub(crate) message: String,
}

impl CallError {
    pub(crate) fn new(status: ServiceCallStatus, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self {
            status,
            message: text::printable(&text::shorten(&message, MAX_MESSAGE_CHARACTERS)).into_owned(),
        }
    }

    pub(crate) fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(ServiceCallStatus::Degraded, message)
    }

    /// A result has no field for a hint, so the hint joins the message.
    pub(crate) fn of(status: ServiceCallStatus, diagnostic: &Diagnostic) -> Self {
        match diagnostic.hint() {
            Some(hint) => Self::new(status, format!("{}; {hint}", diagnostic.message())),
            None => Self::new(status, diagnostic.message()),
        }
    }
}

impl From<Diagnostic> for CallError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::of(ServiceCallStatus::Degraded, &diagnostic)
    }
}

/// The W3C trace id and the start time of a call.
pub(crate) struct Trace {
    pub(crate) id: String,
    started_at: Instant,
}

impl Trace {
    pub(crate) fn begin() -> Self {
        Self { id: format!("{:032x}", fastrand::u128(1..)), started_at: Instant::now() }
    }

    /// The value of the `traceparent` header.
    pub(crate) fn parent(&self) -> String {
        format!("00-{}-{:016x}-01", self.id, fastrand::u64(1..))
    }

    pub(crate) fn end(
        self,
        capability_id: String,
        outcome: Result<Value, CallError>,
    ) -> ServiceCallResult {
        let (status, output, message) = match outcome {
            Ok(output) => (ServiceCallStatus::Success, output, None),
            Err(failure) => (failure.status, Value::Null, Some(failure.message)),
        };
        let duration_ms = self.started_at.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        tracing::debug!(capability = ?capability_id, succeeded = message.is_none(), duration_ms, "service call ended");
        ServiceCallResult { capability_id, status, output, duration_ms, trace_id: self.id, message }
    }
}
