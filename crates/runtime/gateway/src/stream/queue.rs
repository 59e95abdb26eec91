//! The requests that have been read and not yet answered.

use std::collections::{HashMap, VecDeque};

use rmcp::model::{ClientRequest, JsonRpcRequest, RequestId};

pub(super) const MAX_RUNNING: usize = 1024;
const MAX_RUNNING_BYTES: usize = 128 << 20;
const MAX_WAITING_BYTES: usize = 8 << 20;

/// What the connection keeps of a request until it is answered.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    /// About how much memory the request takes.
    pub(super) bytes: usize,
    pub(super) batch: Option<BatchPlace>,
    /// A subscription has no end of its own, so nobody waits for one.
    pub(super) is_subscription: bool,
}

/// Where a message stands in a batch.
#[derive(Clone, Copy)]
pub(super) struct BatchPlace {
    pub(super) number: u64,
    pub(super) position: usize,
}

#[derive(Default)]
pub(super) struct Queue {
    running: HashMap<RequestId, Ticket>,
    running_bytes: usize,
    waiting: VecDeque<(JsonRpcRequest<ClientRequest>, Ticket)>,
    waiting_bytes: usize,
}

impl Queue {
    pub(super) fn has_room(&self) -> bool {
        self.waiting_bytes < MAX_WAITING_BYTES
    }

    pub(super) fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running.values().all(|ticket| ticket.is_subscription)
    }

    pub(super) fn push(&mut self, request: JsonRpcRequest<ClientRequest>, ticket: Ticket) {
        self.waiting_bytes += ticket.bytes;
        self.waiting.push_back((request, ticket));
    }

    /// The oldest waiting request, if it may run. It counts as running from then on.
    pub(super) fn start_next(&mut self) -> Option<JsonRpcRequest<ClientRequest>> {
        let is_full = self.running.len() >= MAX_RUNNING || self.running_bytes >= MAX_RUNNING_BYTES;
        // rmcp would answer only one of two running requests with the same id.
        if is_full || self.running.contains_key(&self.waiting.front()?.0.id) {
            return None;
        }
        let (request, ticket) = self.waiting.pop_front()?;
        self.waiting_bytes -= ticket.bytes;
        self.running_bytes += ticket.bytes;
        self.running.insert(request.id.clone(), ticket);
        Some(request)
    }

    /// Takes out a running request.
    pub(super) fn finish(&mut self, id: &RequestId) -> Option<Ticket> {
        let ticket = self.running.remove(id)?;
        self.running_bytes -= ticket.bytes;
        Some(ticket)
    }

    /// Takes out a running or a waiting request.
    pub(super) fn cancel(&mut self, id: &RequestId) -> Option<Ticket> {
        self.finish(id).or_else(|| {
            let position = self.waiting.iter().position(|(request, _)| request.id == *id)?;
            let (_, ticket) = self.waiting.remove(position)?;
            self.waiting_bytes -= ticket.bytes;
            Some(ticket)
        })
    }

    pub(super) fn into_unanswered(self) -> impl Iterator<Item = (RequestId, Ticket)> {
        let waiting = self.waiting.into_iter().map(|(request, ticket)| (request.id, ticket));
        self.running.into_iter().chain(waiting)
    }
}
