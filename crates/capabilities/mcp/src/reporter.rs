//! Turns what goes wrong with one server into diagnostics without secrets.

use std::error::Error;
use std::sync::Mutex;
use std::time::Duration;

use plugwright_manifest::{Code, text};
use plugwright_registry::{Diagnostic, ExtensionContext};

use crate::secrets::Secrets;
use crate::{codes, lock};

const KEPT_NOTES: usize = 16;
const QUOTED_CHARACTERS: usize = 2000;

/// Why a request has no answer.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The connection has ended.
    Closed,
    TimedOut(Duration),
    /// The server answered with a JSON-RPC error.
    Refused(rmcp::ErrorData),
    /// HTTP 401.
    Unauthorized,
    /// HTTP 403, with the scope that is lacking.
    Forbidden(Option<String>),
    Unreachable(String),
    Malformed(String),
}

pub(crate) struct Reporter {
    name: String,
    has_credentials: bool,
    secrets: Mutex<Secrets>,
    /// What happened in the background, for the next step that uses the server.
    notes: Mutex<Vec<Diagnostic>>,
}

impl Reporter {
    pub(crate) fn new(name: &str, secrets: Secrets, has_credentials: bool) -> Self {
        Self {
            name: name.to_owned(),
            has_credentials,
            secrets: Mutex::new(secrets),
            notes: Mutex::default(),
        }
    }

    pub(crate) fn secrets(&self) -> Secrets {
        lock(&self.secrets).clone()
    }

    pub(crate) fn hide(&self, secret: &str) {
        lock(&self.secrets).add(secret);
    }

    /// A server's own text, fit for one line of a message.
    pub(crate) fn quote(&self, quoted: &str) -> String {
        text::printable(&text::one_line(&lock(&self.secrets).mask(quoted))).into_owned()
    }

    /// A diagnostic that goes on from "the server `name`".
    pub(crate) fn says(&self, code: Code, predicate: &str) -> Diagnostic {
        let predicate = self.quote(predicate);
        Diagnostic::new(
            code,
            format!("the server `{}` {}", self.name, text::shorten(&predicate, QUOTED_CHARACTERS)),
        )
    }

    pub(crate) fn explain(&self, fault: &Fault) -> Diagnostic {
        let refused = |what: &str| {
            let hint = match self.has_credentials {
                true => "check the token that its declaration names".to_owned(),
                false => format!("run `plugwright login {}`", self.name),
            };
            self.says(codes::LOGIN_REQUIRED, what).with_hint(hint)
        };
        match fault {
            Fault::Closed => self.says(codes::SERVER_FAILED, "closed the connection"),
            Fault::TimedOut(limit) => self
                .says(codes::TIMED_OUT, &format!("did not answer within {} s", limit.as_secs_f64()))
                .with_hint("raise its `tool_timeout_sec` if it needs longer"),
            Fault::Refused(error) => self.says(
                codes::REQUEST_FAILED,
                &format!("answered with error {}: {}", error.code.0, error.message),
            ),
            Fault::Unauthorized if self.has_credentials => {
                refused("refused its credentials (HTTP 401)")
            }
            Fault::Unauthorized => refused("needs a login (HTTP 401)"),
            Fault::Forbidden(Some(scope)) => {
                refused(&format!("needs the scope `{scope}` (HTTP 403)"))
            }
            Fault::Forbidden(None) => refused("refused access (HTTP 403)"),
            Fault::Unreachable(cause) => {
                self.says(codes::SERVER_FAILED, &format!("cannot be reached: {cause}"))
            }
            Fault::Malformed(cause) => {
                self.says(codes::REQUEST_FAILED, &format!("gave an unusable answer: {cause}"))
            }
        }
    }

    pub(crate) fn note(&self, note: Diagnostic) {
        let mut notes = lock(&self.notes);
        if notes.len() < KEPT_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub(crate) fn pass_notes(&self, context: &ExtensionContext) {
        std::mem::take(&mut *lock(&self.notes)).into_iter().for_each(|note| context.report(note));
    }
}

/// An error with its sources, each said once.
pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(error.source(), |&error| error.source());
    chain.map(ToString::to_string).fold(error.to_string(), |text, cause| {
        match text.contains(&cause) {
            true => text,
            false => format!("{text}: {cause}"),
        }
    })
}
