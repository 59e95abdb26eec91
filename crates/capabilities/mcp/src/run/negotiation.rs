//! Which ways of connecting are tried in which order, and whose failure is shown.

use std::time::Duration;

use http::StatusCode;
use plugwright_registry::McpError;
use rmcp::model::ErrorCode;

use crate::reporter::Fault;
use crate::thread::HttpProtocol;

/// An older server may leave an unknown method unanswered.
pub(super) const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    Initialize,
    /// `initialize` that names its version as protocol 2026-07-28 requires of every request, so that a
    /// server with only that protocol can refuse it by version.
    VersionedInitialize,
    Discover,
    /// `server/discover`, given up after [`PROBE_TIMEOUT`].
    Probe,
    /// `initialize` over the HTTP+SSE transport.
    Sse,
}

pub(super) struct Negotiation {
    /// The next attempt is the last.
    remaining: Vec<Attempt>,
    is_http: bool,
    is_sse_declared: bool,
    initialize: Option<Fault>,
    discover: Option<Fault>,
    sse: Option<Fault>,
}

impl Negotiation {
    /// `initialize` comes first, because many older programs end on an unknown method.
    pub(super) fn for_process() -> Self {
        Self::new(vec![Attempt::Discover, Attempt::Initialize])
    }

    /// A session comes first unless a peer has none. Without one, the Python SDK 2.4 fails every
    /// tool that calls `ctx.elicit`.
    pub(super) fn for_http(protocol: HttpProtocol, is_sse_declared: bool) -> Self {
        use Attempt::{Discover, Initialize, Probe, Sse, VersionedInitialize};
        let mut remaining = match protocol {
            HttpProtocol::Either => vec![Sse, Initialize, Discover, VersionedInitialize],
            HttpProtocol::WithSession => vec![Sse, Discover, Initialize],
            HttpProtocol::Stateless => vec![Sse, Discover, Initialize, Probe],
        };
        if is_sse_declared {
            remaining.rotate_left(1);
        }
        Self { is_http: true, is_sse_declared, ..Self::new(remaining) }
    }

    fn new(remaining: Vec<Attempt>) -> Self {
        Self {
            remaining,
            is_http: false,
            is_sse_declared: false,
            initialize: None,
            discover: None,
            sse: None,
        }
    }

    /// The next thing to try, or the failure to show if nothing is left.
    pub(super) fn next_attempt(&mut self) -> Result<Attempt, Fault> {
        while let Some(attempt) = self.remaining.pop() {
            let is_worthwhile = match attempt {
                Attempt::Initialize | Attempt::VersionedInitialize | Attempt::Probe => true,
                Attempt::Discover => {
                    matches!(self.discover, None | Some(Fault::TimedOut(_)))
                        && matches!(self.initialize, Some(Fault::Refused(_) | Fault::Status { .. }))
                }
                Attempt::Sse => {
                    self.is_sse_declared || self.initialize.as_ref().is_some_and(suggests_sse)
                }
            };
            if is_worthwhile {
                return Ok(attempt);
            }
        }
        Err(self.most_telling_fault())
    }

    /// Fails if no other way of connecting can help.
    pub(super) fn record(&mut self, attempt: Attempt, fault: Fault) -> Result<(), Fault> {
        let is_final = match fault {
            Fault::Unauthorized | Fault::Unreachable(_) | Fault::Forbidden(Some(_)) => true,
            // A firewall may forbid a method that it does not know.
            Fault::Forbidden(None) => attempt != Attempt::Probe,
            Fault::Closed => !self.is_http && attempt == Attempt::Initialize,
            _ => false,
        };
        if is_final {
            return Err(fault);
        }
        match attempt {
            Attempt::Initialize | Attempt::VersionedInitialize => self.initialize = Some(fault),
            Attempt::Discover | Attempt::Probe => self.discover = Some(fault),
            Attempt::Sse => self.sse = Some(fault),
        }
        Ok(())
    }

    fn most_telling_fault(&mut self) -> Fault {
        // A server that opened its stream is an HTTP+SSE server.
        let sse = self
            .sse
            .take_if(|fault| self.is_sse_declared || !matches!(fault, Fault::Status { .. }));
        match (sse, self.initialize.take(), self.discover.take()) {
            (Some(sse), ..) => sse,
            (_, Some(initialize), Some(discover)) if is_other_protocol(&discover) => initialize,
            (_, Some(initialize), Some(discover)) if is_other_protocol(&initialize) => discover,
            (_, Some(Fault::Status { .. }), Some(discover @ Fault::Refused(_))) => discover,
            (_, Some(Fault::Refused(mut initialize)), Some(Fault::Refused(discover))) => {
                if initialize.message != discover.message {
                    initialize.message += &format!("; to `server/discover`: {}", discover.message);
                }
                Fault::Refused(initialize)
            }
            (_, initialize, _) => initialize.unwrap_or(Fault::Closed),
        }
    }
}

/// Whether the refusal only says that the server speaks another protocol.
fn is_other_protocol(fault: &Fault) -> bool {
    let codes = [
        McpError::METHOD_NOT_FOUND,
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION.0,
        ErrorCode::HEADER_MISMATCH.0,
    ];
    matches!(fault, Fault::Refused(error) if codes.contains(&error.code))
}

/// The statuses on which the specification falls back to HTTP+SSE.
fn suggests_sse(fault: &Fault) -> bool {
    let statuses = [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED];
    matches!(fault, Fault::Status { status, .. } if statuses.contains(status))
}
