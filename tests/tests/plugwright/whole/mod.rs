//! Plugins arrive whole: with their submodules, LFS files and Node dependencies.

mod git;
#[cfg(unix)]
mod interop;
mod node;
mod registry;
