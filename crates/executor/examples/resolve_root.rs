//! Resolves a selected root and lists what it declares.
//!
//! `cargo run -p plugwright-executor --example resolve_root -- FOLDER ["EXEC-SERVER COMMAND"]`

use plugwright_executor::{Environment, EnvironmentManager, ExecServer, ExecutorPluginProvider};
use plugwright_manifest::text::printable;
use plugwright_manifest::{LoadScope, SelectedCapabilityRoot};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("give a plugin's folder")?;
    let environment = match arguments.next() {
        Some(command) => Environment::exec_server(ExecServer::from_command_line(&command)?),
        None => Environment::local(),
    };
    let path = environment.absolute(&folder).await?;
    let environments = EnvironmentManager::new();
    environments.insert("work", environment);

    let selected = SelectedCapabilityRoot::new("example", "work", path.as_str());
    let bound = ExecutorPluginProvider::new(environments).resolve_bound(&selected).await?;
    let bound = bound.ok_or("the folder has no plugin manifest")?;
    println!("{} at {path}", printable(&bound.plugin().manifest().name));

    let declarations = bound.declarations(LoadScope::AllCapabilities).await?;
    for skill in &declarations.skills {
        println!("skill {}", printable(&skill.name));
    }
    for server in &declarations.mcp_servers {
        println!("server {}", printable(&server.name));
    }
    for diagnostic in &declarations.diagnostics {
        eprintln!("{}: {}", diagnostic.severity(), printable(&diagnostic.to_string()));
    }
    Ok(())
}
