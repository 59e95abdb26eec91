//! Logins that come back to the host's own address, and a host's own store for them.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use plugwright_manifest::{ClientSecret, McpServerDeclaration};
use plugwright_mcp::{Mcp, McpOptions, TokenStore};
use plugwright_registry::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::host::{self, remote};
use crate::site::Site;

/// Nothing connects to it: the tests read the redirect, and do not follow it.
const REDIRECT: &str = "https://service.example/callback";

#[derive(Clone, Default)]
struct Store {
    records: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    is_down: Arc<AtomicBool>,
}

#[async_trait]
impl TokenStore for Store {
    async fn load(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        tokio::task::yield_now().await;
        if self.is_down.load(Ordering::Relaxed) {
            return Err(io::Error::other("the database is down"));
        }
        Ok(self.records.lock().unwrap().get(key).cloned())
    }

    async fn save(&self, key: &str, value: Vec<u8>) -> io::Result<()> {
        self.records.lock().unwrap().insert(key.to_owned(), value);
        Ok(())
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.records.lock().unwrap().remove(key);
        Ok(())
    }
}

impl Store {
    fn texts(&self) -> Vec<String> {
        let records = self.records.lock().unwrap();
        records.values().map(|value| String::from_utf8(value.clone()).unwrap()).collect()
    }
}

/// What one request of a web service has. It shares only the store with the others.
struct Handler {
    mcp: Mcp,
    context: ExtensionContext,
    server: McpServer,
}

impl Handler {
    fn new(store: &Store, site: &Site) -> Self {
        Self::with(store, remote(&site.url(), |_| {}), json!({}))
    }

    fn with(store: &Store, declaration: McpServerDeclaration, settings: Value) -> Self {
        let server = McpServer::new(declaration, Origin::host("built-in"));
        let mut builder = ExtensionRegistryBuilder::new();
        builder
            .add_mcp_servers(vec![McpServerContribution::Server(server.clone())])
            .add_config(Arc::new(json!({ "mcp": settings })));
        let options = McpOptions::default().with_token_store(store.clone());
        let mcp = plugwright_mcp::install(&mut builder, options);
        Self { mcp, context: testing::context(builder), server }
    }

    /// Begins a login, visits its page, and returns the query of the callback.
    async fn authorize(&self) -> String {
        let page = self.mcp.begin_login(&self.context, &self.server, REDIRECT).await.unwrap();
        let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let browser = browser.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let response = browser.get(page).send().await.unwrap();
        let callback = response.headers()["location"].to_str().unwrap();
        callback.strip_prefix(REDIRECT).unwrap().to_owned()
    }

    async fn finish(&self, query: &str) -> Result<String, String> {
        let finished = self.mcp.finish_login(&self.context, query).await;
        finished.map(|server| server.item.name.clone()).map_err(|error| error.message().to_owned())
    }

    async fn echo(&self) -> Result<String, Diagnostic> {
        let step = self.context.next_step();
        let tools = step.mcp().unwrap().tools(&step, &self.server).await?;
        Ok(tools[0].run(&step, json!({ "message": "hello" })).await?.to_text())
    }
}

async fn guarded() -> (Store, Site) {
    let site = Site::start().await;
    site.state().wants_login = true;
    (Store::default(), site)
}

#[tokio::test]
async fn another_handler_finishes_a_login_once() {
    let (store, site) = guarded().await;
    let first = Handler::new(&store, &site);
    assert_eq!(first.echo().await.unwrap_err().code(), "mcp-login-required");
    let query = first.authorize().await;
    let second = Handler::new(&store, &site);
    let (one, other) = tokio::join!(second.finish(&query), second.finish(&query));
    assert_eq!([one.is_ok(), other.is_ok()].iter().filter(|is_ok| **is_ok).count(), 1);
    assert_eq!(site.sent("/token", "redirect_uri"), [REDIRECT]);
    assert_eq!(site.sent("/token", "resource"), [site.url()]);
    assert_eq!(site.state().registration["application_type"], "web");
    assert_eq!(first.echo().await.unwrap(), "hello");

    site.state().access_token = None;
    let calls = futures::future::try_join_all((0..10).map(|_| first.echo()));
    assert_eq!(calls.await.unwrap(), ["hello"; 10]);
    assert_eq!(site.sent("/token", "grant_type"), ["authorization_code", "refresh_token"]);
    assert_eq!(second.mcp.logout(&second.context, &second.server).await, Ok(true));
    assert_eq!(store.texts(), [""; 0]);
}

#[tokio::test]
async fn a_foreign_or_malformed_callback_leaves_the_login_waiting() {
    let (store, site) = guarded().await;
    let handler = Handler::new(&store, &site);
    let replaced = handler.authorize().await;
    let query = handler.authorize().await;
    let unknown = Err("no login is waiting for this callback".to_owned());
    assert_eq!(Handler::new(&Store::default(), &site).finish(&query).await, unknown);
    for wrong in ["", "code=c", "code=c&state=../x.y", &format!("{query}x"), &replaced] {
        assert_eq!(handler.finish(wrong).await, unknown, "{wrong}");
    }
    assert_eq!(handler.finish(&query).await.as_deref(), Ok("web"));
}

#[tokio::test]
async fn a_login_that_is_late_denied_or_for_a_changed_server_gets_no_token() {
    let (store, site) = guarded().await;
    let handler = Handler::new(&store, &site);
    let other_client = remote(&site.url(), |http| http.oauth.client_id = Some("other".to_owned()));
    for (declaration, settings, cause) in [
        (remote(&site.url(), |_| {}), json!({ "login_wait_sec": 0 }), "within 0 s"),
        (remote(&format!("{}/other", site.origin), |_| {}), json!({}), "has changed"),
        (other_client, json!({}), "has changed"),
    ] {
        let query = handler.authorize().await;
        let refusal =
            Handler::with(&store, declaration, settings).finish(&query).await.unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let query = format!("{}&iss=https://other.example", handler.authorize().await);
    assert!(handler.finish(&query).await.unwrap_err().contains("issuer"));
    site.state().denies_consent = true;
    assert!(
        handler.finish(&handler.authorize().await).await.unwrap_err().ends_with("access_denied")
    );
    assert_eq!((site.state().tokens_issued, store.texts().len()), (0, 0));

    for redirect in ["/callback", "http://service.example/callback", "https://service.example/#a"] {
        let refusal = handler.mcp.begin_login(&handler.context, &handler.server, redirect).await;
        assert!(refusal.unwrap_err().message().ends_with("redirect address is invalid"));
    }
}

#[tokio::test]
async fn a_declared_secret_is_never_stored() {
    let (store, site) = guarded().await;
    let declaration = remote(&site.url(), |http| {
        http.oauth.client_id = Some("confidential".to_owned());
        http.oauth.client_secret = Some(ClientSecret::new("its-secret"));
    });
    let handler = Handler::with(&store, declaration, json!({}));
    let query = handler.authorize().await;
    assert!(!store.texts().concat().contains("its-secret"));
    handler.finish(&query).await.unwrap();
    assert!(!store.texts().concat().contains("its-secret"));
    assert_eq!(handler.echo().await.unwrap(), "hello");
}

#[tokio::test]
async fn a_store_that_fails_is_not_taken_for_a_missing_login() {
    let (store, site) = guarded().await;
    store.is_down.store(true, Ordering::Relaxed);
    let failure = Handler::new(&store, &site).echo().await.unwrap_err();
    assert!(failure.message().contains("the database is down"), "{failure}");
    site.state().wants_login = false;
    assert_eq!(Handler::new(&store, &site).echo().await.unwrap(), "hello");
}

#[tokio::test]
async fn a_login_file_of_the_first_release_opens_and_renews_in_a_folder_and_in_a_store() {
    let (store, site) = guarded().await;
    let address = hex::encode(&Sha256::digest(site.url())[..16]);
    let login = json!({
        "id": "1f0e",
        "address": address,
        "metadata": {
            "authorization_endpoint": format!("{}/authorize", site.origin),
            "token_endpoint": format!("{}/token", site.origin),
            "issuer": site.origin,
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        },
        "client_secret": "its-secret",
        "resource": null,
        "credentials": {
            "client_id": "registered",
            "token_response": { "access_token": "old", "token_type": "bearer", "refresh_token": "kept" },
            "granted_scopes": ["tides"],
            "token_received_at": 1,
            "issuer": site.origin,
        },
    });
    let name = format!("{address}.json");

    let host = host::Host::new();
    host.add(remote(&site.url(), |_| {}));
    std::fs::create_dir(host.path("logins")).unwrap();
    std::fs::write(host.path("logins").join(&name), login.to_string()).unwrap();
    site.state().refresh_token = Some("kept".to_owned());
    assert_eq!(host.echo("web").await.unwrap(), "hello");

    store.save(&name, login.to_string().into_bytes()).await.unwrap();
    site.state().refresh_token = Some("kept".to_owned());
    assert_eq!(Handler::new(&store, &site).echo().await.unwrap(), "hello");
}
