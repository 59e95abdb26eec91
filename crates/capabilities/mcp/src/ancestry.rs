//! The servers that this process runs inside of.
//!
//! A server may itself be a host, such as a gateway to the same home. Each process is told the
//! servers above it, so that none starts itself over and over.

use std::sync::LazyLock;

use plugwright_registry::{Diagnostic, McpServer};

use crate::codes;
use crate::digest::digest;

const VARIABLE: &str = "PLUGWRIGHT_INSIDE";

static INSIDE: LazyLock<String> = LazyLock::new(|| std::env::var(VARIABLE).unwrap_or_default());

/// Fails for a server that is this process or one above it.
pub(crate) fn refuse_own(server: &McpServer) -> Result<(), Diagnostic> {
    if INSIDE.is_empty() || !INSIDE.contains(&mark(server)) {
        return Ok(());
    }
    let message =
        format!("the server `{}` is left out, because this host runs inside it", server.item.name);
    Err(Diagnostic::new(codes::SERVER_RECURSIVE, message))
}

/// The variable for a server's process.
pub(crate) fn variable(server: &McpServer) -> (String, String) {
    (VARIABLE.to_owned(), format!("{} {}", *INSIDE, mark(server)).trim_start().to_owned())
}

fn mark(server: &McpServer) -> String {
    let origin = &server.origin;
    digest(&[&*origin.plugin, &origin.root, &server.item.name].join("\0"))
}
