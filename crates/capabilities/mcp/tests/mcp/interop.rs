//! Against `@modelcontextprotocol/server-everything`, and a server on the official Python SDK.

use std::process::Stdio;
use std::time::Duration;

use plugwright_manifest::McpServerDeclaration;
use serde_json::json;
use tokio::process::{Child, Command};

use crate::host::*;

const PYTHON_SERVER: &str = r#"
import sys
from mcp.server import MCPServer
server = MCPServer("tides")
server.add_tool(lambda message: message, name="echo")
server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"#;

fn peer(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}"))
}

fn patient_host(mut declaration: McpServerDeclaration) -> Host {
    let host = Host::with_config(json!({ "mcp": { "listing_wait_sec": 120 } }));
    declaration.startup_timeout = Some(Duration::from_secs(120));
    host.add(declaration);
    host
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

async fn listen(command: &mut Command, port: u16) -> Child {
    let child =
        command.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("it listens", async || {
        tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()
    })
    .await;
    child
}

async fn use_everything(host: &Host, name: &str) {
    assert_eq!(host.echo(name).await.unwrap(), "Echo: hello");
    let weather =
        host.call(name, "get-structured-content", json!({ "location": "Chicago" })).await.unwrap();
    assert!(weather.structured_content.unwrap()["temperature"].is_number());
    assert!(host.tool(name, "get-structured-content").await.details.contains_key("outputSchema"));
    let image = host.call(name, "get-tiny-image", json!({})).await.unwrap();
    assert!(
        image
            .content
            .iter()
            .any(|block| block["type"] == "image" && block["mimeType"] == "image/png")
    );
    assert!(host.call(name, "get-sum", json!({ "a": "one" })).await.unwrap().is_error);
    let long = host.call(
        name,
        "trigger-long-running-operation",
        json!({ "duration": 600, "steps": 6000 }),
    );
    assert!(tokio::time::timeout(Duration::from_millis(500), long).await.is_err());

    let (sender, heard) = std::sync::mpsc::channel();
    let steps =
        host.call(name, "trigger-long-running-operation", json!({ "duration": 1, "steps": 4 }));
    plugwright_mcp::with_progress(move |step| sender.send(step).unwrap(), steps).await.unwrap();
    assert_eq!(heard.try_recv().map(|step| (step.progress, step.total)), Ok((1.0, Some(4.0))));

    let (context, access) = (&host.context, host.context.mcp().unwrap());
    let server = context.mcp_server(name).await.unwrap();
    let page = access.resources(context, &server, None).await.unwrap();
    assert!(
        !access.read_resource(context, &server, &page.resources[0].uri).await.unwrap().is_empty()
    );
    assert_eq!(context.take_diagnostics(), []);
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_MCP_EVERYTHING"]
async fn everything_works_over_stdio() {
    let host = patient_host(program("all", &peer("PLUGWRIGHT_MCP_EVERYTHING"), &["stdio"]));
    use_everything(&host, "all").await;
    host.shut_down().await;
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_MCP_EVERYTHING"]
async fn everything_works_over_http_and_across_its_restart() {
    let (port, mut command) = (free_port(), Command::new(peer("PLUGWRIGHT_MCP_EVERYTHING")));
    let mut child = listen(command.arg("streamableHttp").env("PORT", port.to_string()), port).await;
    let host = patient_host(remote(&format!("http://127.0.0.1:{port}/mcp"), |_| {}));
    use_everything(&host, "web").await;
    child.kill().await.unwrap();
    assert_eq!(host.echo("web").await.unwrap_err().code(), "mcp-server-failed");
    let _child = listen(&mut command, port).await;
    assert_eq!(host.echo("web").await.unwrap(), "Echo: hello");
    host.shut_down().await;
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_PYTHON"]
async fn a_python_server_works_over_both_transports() {
    let (python, port) = (peer("PLUGWRIGHT_PYTHON"), free_port());
    let _child =
        listen(Command::new(&python).args(["-c", PYTHON_SERVER, &port.to_string()]), port).await;
    for declaration in [
        program("web", &python, &["-c", PYTHON_SERVER]),
        remote(&format!("http://127.0.0.1:{port}/mcp"), |_| {}),
    ] {
        let host = patient_host(declaration);
        assert_eq!(host.echo("web").await.unwrap(), "hello");
        host.shut_down().await;
    }
}
