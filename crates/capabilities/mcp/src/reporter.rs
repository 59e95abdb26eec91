//! Turns what goes wrong with one server into diagnostics without secrets.

use parking_lot::Mutex;
use std::error::Error;
use std::time::Duration;

use plugwright_manifest::{Code, Remedy, text};
use plugwright_registry::{Diagnostic, ExtensionContext, McpError};
use plugwright_support::Redactor;

use crate::codes;

const MAX_NOTES: usize = 16;
const MAX_QUOTED_CHARACTERS: usize = 2000;

/// Why a request has no answer.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The connection has ended.
    Closed,
    TimedOut(Duration),
    /// The server answered with a JSON-RPC error.
    Refused(McpError),
    /// The server needs an answer that the host cannot give, for this reason.
    Unanswered(String),
    /// Any other HTTP status that is no success.
    Status {
        status: http::StatusCode,
        body: String,
    },
    /// HTTP 401.
    Unauthorized,
    /// HTTP 403, with the scope that is lacking.
    Forbidden(Option<String>),
    Unreachable(String),
    Malformed(String),
}

/// Why a request to a server has failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", diagnostic.message())]
#[non_exhaustive]
pub struct RequestError {
    /// The cause for a person or a model, with secrets masked.
    pub diagnostic: Diagnostic,
    /// The server's JSON-RPC error, if it answered with one. Secrets are masked here too.
    pub error: Option<McpError>,
}

impl From<Diagnostic> for RequestError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, error: None }
    }
}

impl From<RequestError> for Diagnostic {
    fn from(failure: RequestError) -> Self {
        failure.diagnostic
    }
}

pub(crate) struct Reporter {
    name: String,
    has_credentials: bool,
    redactor: Mutex<Redactor>,
    /// The scopes of the login, as they were at the last refusal.
    granted_scopes: Mutex<Vec<String>>,
    /// What happened in the background, for the next step that uses the server.
    notes: Mutex<Vec<Diagnostic>>,
}

impl Reporter {
    pub(crate) fn new(name: &str, redactor: Redactor, has_credentials: bool) -> Self {
        Self {
            name: name.to_owned(),
            has_credentials,
            redactor: Mutex::new(redactor),
            granted_scopes: Mutex::default(),
            notes: Mutex::default(),
        }
    }

    pub(crate) fn redactor(&self) -> Redactor {
        self.redactor.lock().clone()
    }

    pub(crate) fn set_granted_scopes(&self, scopes: Vec<String>) {
        *self.granted_scopes.lock() = scopes;
    }

    /// Whether the login has every scope in a list, so that another login would change nothing.
    fn is_granted(&self, scopes: &str) -> bool {
        let granted = self.granted_scopes.lock();
        !scopes.trim().is_empty()
            && scopes.split_whitespace().all(|scope| granted.iter().any(|known| known == scope))
    }

    pub(crate) fn hide(&self, secret: &str) {
        self.redactor.lock().add(secret);
    }

    /// A server's own text, fit for one line of a message.
    pub(crate) fn quote(&self, quoted: &str) -> String {
        text::printable(&text::one_line(&self.redactor.lock().redact(quoted))).into_owned()
    }

    /// A diagnostic that goes on from "the server `name`".
    pub(crate) fn diagnostic(&self, code: Code, predicate: &str) -> Diagnostic {
        let predicate = self.quote(predicate);
        Diagnostic::new(
            code,
            format!(
                "the server `{}` {}",
                self.name,
                text::shorten(&predicate, MAX_QUOTED_CHARACTERS)
            ),
        )
    }

    pub(crate) fn explain(&self, fault: &Fault) -> Diagnostic {
        let refused = |what: &str| {
            let hint = if self.has_credentials {
                "check the token that its declaration names".into()
            } else {
                Remedy::Login { server: self.name.clone() }.run()
            };
            self.diagnostic(codes::LOGIN_REQUIRED, what).with_hint(hint)
        };
        match fault {
            Fault::Closed => self.diagnostic(codes::SERVER_FAILED, "closed the connection"),
            Fault::TimedOut(limit) => self
                .diagnostic(
                    codes::TIMED_OUT,
                    &format!("did not answer within {} s", limit.as_secs_f64()),
                )
                .with_hint("raise its `tool_timeout_sec` if it needs longer"),
            Fault::Refused(error) => self.diagnostic(
                codes::REQUEST_FAILED,
                &format!("answered with error {}: {}", error.code, error.message),
            ),
            Fault::Unauthorized if self.has_credentials => {
                refused("refused its credentials (HTTP 401)")
            }
            Fault::Unauthorized => refused("needs a login (HTTP 401)"),
            Fault::Forbidden(Some(scope)) if self.is_granted(scope) => {
                let predicate = format!("refused a login that has the scope `{scope}` (HTTP 403)");
                self.diagnostic(codes::LOGIN_REQUIRED, &predicate)
                    .with_hint("ask the server's administrator to give your account access")
            }
            Fault::Forbidden(Some(scope)) => {
                refused(&format!("needs the scope `{scope}` (HTTP 403)"))
            }
            Fault::Forbidden(None) => refused("refused access (HTTP 403)"),
            Fault::Unanswered(cause) => self.diagnostic(
                codes::REQUEST_FAILED,
                &format!("needs input that it cannot be given: {cause}"),
            ),
            Fault::Status { status, body } => self.diagnostic(
                codes::SERVER_FAILED,
                &format!("cannot be reached: HTTP {status}: {body}"),
            ),
            Fault::Unreachable(cause) => {
                self.diagnostic(codes::SERVER_FAILED, &format!("cannot be reached: {cause}"))
            }
            Fault::Malformed(cause) => {
                self.diagnostic(codes::REQUEST_FAILED, &format!("gave an unusable answer: {cause}"))
            }
        }
    }

    pub(crate) fn request_error(&self, fault: Fault) -> RequestError {
        let diagnostic = self.explain(&fault);
        let Fault::Refused(mut error) = fault else { return diagnostic.into() };
        let redactor = self.redactor.lock();
        error.message = redactor.redact(&error.message);
        // If masking breaks the JSON, as when a secret is a number, the data is left out.
        error.data = error.data.and_then(|data| {
            serde_json::from_str(&redactor.redact_secrets_only(&data.to_string())).ok()
        });
        RequestError { diagnostic, error: Some(error) }
    }

    pub(crate) fn note(&self, note: Diagnostic) {
        let mut notes = self.notes.lock();
        if notes.len() < MAX_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn report_notes(&self, context: &ExtensionContext) {
        for note in std::mem::take(&mut *self.notes.lock()) {
            context.report(note);
        }
    }
}

/// An error and its sources on one line, without those that an outer message already quotes.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<String> = Vec::new();
    for cause in
        std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string)
    {
        if !messages.iter().any(|message| message.contains(&cause)) {
            messages.push(cause);
        }
    }
    messages.join(": ")
}
