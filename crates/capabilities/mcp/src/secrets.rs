//! The values that must not be shown, even when a server quotes them.

use plugwright_manifest::{McpTransport, variables};
use plugwright_registry::{ExtensionContext, McpServer};
use plugwright_support::Redactor;

use crate::launch::{INHERITED, Launch};

const SECRET_WORDS: &[&str] = &["key", "token", "secret", "pass", "auth", "credential", "cookie"];

/// A redactor for every value that a launch takes from the user.
pub(crate) fn redactor(
    context: &ExtensionContext,
    server: &McpServer,
    launch: &Launch,
) -> Redactor {
    let mut secrets = Redactor::default();
    let passed = server.item.passed_variables();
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
    if let (Launch::Http(address), McpTransport::Http(declared)) = (launch, &server.item.transport)
        && (declared.url.contains("${")
            || address.url.query().is_some()
            || address.url.password().is_some())
    {
        secrets.add(address.url.as_str());
    }
    secrets
}

fn variable_names(server: &McpServer) -> Vec<String> {
    let mut names = Vec::new();
    for template in server.item.templates() {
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
