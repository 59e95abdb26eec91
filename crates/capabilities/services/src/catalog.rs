//! Which service answers for which capability.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use plugwright_manifest::{Diagnostic, ServiceContract, text};
use plugwright_registry::{Contribution, Tool};

use crate::result::Failure;
use crate::service::Service;
use crate::{ServiceCallStatus, ServiceSettings, codes, tools};

/// A service, and the place of a capability in its contract.
pub(crate) type Offer = (Arc<Service>, usize);

/// The services of a step. It is kept for as long as they stay the same.
pub(crate) struct Catalog {
    pub(crate) services: Vec<Arc<Service>>,
    offers: BTreeMap<String, Vec<Offer>>,
    menu: OnceLock<Menu>,
}

/// The tools, and why some capabilities are not among them.
pub(crate) struct Menu {
    pub(crate) tools: Arc<[Tool]>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Catalog {
    pub(crate) fn new(services: Vec<Arc<Service>>) -> Self {
        let mut offers = BTreeMap::<_, Vec<_>>::new();
        for service in &services {
            for (index, capability) in service.definition.contract.capabilities.iter().enumerate() {
                offers.entry(capability.id.clone()).or_default().push((service.clone(), index));
            }
        }
        Self { services, offers, menu: OnceLock::new() }
    }

    pub(crate) fn is(
        &self,
        declared: &[Contribution<ServiceContract>],
        settings: &ServiceSettings,
    ) -> bool {
        self.services.len() == declared.len()
            && self
                .services
                .iter()
                .zip(declared)
                .all(|(service, declared)| service.is(declared, settings))
    }

    pub(crate) fn find(&self, capability_id: &str) -> Result<&Offer, Failure> {
        let diagnostic = match self.offers.get(capability_id).map(Vec::as_slice) {
            Some([only]) => return Ok(only),
            Some(rivals) => conflict(capability_id, rivals),
            None => {
                let id = text::shorten(capability_id, 200);
                let hint = text::did_you_mean(&id, self.offers.keys().map(String::as_str));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                return Err(Failure::new(
                    ServiceCallStatus::NotFound,
                    format!("no active plugin has the capability `{id}`{hint}"),
                ));
            }
        };
        Err(Failure::of(ServiceCallStatus::NotFound, &diagnostic))
    }

    pub(crate) fn menu(&self) -> &Menu {
        self.menu.get_or_init(|| {
            let (mut offered, mut diagnostics) = (Vec::new(), Vec::new());
            for (id, offers) in &self.offers {
                let tool = match offers.as_slice() {
                    [only] => tools::tool(only),
                    rivals => Err(conflict(id, rivals)),
                };
                match tool {
                    Ok(tool) => offered.push(tool),
                    Err(diagnostic) => diagnostics.push(diagnostic),
                }
            }
            Menu { tools: offered.into(), diagnostics }
        })
    }
}

fn conflict(capability_id: &str, rivals: &[Offer]) -> Diagnostic {
    let plugins: Vec<_> = rivals
        .iter()
        .map(|(service, _)| format!("`{}`", service.definition.origin.plugin))
        .collect();
    let message = format!(
        "the capability `{capability_id}` is offered by {}, so none of them is called",
        plugins.join(" and ")
    );
    Diagnostic::new(codes::CAPABILITY_CONFLICT, message)
        .with_hint("keep one, and turn off the rest with `plugwright disable`")
}
