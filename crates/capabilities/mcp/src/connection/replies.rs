//! Reading a transport on which all replies share one stream: stdio, and HTTP+SSE.

use std::collections::HashSet;
use std::sync::Arc;

use plugwright_manifest::text;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, RequestId, ServerJsonRpcMessage};

use super::Inbox;
use super::message::{self, Delivery};
use crate::codes;

const MAX_QUOTED_LINES: u32 = 3;
const MAX_QUOTED_CHARACTERS: usize = 200;

/// Unlike rmcp's reader, this reports what it skips and fails a request whose reply is unreadable.
pub(crate) struct ReplyReader {
    inbox: Arc<Inbox>,
    /// The requests that the server owes a reply, and nobody has cancelled.
    pending: HashSet<RequestId>,
    skipped_lines: u32,
}

impl ReplyReader {
    pub(crate) fn new(inbox: Arc<Inbox>) -> Self {
        Self { inbox, pending: HashSet::new(), skipped_lines: 0 }
    }

    pub(crate) fn before_sending(&mut self, message: &ClientJsonRpcMessage) {
        self.inbox.before_sending(message);
        if let ClientJsonRpcMessage::Request(request) = message {
            self.pending.insert(request.id.clone());
        } else if let ClientJsonRpcMessage::Notification(sent) = message
            && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.pending.remove(id);
        }
    }

    /// Takes a line or an event, and gives what rmcp needs of it.
    pub(crate) fn read(&mut self, line: &str) -> Option<ServerJsonRpcMessage> {
        let mut delivery = self.parse(line)?;
        // An error without an id says that the server could not read a request.
        if let Delivery::Error { id: id @ None, .. } = &mut delivery {
            *id = self.only_pending();
            if id.is_none() {
                self.skip(line);
                return None;
            }
        }
        let message = delivery.into_message()?;
        match &message {
            ServerJsonRpcMessage::Response(response) => self.pending.remove(&response.id),
            ServerJsonRpcMessage::Error(error) => self.pending.remove(error.id.as_ref()?),
            _ => false,
        };
        Some(message)
    }

    fn parse(&mut self, line: &str) -> Option<Delivery> {
        // A message may follow a progress mark or a prompt that ended without a line break.
        let (prefix, json) = line.split_at(line.find('{').unwrap_or_default());
        match message::parse(json) {
            Ok(members) if message::is_message(&members) => {
                self.skip(prefix);
                return self.inbox.accept(members, None);
            }
            Ok(_) => {}
            Err(error) => {
                let salvaged = message::salvage(json);
                let id = salvaged.id.or_else(|| self.only_pending());
                if let Some(id) = id.filter(|id| self.pending.contains(id))
                    && salvaged.is_reply
                    && prefix.trim_matches([' ', '[']).is_empty()
                {
                    return Some(Delivery::unreadable(id, error));
                }
            }
        }
        self.skip(line);
        None
    }

    fn only_pending(&self) -> Option<RequestId> {
        if self.pending.len() == 1 { self.pending.iter().next().cloned() } else { None }
    }

    fn skip(&mut self, line: &str) {
        if line.trim().is_empty() || self.skipped_lines > MAX_QUOTED_LINES {
            return;
        }
        self.skipped_lines += 1;
        let reporter = &self.inbox.reporter;
        let predicate = if self.skipped_lines > MAX_QUOTED_LINES {
            "printed more such lines, which are skipped too".to_owned()
        } else {
            let line = reporter.quote(line);
            format!(
                "printed a line that is no MCP message: {}",
                text::shorten(&line, MAX_QUOTED_CHARACTERS)
            )
        };
        let diagnostic = reporter.diagnostic(codes::OUTPUT_SKIPPED, &predicate);
        reporter.note(diagnostic.with_hint("a server should log to stderr"));
    }
}
