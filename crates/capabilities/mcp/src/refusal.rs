//! Adding to a failure what the sandbox has refused the server.

use std::time::Instant;

use plugwright_registry::{Confinement, Diagnostic, ToolOutput};
use serde_json::json;

use crate::codes;

/// The failure, with the refusal after its message and the `allow` command as its hint.
pub(crate) async fn explain_failure(
    sandbox: &dyn Confinement,
    failure: Diagnostic,
    output: &str,
    since: Instant,
) -> Diagnostic {
    let Some(refusal) = sandbox.explain(output, since).await else { return failure };
    let code = codes::ALL.iter().copied().find(|code| code.name() == failure.code());
    let message = format!("{}; {}", failure.message(), refusal.message());
    Diagnostic::new(code.unwrap_or(codes::SERVER_FAILED), message)
        .with_optional_hint(refusal.to_hint())
}

/// Ends the result of a tool that failed with the refusal.
pub(crate) async fn explain_result(
    sandbox: &dyn Confinement,
    result: &mut ToolOutput,
    since: Instant,
) {
    if let Some(refusal) = sandbox.explain(&result.to_text(), since).await {
        let text = format!("{}\nhint: {}", refusal.message(), refusal.hint().unwrap_or_default());
        result.content.push(json!({ "type": "text", "text": text }));
    }
}
