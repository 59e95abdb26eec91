//! The web service: one `Host` and one home for each user.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{FromRequestParts, Path, RawQuery, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use plugwright::Host;
use plugwright::manager::{MarketplaceRequest, OptionChange};
use plugwright::registry::{Approval, HookEvent};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::database::Database;

const MARKETPLACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/many_users/plugins");

pub(crate) struct Service {
    /// Where the service is reached, and so where logins come back to.
    pub(crate) address: String,
    /// Each user gets a folder in this one.
    pub(crate) folder: PathBuf,
    /// The user of each session. A product has its own way to tell who is calling.
    pub(crate) sessions: HashMap<String, String>,
    /// What every user's plugins may see.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) is_sandboxed: bool,
    pub(crate) database: Database,
    pub(crate) hosts: Mutex<HashMap<String, Host>>,
}

impl Service {
    pub(crate) fn router(self: Arc<Self>) -> Router {
        Router::new()
            .route("/plugins/{plugin}", post(install))
            .route("/plugins/{plugin}/options/{key}", put(set_option))
            .route("/plugins/{plugin}/secrets/{name}", put(set_secret))
            .route("/tools", get(list_tools))
            .route("/tools/{name}", post(call_tool))
            .route("/conversations", post(start_conversation))
            .route("/logins/{server}", get(begin_login))
            .route("/callback", get(finish_login))
            .with_state(self)
    }

    /// Stops every user's servers. The next request opens its host again.
    pub(crate) async fn close_hosts(&self) {
        for (_, host) in self.hosts.lock().await.drain() {
            host.shut_down().await;
        }
    }

    async fn host_of(&self, user: &str) -> Result<Host> {
        let mut hosts = self.hosts.lock().await;
        if let Some(host) = hosts.get(user) {
            return Ok(host.clone());
        }
        let files = self.folder.join(user).join("files");
        std::fs::create_dir_all(&files)?;
        let mut variables = self.variables.clone();
        variables.insert("HOME".to_owned(), self.folder.join(user).display().to_string());
        let host = Host::builder(self.folder.join(user).join("plugwright"))
            .with_variables(variables)
            .with_credentials(self.database.rows_of(user))
            .with_token_store(self.database.rows_of(user))
            // Each call is the user's own request. A model's calls would be put to the user here.
            .with_approval(|_| Approval::Once)
            .with_thread_defaults(|settings| settings.working_folder = files)
            .build()?;
        hosts.insert(user.to_owned(), host.clone());
        Ok(host)
    }
}

/// The caller of a request.
struct User {
    name: String,
    host: Host,
}

impl FromRequestParts<Arc<Service>> for User {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<Service>,
    ) -> Result<Self, Response> {
        let session = parts.headers.get("x-session").and_then(|value| value.to_str().ok());
        let Some(name) = session.and_then(|session| service.sessions.get(session)) else {
            return Err(StatusCode::UNAUTHORIZED.into_response());
        };
        let host = service.host_of(name).await.map_err(|error| Failure(error).into_response())?;
        Ok(Self { name: name.clone(), host })
    }
}

struct Failure(anyhow::Error);

impl<Error: Into<anyhow::Error>> From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::BAD_REQUEST, self.0.to_string()).into_response()
    }
}

async fn install(
    State(service): State<Arc<Service>>,
    user: User,
    Path(plugin): Path<String>,
) -> Result<(), Failure> {
    let installing = tokio::task::spawn_blocking(move || {
        let manager = user.host.manager();
        manager.add_marketplace(&MarketplaceRequest::new(MARKETPLACE))?;
        let mut plan = manager.plan_install(&[plugin])?;
        for candidate in plan.candidates() {
            // Every plugin runs under the service's account, so only the sandbox hides other users' files.
            candidate.choose_sandbox(service.is_sandboxed)?;
            candidate.consent();
        }
        for attempt in plan.commit()? {
            attempt.result?;
        }
        Ok(())
    });
    installing.await?
}

async fn set_option(
    user: User,
    Path((plugin, key)): Path<(String, String)>,
    value: String,
) -> Result<(), Failure> {
    let id = plugin.parse()?;
    let change =
        move || user.host.manager().change_options(&id, &[OptionChange::Set { key, value }]);
    Ok(tokio::task::spawn_blocking(change).await??)
}

async fn set_secret(
    State(service): State<Arc<Service>>,
    user: User,
    Path((plugin, name)): Path<(String, String)>,
    value: String,
) {
    service.database.rows_of(&user.name).set_secret(plugin, name, value).await;
}

async fn list_tools(user: User) -> Json<Vec<String>> {
    Json(user.host.router().await.tools().iter().map(|tool| tool.name().to_owned()).collect())
}

async fn call_tool(user: User, Path(name): Path<String>, Json(input): Json<Value>) -> String {
    user.host.call_tool(&name, input).await.into_output().to_text()
}

/// Answers with what the plugins' hooks add to a new conversation.
async fn start_conversation(user: User) -> String {
    let thread = user.host.start_thread().await;
    let outcome =
        thread.fire(&HookEvent::new("SessionStart", json!({ "source": "startup" }))).await;
    thread.end().await;
    outcome.additional_context.join("\n")
}

async fn begin_login(
    State(service): State<Arc<Service>>,
    user: User,
    Path(server): Path<String>,
) -> Result<Redirect, Failure> {
    let router = user.host.router().await;
    let server = router.context().mcp_server(&server).await.context("there is no such server")?;
    let callback = format!("{}/callback", service.address);
    Ok(Redirect::to(&user.host.mcp().begin_login(router.context(), &server, &callback).await?))
}

/// The session chooses the host, so a callback can finish only a login that this user began.
async fn finish_login(user: User, RawQuery(query): RawQuery) -> Result<String, Failure> {
    let router = user.host.router().await;
    let server = user.host.mcp().finish_login(router.context(), &query.unwrap_or_default()).await?;
    Ok(format!("You are logged in to {}.", server.item.name))
}
