//! Handlers that post the event to an address.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::OnceLock;

use plugwright_manifest::syntax;
use plugwright_registry::{Diagnostic, ExtensionContext, Origin};
use reqwest::header::HeaderValue;
use reqwest::{Client, redirect};

use crate::answer::{MAX_REPLY_BYTES, Reply};
use crate::event::Payload;
use crate::failure::{Failure, RESOURCES_HINT};
use crate::{codes, expansion};

/// Clients are made on first use, because that reads the system's certificates.
#[derive(Default)]
pub(crate) struct Clients {
    loopback: OnceLock<Client>,
    other: OnceLock<Client>,
}

pub(crate) struct Target<'a> {
    pub(crate) url: &'a str,
    pub(crate) headers: &'a BTreeMap<String, String>,
    pub(crate) allowed_variables: &'a [String],
}

impl Clients {
    pub(crate) async fn post(
        &self,
        context: &ExtensionContext,
        origin: &Origin,
        target: Target<'_>,
        payload: &Payload,
    ) -> Result<Reply, Failure> {
        origin.require_trust()?;
        let url = target.expand(context, origin, target.url)?;
        let url = url::Url::parse(&url)
            .map_err(|error| failed(format!("its `url` is not an address: {error}")))?;
        let mut request = self.client(syntax::is_loopback_address(&url))?.post(url);
        for (name, value) in target.headers {
            let value =
                HeaderValue::from_str(target.expand(context, origin, &with_braces(value))?.trim());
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

    /// A failure is not kept, since its cause may pass.
    fn client(&self, is_loopback: bool) -> Result<Client, Failure> {
        let kept = if is_loopback { &self.loopback } else { &self.other };
        if let Some(client) = kept.get() {
            return Ok(client.clone());
        }
        let builder = Client::builder().redirect(redirect::Policy::none());
        let builder = if is_loopback { builder.no_proxy() } else { builder };
        let client = builder.build().map_err(|error| Failure::Ours(describe(error)))?;
        Ok(kept.get_or_init(|| client).clone())
    }
}

impl Target<'_> {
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
        match piece.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            true => braced.extend(["${", &piece[..length], "}", &piece[length..]]),
            false => braced.extend(["$", piece]),
        }
    }
    braced
}

fn transport_failure(error: reqwest::Error) -> Failure {
    if causes(&error).filter_map(|cause| cause.downcast_ref()).any(is_out_of_resources) {
        return Failure::Ours(describe(error).with_hint(RESOURCES_HINT));
    }
    Failure::Handler(describe(error))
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

/// The address is left out, since a webhook's is its secret.
fn describe(error: reqwest::Error) -> Diagnostic {
    let error = error.without_url();
    failed(causes(&error).map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |error| (*error).source())
}

fn failed(cause: String) -> Diagnostic {
    Diagnostic::new(codes::HOOK_FAILED, cause)
}
