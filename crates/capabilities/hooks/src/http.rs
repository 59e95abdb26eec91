//! Handlers that post the event to an address.

use std::collections::BTreeMap;

use plugwright_registry::{Diagnostic, ExtensionContext, Origin};
use plugwright_support::http::{Clients, causes, describe};
use reqwest::header::HeaderValue;

use crate::answer::{MAX_REPLY_BYTES, Reply};
use crate::event::Payload;
use crate::failure::{HookError, RESOURCES_HINT};
use crate::{codes, expansion};

/// The address and headers of an `http` handler, before variables are expanded.
pub(crate) struct Target<'a> {
    pub(crate) url: &'a str,
    pub(crate) headers: &'a BTreeMap<String, String>,
    pub(crate) allowed_variables: &'a [String],
}

impl Target<'_> {
    pub(crate) async fn post(
        &self,
        clients: &Clients,
        context: &ExtensionContext,
        origin: &Origin,
        payload: &Payload,
    ) -> Result<Reply, HookError> {
        origin.require_trust()?;
        let url = self.expand(context, origin, self.url)?;
        let url = url::Url::parse(&url)
            .map_err(|error| failed(format!("its `url` is not an address: {error}")))?;
        let client = clients.client_for(&url, &context.network()).await;
        let client = client.map_err(|error| HookError::Internal(failed(error.to_string())))?;
        let mut request = client.post(url);
        for (name, value) in self.headers {
            let value =
                HeaderValue::from_str(self.expand(context, origin, &with_braces(value))?.trim());
            let mut value = value.map_err(|_| {
                failed(format!("its header `{name}` holds a line break or a control character"))
            })?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        let mut response = request.json(payload).send().await.map_err(transport_failure)?;
        let status = response.status();
        if !status.is_success() {
            let remark =
                if status.is_redirection() { ", and redirects are not followed" } else { "" };
            return Err(failed(format!("the server answered {status}{remark}")).into());
        }
        let mut output = Vec::new();
        while output.len() <= MAX_REPLY_BYTES
            && let Some(chunk) = response.chunk().await.map_err(transport_failure)?
        {
            output.extend_from_slice(&chunk);
        }
        Ok(Reply { output, ..Reply::default() })
    }

    /// Fills in the plugin's own options and the allowed variables. Any other variable is empty.
    fn expand(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
        text: &str,
    ) -> Result<String, Diagnostic> {
        expansion::expand(context, origin, text, self.allowed_variables, |_, default| {
            Some(default.unwrap_or_default().to_owned())
        })
    }
}

/// Spells `$NAME` as `${NAME}`.
fn with_braces(text: &str) -> String {
    let mut pieces = text.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let length =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        if piece.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            braced.extend(["${", &piece[..length], "}", &piece[length..]]);
        } else {
            braced.extend(["$", piece]);
        }
    }
    braced
}

fn transport_failure(error: reqwest::Error) -> HookError {
    if causes(&error).filter_map(|cause| cause.downcast_ref()).any(is_out_of_resources) {
        return HookError::Internal(failed(describe(error)).with_hint(RESOURCES_HINT));
    }
    HookError::Handler(failed(describe(error)))
}

fn is_out_of_resources(error: &std::io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        if let Some(Errno::MFILE | Errno::NFILE | Errno::NOBUFS) = Errno::from_io_error(error) {
            return true;
        }
    }
    error.kind() == std::io::ErrorKind::OutOfMemory
}

fn failed(cause: String) -> Diagnostic {
    Diagnostic::new(codes::HOOK_FAILED, cause)
}
