//! What one client has agreed on, and the method that each of its requests goes to.

use std::sync::{Arc, Mutex};

use plugwright_manifest::text;
use serde_json::{Value, json};

use super::outbox::Outbox;
use super::rpc::{self, Answer, Error};
use super::version::Version;
use super::view::View;
use super::{Expose, Gateway, instructions, lock, menu, prompts, tools};

const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
const MOST_SUBSCRIPTIONS: usize = 64;

pub(super) struct Session {
    pub(super) view: View,
    pub(super) outbox: Arc<Outbox>,
    pub(super) expose: Expose,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Set by `initialize`. Such a client hears of every change without asking.
    agreed: Option<Version>,
    /// The id of each `subscriptions/listen`, and the lists that it follows.
    subscriptions: Vec<(Value, Vec<List>)>,
    /// The tools' version that the client's menu is of, until it is told that there is a newer one.
    listed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum List {
    Tools,
    Prompts,
}

impl List {
    pub(super) const BOTH: [Self; 2] = [Self::Tools, Self::Prompts];

    fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
        }
    }

    fn filter_key(self) -> String {
        format!("{}ListChanged", self.name())
    }
}

impl Session {
    pub(super) async fn open(Gateway { host, expose, reporter }: Gateway) -> Self {
        Self {
            view: View::open(host, reporter).await,
            outbox: Arc::default(),
            expose,
            state: Mutex::default(),
        }
    }

    /// `None` for a subscription, which stays open.
    pub(super) async fn answer(
        &self,
        id: Value,
        method: String,
        parameters: Value,
    ) -> Option<Answer> {
        let version = match Version::of_request(&parameters) {
            Ok(_) if method == "initialize" => Version::agreed(&parameters["protocolVersion"]),
            Ok(_) if method == "server/discover" => Version::LATEST,
            Ok(named) => named.or(lock(&self.state).agreed).unwrap_or(Version::LAST_WITH_HANDSHAKE),
            Err(unknown) => return Some(Err(unknown)),
        };
        let answer = match method.as_str() {
            "tools/call" => {
                tools::call(self, parameters).await.map(|output| version.call_result(output))
            }
            "subscriptions/listen" => {
                return self.subscribe(id, &parameters["notifications"]).err().map(Err);
            }
            // Boxed, so that a call does not carry the size of the others.
            _ => Box::pin(self.describe(&method, &parameters, version)).await,
        };
        self.view.report();
        Some(answer.map(|result| version.complete(&method, result)))
    }

    async fn describe(&self, method: &str, parameters: &Value, version: Version) -> Answer {
        let capabilities =
            || json!({ "tools": { "listChanged": true }, "prompts": { "listChanged": true } });
        let server = || json!({ "name": "plugwright", "title": "Plugwright", "version": env!("CARGO_PKG_VERSION") });
        Ok(match method {
            "initialize" => {
                let instructions =
                    instructions::write(&self.view.context().await, self.expose).await;
                lock(&self.state).agreed = Some(version);
                json!({
                    "protocolVersion": version,
                    "capabilities": capabilities(),
                    "serverInfo": server(),
                    "instructions": instructions,
                })
            }
            "server/discover" => json!({
                "supportedVersions": Version::ALL,
                "capabilities": capabilities(),
                "instructions": instructions::write(&self.view.context().await, self.expose).await,
                "_meta": { "io.modelcontextprotocol/serverInfo": server() },
            }),
            "ping" => json!({}),
            "tools/list" => json!({ "tools": self.list_tools(version).await }),
            "prompts/list" => prompts::list(&self.view.context().await).await,
            "prompts/get" => prompts::get(&self.view.context().await, parameters).await?,
            // Some clients ask whatever the capabilities say, and show a refusal as a fault.
            "resources/list" => json!({ "resources": [] }),
            "resources/templates/list" => json!({ "resourceTemplates": [] }),
            _ => {
                let message = format!("there is no method `{}`", text::shorten(method, 128));
                return Err(Error::new(Error::UNKNOWN_METHOD, message));
            }
        })
    }

    async fn list_tools(&self, version: Version) -> Vec<Value> {
        if self.expose == Expose::Search {
            return menu::fixed(&self.view.afresh().await);
        }
        lock(&self.state).listed = None;
        let router = self.view.with_every_server().await;
        lock(&self.state).listed = Some(self.view.tools_version());
        let mut tools = menu::fixed(&router);
        tools.extend(menu::all(&router, version));
        // A hook may replace a result with text, which a client that holds a schema would refuse.
        if router.context().is_intercepted("PostToolUse").await {
            for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
                tool.shift_remove("outputSchema");
            }
        }
        tools
    }

    /// Whether a server's list has changed since the client got its menu. It says so once.
    pub(super) fn has_outdated_menu(&self) -> bool {
        lock(&self.state).listed.take_if(|listed| *listed != self.view.tools_version()).is_some()
    }

    pub(super) fn announce(&self, list: List) {
        let (state, method) =
            (lock(&self.state), format!("notifications/{}/list_changed", list.name()));
        if state.agreed.is_some() {
            self.outbox.send(&rpc::notification(&method, json!({})));
        }
        for (id, _) in state.subscriptions.iter().filter(|(_, lists)| lists.contains(&list)) {
            self.outbox
                .send(&rpc::notification(&method, json!({ "_meta": { SUBSCRIPTION_KEY: id } })));
        }
    }

    fn subscribe(&self, id: Value, filter: &Value) -> Result<(), Error> {
        let subscriptions = &mut lock(&self.state).subscriptions;
        if subscriptions.len() == MOST_SUBSCRIPTIONS {
            let message = format!("at most {MOST_SUBSCRIPTIONS} subscriptions can be open");
            return Err(Error::new(Error::INVALID_REQUEST, message));
        }
        let lists =
            Vec::from_iter(List::BOTH.into_iter().filter(|list| filter[list.filter_key()] == true));
        let accepted = Value::from_iter(lists.iter().map(|list| (list.filter_key(), true)));
        let parameters = json!({ "notifications": accepted, "_meta": { SUBSCRIPTION_KEY: id } });
        self.outbox
            .send(&rpc::notification("notifications/subscriptions/acknowledged", parameters));
        subscriptions.push((id, lists));
        Ok(())
    }

    pub(super) fn unsubscribe(&self, id: &Value) {
        lock(&self.state).subscriptions.retain(|(open, _)| open != id);
    }
}
