//! OAuth logins. rmcp does the discovery, registration, PKCE and token requests.

mod login;
mod redirect;
mod requests;
mod store;
mod tokens;

pub(crate) use self::login::log_in;
pub(crate) use self::store::Logins;
pub(crate) use self::tokens::Tokens;
