//! Why a login failed.

use rmcp::transport::AuthError;

use crate::reporter::causes;

/// A cause that goes on from "cannot be logged in to:", and what to try.
pub(super) struct LoginError {
    pub(super) cause: String,
    pub(super) hint: Option<&'static str>,
}

impl LoginError {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: None }
    }

    pub(super) fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

impl From<AuthError> for LoginError {
    fn from(error: AuthError) -> Self {
        Self::new(causes(&error))
    }
}
