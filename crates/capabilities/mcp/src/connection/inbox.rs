//! Where every transport hands in what a server sends.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_manifest::text;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, GetMeta, RequestId};
use serde_json::{Map, Value, json};
use tokio::sync::Notify;

use super::message::{self, Delivery};
use super::routes::Routes;
use crate::call::Call;
use crate::reporter::Reporter;

/// The method under which a server's request crosses rmcp, with the real one in its parameters.
pub(super) const WRAPPED_REQUEST: &str = "plugwright/request";
const MAX_LOGGED_CHARACTERS: usize = 500;

pub(crate) struct Inbox {
    pub(crate) routes: Routes,
    pub(crate) reporter: Arc<Reporter>,
    pub(crate) lists_changed: Notify,
    pub(super) subscription_acknowledged: Notify,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The id of the `initialize` or `server/discover` that waits for its reply.
    handshake_id: Option<RequestId>,
    is_discovery: bool,
    handshake_result: Value,
    /// The methods of the `list_changed` notifications that have not been passed on.
    changed_lists: BTreeSet<&'static str>,
}

impl Inbox {
    pub(crate) fn new(routes: Routes, reporter: Arc<Reporter>) -> Self {
        Self {
            routes,
            reporter,
            lists_changed: Notify::new(),
            subscription_acknowledged: Notify::new(),
            state: Mutex::default(),
        }
    }

    /// A transport calls this before it sends a message, since rmcp chooses ids and tokens.
    pub(crate) fn before_sending(&self, message: &ClientJsonRpcMessage) {
        let ClientJsonRpcMessage::Request(sent) = message else { return };
        let is_discovery = matches!(sent.request, ClientRequest::DiscoverRequest(_));
        if is_discovery || matches!(sent.request, ClientRequest::InitializeRequest(_)) {
            self.routes.start_session();
            let mut state = self.state.lock();
            state.handshake_id = Some(sent.id.clone());
            state.is_discovery = is_discovery;
        } else if let Some(call) = sent.request.extensions().get::<Arc<Call>>() {
            let token = sent.request.get_meta().get_progress_token();
            call.record_sent(sent.id.clone(), token.map(|token| token.0));
        }
    }

    pub(super) fn handshake_result(&self) -> Value {
        self.state.lock().handshake_result.clone()
    }

    pub(crate) fn take_changed_lists(&self) -> BTreeSet<&'static str> {
        std::mem::take(&mut self.state.lock().changed_lists)
    }

    /// Takes one message, which came on the HTTP stream of the request `stream` if there is one.
    ///
    /// Notifications are delivered here and now, so that they keep their order.
    pub(crate) fn accept(
        &self,
        mut members: Map<String, Value>,
        stream: Option<&RequestId>,
    ) -> Option<Delivery> {
        let id = members.remove("id").filter(|id| !id.is_null());
        let Some(Value::String(method)) = members.remove("method") else {
            // An error from in front of the server has no id, or one that is not ours.
            let id = id.as_ref().and_then(message::parse_id).or_else(|| stream.cloned());
            return self.accept_reply(id, members);
        };
        let params = members.remove("params").filter(Value::is_object).unwrap_or_else(|| json!({}));
        let Some(id) = id else { return self.accept_notification(&method, params, stream) };
        // Protocol 2026-07-28 has no requests from the server, and rmcp refuses them by name.
        let request = if method == "ping" || self.state.lock().is_discovery {
            json!({ "jsonrpc": "2.0", "id": id, "method": method })
        } else {
            let wrapped =
                json!({ "method": method, "params": params.to_string(), "stream": stream });
            json!({ "jsonrpc": "2.0", "id": id, "method": WRAPPED_REQUEST, "params": wrapped })
        };
        Some(Delivery::Typed(request))
    }

    fn accept_reply(
        &self,
        id: Option<RequestId>,
        mut members: Map<String, Value>,
    ) -> Option<Delivery> {
        if let Some(error) = members.get("error").filter(|error| !error.is_null()) {
            return Some(Delivery::Error { id, error: message::parse_error(error) });
        }
        let id = id?;
        let Some(result) = members.remove("result") else {
            return Some(Delivery::unreadable(id, "it has neither `result` nor `error`"));
        };
        let mut state = self.state.lock();
        if state.handshake_id.take_if(|awaited| *awaited == id).is_none() {
            return Some(Delivery::Result { id, result });
        }
        // Hand-written servers leave out members that rmcp requires, so it gets only the version.
        let outline = if !result.is_object() {
            Value::Null
        } else if state.is_discovery {
            json!({
                "resultType": "complete",
                "supportedVersions": result["supportedVersions"],
                "capabilities": {},
                "ttlMs": 0,
                "cacheScope": "private",
            })
        } else {
            json!({
                "protocolVersion": result["protocolVersion"].as_str().unwrap_or("2024-11-05"),
                "capabilities": {},
                "serverInfo": { "name": "", "version": "" },
            })
        };
        state.handshake_result = result;
        Some(Delivery::Typed(json!({ "jsonrpc": "2.0", "id": id, "result": outline })))
    }

    fn accept_notification(
        &self,
        method: &str,
        mut params: Value,
        stream: Option<&RequestId>,
    ) -> Option<Delivery> {
        const LIST_CHANGES: [&str; 3] = [
            "notifications/tools/list_changed",
            "notifications/prompts/list_changed",
            "notifications/resources/list_changed",
        ];
        if let Some(change) = LIST_CHANGES.into_iter().find(|change| *change == method) {
            self.state.lock().changed_lists.insert(change);
            self.lists_changed.notify_one();
            return None;
        }
        match method {
            "notifications/cancelled" => {
                let params = json!({ "requestId": params["requestId"] });
                return Some(Delivery::Typed(
                    json!({ "jsonrpc": "2.0", "method": method, "params": params }),
                ));
            }
            "notifications/subscriptions/acknowledged" => {
                self.subscription_acknowledged.notify_waiters();
                return None;
            }
            "notifications/message" => tracing::debug!(
                server = self.routes.server,
                text = %text::shorten(&self.reporter.quote(&params.to_string()), MAX_LOGGED_CHARACTERS),
                "the server logs"
            ),
            _ => {}
        }
        if let Some(Value::Object(meta)) = params.get_mut("_meta") {
            meta.shift_remove("io.modelcontextprotocol/subscriptionId");
        }
        self.routes.notify(stream, method, params);
        None
    }
}
