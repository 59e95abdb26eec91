//! Which service answers for which capability.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, Hint, Remedy, ServiceContract, text};
use plugwright_registry::{Contribution, ExtensionContext, Tool, unblock};

use crate::result::CallError;
use crate::service::{Capability, Service};
use crate::{ServiceCallStatus, ServiceSettings, codes, tools};

/// Knows of capabilities that no active plugin has. Register it with `add::<dyn CapabilityIndex>`.
pub trait CapabilityIndex: Send + Sync {
    /// Where the capability can be had and how, as the end of a `NOT_FOUND` message. It may block.
    fn locate(&self, capability_id: &str) -> Option<String>;
}

/// The services of a step. The catalog is reused until one of them changes.
pub(crate) struct Catalog {
    pub(crate) services: Vec<Arc<Service>>,
    capabilities: BTreeMap<String, Vec<Capability>>,
    tool_list: OnceLock<ToolList>,
}

/// The tools, and why some capabilities are not among them.
pub(crate) struct ToolList {
    pub(crate) tools: Arc<[Tool]>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Catalog {
    pub(crate) fn new(services: Vec<Arc<Service>>) -> Self {
        let mut capabilities = BTreeMap::<_, Vec<_>>::new();
        for service in &services {
            for (index, capability) in service.definition.contract.capabilities.iter().enumerate() {
                capabilities
                    .entry(capability.id.clone())
                    .or_default()
                    .push(Capability { service: service.clone(), index });
            }
        }
        Self { services, capabilities, tool_list: OnceLock::new() }
    }

    pub(crate) fn matches(
        &self,
        declared: &[Contribution<ServiceContract>],
        settings: &ServiceSettings,
    ) -> bool {
        self.services.len() == declared.len()
            && self
                .services
                .iter()
                .zip(declared)
                .all(|(service, declared)| service.matches(declared, settings))
    }

    pub(crate) async fn find(
        &self,
        context: &ExtensionContext,
        capability_id: &str,
    ) -> Result<&Capability, CallError> {
        match self.capabilities.get(capability_id).map(Vec::as_slice) {
            Some([only]) => Ok(only),
            Some(rivals) => {
                Err(CallError::of(ServiceCallStatus::NotFound, &conflict(capability_id, rivals)))
            }
            None => Err(self.not_found(context, capability_id).await),
        }
    }

    async fn not_found(&self, context: &ExtensionContext, capability_id: &str) -> CallError {
        let indexes = context.registry().all::<dyn CapabilityIndex>().to_vec();
        let wanted = capability_id.to_owned();
        let located = unblock(move || indexes.iter().find_map(|index| index.locate(&wanted))).await;
        let id = text::shorten(capability_id, 200);
        let hint = located
            .or_else(|| text::did_you_mean(&id, self.capabilities.keys().map(String::as_str)));
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        let message = format!("no active plugin has the capability `{id}`{hint}");
        CallError::new(ServiceCallStatus::NotFound, message)
    }

    pub(crate) fn tool_list(&self) -> &ToolList {
        self.tool_list.get_or_init(|| {
            let mut listed = Vec::new();
            let mut diagnostics = Vec::new();
            for (id, candidates) in &self.capabilities {
                let tool = match candidates.as_slice() {
                    [only] => tools::tool(only),
                    rivals => Err(conflict(id, rivals)),
                };
                match tool {
                    Ok(tool) => listed.push(tool),
                    Err(diagnostic) => diagnostics.push(diagnostic),
                }
            }
            ToolList { tools: listed.into(), diagnostics }
        })
    }
}

fn conflict(capability_id: &str, rivals: &[Capability]) -> Diagnostic {
    let plugins: Vec<_> = rivals
        .iter()
        .map(|rival| format!("`{}`", rival.service.definition.origin.plugin))
        .collect();
    let message = format!(
        "the capability `{capability_id}` is offered by {}, so none of them is called",
        plugins.join(" and ")
    );
    Diagnostic::new(codes::CAPABILITY_CONFLICT, message).with_hint(
        Hint::from("keep one, and ") + Remedy::DisableOthers.worded("turn off the rest with {}"),
    )
}
