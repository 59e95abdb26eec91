//! The commands for the authors of plugins.

mod claude;
mod codex;
mod hosts;
mod manifests;
mod new;
mod reference;
mod services;
mod support;
mod translating;
mod validate;
