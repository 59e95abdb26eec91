//! Subagents against a stand-in runner, whose children do as their tasks say.

mod lifecycle;
mod messages;
mod properties;
mod settings;
mod stand_in;
