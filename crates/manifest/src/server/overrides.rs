//! What a user's table adds to a server's declaration.

use std::collections::BTreeMap;
use std::fmt;

use super::OAuthSettings;
use crate::syntax::{Fault, Node};

/// The user's own variables and login settings for one server.
///
/// They come from the user's config alone, never from a plugin or a project, so they need no trust.
/// Variables in them are expanded whatever the plugin's format is.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerOverrides {
    /// Variables to set, which replace the plugin's of the same name.
    pub env: BTreeMap<String, String>,
    /// Names of further variables to pass on.
    pub env_vars: Vec<String>,
    /// Login settings, which replace the plugin's.
    pub oauth: OAuthSettings,
}

impl ServerOverrides {
    pub(super) const KEYS: &[&str] = &["env", "env_vars", "oauth", "scopes", "oauth_resource"];

    pub(super) fn parse(table: &Node) -> Result<Self, Fault> {
        let overrides = Self {
            env: table.text_map("env")?,
            env_vars: parse_env_vars(table)?,
            oauth: OAuthSettings::parse(table)?,
        };
        let is_invalid = |name: &String| name.is_empty() || name.contains(['=', '\0']);
        // The name is not quoted, since `NAME=value` in its place may hold a secret.
        if overrides.env.keys().chain(&overrides.env_vars).any(is_invalid) {
            let fault = table.fault("a name in `env` or `env_vars` is empty or holds `=`");
            return Err(fault.hint("write `env = { NAME = \"value\" }` or `env_vars = [\"NAME\"]`"));
        }
        Ok(overrides)
    }

    /// Takes those settings of `fallback` that are not set here.
    pub(super) fn fill_from(&mut self, fallback: &Self) {
        for (name, value) in &fallback.env {
            self.env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        self.env_vars.extend_from_slice(&fallback.env_vars);
        self.oauth = std::mem::take(&mut self.oauth).or(fallback.oauth.clone());
    }
}

/// Leaves out the values of `env`, which may be secrets.
impl fmt::Debug for ServerOverrides {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ServerOverrides")
            .field("env", &self.env.keys())
            .field("env_vars", &self.env_vars)
            .field("oauth", &self.oauth)
            .finish()
    }
}

/// Reads `env_vars`, whose items are names or, as Codex also allows, objects with a `name`.
pub(super) fn parse_env_vars(server: &Node) -> Result<Vec<String>, Fault> {
    let name = |item: &Node| match item.as_text() {
        Some(name) => Ok(name.to_owned()),
        None => item.required_text("name"),
    };
    server.get("env_vars").map_or(&[][..], Node::one_or_many).iter().map(name).collect()
}
