//! The program, run as a user runs it.

mod faults;
mod git;
mod installing;
mod output;
mod policy;
mod trust;
