//! The token that goes with a call.

use plugwright_manifest::{ServiceAuth, text};
use plugwright_registry::{ExtensionContext, Origin, Token};
use reqwest::header::HeaderValue;
use serde::Deserialize;

use crate::definition::Definition;
use crate::result::CallError;
use crate::{ServiceCallStatus, jwt};

/// `[services.tokens."<plugin id>"]`, for a host that has no tokens of its own.
#[derive(Deserialize)]
struct Configured {
    /// Stated by the user, so that a later revision cannot ask for the token under another audience.
    audience: String,
    variable: String,
}

/// The `Authorization` header, if the contract asks for one.
pub(crate) async fn bearer(
    context: &ExtensionContext,
    definition: &Definition,
) -> Result<Option<HeaderValue>, CallError> {
    let Some(auth) = &definition.contract.auth else { return Ok(None) };
    let provider = &auth.provider;
    let wanted = &auth.audience;
    let token = match context.token(&definition.origin, provider, wanted).await {
        Ok(Some(token)) => token,
        Ok(None) => configured(context, &definition.origin, auth)?,
        Err(failure) => return Err(CallError::of(ServiceCallStatus::AuthFailed, &failure)),
    };
    let given = token.audience();
    if given != wanted {
        return Err(failed(format!(
            "the token from `{provider}` is for the audience `{given}`, not `{wanted}`, so it was not sent"
        )));
    }
    let secret = token.secret().trim();
    definition.secrets.add_token(secret);
    if let Some(audience) = jwt::audience(secret)
        && !audience.contains(wanted)
    {
        let given = audience.join("`, `");
        return Err(failed(format!(
            "the token from `{provider}` is a JWT whose `aud` is `{}`, not `{wanted}`, so it was not sent",
            text::printable(&text::shorten(&given, 200))
        )));
    }
    let mut header = HeaderValue::try_from(format!("Bearer {secret}")).map_err(|_| {
        failed(format!("the token from `{provider}` has characters that a header cannot hold"))
    })?;
    header.set_sensitive(true);
    Ok(Some(header))
}

fn configured(
    context: &ExtensionContext,
    origin: &Origin,
    auth: &ServiceAuth,
) -> Result<Token, CallError> {
    let plugin = &origin.plugin;
    let provider = &auth.provider;
    let wanted = &auth.audience;
    let table = format!("`[services.tokens.\"{plugin}\"]`");
    let Configured { audience, variable } = context.setting(&["services", "tokens", plugin]).ok_or_else(|| {
        failed(format!(
            "there is no token from `{provider}` for the audience `{wanted}`; set `audience` and `variable` under {table} in `config.toml`"
        ))
    })?;
    // The name is left out, since a token is easily pasted in its place.
    let secret = context.plugin_variable(origin, &variable).filter(|secret| !secret.trim().is_empty()).ok_or_else(|| {
        failed(format!(
            "the variable that {table} names is not set; set it in the environment, or in the file `env` in the Plugwright home"
        ))
    })?;
    Ok(Token::new(secret, audience))
}

fn failed(message: String) -> CallError {
    CallError::new(ServiceCallStatus::AuthFailed, message)
}
