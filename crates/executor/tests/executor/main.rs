//! The executor line, through its public interface.

#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod interop;
mod paths;
#[cfg(unix)]
mod processes;
mod resolving;
mod round_trips;

use plugwright_executor::{Environment, EnvironmentManager, ExecutorPluginProvider};
use plugwright_manifest::SelectedCapabilityRoot;

const SKILL: &str = "---\ndescription: Does it.\n---\nBody";

/// A provider that knows this machine, and `environment` as `box`.
fn provider(environment: Environment) -> ExecutorPluginProvider {
    let environments = EnvironmentManager::with_local();
    environments.insert("box", environment);
    ExecutorPluginProvider::new(environments)
}

fn in_box(path: &str) -> SelectedCapabilityRoot {
    SelectedCapabilityRoot::new("root", "box", path)
}

fn write(root: &std::path::Path, path: &str, bytes: impl AsRef<[u8]>) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}
