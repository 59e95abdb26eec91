//! What the gateway says about itself in `initialize` and `server/discover`.

use plugwright_mcp::ServerOverview;
use rmcp::ErrorData;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::client::{APPS_EXTENSION, Client};
use crate::instructions;
use crate::lists::SKILLS_EXTENSION;
use crate::session::Session;

const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

pub(crate) async fn write(session: &Session, client: &Client) -> Result<ServerConfig, ErrorData> {
    let mut config = if session.has_one_server() {
        of_server(&*session.only_overview().await?)
    } else {
        of_gateway().with_instructions(instructions::write(session).await)
    };
    // Each version has tasks in a form of its own.
    if client.is_stateless() {
        config.capabilities.extra.remove("tasks");
    } else if let Some(extensions) = &mut config.capabilities.extensions {
        extensions.remove(TASKS_EXTENSION);
    }
    Ok(config)
}

/// Everything is declared, since a server that has it may be installed at any time.
pub(crate) fn of_gateway() -> ServerConfig {
    let capabilities = json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "completions": {},
        "logging": {},
        "tasks": { "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } },
        "extensions": { APPS_EXTENSION: {}, SKILLS_EXTENSION: {}, TASKS_EXTENSION: {} },
    });
    let server =
        Implementation::new("plugwright", env!("CARGO_PKG_VERSION")).with_title("Plugwright");
    ServerConfig::new(parse(&capabilities).unwrap_or_default()).with_server_info(server)
}

fn of_server(overview: &ServerOverview) -> ServerConfig {
    let mut config = of_gateway();
    let declared = parse::<ServerCapabilities>(&overview.capabilities.clone().into());
    config.capabilities = declared.unwrap_or_default();
    // An update of the plugin or of its policy changes any list.
    config.capabilities.tools.get_or_insert_default().list_changed = Some(true);
    if let Some(prompts) = &mut config.capabilities.prompts {
        prompts.list_changed = Some(true);
    }
    if let Some(resources) = &mut config.capabilities.resources {
        resources.list_changed = Some(true);
    }
    if let Some(server) = parse(&overview.server_info) {
        config.server_info = server;
    }
    config.instructions.clone_from(&overview.instructions);
    config
}

/// From text, because serde cannot buffer a `Value` that holds a very large integer.
fn parse<T: DeserializeOwned>(value: &Value) -> Option<T> {
    serde_json::from_str(&value.to_string()).ok()
}
