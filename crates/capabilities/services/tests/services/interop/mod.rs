//! Isolation by the real bubblewrap, cgroups and Podman. Where the kernel refuses them, the tests skip.
#![cfg(target_os = "linux")]

mod limits;
mod view;

use plugwright_services::{Limit, ServiceSettings, unenforced_limits};
use serde_json::{Value, json};

use crate::parts::machine::{self, Image};
use crate::support::{contract, process};

fn settings(require_isolation: bool) -> Value {
    let (engine_args, run_args) = (machine::engine_args(), machine::run_args());
    json!({ "engine": "podman", "engine_args": engine_args, "run_args": run_args, "require_isolation": require_isolation })
}

/// The sample service under every limit: a process, or the container of an image.
struct Runtime(Option<Image>);

impl Runtime {
    fn sandbox() -> Option<Self> {
        machine::has_sandbox().then_some(Self(None))?.with_cgroups()
    }

    fn container() -> Option<Self> {
        Self(Some(Image::of_sample()?)).with_cgroups()
    }

    fn with_cgroups(self) -> Option<Self> {
        let mut settings = ServiceSettings::default();
        (settings.engine, settings.engine_args) =
            (Some("podman".to_owned()), machine::engine_args());
        let unenforced = unenforced_limits(&contract(self.with(json!({})), json!({})), &settings);
        match unenforced.iter().find(|status| matches!(status.limit, Limit::Memory | Limit::Cpu)) {
            Some(missing) => {
                machine::skip(&missing.to_string());
                None
            }
            None => Some(self),
        }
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
