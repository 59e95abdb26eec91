//! Subscriptions and log levels. Each thread has its own, and the server is told their union.

use std::collections::HashMap;
use std::time::Duration;

use plugwright_registry::McpError;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::Link;
use super::link::LOG_LEVEL_KEY;
use crate::reporter::Fault;
use crate::thread::{ClientThread, LogLevel};

const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_secs(2);
/// A stream that lasted this long is opened again after as long a pause. A shorter one was refused.
const MIN_STREAM_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Interests {
    /// In protocol 2026-07-28, the open `subscriptions/listen` for each resource. The lock also
    /// keeps one thread's `unsubscribe` from undoing another's `subscribe`.
    streams: Mutex<HashMap<String, AbortOnDropHandle<Fault>>>,
}

impl Interests {
    /// Handles the request if it is about a subscription or the log level.
    pub(crate) async fn handle(
        &self,
        link: &Link,
        thread: &ClientThread,
        method: &str,
        params: &Map<String, Value>,
    ) -> Option<Result<Value, Fault>> {
        let uri = params.get("uri").and_then(Value::as_str);
        let level = params.get("level").and_then(LogLevel::parse);
        let handled = match (method, uri, level) {
            ("resources/subscribe", Some(uri), _) => self.subscribe(link, thread, uri).await,
            ("resources/unsubscribe", Some(uri), _) => self.unsubscribe(link, thread, uri).await,
            ("logging/setLevel", _, Some(level)) => set_log_level(link, thread, level).await,
            ("resources/subscribe" | "resources/unsubscribe" | "logging/setLevel", ..) => {
                let message = format!("the parameters of `{method}` are invalid");
                Err(Fault::Refused(McpError::new(McpError::INVALID_PARAMS, message)))
            }
            _ => return None,
        };
        Some(handled.map(|()| json!({})))
    }

    /// Tells a new process or session what the thread had asked of an earlier one.
    pub(crate) async fn restore(&self, link: &Link, thread: &ClientThread) {
        let routes = &link.inbox.routes;
        if !routes.needs_restoring(thread) {
            return;
        }
        let interests = thread.with_interests(&routes.server, |interests| interests.clone());
        let report = |restored: Result<(), Fault>| {
            if let Err(fault) = restored {
                link.inbox.reporter.note(link.inbox.reporter.explain(&fault));
            }
        };
        if let Some(level) = interests.log_level {
            report(set_log_level(link, thread, level).await);
        }
        for uri in &interests.resources {
            report(self.subscribe(link, thread, uri).await);
        }
    }

    /// In protocol 2026-07-28, a server logs only for a request that names a level.
    pub(crate) fn add_log_level(
        link: &Link,
        thread: &ClientThread,
        params: &mut Map<String, Value>,
    ) {
        if link.is_stateless
            && let Some(level) =
                thread.with_interests(&link.inbox.routes.server, |own| own.log_level)
            && let Value::Object(meta) = params.entry("_meta").or_insert_with(|| json!({}))
        {
            meta.entry(LOG_LEVEL_KEY).or_insert(level.name().into());
        }
    }

    /// In protocol 2026-07-28, a server tells of changed lists only those who listen.
    pub(crate) async fn listen_for_list_changes(link: &Link) {
        let mut filter = Map::new();
        for list in ["tools", "prompts", "resources"] {
            if link.is_stateless && link.capability(list)["listChanged"] == true {
                filter.insert(format!("{list}ListChanged"), true.into());
            }
        }
        if !filter.is_empty() {
            listen(link.clone(), filter.into()).await;
        }
    }

    async fn subscribe(&self, link: &Link, thread: &ClientThread, uri: &str) -> Result<(), Fault> {
        let mut streams = self.streams.lock().await;
        let server = &link.inbox.routes.server;
        // The first update may overtake the reply.
        thread.with_interests(server, |interests| interests.resources.insert(uri.to_owned()));
        let subscribed = if !link.is_stateless {
            link.send("resources/subscribe", json!({ "uri": uri }), None).await.map(drop)
        } else if streams.get(uri).is_some_and(|stream| !stream.is_finished()) {
            Ok(())
        } else {
            open_stream(link, uri).await.map(|stream| _ = streams.insert(uri.to_owned(), stream))
        };
        if subscribed.is_err() {
            thread.with_interests(server, |interests| interests.resources.remove(uri));
        }
        subscribed
    }

    async fn unsubscribe(
        &self,
        link: &Link,
        thread: &ClientThread,
        uri: &str,
    ) -> Result<(), Fault> {
        let mut streams = self.streams.lock().await;
        let routes = &link.inbox.routes;
        thread.with_interests(&routes.server, |interests| interests.resources.remove(uri));
        if routes.any_interest(|interests| interests.resources.contains(uri)) {
            return Ok(());
        }
        streams.remove(uri);
        if !link.is_stateless {
            link.send("resources/unsubscribe", json!({ "uri": uri }), None).await?;
        }
        Ok(())
    }
}

async fn set_log_level(link: &Link, thread: &ClientThread, level: LogLevel) -> Result<(), Fault> {
    let routes = &link.inbox.routes;
    thread.with_interests(&routes.server, |interests| interests.log_level = Some(level));
    if link.is_stateless || link.capability("logging").is_null() {
        return Ok(());
    }
    let threads = routes.threads();
    let levels = threads
        .iter()
        .filter_map(|thread| thread.with_interests(&routes.server, |own| own.log_level));
    let params = json!({ "level": levels.min().unwrap_or(level).name() });
    link.send("logging/setLevel", params, None).await.map(drop)
}

async fn open_stream(link: &Link, uri: &str) -> Result<AbortOnDropHandle<Fault>, Fault> {
    let acknowledged = link.inbox.subscription_acknowledged.notified();
    let listening = listen(link.clone(), json!({ "resourceSubscriptions": [uri] }));
    let mut stream = AbortOnDropHandle::new(tokio::spawn(listening));
    tokio::select! {
        refusal = &mut stream => Err(refusal.unwrap_or(Fault::Closed)),
        _ = tokio::time::timeout(ACKNOWLEDGEMENT_TIMEOUT, acknowledged) => Ok(stream),
    }
}

/// Keeps a `subscriptions/listen` open, and returns the reason when the server refuses it.
async fn listen(link: Link, filter: Value) -> Fault {
    loop {
        let opened = Instant::now();
        match link.send("subscriptions/listen", json!({ "notifications": filter }), None).await {
            Err(fault) if opened.elapsed() < MIN_STREAM_LIFE => return fault,
            _ => sleep(MIN_STREAM_LIFE).await,
        }
    }
}
