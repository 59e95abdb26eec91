//! Isolation by the real bubblewrap, cgroups and Podman.
//!
//! A test that this machine cannot run is skipped, or fails if `CI` is set.
#![cfg(target_os = "linux")]

mod limits;
mod view;

use serde_json::{Value, json};

use crate::parts::machine::{self, Image};
use crate::support::process;

fn settings(require_isolation: bool) -> Value {
    let (engine_args, run_args) = (machine::engine_args(), machine::run_args());
    json!({ "engine": "podman", "engine_args": engine_args, "run_args": run_args, "require_isolation": require_isolation })
}

/// The sample service under every limit: a process, or the container of an image.
struct Runtime(Option<Image>);

impl Runtime {
    fn sandbox() -> Option<Self> {
        if machine::has_sandbox() && machine::has_cgroups() { Some(Self(None)) } else { None }
    }

    /// Importing the image includes a trial run under memory and CPU limits.
    fn container() -> Option<Self> {
        Some(Self(Some(Image::of_sample()?)))
    }

    fn has_left_a_container(&self) -> bool {
        self.0.as_ref().is_some_and(|image| !image.containers().is_empty())
    }

    fn with(&self, env: Value) -> Value {
        match &self.0 {
            Some(image) => {
                json!({ "type": "container", "image": image.name, "ports": [8080], "env": env })
            }
            None => process(env),
        }
    }
}
