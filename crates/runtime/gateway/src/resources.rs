//! The resources of all servers as one set, and subscriptions to them.

use futures::future::join_all;
use plugwright_manifest::text;
use plugwright_registry::ExtensionContext;
use rmcp::ErrorData;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::catalog::{Catalog, Entry, Target};
use crate::lists::{self, List};
use crate::notifier::{Subscription, SubscriptionKey};
use crate::request::{Reply, Request, request_error};
use crate::session::Session;

const MAX_SUBSCRIPTIONS: usize = 10_000;

/// Where one server's list goes on. The gateway's cursor is a list of these, as JSON.
#[derive(Serialize, Deserialize)]
struct Bookmark {
    server: String,
    cursor: Value,
}

/// One page of every server. A server that is not running answers from the cache, if all fits there.
pub(crate) async fn list(request: &Request) -> Reply {
    let catalog = Catalog::of(&request.session).await;
    let bookmarks =
        request.raw.params["cursor"].as_str().map(serde_json::from_str::<Vec<Bookmark>>);
    let bookmarks = bookmarks
        .transpose()
        .map_err(|_| ErrorData::invalid_params("this cursor was never given out", None))?;
    let entries = Vec::from_iter(catalog.with_resources());
    let mut reading = Vec::new();
    for entry in &entries {
        reading.push(read_page(request, &catalog.context, entry, bookmarks.as_deref()));
    }
    let mut resources = Vec::new();
    let mut next = Vec::new();
    for (entry, mut page) in entries.iter().zip(join_all(reading).await) {
        let server = &entry.server.item.name;
        if let Some(Value::Array(listed)) = page.get_mut("resources").map(Value::take) {
            for mut resource in listed {
                if lists::merge(&catalog, List::Resources, server, &mut resource) {
                    resources.push(resource);
                }
            }
        }
        if page["nextCursor"].is_string() {
            next.push(Bookmark { server: server.clone(), cursor: page["nextCursor"].take() });
        }
    }
    let mut result = json!({ "resources": resources });
    if !next.is_empty() {
        result["nextCursor"] = json!(next).to_string().into();
    }
    Ok(result)
}

async fn read_page(
    request: &Request,
    context: &ExtensionContext,
    entry: &Entry,
    bookmarks: Option<&[Bookmark]>,
) -> Value {
    let Entry { server, overview } = entry;
    let mcp = request.session.mcp();
    let cached = || json!({ "resources": overview.resources });
    let params = match bookmarks {
        None if overview.has_all_resources && !mcp.is_running(context, server).await => {
            return cached();
        }
        None => json!({}),
        Some(bookmarks) => match bookmarks.iter().find(|mark| mark.server == server.item.name) {
            Some(bookmark) => json!({ "cursor": bookmark.cursor }),
            None => return Value::Null,
        },
    };
    match mcp.request(context, server, "resources/list", params).await {
        Ok(page) => page,
        Err(failure) => {
            context.report(failure.diagnostic);
            if bookmarks.is_none() { cached() } else { Value::Null }
        }
    }
}

/// Relays a request whose `uri` names a resource, a folder of them or a skill.
pub(crate) async fn read(request: &Request) -> Reply {
    let address = request.raw.string("uri")?;
    let (context, target) = locate(&request.session, address).await?;
    let mut params = request.raw.params.clone();
    params["uri"] = target.name.as_str().into();
    let mut result = request.relay(&context, &target.server, params).await?;
    for content in result.get_mut("contents").and_then(Value::as_array_mut).into_iter().flatten() {
        if content["uri"] == target.name {
            content["uri"] = address.into();
        }
    }
    Ok(result)
}

pub(crate) async fn complete(request: &Request) -> Reply {
    let missing = || ErrorData::invalid_params("`ref` must name a prompt or a resource", None);
    let address = request.raw.params["ref"]["uri"].as_str().ok_or_else(missing)?;
    let (context, target) = locate(&request.session, address).await?;
    let mut params = request.raw.params.clone();
    params["ref"]["uri"] = target.name.into();
    request.relay(&context, &target.server, params).await
}

pub(crate) async fn subscribe(session: &Session, address: &str) -> Result<(), ErrorData> {
    if session.notifier.subscriptions.lock().len() >= MAX_SUBSCRIPTIONS {
        let reason = format!("a client may subscribe to at most {MAX_SUBSCRIPTIONS} resources");
        return Err(ErrorData::invalid_request(reason, None));
    }
    let (context, Target { server, name: uri }) = locate(session, address).await?;
    let key = SubscriptionKey { server: server.item.name.clone(), uri };
    let params = json!({ "uri": key.uri });
    // It is entered first, because a server may send an update ahead of its answer.
    let first = Subscription { address: address.to_owned(), count: 0 };
    session.notifier.subscriptions.lock().entry(key.clone()).or_insert(first).count += 1;
    let answer = session.mcp().request(&context, &server, "resources/subscribe", params).await;
    if answer.is_err() {
        session.notifier.subscriptions.lock().remove(&key);
    }
    answer.map(drop).map_err(request_error)
}

/// Undoes one `subscribe`, or with `is_final` all of them.
pub(crate) async fn unsubscribe(
    session: &Session,
    address: &str,
    is_final: bool,
) -> Result<(), ErrorData> {
    let (context, Target { server, name: uri }) = locate(session, address).await?;
    let key = SubscriptionKey { server: server.item.name.clone(), uri };
    {
        let mut subscriptions = session.notifier.subscriptions.lock();
        let Some(subscription) = subscriptions.get_mut(&key) else {
            return Ok(());
        };
        subscription.count -= 1;
        if subscription.count > 0 && !is_final {
            return Ok(());
        }
        subscriptions.remove(&key);
    }
    let params = json!({ "uri": key.uri });
    let answer = session.mcp().request(&context, &server, "resources/unsubscribe", params).await;
    answer.map(drop).map_err(request_error)
}

async fn locate(session: &Session, address: &str) -> Result<(ExtensionContext, Target), ErrorData> {
    if session.has_one_server() {
        let (context, server) = session.only_server().await?;
        return Ok((context, Target { server, name: address.to_owned() }));
    }
    let catalog = Catalog::of(session).await;
    if let Some(target) = catalog.locate(address).await {
        return Ok((catalog.context, target));
    }
    session.router_with_all_servers().await;
    let catalog = Catalog::of(session).await;
    let mut target = catalog.locate(address).await;
    // With several servers, guessing would show one of them a URI that is meant for another.
    if let (None, [only]) = (&target, &Vec::from_iter(catalog.with_resources())[..]) {
        target = Some(Target { server: only.server.clone(), name: address.to_owned() });
    }
    let Some(target) = target else {
        let reason = format!("no server has the resource `{}`", text::shorten(address, 256));
        return Err(ErrorData::resource_not_found(reason, Some(json!({ "uri": address }))));
    };
    Ok((catalog.context, target))
}
