//! Every crate's diagnostic codes in one list.

use plugwright_manifest::Code;

use crate::capabilities::CAPABILITIES;

plugwright_manifest::diagnostic_codes! {
    SEARCH_MODEL_UNAVAILABLE = Warning "search-model-unavailable" "The model that `search.model` names cannot be used, so search goes by words.";
    SEARCH_MODEL_FAILED = Error "search-model-failed" "A model for search by meaning could not be downloaded, removed or run.";
    CAPABILITY_ABSENT = Warning "capability-absent" "A plugin needs a capability that the host is built without.";
}

/// Every code that a [`Host`](crate::Host) and its parts can report, sorted by name.
pub fn diagnostic_codes() -> Vec<Code> {
    let mut codes = [
        ALL,
        #[cfg(feature = "diagnosis")]
        crate::diagnosis::codes::ALL,
        plugwright_executor::codes::ALL,
        plugwright_executor_contributors::codes::ALL,
        plugwright_install_contributors::codes::ALL,
        plugwright_manager::codes::ALL,
        plugwright_manifest::codes::ALL,
        plugwright_marketplace::codes::ALL,
        plugwright_outcome::codes::ALL,
        plugwright_registry::codes::ALL,
        #[cfg(feature = "sandbox")]
        plugwright_sandbox::codes::ALL,
        plugwright_store::codes::ALL,
        plugwright_turn::codes::ALL,
    ]
    .concat();
    codes.extend(CAPABILITIES.iter().flat_map(|capability| capability.codes));
    codes.sort_by_key(|code| code.name());
    codes
}
