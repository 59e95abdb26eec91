//! Every crate's diagnostic codes in one list.

use plugwright_manifest::Code;

/// Every code that a [`Host`](crate::Host) and its parts can report, sorted by name.
pub fn diagnostic_codes() -> Vec<Code> {
    let mut codes = [
        crate::diagnosis::codes::ALL,
        plugwright_agents::codes::ALL,
        plugwright_apps::codes::ALL,
        plugwright_executor::codes::ALL,
        plugwright_executor_contributors::codes::ALL,
        plugwright_goals::codes::ALL,
        plugwright_hints::codes::ALL,
        plugwright_hooks::codes::ALL,
        plugwright_install_contributors::codes::ALL,
        plugwright_manager::codes::ALL,
        plugwright_manifest::codes::ALL,
        plugwright_marketplace::codes::ALL,
        plugwright_mcp::codes::ALL,
        plugwright_memories::codes::ALL,
        plugwright_outcome::codes::ALL,
        plugwright_registry::codes::ALL,
        plugwright_services::codes::ALL,
        plugwright_skills::codes::ALL,
        plugwright_store::codes::ALL,
        plugwright_turn::codes::ALL,
    ]
    .concat();
    codes.sort_by_key(|code| code.name());
    codes
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_codes_share_a_name() {
        let codes = super::diagnostic_codes();
        let shared = codes.windows(2).filter(|pair| pair[0].name() == pair[1].name());
        assert_eq!(shared.map(|pair| pair[0].name()).collect::<Vec<_>>(), [""; 0]);
    }
}
