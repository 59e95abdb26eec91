//! OAuth against an authorisation server on loopback.

use plugwright_manifest::{ClientSecret, Dialect};
use plugwright_registry::{Diagnostic, McpServer};
use serde_json::json;
use sha2::{Digest, Sha256};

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
    assert_eq!((refusal.code(), refusal.hint()), ("mcp-login-required", Some("log in to `web`")));
    log_in(&host, &server).await.unwrap();
    assert_eq!(host.echo("web").await.unwrap(), "hello");
    assert_eq!(host.twin().echo("web").await.unwrap(), "hello");
    assert_eq!(
        (site.sent("/authorize", "scope"), site.sent("/token", "resource")),
        (vec!["tides".to_owned()], vec![site.url()])
    );
    assert_eq!(host.mcp.check(&host.context, &server).await.has_login, Some(true));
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
    assert_eq!(host.echo("web").await.unwrap_err().hint(), Some("log in to `web`"));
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

#[tokio::test]
async fn the_challenge_names_the_metadata_and_the_scopes() {
    let (host, site, server) = guarded().await;
    site.state().hides_metadata = true;
    log_in(&host, &server).await.unwrap();
    assert_eq!(site.sent("/authorize", "scope"), ["read"]);
    assert!(site.state().seen.iter().any(|seen| seen.path == "/hidden/resource"));
    assert_eq!(host.echo("web").await.unwrap(), "hello");
}

#[tokio::test]
async fn a_login_after_a_403_adds_the_scope_to_those_it_had() {
    for declared in [vec![], vec!["tides".to_owned()]] {
        let (host, site, _) = guarded().await;
        let server = host.add(remote(&site.url(), |http| http.oauth.scopes = declared));
        log_in(&host, &server).await.unwrap();
        for scope in ["write", "admin"] {
            site.state().scope_for_calls = Some(scope);
            let refusal = host.echo("web").await.unwrap_err();
            assert_eq!(refusal.hint(), Some("log in to `web`"));
            log_in(&host.twin(), &server).await.unwrap();
            assert_eq!(host.echo("web").await.unwrap(), "hello");
        }
        assert_eq!(site.sent("/authorize", "scope"), ["tides", "tides write", "tides write admin"]);
    }
}

#[tokio::test]
async fn a_login_that_cannot_end_a_403_is_neither_promised_nor_claimed() {
    let (host, site, server) = guarded().await;
    site.state().scope_for_calls = Some("write");
    site.state().fixed_grant = Some("tides");
    log_in(&host, &server).await.unwrap();
    host.echo("web").await.unwrap_err();
    let failure = log_in(&host, &server).await.unwrap_err();
    assert!(
        failure.message().contains("`write`, which the new login was not granted"),
        "{failure}"
    );

    site.state().fixed_grant = None;
    site.state().forbids_calls = true;
    host.echo("web").await.unwrap_err();
    log_in(&host, &server).await.unwrap();
    let refusal = host.echo("web").await.unwrap_err();
    assert!(refusal.hint().unwrap().contains("administrator"), "{refusal}");
}

#[tokio::test]
async fn a_declared_secret_is_sent_and_renews_but_is_not_stored() {
    for template in ["its-secret", "${TIDE_SECRET}"] {
        let (host, site, _) = guarded().await;
        host.set("TIDE_SECRET", "its-secret");
        let server = host.add(remote(&site.url(), |http| {
            http.oauth.client_id = Some("confidential".to_owned());
            http.oauth.client_secret = Some(ClientSecret::new(template));
        }));
        log_in(&host, &server).await.unwrap();
        site.state().access_token = None;
        assert_eq!(host.twin().echo("web").await.unwrap(), "hello");
        assert_eq!(site.sent("/token", "client_secret"), ["its-secret"; 2]);
        let files = [host.files("logins"), host.files("cache")].concat();
        assert!(files.iter().all(|(_, text)| !text.contains("its-secret")));
    }
}

#[tokio::test]
async fn the_users_client_replaces_the_plugins_and_its_secret() {
    let (host, site, _) = guarded().await;
    let mut declaration = remote(&site.url(), |http| {
        http.oauth.client_id = Some("${UNSET_HERE}".to_owned());
        http.oauth.client_secret = Some(ClientSecret::new("its-secret"));
    });
    declaration.policy.overrides.oauth.client_id = Some("mine".to_owned());
    let server = host.add(declaration);
    assert_eq!(host.mcp.check(&host.context, &server).await.diagnostics, []);
    log_in(&host, &server).await.unwrap();
    assert_eq!(site.sent("/token", "client_id"), ["mine"]);
    assert_eq!(site.sent("/token", "client_secret"), [""]);
}

#[tokio::test]
async fn a_declared_client_does_not_follow_the_server_to_another_issuer() {
    let (host, site, _) = guarded().await;
    let server = host.add(remote(&site.url(), |http| {
        http.oauth.client_id = Some("known".to_owned());
        http.oauth.auth_server_metadata_url = Some(format!("{}/hidden/authority", site.origin));
    }));
    log_in(&host, &server).await.unwrap();
    assert!(site.state().seen.iter().all(|seen| !seen.path.contains("well-known")));
    site.state().metadata.insert("issuer".to_owned(), json!("https://other.example"));
    assert!(log_in(&host, &server).await.unwrap_err().hint().unwrap().contains("log out"));
    host.mcp.logout(&host.context, &server).await.unwrap();
    log_in(&host, &server).await.unwrap();
}

#[tokio::test]
async fn a_metadata_document_is_the_client_where_it_is_accepted() {
    let document = "https://client.example/plugwright.json";
    for (is_accepted, client) in [(true, document), (false, "registered")] {
        let host = Host::with_config(json!({ "mcp": { "client_metadata_url": document } }));
        let site = Site::start().await;
        let flag = "client_id_metadata_document_supported".to_owned();
        site.state().metadata.insert(flag, json!(is_accepted));
        log_in(&host, &host.add(remote(&site.url(), |_| {}))).await.unwrap();
        assert_eq!(site.sent("/authorize", "client_id"), [client]);
    }
}

#[tokio::test]
async fn a_server_without_pkce_is_refused_before_anything_is_registered() {
    for methods in [json!(null), json!([]), json!(["plain"])] {
        let (host, site, server) = guarded().await;
        site.state().metadata.insert("code_challenge_methods_supported".to_owned(), methods);
        assert!(log_in(&host, &server).await.unwrap_err().message().contains("PKCE"));
        assert!(site.state().seen.iter().all(|seen| seen.path != "/register"));
    }
}

#[tokio::test]
async fn a_known_client_gets_the_redirect_of_its_host() {
    let (host, site, _) = guarded().await;
    let known = |callback_url: Option<&str>| {
        let declaration = remote(&site.url(), |http| {
            http.oauth.client_id = Some("known".to_owned());
            http.oauth.callback_url = callback_url.map(str::to_owned);
        });
        host.add_with(declaration, |origin| origin.dialect = Some(Dialect::Cursor))
    };
    // The port is fixed, so another program on this machine may hold it.
    match log_in(&host, &known(None)).await {
        Ok(()) => {
            assert_eq!(site.sent("/token", "redirect_uri"), ["http://localhost:8787/callback"])
        }
        Err(failure) => assert!(failure.message().contains("8787 cannot be used"), "{failure}"),
    }
    log_in(&host, &known(Some("http://127.0.0.1:0/back"))).await.unwrap();
    assert!(site.sent("/token", "redirect_uri").pop().unwrap().ends_with("/back"));
    let refusal = log_in(&host, &known(Some("https://far.example/back"))).await.unwrap_err();
    assert!(refusal.message().contains("callbackUrl"), "{refusal}");
}

#[tokio::test]
async fn a_login_stored_by_the_first_release_is_used_and_renewed() {
    let (host, site, _) = guarded().await;
    let origin = &site.origin;
    let address = hex::encode(&Sha256::digest(site.url())[..16]);
    let stored = json!({
        "id": "c555b993d6549a9eb16fa353f309cdd7",
        "address": address,
        "metadata": {
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "issuer": origin,
            "code_challenge_methods_supported": null,
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
        },
        "client_secret": "its-secret",
        "resource": null,
        "credentials": {
            "client_id": "registered",
            "token_response": { "access_token": "old", "token_type": "bearer", "refresh_token": "again" },
            "granted_scopes": [],
            "token_received_at": 1,
            "issuer": origin,
        },
    });
    std::fs::create_dir(host.path("logins")).unwrap();
    std::fs::write(host.path(&format!("logins/{address}.json")), stored.to_string()).unwrap();
    site.state().refresh_token = Some("again".to_owned());
    assert_eq!(host.echo("web").await.unwrap(), "hello");
    assert_eq!(site.sent("/token", "grant_type"), ["refresh_token"]);
}
