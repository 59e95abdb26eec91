//! The values that must not be shown, even when a server quotes them.

use plugwright_manifest::variables::BASIC_NAMES;
use plugwright_manifest::{McpTransport, variables};
use plugwright_registry::{ExtensionContext, McpServer};
use plugwright_support::Redactor;

use crate::launch::Launch;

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
    for name in names.filter(|name| !BASIC_NAMES.contains(&name.as_str())) {
        secrets.add(&context.user_value(&server.origin, &name).unwrap_or_default());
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
