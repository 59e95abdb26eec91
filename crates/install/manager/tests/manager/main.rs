//! The manager, on throw-away homes.

mod cache;
mod config;
mod home;
mod layers;
mod setup;
mod snapshots;
