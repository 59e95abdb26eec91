//! Runs service plugins behind their contracts, and offers each capability as a tool.
//!
//! Invariant: nothing reaches a service, or comes back from one, without passing its contract, and
//! no limit is said to hold unless this machine enforces it. Listing starts nothing.
//!
#![doc = include_str!("../README.md")]

mod auth;
mod call;
mod catalog;
mod client;
pub mod codes;
mod definition;
mod handle;
mod isolation;
mod jwt;
mod parameters;
mod reply;
mod request;
mod result;
mod runtime;
mod schemas;
mod secrets;
mod service;
mod settings;
mod status;
mod supervisor;
mod tools;

pub use crate::catalog::CapabilityIndex;
pub use crate::handle::{Services, install};
pub use crate::isolation::{Enforcement, Limit, LimitStatus, check_isolation, unenforced_limits};
pub use crate::request::{ServiceCall, ServicePlan};
pub use crate::result::{ServiceCallResult, ServiceCallStatus};
pub use crate::schemas::{check_contract_json, check_schemas};
pub use crate::settings::ServiceSettings;
pub use crate::status::{ServiceState, ServiceStatus};

/// Runs work that reads many files or waits for a program, away from the runtime's own threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, result::CallError> {
    tokio::task::spawn_blocking(work).await.map_err(result::CallError::unavailable)
}
