//! Runs five real agents without a terminal, against a model that the caller plays.
//!
//! Invariant: an agent has a clean environment, a throw-away home and a network with loopback
//! alone. So a run shows what a model is sent and what is run, not what a model makes of it.

mod conversation;
mod hosts;
mod model;
pub(crate) mod network;
mod protocols;
mod request;
mod user;

pub(crate) use conversation::Conversation;
pub(crate) use hosts::{CLAUDE, CODEX, COPILOT, GEMINI, HOSTS, Host, OPENCODE};
pub(crate) use protocols::Reply;
pub(crate) use user::User;
