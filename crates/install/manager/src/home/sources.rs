//! The marketplaces that a home has, and the policy that admits them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use plugwright_manifest::{Diagnostic, ReleaseStage};
use plugwright_marketplace::{MarketplacePolicy, MarketplaceSource};
use sha2::{Digest, Sha256};

use super::Home;
use crate::{ManagerError, NameKind, PluginsConfig, names};

/// Every marketplace's source, with the policy that judges them.
pub(crate) struct Sources {
    pub(crate) by_name: BTreeMap<String, Result<MarketplaceSource, Diagnostic>>,
    pub(crate) policy: MarketplacePolicy,
    pub(crate) stage: ReleaseStage,
    /// Where the copies lie of the marketplaces that only a project has.
    pub(crate) project_copies: BTreeMap<String, PathBuf>,
}

impl Sources {
    pub(crate) fn admitted(&self, name: &str) -> Result<&MarketplaceSource, ManagerError> {
        let unknown =
            || names::unknown(NameKind::Marketplace, name, self.by_name.keys().map(String::as_str));
        let source = self.by_name.get(name).ok_or_else(unknown)?.as_ref().map_err(Clone::clone)?;
        self.policy.admit(name, Some(source))?;
        Ok(source)
    }
}

impl Home {
    pub(crate) fn sources(&self, config: &PluginsConfig) -> Sources {
        let policy = self.policy();
        let mut by_name = config.marketplaces.clone();
        for (name, source) in policy.managed() {
            by_name.entry(name.to_owned()).or_insert_with(|| Ok(source.clone()));
        }
        let own = config.project.iter().flat_map(|layer| {
            layer.own_marketplaces.iter().filter_map(|name| {
                // With its source in the name, a copy cannot outlast a change of address or ref.
                let source = by_name.get(name)?.as_ref().ok()?.to_string();
                let folder = format!("{name}-{}", hex::encode(&Sha256::digest(source)[..6]));
                Some((name.clone(), self.store.project_state(&layer.root).join(folder)))
            })
        });
        Sources { project_copies: own.collect(), by_name, policy, stage: config.stage }
    }
}
