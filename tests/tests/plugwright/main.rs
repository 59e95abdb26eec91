//! The program, run as a user runs it.

mod authoring;
mod faults;
mod gateway;
mod git;
mod guards;
mod importing;
mod installing;
mod lifecycle;
mod output;
mod policy;
mod runtime;
mod services;
mod snapshots;
mod trust;
