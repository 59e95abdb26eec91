//! Loads a plugin's folder with this crate alone, and no async runtime.
//!
//! `cargo run -p plugwright-loaders --example load_folder -- FOLDER`

use plugwright_loaders::{PluginLoader, printable};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("give a plugin's folder")?;
    let plugin = PluginLoader::new("example@local".parse()?, folder).load();
    if let Some(error) = plugin.error {
        return Err(error.to_string().into());
    }
    for skill in plugin.skills.iter() {
        println!("skill {}", printable(&skill.declaration.name));
    }
    for server in &plugin.mcp_servers {
        println!("server {}", printable(&server.name));
    }
    for diagnostic in &plugin.diagnostics {
        eprintln!("{}: {}", diagnostic.severity(), printable(&diagnostic.to_string()));
    }
    Ok(())
}
