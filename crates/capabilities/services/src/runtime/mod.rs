//! Starting and stopping a service on this machine.

mod child;
mod container;
mod port;
mod process;
mod scratch;
mod variables;

use std::sync::Arc;

use plugwright_manifest::{Diagnostic, ServiceContract, ServiceProtocol, ServiceRuntime};
use plugwright_registry::ExtensionContext;

use self::child::Child;
use self::scratch::Scratch;
pub(crate) use self::variables::values;
use crate::isolation::{Gauges, Means, check_isolation, tmp_bytes};
use crate::link::Address;
use crate::result::Failure;
use crate::service::Definition;
use crate::{Enforcement, Limit, LimitStatus, ServiceCallStatus, blocking, codes};

/// The exit code of a process that SIGKILL ended, as the kernel does past a memory limit.
const KILLED: i32 = 137;
/// The exit code by which Podman and Docker tell a failure of their own from the container's.
const ENGINE_FAILED: i32 = 125;

/// Refuses a service that cannot run, as far as that is known without probing the machine.
pub(crate) fn admit(definition: &Definition) -> Result<(), Diagnostic> {
    let origin = &definition.origin;
    let (cause, hint) = match &definition.contract.runtime {
        ServiceRuntime::Lambda(_) => return Ok(()),
        _ if !origin.is_local() => (
            format!(
                "lies in the environment `{}`, and only a package on this machine can run a local service",
                origin.environment_id
            ),
            "install it here, or give it the runtime `lambda`",
        ),
        ServiceRuntime::Container(container)
            if container.is_on_docker_hub() && !definition.settings.allow_docker_hub =>
        {
            (
                format!("has its image `{}` on Docker Hub, which is not allowed", container.image),
                "use another registry, or set `services.allow_docker_hub = true`",
            )
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(codes::UNAVAILABLE, format!("`{}` {cause}", origin.plugin)).with_hint(hint))
}

/// The address of a service that somebody else runs.
pub(crate) fn remote_address(contract: &ServiceContract) -> Option<Address> {
    let ServiceRuntime::Lambda(lambda) = &contract.runtime else { return None };
    Some(Address::Url(lambda.url.clone()))
}

/// The variable that tells a local service where to listen.
pub(crate) fn address_variable(contract: &ServiceContract) -> &'static str {
    if uses_socket(contract) { "PLUGIN_SOCKET" } else { "PORT" }
}

fn uses_socket(contract: &ServiceContract) -> bool {
    contract.protocol == ServiceProtocol::Container
}

pub(crate) enum Listening {
    NotYet,
    At(Address),
    /// Another program has the port that was meant for it.
    Stranger,
}

/// One process or container, and all that was made for it.
pub(crate) struct Local {
    means: Means,
    limits: Vec<LimitStatus>,
    child: Option<Child>,
    /// The port that a process was told to take.
    port: Option<u16>,
    gauges: Gauges,
    scratch: Scratch,
}

impl Local {
    /// Checks that the service may run here, and makes room for it. None of its code runs yet.
    pub(crate) async fn prepare(definition: &Arc<Definition>) -> Result<Self, Failure> {
        admit(definition)?;
        let shared = definition.clone();
        let means = blocking(move || Means::find(&shared.contract, &shared.settings)).await?;
        if let Means::Container(Err(cause)) = &means {
            return Err(Failure::unavailable(cause));
        }
        let limits = means.limits(&definition.contract, &definition.settings);
        check_isolation(&definition.origin.plugin, &limits, &definition.settings)?;
        let scratch = Scratch::new(&definition.origin, &means).await?;
        Ok(Self { means, limits, child: None, port: None, gauges: Gauges::default(), scratch })
    }

    pub(crate) async fn launch(
        &mut self,
        definition: &Definition,
        context: &ExtensionContext,
    ) -> Result<(), Failure> {
        let request = match (&definition.contract.runtime, &self.means) {
            (ServiceRuntime::Process(runtime), Means::Process { sandbox, controls }) => {
                self.port = (!uses_socket(&definition.contract)).then(port::free).transpose()?;
                let launch = process::Launch {
                    definition,
                    runtime,
                    sandbox: sandbox.as_ref().ok(),
                    controls,
                    scratch: &self.scratch,
                    port: self.port,
                };
                [self.gauges.memory, _] = controls.groups(self.scratch.name());
                launch.request(context).await?
            }
            (ServiceRuntime::Container(runtime), Means::Container(Ok(engine))) => {
                container::request(definition, runtime, engine, &self.scratch, context)?
            }
            _ => return Err(Failure::unavailable("this runtime cannot be started here")),
        };
        self.child = Some(Child::new(definition.origin.start(request).await?));
        Ok(())
    }

    pub(crate) async fn listening(&self, definition: &Definition) -> Result<Listening, Failure> {
        let address = match (&definition.contract.runtime, &self.means, self.port) {
            (.., Some(port)) => {
                let leader = self.scratch.leader();
                return blocking(move || port::listening(port, leader)).await;
            }
            (ServiceRuntime::Container(runtime), Means::Container(Ok(engine)), _)
                if !uses_socket(&definition.contract) =>
            {
                container::published_port(definition, runtime, engine, self.scratch.name())
                    .await
                    .map(Address::Port)
            }
            _ => self.scratch.socket()?.map(Address::Socket),
        };
        Ok(address.map_or(Listening::NotYet, Listening::At))
    }

    /// Finds the gauges of a service that is up.
    pub(crate) async fn attach_gauges(&mut self, definition: &Definition) -> Gauges {
        let processes = match (&self.means, self.scratch.leader()) {
            (Means::Container(Ok(engine)), _) => {
                let process =
                    container::inspect(definition, engine, self.scratch.name(), "{{.State.Pid}}")
                        .await;
                process.and_then(|id| id.parse().ok()).into_iter().collect()
            }
            (_, Some(leader)) => blocking(move || port::family(leader)).await.unwrap_or_default(),
            _ => Vec::new(),
        };
        processes
            .into_iter()
            .for_each(|process| self.gauges.attach(process, tmp_bytes(&definition.contract)));
        self.gauges.clone()
    }

    /// Waits for its exit code. The future may be dropped and asked for again.
    pub(crate) async fn exit(&mut self) -> i32 {
        match &mut self.child {
            Some(child) => child.exit().await,
            None => std::future::pending().await,
        }
    }

    pub(crate) async fn cause_of_exit(&mut self, code: i32, definition: &Definition) -> Failure {
        if let Some(cause) = self.gauges.exceeded() {
            return cause;
        }
        if let Means::Container(Ok(engine)) = &self.means
            && container::inspect(definition, engine, self.scratch.name(), "{{.State.OOMKilled}}")
                .await
                .is_some_and(|killed| killed == "true")
        {
            return Gauges::out_of_memory();
        }
        // A scope or a container takes its counters with it, and engines miss some kills.
        let is_counted =
            self.gauges.memory.as_ref().is_some_and(|group| group.memory_kills().is_some());
        if code == KILLED && self.holds(Limit::Memory) && !is_counted {
            let cause = Gauges::out_of_memory();
            return Failure::new(
                cause.status,
                format!("it was killed, most likely because {}", cause.message),
            );
        }
        if let Some(child) = &mut self.child {
            child.finish_reading().await;
        }
        let words = self.last_words(definition);
        if code == ENGINE_FAILED && matches!(self.means, Means::Container(_)) {
            return Failure::unavailable(format!("the engine could not run the container{words}"));
        }
        if self.holds(Limit::Tmp) && words.to_ascii_lowercase().contains("no space left on device")
        {
            let cause = Gauges::out_of_tmp(tmp_bytes(&definition.contract));
            return Failure::new(cause.status, format!("{}{words}", cause.message));
        }
        Failure::new(
            ServiceCallStatus::plugin("crashed"),
            format!("the service exited with code {code}{words}"),
        )
    }

    pub(crate) fn cause_of_slow_start(&self, cause: &str, definition: &Definition) -> Failure {
        self.gauges.exceeded().unwrap_or_else(|| {
            let (patience, words) = (definition.settings.start_timeout, self.last_words(definition));
            Failure::unavailable(format!("the service was not healthy within {patience:?} (`services.start_timeout_sec`): {cause}{words}"))
        })
    }

    /// Ends it, and returns when nothing of it is left.
    pub(crate) async fn stop(self) {
        drop(self.gauges);
        if let Some(child) = self.child {
            child.kill().await;
        }
        self.scratch.clear().await;
    }

    fn holds(&self, limit: Limit) -> bool {
        self.limits
            .iter()
            .any(|status| status.limit == limit && status.enforcement == Enforcement::Enforced)
    }

    fn last_words(&self, definition: &Definition) -> String {
        let words = self
            .child
            .as_ref()
            .map(|child| child.last_words(&definition.secrets))
            .unwrap_or_default();
        if words.is_empty() { words } else { format!("; its last output was: {words}") }
    }
}
