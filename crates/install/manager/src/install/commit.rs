//! Making a plan's packages active: trust first, then the store, then the config.

use plugwright_loaders::Package;
use plugwright_manifest::LoadScope;
use plugwright_store::Published;

use super::{Candidate, Held, InstallPlan, Installed};
use crate::load::Located;
use crate::trust::TrustFile;
use crate::{Attempt, ManagerError, PluginsConfig, PluginsManager, TrustReview};

impl InstallPlan<'_> {
    /// Installs and enables every candidate, and answers for each name in the order asked.
    pub fn commit(self) -> Result<Vec<Attempt<Installed>>, ManagerError> {
        let Self { manager, attempts, staging } = self;
        let transaction = manager.begin(&staging)?;
        // Trust comes first, so that a guard hook is on at every moment of an update.
        let trust = manager.edit_trust(&transaction.writer, |trust| {
            let candidates = attempts.iter().flat_map(|attempt| &attempt.result);
            candidates
                .filter(|candidate| candidate.has_consent)
                .for_each(|candidate| trust.grant(&candidate.review));
        })?;
        let (mut admission, mut batch) = (manager.admission(&transaction.config), Vec::new());
        let cleared = attempts.into_iter().map(|Attempt { name, result }| {
            let result = result.and_then(|Candidate { publication, package, review, .. }| {
                admission.check(review.id(), &Default::default())?;
                // Another writer may have been here since the plan was made.
                if let Some(Held { revision, changes }) = manager.held(&review, &trust) {
                    return Err(ManagerError::ConsentNeeded {
                        id: name.clone(),
                        active: revision,
                        changes,
                    });
                }
                batch.push(publication);
                Ok((package, review))
            });
            Attempt { name, result }
        });
        let cleared: Vec<_> = cleared.collect();
        let mut published = transaction.writer.publish(batch).into_iter();
        let mut inventory = manager.inventory();
        let done = cleared.into_iter().filter_map(|Attempt { name, result }| {
            let result = match result {
                Ok((package, review)) => {
                    published.next()?.map_err(ManagerError::from).map(|published| {
                        inventory.insert(
                            &Located::stored(review.id().clone(), published.revision.clone()),
                            &package,
                        );
                        manager.installed(&transaction.config, &trust, published, package, review)
                    })
                }
                Err(error) => Err(error),
            };
            Some(Attempt { name, result })
        });
        let done: Vec<_> = done.collect();
        transaction.edit_config(|editor| {
            for attempt in done.iter().filter(|attempt| attempt.result.is_ok()) {
                editor.set(&["plugins", &attempt.name], "enabled", true);
            }
        })?;
        inventory.save();
        manager.clear_cache();
        Ok(done)
    }
}

impl PluginsManager {
    fn installed(
        &self,
        config: &PluginsConfig,
        trust: &TrustFile,
        published: Published,
        package: Package,
        review: TrustReview,
    ) -> Installed {
        let id = review.id();
        // Where a hand-placed folder hides the new revision, that folder is what the user gets.
        let hiding = published.hidden_by.and_then(|_| {
            let located = Located::stored(id.clone(), self.store.active(id).ok()??);
            Some((self.read_package(&located, LoadScope::AllCapabilities), located))
        });
        let mut plugin = match hiding {
            Some((package, located)) => self.assemble_configured(config, &located, package),
            None => self.assemble_configured(
                config,
                &Located::stored(id.clone(), published.revision),
                Ok(package),
            ),
        };
        plugin.trusted = trust.covers(&plugin);
        Installed { plugin, change: published.change, review }
    }
}
