//! Whether this machine can confine a plugin, and what its sandbox has refused.

use std::path::Path;

use plugwright_manifest::Diagnostic;
use plugwright_registry::{ExtensionContext, Origin, unblock};
use plugwright_sandbox::{Backend, Sandbox, SandboxError, SandboxSettings, past_refusals};

/// What would confine a sandboxed plugin at this step. Nothing of a plugin is run.
pub async fn sandbox_backend(step: &ExtensionContext) -> Result<Backend, SandboxError> {
    let settings = SandboxSettings::read(step);
    if settings.helper.is_none() {
        return Err(SandboxError::NoHelper);
    }
    unblock(move || Ok(Sandbox::find(&settings)?.backend())).await
}

pub(super) async fn faults(
    step: &ExtensionContext,
    home: &Path,
    origin: &Origin,
) -> Vec<Diagnostic> {
    match &origin.sandbox {
        Some(granted) if origin.is_trusted => match sandbox_backend(step).await {
            Ok(_) => past_refusals(home, &origin.plugin, granted),
            Err(error) => vec![error.to_diagnostic(&origin.plugin)],
        },
        _ => Vec::new(),
    }
}
