//! The executor line and the install line find the same things in a package.

mod package;

use plugwright::executor::{
    Environment, EnvironmentManager, ExecutorPluginProvider, MemoryFileSystem, PathStyle,
};
use plugwright::loaders::PluginLoader;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use self::package::{Entry, Package};

/// Writes the package to disk at `root`, and into memory at the same path.
fn lay_out(package: &Package, root: &std::path::Path) -> MemoryFileSystem {
    let memory = MemoryFileSystem::new(PathStyle::HOST);
    for (path, entry) in package {
        let path = root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        match entry {
            Entry::File(text) => {
                std::fs::write(&path, text).unwrap();
                memory.write(path.to_str().unwrap(), text.as_str()).unwrap();
            }
            #[cfg(unix)]
            Entry::Link(target) => {
                std::os::unix::fs::symlink(target, &path).unwrap();
                memory.link(path.to_str().unwrap(), target).unwrap();
            }
        }
    }
    memory
}

#[test]
fn both_lines_find_the_same_things() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let config = ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let seen = std::cell::Cell::new([0; 6]);
    let result = TestRunner::new(config).run(&package::any(), |package| {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("sample");
        let environments = EnvironmentManager::with_local();
        environments.insert("memory", Environment::from_file_system(lay_out(&package, &root)));
        let provider = ExecutorPluginProvider::new(environments);
        let loader = PluginLoader::new("sample@test".parse().unwrap(), &root);

        let installed = loader.read().map(|mut package| {
            package.declarations.mcp_servers =
                loader.apply(Ok(package.clone())).components.mcp_servers;
            (Some(package.manifest), package.manifest_path, package.declarations)
        });
        for environment in ["local", "memory"] {
            let selected = runtime
                .block_on(provider.inspect(environment, root.to_str().unwrap()))
                .map(|read| (read.manifest, read.manifest_path, read.declarations))
                .map_err(|error| error.to_diagnostic());
            prop_assert_eq!(&selected, &installed, "in `{}`", environment);
        }
        let counts = installed.map_or([0, 0, 0, 0, 0, 1], |(_, _, found)| {
            [
                found.skills.len(),
                found.mcp_servers.len(),
                found.hooks.len(),
                found.apps.len(),
                found.agents.len(),
                0,
            ]
        });
        seen.set(std::array::from_fn(|kind| seen.get()[kind] + counts[kind]));
        Ok(())
    });
    result.unwrap();
    assert!(seen.get().iter().all(|count| *count >= 5), "a kind is hardly generated: {seen:?}");
}
