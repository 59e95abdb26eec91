//! What a host does about the capabilities that it is built without.

use plugwright_manifest::{HookHandler, ServiceContract};
use plugwright_registry::{
    Diagnostic, ExtensionContext, LifecycleContributor, LifecycleEvent, Origin, async_trait,
};

use crate::codes;

/// Tells each thread which hooks, servers and services are declared and cannot run.
pub(crate) struct AbsentCapabilities;

#[async_trait]
impl LifecycleContributor for AbsentCapabilities {
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        if !matches!(event, LifecycleEvent::ThreadStarted | LifecycleEvent::ThreadResumed) {
            return Ok(());
        }
        let report = |origin: &Origin, parts: &str, feature: &str| {
            let message = format!("the {parts} of `{}` do not run in this host", origin.plugin);
            let hint = format!("its author can turn on the cargo feature `{feature}`");
            context.report(Diagnostic::new(codes::CAPABILITY_ABSENT, message).with_hint(hint));
        };
        if !cfg!(feature = "hooks") {
            for hook in context.provided::<HookHandler>().await.iter() {
                report(&hook.origin, "hooks", "hooks");
            }
        }
        if !cfg!(feature = "mcp") {
            for server in context.mcp_servers().await {
                report(&server.origin, "servers", "mcp");
            }
        }
        if !cfg!(feature = "services") {
            for service in context.provided::<ServiceContract>().await.iter() {
                report(&service.origin, "services", "services");
            }
        }
        Ok(())
    }
}

#[cfg(not(feature = "sandbox"))]
pub(crate) use self::no_sandbox::NoSandbox;

#[cfg(not(feature = "sandbox"))]
mod no_sandbox {
    use std::sync::Arc;
    use std::time::Instant;

    use plugwright_manager::PluginsManager;
    use plugwright_manifest::Permissions;
    use plugwright_registry::{
        Confinement, Confiner, Diagnostic, ExtensionContext, Origin, Process, ProcessLauncher,
        ProcessRequest, async_trait,
    };

    use crate::codes;

    /// Keeps a policy that requires the sandbox in force: what must be confined does not start.
    pub(crate) struct NoSandbox(pub(crate) Arc<PluginsManager>);

    struct Refusal;

    impl Confiner for NoSandbox {
        fn confinement(
            &self,
            _: &ExtensionContext,
            _: &Origin,
            _: &Permissions,
        ) -> Arc<dyn Confinement> {
            Arc::new(Refusal)
        }

        fn is_required(&self) -> bool {
            self.0.requires_sandbox()
        }
    }

    #[async_trait]
    impl Confinement for Refusal {
        async fn start(
            &self,
            _: &dyn ProcessLauncher,
            _: ProcessRequest,
        ) -> Result<Process, Diagnostic> {
            let message = "the plugin may run only in a sandbox, and this host has none";
            Err(Diagnostic::new(codes::CAPABILITY_ABSENT, message)
                .with_hint("its author can turn on the cargo feature `sandbox`"))
        }

        async fn explain(&self, _: &str, _: Instant) -> Option<Diagnostic> {
            None
        }
    }
}
