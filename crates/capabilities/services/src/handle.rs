//! Registering services, and the host's way to them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use plugwright_manifest::{Diagnostic, ServiceContract};
use plugwright_registry::{
    Contribution, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, Origin, Tool,
    ToolContributor, ToolOutput, async_trait,
};
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::Catalog;
use crate::result::{Failure, Trace};
use crate::service::{Host, Service};
use crate::{
    ServiceCall, ServiceCallResult, ServiceCallStatus, ServiceSettings, ServiceStatus, blocking,
    call, codes, locked, status, tools,
};

/// Offers each capability of each provided [`ServiceContract`] as a tool, and stops every service
/// when the registry is shut down.
///
/// `home` is the Plugwright home, which is hidden from services wherever it lies.
pub fn install(builder: &mut ExtensionRegistryBuilder, home: Option<&Path>) -> Services {
    let host = Host { home: home.map(Path::to_owned), ..Host::default() };
    let shared = Arc::new(Shared { host, known: Mutex::default() });
    builder
        .add::<dyn ToolContributor>(shared.clone())
        .add::<dyn LifecycleContributor>(shared.clone());
    Services(shared)
}

/// The host's way to its services. Cloning is cheap. Its async methods need a Tokio runtime.
#[derive(Clone)]
pub struct Services(Arc<Shared>);

struct Shared {
    host: Host,
    known: Mutex<Known>,
}

/// A service lives while the latest catalog has it, or that of some thread.
#[derive(Default)]
struct Known {
    latest: Option<Arc<Catalog>>,
    services: Vec<Weak<Service>>,
}

/// The catalog of a step, and the latest one of a thread.
struct Held(Arc<Catalog>);

impl Services {
    /// Makes one call, starting the service if need be.
    ///
    /// The call is the host's own: it needs trust, but passes no hook and asks for no approval.
    pub async fn call(
        &self,
        context: &ExtensionContext,
        mut request: ServiceCall,
    ) -> ServiceCallResult {
        let trace = Trace::begin();
        let held = self.0.catalog(context).await;
        let outcome = match held.0.find(&request.capability_id) {
            Ok((service, index)) => {
                call::call(context, service, *index, &mut request, &trace).await
            }
            Err(failure) => Err(failure),
        };
        trace.end(request.capability_id, outcome)
    }

    /// Like [`call`](Self::call), but as a call of the capability's tool, so hooks and approval apply.
    ///
    /// `route` gets the [tool's own name](Tool::name) and its arguments, and passes them through the
    /// router. If the tool does not get to run, the result is `BLOCKED` with the router's reason.
    /// If a hook replaces its result, the replacement is the `output`, or the `message` of a failure.
    pub async fn call_through(
        &self,
        context: &ExtensionContext,
        request: ServiceCall,
        route: impl AsyncFnOnce(&str, Value) -> ToolOutput,
    ) -> ServiceCallResult {
        let trace = Trace::begin();
        let held = self.0.catalog(context).await;
        let offer = held.0.find(&request.capability_id);
        if let Err(failure) = offer.and_then(|offer| tools::check(offer, &request)) {
            return trace.end(request.capability_id, Err(failure));
        }
        let routed = route(&request.capability_id, request.parameters);
        let (output, status_of_run) = tools::with_status(routed).await;
        let structured = output.structured_content.as_ref();
        if let Some(result) =
            structured.and_then(|result| ServiceCallResult::deserialize(result).ok())
        {
            return result;
        }
        let outcome = if output.is_error {
            let status = match status_of_run {
                None => ServiceCallStatus::Blocked,
                // This status is made of the service's own words, which the hook has taken out.
                Some(ServiceCallStatus::Plugin(_)) => ServiceCallStatus::plugin("error"),
                // A hook has objected to the result.
                Some(ServiceCallStatus::Success) => ServiceCallStatus::Blocked,
                Some(status) => status,
            };
            Err(Failure::new(status, output.to_text()))
        } else {
            let text = output.to_text();
            let data = output.structured_content.or_else(|| serde_json::from_str(&text).ok());
            Ok(data.unwrap_or(Value::String(text)))
        };
        trace.end(request.capability_id, outcome)
    }

    /// Starts each trusted service as its first call would. [`status`](Self::status) says how that went.
    pub async fn start_all(&self, context: &ExtensionContext) {
        let held = self.0.catalog(context).await;
        futures::future::join_all(held.0.services.iter().map(|service| service.ready(context)))
            .await;
    }

    /// Each service's state in this host, and its limits on this machine. It starts none of them.
    pub async fn status(&self, context: &ExtensionContext) -> Vec<ServiceStatus> {
        let catalog = self.0.catalog(context).await.0.clone();
        let statuses =
            blocking(move || catalog.services.iter().map(|service| status::of(service)).collect())
                .await;
        statuses.unwrap_or_else(|failure| {
            context.report(Diagnostic::new(codes::UNAVAILABLE, failure.message));
            Vec::new()
        })
    }

    /// Starts a service as a call would, waits for its health endpoint to answer 200, and stops it.
    ///
    /// The package need not be installed, but `origin` must be trusted and able to start processes.
    pub async fn check_live(
        &self,
        context: &ExtensionContext,
        contract: &ServiceContract,
        origin: &Origin,
    ) -> Result<(), Diagnostic> {
        origin.require_trust()?;
        let host = Host { supervisors: Default::default(), ..self.0.host.clone() };
        let declared = Contribution::new(contract.clone(), origin.clone());
        let service = Service::new(&declared, &ServiceSettings::read(context), &host);
        let outcome = service.ready(context).await.map(drop);
        drop(service);
        host.supervisors.close();
        host.supervisors.wait().await;
        outcome.map_err(|failure| Diagnostic::new(codes::UNAVAILABLE, failure.message))
    }
}

impl fmt::Debug for Services {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Services").finish_non_exhaustive()
    }
}

impl Shared {
    async fn catalog(&self, context: &ExtensionContext) -> Arc<Held> {
        if let Some(held) = context.step_data().get() {
            return held;
        }
        let declared = context.provided::<ServiceContract>().await;
        let settings = if declared.is_empty() {
            ServiceSettings::default()
        } else {
            ServiceSettings::read(context)
        };
        let mut known = locked(&self.known);
        let of_thread = context.thread_data().get::<Held>().map(|held| held.0.clone());
        let unchanged = of_thread
            .into_iter()
            .chain(known.latest.clone())
            .find(|catalog| catalog.is(&declared, &settings));
        let catalog = unchanged.unwrap_or_else(|| {
            let alive: Vec<_> = known.services.iter().filter_map(Weak::upgrade).collect();
            known.services = alive.iter().map(Arc::downgrade).collect();
            let services = declared.iter().map(|declared| {
                alive
                    .iter()
                    .find(|service| service.is(declared, &settings))
                    .cloned()
                    .unwrap_or_else(|| {
                        let service = Arc::new(Service::new(declared, &settings, &self.host));
                        known.services.push(Arc::downgrade(&service));
                        service
                    })
            });
            Arc::new(Catalog::new(services.collect()))
        });
        known.latest = Some(catalog.clone());
        context.thread_data().insert(Held(catalog.clone()));
        context.step_data().get_or_insert_with(|| Held(catalog))
    }
}

#[async_trait]
impl ToolContributor for Shared {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let held = self.catalog(context).await;
        let menu = held.0.menu();
        menu.diagnostics.iter().for_each(|diagnostic| context.report(diagnostic.clone()));
        Ok(menu.tools.clone())
    }
}

#[async_trait]
impl LifecycleContributor for Shared {
    async fn shut_down(&self) {
        self.host.ending.cancel();
        self.host.supervisors.close();
        self.host.supervisors.wait().await;
    }
}
