//! Against the reference servers "everything" and "filesystem", and one on the official Python SDK.

use std::process::Stdio;
use std::time::Duration;

use plugwright_manifest::McpServerDeclaration;
use serde_json::json;
use tokio::process::{Child, Command};

use crate::host::*;
use crate::stage::{Person, Recorder};

const PYTHON_SERVER: &str = r#"
import sys
from mcp.server.mcpserver import Context, MCPServer
from pydantic import create_model
server = MCPServer("tides")
server.add_tool(lambda message: message, name="echo")
@server.tool()
async def who(ctx: Context) -> str:
    return (await ctx.elicit("Who?", create_model("Form", name=str))).data.name
server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
"#;

fn peer(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("set {variable}"))
}

fn patient_host(mut declaration: McpServerDeclaration) -> Host {
    let host = Host::with_extensions(|builder| {
        _ = builder.add_mcp_elicitor(Person).add_mcp_sampler(Person)
    });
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

async fn be_asked_by_everything(host: &Host, name: &str) {
    let project = url::Url::from_file_path(&host.context.settings().working_folder).unwrap();
    for (tool, input, expected) in [
        ("trigger-elicitation-request", json!({}), &*host.context.settings().id),
        ("trigger-sampling-request", json!({ "prompt": "Tide?" }), "High water."),
        ("get-roots-list", json!({}), project.as_str()),
        ("simulate-research-query", json!({ "topic": "tides" }), "Research Report"),
    ] {
        let text = host.call(name, tool, input).await.unwrap().to_text();
        assert!(text.contains(expected), "{tool}: {text}");
    }
}

async fn relay_everything(host: &Host, name: &str) {
    let (thread, peer) = Recorder::attached(host, "relayed");
    let server = thread.mcp_server(name).await.unwrap();
    let overview = host.mcp.overview(&thread, &server).await.unwrap();
    assert!(overview.instructions.is_some() && overview.has_all_resources);
    assert!(!overview.prompts.is_empty() && !overview.resource_templates.is_empty());
    let request =
        async |method, params| host.mcp.request(&thread, &server, method, params).await.unwrap();
    let prompt =
        request("prompts/get", json!({ "name": "args-prompt", "arguments": { "city": "Bergen" } }))
            .await;
    assert!(prompt["messages"][0]["content"]["text"].as_str().unwrap().contains("Bergen"));
    let reference = json!({ "type": "ref/prompt", "name": "completable-prompt" });
    let completion = request(
        "completion/complete",
        json!({ "ref": reference, "argument": { "name": "department", "value": "E" } }),
    )
    .await;
    assert_eq!(completion["completion"]["values"], json!(["Engineering"]));

    let uri = &overview.resources[0]["uri"];
    request("logging/setLevel", json!({ "level": "debug" })).await;
    request("resources/subscribe", json!({ "uri": uri })).await;
    let mut heard = Vec::new();
    for toggle in ["toggle-subscriber-updates", "toggle-simulated-logging"] {
        crate::stage::call(&thread, toggle, json!({})).await.unwrap();
    }
    eventually("an update and a log message arrive", async || {
        heard.extend(peer.take());
        heard.iter().any(|params| params["uri"] == *uri)
            && heard.iter().any(|params| params["level"].is_string())
    })
    .await;
}

async fn use_everything(host: &Host, name: &str) {
    be_asked_by_everything(host, name).await;
    relay_everything(host, name).await;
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
    let listening = host.context.next_step().with_progress(move |step| sender.send(step).unwrap());
    let tool = host.tool(name, "trigger-long-running-operation").await;
    tool.run(&listening, json!({ "duration": 1, "steps": 4 })).await.unwrap();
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
        assert_eq!(
            host.call("web", "who", json!({})).await.unwrap().to_text(),
            host.context.settings().id
        );
        host.shut_down().await;
    }
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_MCP_EVERYTHING"]
async fn everything_works_over_sse_declared_or_not() {
    let port = free_port();
    let mut command = Command::new(peer("PLUGWRIGHT_MCP_EVERYTHING"));
    let _child = listen(command.arg("sse").env("PORT", port.to_string()), port).await;
    for is_sse in [true, false] {
        let host = patient_host(remote(&format!("http://127.0.0.1:{port}/sse"), |http| {
            http.is_sse = is_sse
        }));
        use_everything(&host, "web").await;
        host.shut_down().await;
    }
}

#[tokio::test]
#[ignore = "needs PLUGWRIGHT_MCP_FILESYSTEM"]
async fn the_filesystem_server_may_read_the_project_alone() {
    let host = patient_host(program("files", &peer("PLUGWRIGHT_MCP_FILESYSTEM"), &[]));
    let mut settings = plugwright_registry::ThreadSettings::new("reader");
    settings.working_folder = host.path("a project");
    std::fs::create_dir(&settings.working_folder).unwrap();
    let thread = host.context.next_step_with(settings);
    for (file, is_refused) in [("a project/tides.txt", false), ("outside.txt", true)] {
        std::fs::write(host.path(file), "High water.").unwrap();
        let input = json!({ "path": host.path(file) });
        let output = crate::stage::call(&thread, "read_text_file", input).await.unwrap();
        assert_eq!(output.is_error, is_refused, "{}", output.to_text());
    }
    host.shut_down().await;
}
