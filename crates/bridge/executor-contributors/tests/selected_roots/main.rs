//! Selected roots, as the registry's users see them.

mod launching;
mod offers;
mod threads;

use plugwright_executor::{Environment, EnvironmentManager, MemoryFileSystem, PathStyle};
use plugwright_executor_contributors::install_executor_plugins;
use plugwright_manifest::SelectedCapabilityRoot;
use plugwright_registry::{
    ExtensionContext, ExtensionRegistry, ExtensionRegistryBuilder, SkillProvider, ThreadSettings,
    Trust,
};

const SKILL: &str = "---\ndescription: Does it.\n---\nBody";

/// A host whose environment `box` has the plugins `/a` and `/b`, each with a skill and a server.
fn host() -> (MemoryFileSystem, ExtensionRegistry) {
    let files = MemoryFileSystem::new(PathStyle::Posix);
    for name in ["a", "b"] {
        let server =
            format!(r#"{{"mcpServers": {{"{name}": {{"command": "${{PLUGIN_ROOT}}/run"}}}}}}"#);
        files
            .write(
                &format!("/{name}/.claude-plugin/plugin.json"),
                format!(r#"{{"name": "{name}"}}"#),
            )
            .unwrap();
        files.write(&format!("/{name}/.mcp.json"), server).unwrap();
        files.write(&format!("/{name}/skills/s/SKILL.md"), SKILL).unwrap();
    }
    let environments = EnvironmentManager::new();
    environments.insert("box", Environment::from_file_system(files.clone()));
    let mut builder = ExtensionRegistryBuilder::new();
    install_executor_plugins(&mut builder, environments);
    (files, builder.build())
}

/// Each root is an id, a path in `box` and whether it is trusted.
fn settings(roots: &[(&str, &str, bool)]) -> ThreadSettings {
    roots.iter().fold(ThreadSettings::new("t"), |settings, (id, path, trusted)| {
        settings.with_root(
            SelectedCapabilityRoot::new(*id, "box", *path),
            if *trusted { Trust::Trusted } else { Trust::Untrusted },
        )
    })
}

fn thread(registry: &ExtensionRegistry, roots: &[(&str, &str, bool)]) -> ExtensionContext {
    ExtensionContext::new(registry.clone(), settings(roots)).next_turn()
}

fn skills(context: &ExtensionContext) -> &dyn SkillProvider {
    &*context.registry().all::<dyn SkillProvider>()[0]
}

async fn skill_names(context: &ExtensionContext) -> Vec<String> {
    skills(context).catalog(context).await.unwrap().iter().map(|skill| skill.name.clone()).collect()
}

async fn servers(context: &ExtensionContext) -> Vec<(String, bool)> {
    let servers = context.mcp_servers().await;
    servers.iter().map(|server| (server.item.name.clone(), server.origin.is_trusted)).collect()
}
