//! Search by meaning, mostly with a tiny model that the tests write themselves.

mod download;
mod interop;
mod searching;
mod support;
