//! The part of the gateway that each method goes to, and relaying a request to a server.

use std::sync::Arc;

use plugwright_manifest::text;
use plugwright_mcp::{Relay, RequestError};
use plugwright_registry::{Diagnostic, ExtensionContext, McpError, McpServer};
use rmcp::ErrorData;
use rmcp::model::ErrorCode;
use serde_json::Value;

use crate::client::Client;
use crate::exchange::RequestPeer;
use crate::lists::{self, List};
use crate::message::RawRequest;
use crate::session::Session;
use crate::{prompts, resources, tasks, tools};

pub(crate) type Reply = Result<Value, ErrorData>;

pub(crate) struct Request {
    pub(crate) session: Arc<Session>,
    pub(crate) client: Client,
    pub(crate) raw: RawRequest,
    pub(crate) peer: Arc<RequestPeer>,
}

impl Request {
    pub(crate) async fn answer(self) -> Reply {
        if let Some(list) = List::of_method(&self.raw.method) {
            return lists::answer(&self, list).await;
        }
        match self.raw.method.as_str() {
            "tools/call" => tools::call(self).await,
            method if method.starts_with("tasks/") => tasks::answer(&self).await,
            _ if self.session.has_one_server() => {
                let (context, server) = self.session.only_server().await?;
                self.relay(&context, &server, self.raw.params.clone()).await
            }
            "prompts/get" => prompts::get(&self).await,
            "resources/read" | "resources/directory/read" | "skills/get" => {
                resources::read(&self).await
            }
            "completion/complete" if self.raw.params["ref"]["type"] == "ref/prompt" => {
                prompts::complete(&self).await
            }
            "completion/complete" => resources::complete(&self).await,
            method => Err(unknown_method(method)),
        }
    }

    /// Sends this request's method to a server, with these parameters.
    pub(crate) async fn relay(
        &self,
        context: &ExtensionContext,
        server: &McpServer,
        params: Value,
    ) -> Reply {
        let mut relay = Relay::new().with_peer(self.peer.clone());
        if self.client.is_stateless() {
            relay = relay.passing_interim_results();
        }
        self.session.apply_log_level(context, server).await;
        let sending = self.session.mcp().request(context, server, &self.raw.method, params);
        relay.run(sending).await.output.map_err(request_error)
    }
}

pub(crate) fn unknown_method(method: &str) -> ErrorData {
    let message = format!("there is no method `{}`", text::shorten(method, 128));
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)
}

/// A server's own error is passed on as it is.
pub(crate) fn request_error(failure: RequestError) -> ErrorData {
    match failure.error {
        Some(error) => server_error(error),
        None => internal_error(&failure.diagnostic),
    }
}

pub(crate) fn server_error(error: McpError) -> ErrorData {
    ErrorData::new(ErrorCode(error.code), error.message, error.data)
}

pub(crate) fn internal_error(diagnostic: &Diagnostic) -> ErrorData {
    let message = match diagnostic.hint() {
        Some(hint) => format!("{diagnostic}\nhint: {hint}"),
        None => diagnostic.to_string(),
    };
    ErrorData::internal_error(message, None)
}
