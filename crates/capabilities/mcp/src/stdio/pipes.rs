//! JSON-RPC over a process's pipes.
//!
//! rmcp's own line transport tries each result against every type that it knows, and drops other
//! output unseen. This one parses a result once, and says what it skips.

use parking_lot::Mutex;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncRead, AsyncWrite, AsyncWriteExt};
use plugwright_manifest::text;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomResult, ErrorCode, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::lines::{End, Lines};
use crate::budget::{MAX_VALUES, has_too_many_values};
use crate::progress::Listeners;
use crate::reporter::Reporter;
use crate::{MAX_MESSAGE_BYTES, codes};

/// With this many writes stuck, a server's own requests go unanswered instead of piling up.
const WAITING_WRITES: usize = 256;
/// After this many lines in a row that answer nothing, reading pauses, which slows a flood.
const LINES_PER_PAUSE: u32 = 1024;
const PAUSE: Duration = Duration::from_millis(2);
const QUOTED_LINES: u32 = 3;
const MAX_QUOTED_CHARACTERS: usize = 200;

pub(crate) struct Pipes {
    input: Arc<tokio::sync::Mutex<Pin<Box<dyn AsyncWrite + Send>>>>,
    listeners: Arc<Listeners>,
    output: Lines,
    reporter: Arc<Reporter>,
    protocol_error: Arc<Mutex<Option<String>>>,
    /// Whether the next result is one that rmcp reads itself.
    is_handshaking: bool,
    idle_lines: u32,
    paused_until: Option<Instant>,
    skipped_lines: u32,
}

impl Pipes {
    pub(super) fn new(
        input: Pin<Box<dyn AsyncWrite + Send>>,
        output: Pin<Box<dyn AsyncRead + Send>>,
        reporter: Arc<Reporter>,
        protocol_error: Arc<Mutex<Option<String>>>,
        listeners: Arc<Listeners>,
    ) -> Self {
        let (input, output) = (Arc::new(tokio::sync::Mutex::new(input)), Lines::new(output));
        Self {
            listeners,
            input,
            output,
            reporter,
            protocol_error,
            is_handshaking: true,
            idle_lines: 0,
            paused_until: None,
            skipped_lines: 0,
        }
    }

    fn read(&mut self, line: &[u8]) -> Option<ServerJsonRpcMessage> {
        let line = text::decode(line).0;
        // A message may follow a progress mark or prompt that ended without a line break.
        let start = line.find('{').unwrap_or_default();
        let members =
            serde_json::from_str::<Map<String, Value>>(&line[start..]).ok().filter(is_message);
        let skipped = if members.is_some() { &line[..start] } else { &line };
        if !skipped.trim().is_empty() {
            self.skip(skipped);
        }
        let mut members = members?;
        if members.contains_key("method") {
            return self.unasked(members);
        }
        let id = members.get("id").and_then(|id| RequestId::deserialize(id).ok());
        let answer = match members.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(error_data(error)),
            None => Ok(members.get_mut("result").map(Value::take).unwrap_or_default()),
        };
        match (answer, id) {
            (Err(error), id) if id.is_some() || self.is_handshaking => {
                Some(ServerJsonRpcMessage::error(error, id))
            }
            (Ok(result), Some(id)) => {
                self.idle_lines = 0;
                let result = match self.is_handshaking {
                    true => serde_json::from_value(completed(result)).ok()?,
                    false => ServerResult::CustomResult(CustomResult(result)),
                };
                Some(ServerJsonRpcMessage::response(result, id))
            }
            _ => {
                self.skip(&line);
                None
            }
        }
    }

    /// rmcp spawns a task for each of these, so it gets only those that matter.
    fn unasked(&self, mut members: Map<String, Value>) -> Option<ServerJsonRpcMessage> {
        let method = members.get("method").and_then(Value::as_str).unwrap_or_default();
        if let ("notifications/progress", Some(parameters)) = (method, members.get("params")) {
            self.listeners.tell(parameters);
        }
        let matters = match members.contains_key("id") {
            true => Arc::strong_count(&self.input) < WAITING_WRITES,
            false => {
                method == "notifications/tools/list_changed"
                    || method.starts_with("notifications/subscriptions/")
            }
        };
        members.insert("jsonrpc".to_owned(), "2.0".into());
        matters.then(|| serde_json::from_value(members.into()).ok())?
    }

    fn skip(&mut self, line: &str) {
        self.skipped_lines = self.skipped_lines.saturating_add(1);
        let predicate = match self.skipped_lines {
            ..=QUOTED_LINES => {
                let line = self.reporter.quote(line);
                format!(
                    "printed a line that is no MCP message: {}",
                    text::shorten(&line, MAX_QUOTED_CHARACTERS)
                )
            }
            count if count == QUOTED_LINES + 1 => {
                "printed more such lines, which are skipped too".to_owned()
            }
            _ => return,
        };
        self.reporter.note(
            self.reporter
                .diagnostic(codes::OUTPUT_SKIPPED, &predicate)
                .with_hint("a server should log to stderr"),
        );
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &message {
            self.is_handshaking = matches!(
                sent.request,
                ClientRequest::InitializeRequest(_) | ClientRequest::DiscoverRequest(_)
            );
        }
        let input = self.input.clone();
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let mut input = input.lock().await;
            input.write_all(&line).await?;
            input.flush().await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Some(until) = self.paused_until {
                tokio::time::sleep_until(until).await;
                self.paused_until = None;
            }
            let line = match self.output.next().await {
                Ok(line) if has_too_many_values(&line) => {
                    *self.protocol_error.lock() =
                        Some(format!("was stopped for a line of more than {MAX_VALUES} values"));

                    return None;
                }
                Ok(line) => line,
                Err(end) => {
                    if matches!(end, End::LineTooLong) {
                        *self.protocol_error.lock() = Some(format!(
                            "was stopped for a line of more than {} MiB",
                            MAX_MESSAGE_BYTES >> 20
                        ));
                    }

                    return None;
                }
            };
            self.idle_lines = (self.idle_lines + 1) % LINES_PER_PAUSE;
            self.paused_until = (self.idle_lines == 0).then(|| Instant::now() + PAUSE);
            if let Some(message) = self.read(&line) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        // A write that is stuck holds the lock until the process is ended.
        match self.input.try_lock() {
            Ok(mut input) => input.close().await,
            Err(_) => Ok(()),
        }
    }
}

/// A log line in JSON may have a `method`, an `id` or an `error` of its own.
fn is_message(members: &Map<String, Value>) -> bool {
    let has = |key| members.contains_key(key);
    let is_answer = has("result") || has("error");
    if has("jsonrpc") {
        is_answer || has("method")
    } else {
        is_answer && members.get("id").is_some_and(Value::is_u64)
    }
}

fn error_data(error: &Value) -> ErrorData {
    let code = error["code"]
        .as_i64()
        .and_then(|code| i32::try_from(code).ok())
        .map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    let message = error["message"]
        .as_str()
        .or(error.as_str())
        .map_or_else(|| error.to_string(), str::to_owned);
    ErrorData::new(code, message, error.get("data").cloned())
}

/// Hand-written servers often leave out members of the handshake that nothing here depends on.
fn completed(mut result: Value) -> Value {
    if let Some(members) =
        result.as_object_mut().filter(|members| !members.contains_key("supportedVersions"))
    {
        members.entry("protocolVersion").or_insert("2024-11-05".into());
        members.insert("serverInfo".to_owned(), json!({ "name": "", "version": "" }));
        let offers = |kind| members.get("capabilities").is_some_and(|all| !all[kind].is_null());
        let capabilities: Map<_, _> = ["tools", "resources", "prompts"]
            .into_iter()
            .filter(|kind| offers(*kind))
            .map(|kind| (kind.to_owned(), json!({})))
            .collect();
        members.insert("capabilities".to_owned(), capabilities.into());
    }
    result
}
