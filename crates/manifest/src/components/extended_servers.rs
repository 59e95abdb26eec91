//! The settings of a server that a plugin's identity does not cover.
//!
//! Stored trust exists whose review did not show them, so a server that has one needs a further
//! identity. They are a login's secret and addresses, Cursor's `${env:NAME}`, and the `sse`
//! transport of Agent Plugins.

use serde_json::{Value, json};

use crate::{Dialect, McpServerDeclaration, McpTransport, variables};

const EXTENDED_LOGIN_KEYS: [&str; 4] =
    ["clientSecret", "callbackUrl", "authServerMetadataUrl", "clientMetadataUrl"];

impl McpServerDeclaration {
    /// The text whose hash identifies a server of this format that has extended settings. `None` if
    /// it has none.
    ///
    /// Users store trust in these hashes, so the text for a given server must never change.
    pub fn extended_identity_input(&self, dialect: Dialect) -> Option<String> {
        let mut is_extended = self.is_portable_sse();
        if let McpTransport::Http(http) = &self.transport {
            let oauth = &http.oauth;
            is_extended |= oauth.client_secret.is_some()
                || oauth.callback_url.is_some()
                || oauth.auth_server_metadata_url.is_some()
                || oauth.client_metadata_url.is_some();
        }
        if dialect.rules().has_cursor_variables {
            let reference = format!("${{{}", variables::ENV_PREFIX);
            is_extended |= self.templates().iter().any(|text| text.contains(&reference));
        }
        if is_extended { Some(json!([self.name, self.transport]).to_string()) } else { None }
    }

    pub(super) fn is_portable_sse(&self) -> bool {
        !self.expands_variables
            && matches!(&self.transport, McpTransport::Http(http) if http.is_sse)
    }

    /// The transport as a plugin's identity has it.
    pub(super) fn basic_transport(&self) -> Value {
        let mut transport = json!(self.transport);
        if let Some(Value::Object(http)) = transport.get_mut("Http") {
            // Which HTTP transport is tried first changes neither the address nor what is sent.
            http.shift_remove("isSse");
            if let Some(Value::Object(oauth)) = http.get_mut("oauth") {
                oauth.retain(|key, _| !EXTENDED_LOGIN_KEYS.contains(&key.as_str()));
            }
        }
        transport
    }
}
