//! The members of Cursor's events that another host's event does not hold.

use std::io::{self, ErrorKind};

use plugwright_manifest::{McpTransport, text};
use plugwright_registry::{Diagnostic, ExtensionContext, Origin};
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::codes;
use crate::event::Payload;

const MAX_CONTENT_BYTES: u64 = 16 << 20;

/// Adds the missing members to the payload of a derived event.
pub(crate) async fn add(
    context: &ExtensionContext,
    origin: &Origin,
    event: &str,
    payload: &mut Payload,
) -> Result<(), Diagnostic> {
    let member = |name| payload.get(name).and_then(Value::as_str);
    let (name, value) = match (event, member("file_path"), member("mcp_server_name")) {
        // The path is the host's, and what it holds is not sent to another environment.
        ("beforeReadFile", _, _) if !origin.is_local() => ("content", String::new()),
        ("beforeReadFile", Some(path), _) => ("content", content(path).await?),
        ("beforeMCPExecution", _, Some(server)) => {
            let Some(server) = context.mcp_server(server).await else {
                return Ok(());
            };
            // As declared, so that no variable's value is in it.
            match &server.item.transport {
                McpTransport::Stdio(stdio) => {
                    let words = std::iter::once(&stdio.command).chain(&stdio.args);
                    ("command", words.map(String::as_str).collect::<Vec<_>>().join(" "))
                }
                McpTransport::Http(http) => ("url", without_credentials(&http.url)),
                _ => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    payload.entry(name).or_insert(value.into());
    Ok(())
}

/// Empty for a file that the tool cannot read either.
async fn content(path: &str) -> Result<String, Diagnostic> {
    let read = async {
        let mut bytes = Vec::new();
        // Opening a pipe or a device could block.
        if tokio::fs::metadata(path).await.is_ok_and(|metadata| metadata.is_file()) {
            let file = tokio::fs::File::open(path).await?;
            file.take(MAX_CONTENT_BYTES).read_to_end(&mut bytes).await?;
        }
        io::Result::Ok(text::decode(&bytes).0.into_owned())
    };
    match read.await {
        Ok(content) => Ok(content),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(String::new()),
        Err(error) => {
            Err(Diagnostic::new(codes::HOOK_FAILED, format!("`{path}` cannot be read: {error}")))
        }
    }
}

fn without_credentials(address: &str) -> String {
    let Ok(url) = url::Url::parse(address) else {
        return String::new();
    };
    let scheme = &url[..url::Position::BeforeUsername];
    format!("{scheme}{}", &url[url::Position::BeforeHost..url::Position::AfterPath])
}
