//! What this crate adds to a call, and what a step costs once the lists are known.
//!
//! With `PLUGWRIGHT_MCP_EVERYTHING`, that server is measured as well as the test server.

use std::error::Error;
use std::process::Stdio;
use std::time::{Duration, Instant};

use plugwright_manifest::{McpServerDeclaration, McpTransport, StdioServer};
use plugwright_mcp::McpOptions;
use plugwright_registry::*;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const SERVER: &str = env!("CARGO_BIN_EXE_mcp-test-server");
const CALLS: usize = 2000;
const SERVERS: usize = 50;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn host(command: &str, servers: usize) -> ExtensionContext {
    let server = |number| {
        let (name, mut stdio) = (format!("server-{number}"), StdioServer::default());
        stdio.command = command.to_owned();
        let origin = testing::origin(&name, &std::env::temp_dir());
        McpServerContribution::Server(McpServer::new(
            McpServerDeclaration::new(name, McpTransport::Stdio(stdio)),
            origin,
        ))
    };
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_mcp_servers((0..servers).map(server).collect::<Vec<_>>());
    plugwright_mcp::install(&mut builder, McpOptions::default());
    testing::context(builder)
}

async fn tools(context: &ExtensionContext) -> Outcome<std::sync::Arc<[Tool]>> {
    Ok(context.registry().all::<dyn ToolContributor>()[0].tools(context).await?)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The two kinds of call take turns, so that the machine's load falls on both.
async fn echo(label: &str, command: &str) -> Outcome<()> {
    let mut child = tokio::process::Command::new(command);
    let mut child = child
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let mut lines = BufReader::new(output).lines();
    let mut ask = async |id: usize, method: &str, parameters: Value| -> Outcome<()> {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": parameters });
        input.write_all(format!("{request}\n").as_bytes()).await?;
        while serde_json::from_str::<Value>(&lines.next_line().await?.ok_or("it ended")?)?["id"]
            != id
        {}
        Ok(())
    };
    let client = json!({ "name": "bench", "version": "1" });
    ask(
        0,
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
    )
    .await?;

    let context = host(command, 1);
    let tool = tools(&context)
        .await?
        .iter()
        .find(|tool| tool.name == "echo")
        .cloned()
        .ok_or("no echo tool")?;
    let (mut bare, mut pooled) = (Vec::new(), Vec::new());
    for id in 1..=CALLS {
        let start = Instant::now();
        ask(id, "tools/call", json!({ "name": "echo", "arguments": { "message": "hello" } }))
            .await?;
        bare.push(start.elapsed());
        let start = Instant::now();
        tool.run(&context, json!({ "message": "hello" })).await?;
        pooled.push(start.elapsed());
    }
    context.registry().shut_down().await;
    let (bare, pooled) = (median(bare), median(pooled));
    let ratio = pooled.as_secs_f64() / bare.as_secs_f64();
    println!(
        "echo on {label}: {pooled:?} against {bare:?} on bare pipes, {ratio:.2} times (target for the whole gateway: 1.5)"
    );
    Ok(())
}

async fn listing() -> Outcome<()> {
    let (context, start) = (host(SERVER, SERVERS), Instant::now());
    let count = tools(&context).await?.len();
    let (first, mut later) = (start.elapsed(), Vec::new());
    for _ in 0..200 {
        let start = Instant::now();
        tools(&context.next_step()).await?;
        later.push(start.elapsed());
    }
    context.registry().shut_down().await;
    let later = median(later);
    let ratio = first.as_secs_f64() / later.as_secs_f64();
    println!(
        "{count} tools of {SERVERS} servers: {first:?} at first, then {later:?}, {ratio:.0} times as fast (target: 100)"
    );
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    echo("the test server", SERVER).await?;
    if let Ok(everything) = std::env::var("PLUGWRIGHT_MCP_EVERYTHING") {
        echo("server-everything", &everything).await?;
    }
    listing().await
}
