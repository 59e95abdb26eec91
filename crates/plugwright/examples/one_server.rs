//! One stdio server and its tools, with only the features `mcp` and `turn`.
//!
//! Run it with a server's command, or with none for a small server that needs `python3`.

use plugwright::executor_contributors::local_launcher;
use plugwright::manifest::{McpServerDeclaration, McpTransport, StdioServer};
use plugwright::mcp::McpOptions;
use plugwright::registry::{
    ExtensionRegistryBuilder, McpServer, McpServerContribution, Origin, ThreadSettings,
};
use plugwright::turn::ThreadManager;

const SMALL_SERVER: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/examples/many_users/plugins/desk/desk.py");

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    if words.is_empty() {
        words = ["python3", SMALL_SERVER, "serve"].map(str::to_owned).into();
    }
    let mut program = StdioServer::default();
    program.command = words.remove(0);
    program.args = words;
    let mut origin = Origin::host("built-in");
    origin.launcher = Some(local_launcher());
    let declaration = McpServerDeclaration::new("server", McpTransport::Stdio(program));

    let mut builder = ExtensionRegistryBuilder::new();
    builder
        .add_mcp_servers(vec![McpServerContribution::Server(McpServer::new(declaration, origin))]);
    plugwright::mcp::install(&mut builder, McpOptions::default());
    let threads = ThreadManager::new(builder.build());

    let thread = threads.start(ThreadSettings::new("first")).await;
    let router = thread.router().await;
    threads.registry().shut_down().await;
    anyhow::ensure!(!router.tools().is_empty(), "no tools: {:?}", thread.take_diagnostics());
    for tool in router.tools() {
        println!("{}", tool.name());
    }
    Ok(())
}
