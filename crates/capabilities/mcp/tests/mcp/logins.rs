//! OAuth against an authorisation server on loopback.

use plugwright_registry::{Diagnostic, McpServer};
use serde_json::json;

use crate::host::*;
use crate::site::Site;

async fn guarded() -> (Host, Site, McpServer) {
    let (host, site) = (Host::new(), Site::start().await);
    site.state().wants_login = true;
    let server = host.add(remote(&site.url(), |_| {}));
    (host, site, server)
}

/// Logs in with a browser that first comes back with another login's state.
async fn log_in(host: &Host, server: &McpServer) -> Result<(), Diagnostic> {
    let (open, opened) = tokio::sync::oneshot::channel::<String>();
    let browse = async {
        let Ok(page) = opened.await else { return };
        let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let page = url::Url::parse(&page).unwrap();
        let (_, back) = page.query_pairs().find(|(name, _)| name == "redirect_uri").unwrap();
        assert_eq!(
            browser.get(format!("{back}?code=stale&state=stale")).send().await.unwrap().status(),
            400
        );
        assert_eq!(browser.get(page).send().await.unwrap().status(), 200);
    };
    tokio::join!(
        host.mcp.login(&host.context, server, |page| open.send(page.to_owned()).unwrap()),
        browse
    )
    .0
}

#[tokio::test]
async fn a_login_opens_the_server_until_the_logout() {
    let (host, site, server) = guarded().await;
    let refusal = host.listing_failure().await;
    assert_eq!(
        (refusal.code(), refusal.hint()),
        ("mcp-login-required", Some("run `plugwright login web`"))
    );
    log_in(&host, &server).await.unwrap();
    assert_eq!(host.echo("web").await.unwrap(), "hello");
    assert_eq!(host.twin().echo("web").await.unwrap(), "hello");
    assert_eq!(
        (site.sent("/authorize", "scope"), site.sent("/token", "resource")),
        (vec!["tides".to_owned()], vec![site.url()])
    );
    assert_eq!(host.mcp.check(&host.context, &server).has_login, Some(true));
    assert!(host.files("cache").iter().all(|(_, text)| !text.contains("access-1")));
    #[cfg(unix)]
    for (path, _) in host.files("logins").iter().filter(|(_, text)| !text.is_empty()) {
        let mode = |path: &std::path::Path| {
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777
        };
        assert_eq!((mode(path), mode(path.parent().unwrap())), (0o600, 0o700));
    }
    for was_there in [true, false] {
        assert_eq!(host.mcp.logout(&host.context, &server).await, Ok(was_there));
    }
    assert_eq!(host.listing_failure().await.code(), "mcp-login-required");
    assert!(host.files("logins").iter().all(|(_, text)| text.is_empty()));
}

#[tokio::test]
async fn a_running_host_follows_another_process() {
    let (host, _site, server) = guarded().await;
    host.listing_failure().await;
    let other = host.twin();
    log_in(&other, &server).await.unwrap();
    assert_eq!(host.echo("web").await.unwrap(), "hello");
    let echo = host.tool("web", "echo").await;
    other.mcp.logout(&other.context, &server).await.unwrap();
    assert_eq!(echo.run(&host.context, json!({})).await.unwrap_err().code(), "mcp-login-required");
}

#[tokio::test]
async fn the_declared_client_is_used_in_place_of_registering() {
    let (host, site, plain) = guarded().await;
    site.state().registers_nobody = true;
    assert!(log_in(&host, &plain).await.unwrap_err().hint().unwrap().contains("oauth.clientId"));
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let server = host.add(remote(&site.url(), |http| {
        (http.oauth.client_id, http.oauth.callback_port) = (Some("known".to_owned()), Some(port));
        (http.oauth.scopes, http.oauth.resource) =
            (vec!["read".to_owned(), "write".to_owned()], Some("urn:tides".to_owned()));
    }));
    assert!(log_in(&host, &server).await.unwrap_err().message().contains("no port"));
    drop(taken);
    log_in(&host, &server).await.unwrap();
    let asked = ["client_id", "redirect_uri", "scope", "resource"]
        .map(|name| site.sent("/authorize", name).concat());
    assert_eq!(
        asked,
        ["known", &format!("http://127.0.0.1:{port}/callback"), "read write", "urn:tides"]
    );
    site.state().access_token = None;
    assert_eq!(host.echo("web").await.unwrap(), "hello");
    assert_eq!(site.sent("/token", "resource"), ["urn:tides"; 2]);
}

#[tokio::test]
async fn an_expired_token_is_renewed_before_it_is_sent() {
    let (host, site, server) = guarded().await;
    site.state().token_life = Some(0);
    log_in(&host, &server).await.unwrap();
    assert_eq!(host.twin().echo("web").await.unwrap(), "hello");
    assert!(
        site.state()
            .seen
            .iter()
            .all(|seen| seen.header("authorization") != Some("Bearer access-1"))
    );
}

#[tokio::test]
async fn many_refused_calls_of_two_hosts_renew_once() {
    let (host, site, server) = guarded().await;
    log_in(&host, &server).await.unwrap();
    host.echo("web").await.unwrap();
    site.state().access_token = None;
    let twin = host.twin();
    let calls = [&host, &twin].into_iter().cycle().take(20).map(|host| host.echo("web"));
    assert_eq!(futures::future::try_join_all(calls).await.unwrap(), ["hello"; 20]);
    assert_eq!(site.sent("/token", "grant_type"), ["authorization_code", "refresh_token"]);
}

#[tokio::test]
async fn a_revoked_or_damaged_login_asks_for_a_new_one() {
    let (host, site, server) = guarded().await;
    log_in(&host, &server).await.unwrap();
    host.echo("web").await.unwrap();
    site.state().access_token = None;
    site.state().refresh_token = None;
    assert_eq!(host.echo("web").await.unwrap_err().hint(), Some("run `plugwright login web`"));
    host.files("logins").iter().for_each(|(path, _)| std::fs::write(path, "{").unwrap());
    assert_eq!(host.listing_failure().await.code(), "mcp-login-required");
    log_in(&host, &server).await.unwrap();
    assert_eq!(host.echo("web").await.unwrap(), "hello");
}

#[tokio::test]
async fn a_token_stays_with_its_address() {
    let (host, site, server) = guarded().await;
    log_in(&host, &server).await.unwrap();
    host.add(remote(&format!("{}/other", site.origin), |_| {}));
    assert_eq!(host.listing_failure().await.code(), "mcp-login-required");
    assert!(site.state().seen.iter().all(|seen| seen.header("authorization").is_none()));
}

#[tokio::test]
async fn a_login_that_is_denied_abandoned_or_pointless_says_so() {
    let (host, site, server) = guarded().await;
    site.state().denies_consent = true;
    assert!(
        log_in(&host, &server).await.unwrap_err().message().ends_with("refused: access_denied")
    );
    let hasty = Host::with_config(json!({ "mcp": { "login_wait_sec": 0.2 } }));
    assert!(
        hasty
            .mcp
            .login(&hasty.context, &server, |_| {})
            .await
            .unwrap_err()
            .message()
            .ends_with("within 0.2 s")
    );
    assert!(
        log_in(&host, &host.add(host.program("a", &[])))
            .await
            .unwrap_err()
            .message()
            .contains("only HTTP servers")
    );
    assert_eq!(host.files("logins").len(), 0);
}

#[tokio::test]
async fn a_list_goes_with_the_login_that_it_was_made_with() {
    let (host, _site, server) = guarded().await;
    log_in(&host, &server).await.unwrap();
    assert!(host.has_tool("echo").await);
    std::fs::remove_dir_all(host.path("logins")).unwrap();
    for host in [&host, &host.twin()] {
        assert_eq!(host.listing_failure().await.code(), "mcp-login-required");
    }
}

#[tokio::test]
async fn a_wait_for_the_lock_of_a_login_names_its_file() {
    let (host, _site, server) = guarded().await;
    log_in(&host, &server).await.unwrap();
    let (path, _) = host.files("logins").into_iter().find(|(_, text)| text.is_empty()).unwrap();
    let holder = std::fs::File::open(&path).unwrap();
    holder.lock().unwrap();
    host.mcp.on_lock_wait(move |awaited| {
        assert_eq!(awaited, path);
        holder.unlock().unwrap();
    });
    assert_eq!(host.mcp.logout(&host.context, &server).await, Ok(true));
}
