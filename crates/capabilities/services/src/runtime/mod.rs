//! Starting and stopping a service on this machine.

mod child;
mod container;
mod port;
mod process;
mod scratch;
mod variables;

use std::sync::Arc;

use plugwright_manifest::{Diagnostic, ServiceRuntime};
use plugwright_registry::ExtensionContext;
use plugwright_sandbox::Supervision;

use self::child::Child;
pub(crate) use self::port::Listening;
use self::scratch::Scratch;
pub(crate) use self::variables::values;
use crate::client::Address;
use crate::definition::Definition;
use crate::isolation::{self, IsolationBackend, ResourceMonitor, tmp_bytes};
use crate::result::CallError;
use crate::{Enforcement, Limit, LimitStatus, ServiceCallStatus, blocking, codes};

/// The exit code of a process that SIGKILL ended, as the kernel does past a memory limit.
const EXIT_KILLED: i32 = 137;
/// The exit code by which Podman and Docker tell a failure of their own from the container's.
const EXIT_ENGINE_FAILED: i32 = 125;
const MAX_OUTPUT_CHARACTERS: usize = 600;

/// Refuses a service that cannot run, as far as that is known without probing the machine.
pub(crate) fn check_allowed(definition: &Definition) -> Result<(), Diagnostic> {
    let origin = &definition.origin;
    if definition.is_local() && !origin.is_local() {
        let message = format!(
            "`{}` lies in the environment `{}`, and only a package on this machine can run a local service",
            origin.plugin, origin.environment_id
        );
        return Err(Diagnostic::new(codes::UNAVAILABLE, message)
            .with_hint("install it here, or give it the runtime `lambda`"));
    }
    if definition.settings.allow_docker_hub {
        return Ok(());
    }
    definition.contract.refuse_docker_hub()
}

/// One process or container, and all that was made for it.
pub(crate) struct Instance {
    backend: IsolationBackend,
    limits: Vec<LimitStatus>,
    child: Option<Child>,
    supervision: Supervision,
    /// The port that a process was told to take.
    port: Option<u16>,
    monitor: ResourceMonitor,
    scratch: Scratch,
}

impl Instance {
    /// Checks that the service may run here, and makes its scratch folder. No plugin code runs yet.
    pub(crate) async fn prepare(definition: &Arc<Definition>) -> Result<Self, CallError> {
        check_allowed(definition)?;
        let shared = definition.clone();
        let backend =
            blocking(move || IsolationBackend::find(&shared.contract, &shared.settings)).await?;
        if let IsolationBackend::Container(Err(cause)) = &backend {
            return Err(CallError::unavailable(cause));
        }
        let limits = backend.limits(&definition.contract, &definition.settings);
        isolation::admit(definition, &limits)?;
        let scratch = Scratch::new(&definition.origin, &backend).await?;
        Ok(Self {
            backend,
            limits,
            child: None,
            supervision: Supervision::default(),
            port: None,
            monitor: ResourceMonitor::default(),
            scratch,
        })
    }

    pub(crate) async fn launch(
        &mut self,
        definition: &Definition,
        context: &ExtensionContext,
    ) -> Result<(), CallError> {
        let process = match (&definition.contract.runtime, &self.backend) {
            (ServiceRuntime::Process(runtime), IsolationBackend::Process { sandbox, controls }) => {
                if !definition.uses_socket() {
                    self.port = Some(port::free()?);
                }
                let launch = process::Launch {
                    definition,
                    runtime,
                    sandbox: sandbox.as_ref().ok(),
                    controls,
                    scratch: &self.scratch,
                    port: self.port,
                };
                [self.monitor.memory, _] = controls.groups(self.scratch.name());
                let (process, supervision) = launch.start(context).await?;
                self.supervision = supervision;
                process
            }
            (ServiceRuntime::Container(runtime), IsolationBackend::Container(Ok(engine))) => {
                let request =
                    container::request(definition, runtime, engine, &self.scratch, context)?;
                child::start(&definition.origin, request).await?
            }
            _ => return Err(CallError::unavailable("this runtime cannot be started here")),
        };
        self.child = Some(Child::new(process));
        Ok(())
    }

    pub(crate) async fn listening(&self, definition: &Definition) -> Result<Listening, CallError> {
        let address = match (&definition.contract.runtime, &self.backend, self.port) {
            (.., Some(port)) => {
                let leader = self.scratch.leader();
                return blocking(move || port::listening(port, leader)).await;
            }
            (ServiceRuntime::Container(runtime), IsolationBackend::Container(Ok(engine)), _)
                if !definition.uses_socket() =>
            {
                container::published_port(definition, runtime, engine, self.scratch.name())
                    .await
                    .map(Address::Port)
            }
            _ => self.scratch.socket()?.map(Address::Socket),
        };
        Ok(address.map_or(Listening::NotYet, Listening::At))
    }

    /// Finds the cgroup and the `/tmp` of a service that is up.
    pub(crate) async fn attach_monitor(&mut self, definition: &Definition) -> ResourceMonitor {
        let processes = match (&self.backend, self.scratch.leader()) {
            (IsolationBackend::Container(Ok(engine)), _) => {
                let process =
                    container::inspect(definition, engine, self.scratch.name(), "{{.State.Pid}}")
                        .await;
                process.and_then(|id| id.parse().ok()).into_iter().collect()
            }
            (_, Some(leader)) => {
                blocking(move || port::process_tree(leader)).await.unwrap_or_default()
            }
            _ => Vec::new(),
        };
        for process in processes {
            self.monitor.attach(process, tmp_bytes(&definition.contract));
        }
        self.monitor.clone()
    }

    /// Waits for the exit code. This is cancel-safe.
    pub(crate) async fn exit(&mut self) -> i32 {
        match &mut self.child {
            Some(child) => child.exit().await,
            None => std::future::pending().await,
        }
    }

    pub(crate) async fn cause_of_exit(&mut self, code: i32, definition: &Definition) -> CallError {
        if let Some(cause) = self.monitor.exceeded() {
            return cause;
        }
        if let IsolationBackend::Container(Ok(engine)) = &self.backend
            && container::inspect(definition, engine, self.scratch.name(), "{{.State.OOMKilled}}")
                .await
                .is_some_and(|killed| killed == "true")
        {
            return ResourceMonitor::out_of_memory();
        }
        // A scope or a container takes its counters with it, and engines miss some kills.
        let is_counted =
            self.monitor.memory.as_ref().is_some_and(|group| group.oom_kills().is_some());
        if code == EXIT_KILLED && self.enforces(Limit::Memory) && !is_counted {
            let cause = ResourceMonitor::out_of_memory();
            return CallError::new(
                cause.status,
                format!("it was killed, most likely because {}", cause.message),
            );
        }
        if let Some(child) = &mut self.child {
            child.finish_reading().await;
        }
        let output = self.output_clause(definition);
        tracing::debug!(code, output = ?output, "service exited");
        if code == EXIT_ENGINE_FAILED && matches!(self.backend, IsolationBackend::Container(_)) {
            return CallError::unavailable(format!(
                "the engine could not run the container{output}"
            ));
        }
        if self.enforces(Limit::Tmp)
            && output.to_ascii_lowercase().contains("no space left on device")
        {
            let cause = ResourceMonitor::out_of_tmp(tmp_bytes(&definition.contract));
            return CallError::new(cause.status, format!("{}{output}", cause.message));
        }
        CallError::new(
            ServiceCallStatus::plugin("crashed"),
            format!("the service exited with code {code}{output}"),
        )
    }

    pub(crate) fn cause_of_slow_start(&self, cause: &str, definition: &Definition) -> CallError {
        self.monitor.exceeded().unwrap_or_else(|| {
            let timeout = definition.settings.start_timeout;
            let output = self.output_clause(definition);
            CallError::unavailable(format!(
                "the service was not healthy within {timeout:?} (`services.start_timeout_sec`): \
                 {cause}{output}"
            ))
        })
    }

    /// Kills the process or container, and waits for the clean-up.
    pub(crate) async fn stop(self) {
        drop(self.monitor);
        if let Some(child) = self.child {
            child.kill().await;
        }
        self.scratch.clear().await;
    }

    fn enforces(&self, limit: Limit) -> bool {
        self.limits
            .iter()
            .any(|status| status.limit == limit && status.enforcement == Enforcement::Enforced)
    }

    /// The redacted end of the service's output, as a clause to append to a message.
    fn output_clause(&self, definition: &Definition) -> String {
        let Some(child) = &self.child else { return String::new() };
        let tail = child.output.excerpt(&definition.secrets.redactor(), MAX_OUTPUT_CHARACTERS);
        if tail.is_empty() { tail } else { format!("; its last output was: {tail}") }
    }
}
