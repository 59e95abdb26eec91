//! Every crate's diagnostic codes in one list.

use plugwright_manifest::Code;

use crate::capabilities::CAPABILITIES;

/// Every code that a [`Host`](crate::Host) and its parts can report, sorted by name.
pub fn diagnostic_codes() -> Vec<Code> {
    let mut codes = [
        crate::diagnosis::codes::ALL,
        plugwright_executor::codes::ALL,
        plugwright_executor_contributors::codes::ALL,
        plugwright_install_contributors::codes::ALL,
        plugwright_manager::codes::ALL,
        plugwright_manifest::codes::ALL,
        plugwright_marketplace::codes::ALL,
        plugwright_outcome::codes::ALL,
        plugwright_registry::codes::ALL,
        plugwright_sandbox::codes::ALL,
        plugwright_store::codes::ALL,
        plugwright_turn::codes::ALL,
    ]
    .concat();
    codes.extend(CAPABILITIES.iter().flat_map(|capability| capability.codes));
    codes.sort_by_key(|code| code.name());
    codes
}
