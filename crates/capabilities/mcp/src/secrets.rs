//! The values that must not be shown, even when a server quotes them.

use std::cmp::Reverse;

use plugwright_manifest::{McpTransport, variables};
use plugwright_registry::{ExtensionContext, McpServer};
use serde_json::Value;

use crate::launch::{INHERITED, Launch};

/// Masking shorter values, such as `1`, would only garble a message.
const SHORTEST: usize = 4;
/// Shorter values turn up in a tool list by chance.
const SHORTEST_IN_LISTS: usize = 8;
const SECRET_WORDS: &[&str] = &["key", "token", "secret", "pass", "auth", "credential", "cookie"];

/// Longest first, so that a value which holds another is masked whole.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn of(context: &ExtensionContext, server: &McpServer, launch: &Launch) -> Self {
        let mut secrets = Self::default();
        let passed: Vec<&String> = match &server.item.transport {
            McpTransport::Stdio(stdio) => stdio.env_vars.iter().collect(),
            McpTransport::Http(http) => {
                http.env_headers.values().chain(&http.bearer_token_env_var).collect()
            }
            _ => Vec::new(),
        };
        let names = variable_names(server).into_iter().chain(passed.into_iter().cloned());
        for name in names.filter(|name| !INHERITED.contains(&name.as_str())) {
            let value = match name.strip_prefix(variables::OPTION_PREFIX) {
                Some(key) => secret_option(context, server, key),
                None => context.variable(&name),
            };
            secrets.add(&value.unwrap_or_default());
        }
        // The user's own config may hold a secret as plain text.
        let named = match launch {
            Launch::Stdio(program) => &program.variables,
            Launch::Http(address) => &address.headers,
        };
        for (name, value) in named {
            if SECRET_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word)) {
                secrets.add(value.strip_prefix("Bearer ").unwrap_or(value));
            }
        }
        if let (Launch::Http(address), McpTransport::Http(declared)) =
            (launch, &server.item.transport)
            && (declared.url.contains("${")
                || address.url.query().is_some()
                || address.url.password().is_some())
        {
            secrets.add(address.url.as_str());
        }
        secrets
    }

    pub(crate) fn add(&mut self, value: &str) {
        let encoded: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let quoted = Value::from(value).to_string();
        for form in value.lines().chain([encoded.as_str(), quoted.trim_matches('"')]).map(str::trim)
        {
            if form.len() >= SHORTEST && !self.0.iter().any(|known| known == form) {
                self.0.push(form.to_owned());
            }
        }
        self.0.sort_by_key(|secret| Reverse(secret.len()));
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let masked =
            self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        plugwright_manifest::text::without_credentials(&masked)
    }

    pub(crate) fn are_in_json(&self, text: &str) -> bool {
        self.0.iter().any(|secret| secret.len() >= SHORTEST_IN_LISTS && text.contains(secret))
    }
}

/// Each text of a declaration in which variables are expanded.
pub(crate) fn templates(server: &McpServer) -> Vec<&String> {
    match &server.item.transport {
        _ if !server.item.expands_variables => Vec::new(),
        McpTransport::Stdio(stdio) => [&stdio.command]
            .into_iter()
            .chain(&stdio.args)
            .chain(stdio.env.values())
            .chain(&stdio.cwd)
            .collect(),
        McpTransport::Http(http) => [&http.url]
            .into_iter()
            .chain(http.headers.values())
            .chain(&http.oauth.client_id)
            .chain(&http.oauth.resource)
            .collect(),
        _ => Vec::new(),
    }
}

fn variable_names(server: &McpServer) -> Vec<String> {
    let mut names = Vec::new();
    for template in templates(server) {
        variables::expand(template, |name, _| {
            names.push(name.to_owned());
            None
        });
    }
    names
}

/// An option's value, unless it is the plugin's own default.
fn secret_option(context: &ExtensionContext, server: &McpServer, key: &str) -> Option<String> {
    let value = context.option(&server.origin, key).ok()??;
    let is_default = server
        .origin
        .options
        .iter()
        .any(|option| option.key == key && option.default.as_ref() == Some(&value));
    (!is_default).then_some(value)
}
