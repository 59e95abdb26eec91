//! Plugins and their parts as text and as JSON, for every command that shows them.

pub(crate) mod diff;
pub(crate) mod json;
pub(crate) mod text;
