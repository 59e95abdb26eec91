//! Finds a service's capability in the catalogs, for a call that no installed plugin answers.

use std::sync::Arc;

use plugwright_manager::PluginsManager;
use plugwright_manifest::{ReleaseStage, Remedy};
use plugwright_services::CapabilityIndex;

pub(crate) struct Catalogs(pub(crate) Arc<PluginsManager>);

impl CapabilityIndex for Catalogs {
    fn locate(&self, capability_id: &str) -> Option<String> {
        let snapshot = self.0.snapshot().ok()?;
        let mut not_admitted = None;
        for marketplace in self.0.marketplaces().ok()? {
            let Ok(catalog) = &marketplace.catalog else { continue };
            let name = &marketplace.name;
            if let Some(entry) =
                marketplace.entries().find(|entry| entry.has_capability(capability_id))
            {
                let id = format!("{}@{name}", entry.name);
                let plugin = id.clone();
                let advice = match snapshot.outcome().plugin(&id) {
                    None => Remedy::Install { plugin }.run(),
                    Some(known) if !known.enabled => Remedy::Enable { plugin }.run(),
                    Some(known) if known.error.is_some() => {
                        Remedy::Explain { name: plugin }.worded("{} says why it is not loaded")
                    }
                    Some(_) => Remedy::Update { plugin }.run(),
                };
                return Some(format!("the catalog `{name}` has it in `{id}`; {advice}"));
            }
            let mut all = catalog.offered(ReleaseStage::Alpha);
            if let Some(entry) = all.find(|entry| entry.has_capability(capability_id)) {
                not_admitted.get_or_insert(format!(
                    "the catalog `{name}` has it in `{}@{name}` at the stage `{}`, which `services.stage` does not admit",
                    entry.name, entry.stage
                ));
            }
        }
        not_admitted
    }
}
