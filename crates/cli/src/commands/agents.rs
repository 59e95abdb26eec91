//! Arguments that name a coding agent.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use plugwright::manifest::CodingAgent;

/// Accepts one of `agents`, and lists them in the order given.
pub(super) fn parser(agents: &[CodingAgent]) -> impl TypedValueParser<Value = CodingAgent> + use<> {
    PossibleValuesParser::new(agents.iter().copied().map(possible_value))
        .try_map(|name| CodingAgent::find(&name).ok_or("no such host"))
}

pub(super) fn possible_value(agent: CodingAgent) -> PossibleValue {
    PossibleValue::new(agent.key()).aliases(agent.aliases())
}

/// Every agent, in alphabetical order.
pub(super) fn sorted() -> Vec<CodingAgent> {
    let mut agents = CodingAgent::ALL.to_vec();
    agents.sort_by_key(|agent| agent.key());
    agents
}
