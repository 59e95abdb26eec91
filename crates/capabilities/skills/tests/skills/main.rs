//! Skills as a host sees them: through the registry.

mod bodies;
mod catalog;
mod discovery;
mod mentions;
mod orchestrator;
mod properties;
mod suggestions;
mod support;
mod tools;
