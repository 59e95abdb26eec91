//! Ann and Bob use the service over HTTP, and each looks for what is the other's or the operator's.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::notes;
use crate::service::Service;

pub(crate) async fn run(is_sandboxed: bool) -> Result<()> {
    let (listener, notes_address) = listen().await?;
    tokio::spawn(axum::serve(listener, notes::router(&notes_address)).into_future());

    let folder = tempfile::tempdir()?;
    let (listener, address) = listen().await?;
    let service = Arc::new(Service {
        address: address.clone(),
        folder: folder.path().to_owned(),
        sessions: ["ann", "bob"].map(|user| (format!("session-of-{user}"), user.to_owned())).into(),
        variables: BTreeMap::from([
            ("PATH".to_owned(), std::env::var("PATH")?),
            ("NOTES_URL".to_owned(), format!("{notes_address}/mcp")),
        ]),
        is_sandboxed,
        database: Default::default(),
        hosts: Default::default(),
    });
    tokio::spawn(axum::serve(listener, service.clone().router()).into_future());

    let ann = Browser::new("ann", &address)?;
    let bob = Browser::new("bob", &address)?;
    for user in [&ann, &bob] {
        user.send(Method::POST, "/plugins/desk", "").await?;
        user.send(Method::POST, "/plugins/notes", "").await?;
    }
    secrets(&ann, &bob).await?;
    println!("no secret crosses");
    tokens(&ann, &bob, &service).await?;
    println!("no token crosses");
    tool_lists(&ann, &bob, &service).await?;
    println!("no tool list crosses");
    files(&ann, &bob, &service).await?;
    println!("no file crosses{}", if is_sandboxed { "" } else { ", unless a plugin looks for it" });
    service.close_hosts().await;
    Ok(())
}

async fn secrets(ann: &Browser, bob: &Browser) -> Result<()> {
    ann.send(Method::PUT, "/plugins/desk@office/secrets/DESK_KEY", "key-of-ann").await?;
    bob.send(Method::PUT, "/plugins/notes@office/secrets/DESK_KEY", "key-of-bobs-notes").await?;
    bob.send(Method::PUT, "/plugins/desk@office/options/label", "${DATABASE_PASSWORD}").await?;

    for seen in ann.variables().await? {
        assert_eq!(seen["DESK_KEY"], "key-of-ann", "{seen:?}");
        assert_none_contains(&seen, &["of-operator", "of-bob", "DATABASE_PASSWORD"]);
    }
    // Bob has no key for this plugin, and nobody else's stands in for it.
    let [of_server, of_hook] = bob.variables().await?;
    assert_eq!(of_server["LABEL"], "${DATABASE_PASSWORD}");
    assert_eq!(of_hook["CLAUDE_PLUGIN_OPTION_LABEL"], "${DATABASE_PASSWORD}");
    for seen in [of_server, of_hook] {
        assert_none_contains(&seen, &["of-operator", "of-ann", "of-bobs-notes"]);
    }
    Ok(())
}

async fn tokens(ann: &Browser, bob: &Browser, service: &Service) -> Result<()> {
    let callback = ann.authorize().await?;
    let refusal = bob.send(Method::GET, &callback, "").await.expect_err("Bob has Ann's login");
    assert!(refusal.to_string().contains("no login is waiting"), "{refusal}");

    // Another host finishes the login, as when the callback reaches another machine.
    service.close_hosts().await;
    ann.send(Method::GET, &callback, "").await?;
    assert_eq!(ann.call("mcp__notes__whoami", json!({})).await?, "ann");
    assert_eq!(bob.tools("notes").await?, [""; 0]);

    bob.send(Method::GET, &bob.authorize().await?, "").await?;
    for user in [bob, ann] {
        assert_eq!(user.call("mcp__notes__whoami", json!({})).await?, user.name);
    }
    assert!(!holds_text(&service.folder, "token-of-")?, "a token is on the disk");
    Ok(())
}

async fn tool_lists(ann: &Browser, bob: &Browser, service: &Service) -> Result<()> {
    // The second time, the lists come from the caches in the homes.
    for _ in 0..2 {
        for user in [ann, bob] {
            let own = format!("notebook_of_{}", user.name);
            assert_eq!(user.tools("notes").await?, [own.as_str(), "whoami"]);
        }
        service.close_hosts().await;
    }
    Ok(())
}

async fn files(ann: &Browser, bob: &Browser, service: &Service) -> Result<()> {
    let in_data = ann.call("mcp__desk__save", json!({ "text": "diary-of-ann" })).await?;
    let in_project = service.folder.join("ann/files/plan.txt");
    std::fs::write(&in_project, "plan-of-ann")?;
    for (path, text) in [(Path::new(&in_data), "diary-of-ann"), (&in_project, "plan-of-ann")] {
        assert_eq!(ann.call("mcp__desk__read", json!({ "path": path })).await?, text);
        if service.is_sandboxed {
            assert_eq!(bob.call("mcp__desk__read", json!({ "path": path })).await?, "unreadable");
        }
    }
    assert_eq!(bob.call("mcp__desk__read", json!({ "path": "plan.txt" })).await?, "unreadable");
    assert_ne!(bob.call("mcp__desk__save", json!({ "text": "diary-of-bob" })).await?, in_data);
    assert!(
        !holds_text(&service.folder.join("bob"), "of-ann")?,
        "Bob's folder has a text of Ann's"
    );
    assert!(
        !holds_text(&service.folder.join("ann"), "of-bob")?,
        "Ann's folder has a text of Bob's"
    );
    Ok(())
}

fn assert_none_contains(variables: &BTreeMap<String, String>, texts: &[&str]) {
    for (name, value) in variables {
        assert!(!texts.iter().any(|text| value.contains(text)), "`{name}` is `{value}`");
    }
}

fn holds_text(path: &Path, text: &str) -> Result<bool> {
    if path.is_file() {
        return Ok(String::from_utf8_lossy(&std::fs::read(path)?).contains(text));
    }
    if path.is_dir() {
        for entry in path.read_dir()? {
            if holds_text(&entry?.path(), text)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

async fn listen() -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = format!("http://{}", listener.local_addr()?);
    Ok((listener, address))
}

/// One user's way to the service.
struct Browser {
    name: &'static str,
    service: String,
    client: Client,
}

impl Browser {
    fn new(name: &'static str, service: &str) -> Result<Self> {
        let client =
            Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
        Ok(Self { name, service: service.to_owned(), client })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.service));
        request.header("x-session", format!("session-of-{}", self.name))
    }

    async fn send(&self, method: Method, path: &str, body: &'static str) -> Result<String> {
        text_of(self.request(method, path).body(body)).await
    }

    async fn call(&self, tool: &str, input: Value) -> Result<String> {
        text_of(self.request(Method::POST, &format!("/tools/{tool}")).json(&input)).await
    }

    /// The sorted names of one server's tools.
    async fn tools(&self, server: &str) -> Result<Vec<String>> {
        let all: Vec<String> = serde_json::from_str(&self.send(Method::GET, "/tools", "").await?)?;
        let prefix = format!("mcp__{server}__");
        let mut names: Vec<_> =
            all.iter().filter_map(|name| name.strip_prefix(&prefix)).map(str::to_owned).collect();
        names.sort();
        Ok(names)
    }

    /// All the variables of the plugin's server, and then of its hook.
    async fn variables(&self) -> Result<[BTreeMap<String, String>; 2]> {
        let of_server = self.call("mcp__desk__variables", json!({})).await?;
        let of_hook = self.send(Method::POST, "/conversations", "").await?;
        let parse =
            |text: &str| serde_json::from_str(text).with_context(|| format!("got `{text}`"));
        Ok([parse(&of_server)?, parse(&of_hook)?])
    }

    /// Agrees to a login on the notes server's page, and returns the path of the callback.
    async fn authorize(&self) -> Result<String> {
        let page = location_of(self.request(Method::GET, "/logins/notes")).await?;
        let callback = location_of(self.client.get(page).query(&[("account", self.name)])).await?;
        Ok(callback.strip_prefix(&self.service).context("it came back elsewhere")?.to_owned())
    }
}

async fn text_of(request: RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    let status = response.status();
    let text = response.text().await?;
    ensure!(status.is_success(), "{status}: {text}");
    Ok(text)
}

async fn location_of(request: RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    ensure!(response.status().is_redirection(), "{}", response.text().await?);
    Ok(response.headers()["location"].to_str()?.to_owned())
}
