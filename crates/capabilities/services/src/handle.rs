//! Registers services, and gives the host a handle to them.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use plugwright_manifest::{Diagnostic, ServiceContract};
use plugwright_registry::{
    Contribution, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, Origin, Tool,
    ToolContributor, ToolOutput, async_trait,
};
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::Catalog;
use crate::result::{CallError, Trace};
use crate::service::{Service, ServiceHost};
use crate::{
    ServiceCall, ServiceCallResult, ServiceCallStatus, ServiceSettings, ServiceStatus, blocking,
    call, codes, status, tools,
};

/// Offers each capability of each provided [`ServiceContract`] as a tool, and stops every service
/// when the registry is shut down.
///
/// `home` is the Plugwright home, which is hidden from services wherever it lies.
pub fn install(builder: &mut ExtensionRegistryBuilder, home: Option<&Path>) -> Services {
    let host = ServiceHost { home: home.map(Path::to_owned), ..ServiceHost::default() };
    let contributor = Arc::new(ServiceContributor { host, live: Mutex::default() });
    builder
        .add::<dyn ToolContributor>(contributor.clone())
        .add::<dyn LifecycleContributor>(contributor.clone());
    Services(contributor)
}

/// A handle for calling services and asking for their state. Cloning is cheap. Its async methods need a Tokio runtime.
#[derive(Clone)]
pub struct Services(Arc<ServiceContributor>);

struct ServiceContributor {
    host: ServiceHost,
    live: Mutex<LiveServices>,
}

/// A service stays alive while it is in the latest catalog, or in the catalog of some thread.
#[derive(Default)]
struct LiveServices {
    latest: Option<Arc<Catalog>>,
    services: Vec<Weak<Service>>,
}

/// The catalog of a step, and the latest one of a thread.
struct CachedCatalog(Arc<Catalog>);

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
        let catalog = self.0.catalog(context).await;
        let outcome = match catalog.find(context, &request.capability_id).await {
            Ok(capability) => call::call(context, capability, &mut request, &trace).await,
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
        let catalog = self.0.catalog(context).await;
        let capability = catalog.find(context, &request.capability_id).await;
        if let Err(failure) = capability.and_then(|capability| tools::check(capability, &request)) {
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
            Err(CallError::new(status, output.to_text()))
        } else {
            let text = output.to_text();
            let data = output.structured_content.or_else(|| serde_json::from_str(&text).ok());
            Ok(data.unwrap_or(Value::String(text)))
        };
        trace.end(request.capability_id, outcome)
    }

    /// Starts each trusted service as its first call would. [`status`](Self::status) says how that went.
    pub async fn start_all(&self, context: &ExtensionContext) {
        let catalog = self.0.catalog(context).await;
        futures::future::join_all(catalog.services.iter().map(|service| service.ready(context)))
            .await;
    }

    /// Each service's state in this host, and its limits on this machine. It starts none of them.
    pub async fn status(&self, context: &ExtensionContext) -> Vec<ServiceStatus> {
        let catalog = self.0.catalog(context).await;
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
        let host = ServiceHost { supervisors: Default::default(), ..self.0.host.clone() };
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

impl ServiceContributor {
    async fn catalog(&self, context: &ExtensionContext) -> Arc<Catalog> {
        if let Some(cached) = context.step_data().get::<CachedCatalog>() {
            return cached.0.clone();
        }
        let declared = context.provided::<ServiceContract>().await;
        let settings = if declared.is_empty() {
            ServiceSettings::default()
        } else {
            ServiceSettings::read(context)
        };
        let mut live = self.live.lock();
        let of_thread = context.thread_data().get::<CachedCatalog>().map(|cached| cached.0.clone());
        let unchanged = of_thread
            .into_iter()
            .chain(live.latest.clone())
            .find(|catalog| catalog.matches(&declared, &settings));
        let catalog = unchanged.unwrap_or_else(|| {
            let alive: Vec<_> = live.services.iter().filter_map(Weak::upgrade).collect();
            live.services = alive.iter().map(Arc::downgrade).collect();
            let services = declared.iter().map(|declared| {
                alive
                    .iter()
                    .find(|service| service.matches(declared, &settings))
                    .cloned()
                    .unwrap_or_else(|| {
                        let service = Arc::new(Service::new(declared, &settings, &self.host));
                        live.services.push(Arc::downgrade(&service));
                        service
                    })
            });
            Arc::new(Catalog::new(services.collect()))
        });
        live.latest = Some(catalog.clone());
        context.thread_data().insert(CachedCatalog(catalog.clone()));
        context.step_data().get_or_insert_with(|| CachedCatalog(catalog)).0.clone()
    }
}

#[async_trait]
impl ToolContributor for ServiceContributor {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let catalog = self.catalog(context).await;
        let list = catalog.tool_list();
        for diagnostic in &list.diagnostics {
            context.report(diagnostic.clone());
        }
        Ok(list.tools.clone())
    }
}

#[async_trait]
impl LifecycleContributor for ServiceContributor {
    async fn shut_down(&self) {
        self.host.shutdown.cancel();
        self.host.supervisors.close();
        self.host.supervisors.wait().await;
    }
}
