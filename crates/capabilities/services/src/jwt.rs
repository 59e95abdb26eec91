//! Reads whom a JSON Web Token is for. The signature is the service's to check.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

/// The names in the `aud` claim, which is one text or a list (RFC 7519, section 4.1.3).
///
/// `None` if the token does not say: it is opaque, encrypted, or has no such claim.
pub(crate) fn audience(token: &str) -> Option<Vec<String>> {
    let [_header, claims, _signature] = token.split('.').collect::<Vec<_>>()[..] else {
        return None;
    };
    let claims = BASE64_URL_SAFE_NO_PAD.decode(claims.trim_end_matches('=')).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    let names = match claims.get("aud")? {
        Value::Array(names) => names.as_slice(),
        name => std::slice::from_ref(name),
    };
    Some(names.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}
