//! Which service answers for which capability.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, ServiceContract, text};
use plugwright_registry::{Contribution, Tool};

use crate::result::CallError;
use crate::service::{Capability, Service};
use crate::{ServiceCallStatus, ServiceSettings, codes, tools};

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

    pub(crate) fn find(&self, capability_id: &str) -> Result<&Capability, CallError> {
        let diagnostic = match self.capabilities.get(capability_id).map(Vec::as_slice) {
            Some([only]) => return Ok(only),
            Some(rivals) => conflict(capability_id, rivals),
            None => {
                let id = text::shorten(capability_id, 200);
                let hint = text::did_you_mean(&id, self.capabilities.keys().map(String::as_str));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                return Err(CallError::new(
                    ServiceCallStatus::NotFound,
                    format!("no active plugin has the capability `{id}`{hint}"),
                ));
            }
        };
        Err(CallError::of(ServiceCallStatus::NotFound, &diagnostic))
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
    Diagnostic::new(codes::CAPABILITY_CONFLICT, message)
        .with_hint("keep one, and turn off the rest with `plugwright disable`")
}
