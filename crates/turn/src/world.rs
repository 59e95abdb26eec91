//! World state: which sections the model has been told, and what it must be told next.

use std::collections::{BTreeMap, HashSet};

use plugwright_registry::{ContextContributor, Diagnostic, ExtensionContext, Fragment, Section};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::codes;
use crate::gather::gather;

/// The snapshot of each section that is in the model's history, by the section's id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct WorldState(BTreeMap<String, Snapshot>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Snapshot {
    sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    withdrawal: Option<Fragment>,
}

/// The sections of one step.
pub(crate) struct World {
    sections: Vec<Section>,
    /// False if a contributor failed, so that a missing section may not really be gone.
    is_complete: bool,
}

impl World {
    pub(crate) async fn gather(context: &ExtensionContext) -> Self {
        let answers = gather::<dyn ContextContributor, _>(context, "context", |contributor| {
            contributor.sections(context)
        })
        .await;
        let is_complete = answers.iter().all(Option::is_some);
        let mut ids = HashSet::new();
        let mut sections = Vec::new();
        for section in answers.into_iter().flatten().flatten() {
            if ids.insert(section.id.clone()) {
                sections.push(section);
            } else {
                let message = format!("a second section `{}` is skipped", section.id);
                context.report(Diagnostic::new(codes::SECTION_TAKEN, message));
            }
        }
        Self { sections, is_complete }
    }
}

impl WorldState {
    /// Records `world` as sent, and returns the fragments that bring the model up to date.
    pub(crate) fn advance(&mut self, world: World) -> Vec<Fragment> {
        let mut fragments = Vec::new();
        let mut absent = std::mem::take(&mut self.0);
        for Section { id, fragment, withdrawal, .. } in world.sections {
            let sha256 = digest(fragment.text());
            if absent.remove(&id).is_none_or(|sent| sent.sha256 != sha256) {
                fragments.push(fragment);
            }
            self.0.insert(id, Snapshot { sha256, withdrawal });
        }
        if world.is_complete {
            fragments.extend(absent.into_values().filter_map(|snapshot| snapshot.withdrawal));
        } else {
            self.0.extend(absent);
        }
        fragments
    }

    /// Forgets each section whose text is not among `retained`.
    pub(crate) fn retain(&mut self, retained: impl IntoIterator<Item = impl AsRef<str>>) {
        let digests: HashSet<_> = retained.into_iter().map(|text| digest(text.as_ref())).collect();
        self.0.retain(|_, snapshot| digests.contains(&snapshot.sha256));
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
