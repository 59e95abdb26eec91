//! Streamable HTTP: headers, redirects, sessions and proxies.

use http::{Method, StatusCode};
use serde_json::json;

use crate::host::*;
use crate::site::Site;

#[tokio::test]
async fn configured_headers_are_on_every_request() {
    for streams in [false, true] {
        let (host, site) = (Host::new(), Site::start().await);
        site.state().streams = streams;
        host.set("TEAM", "blue");
        host.set("TIDE_TOKEN", "the-token\r\n");
        host.add(remote(&site.url(), |http| {
            http.headers = pairs([("X-Team", "team ${TEAM}"), ("Accept", "application/json")]);
            http.env_headers = pairs([("X-From-Env", "TEAM"), ("X-Unset", "UNSET_HERE")]);
            http.bearer_token_env_var = Some("TIDE_TOKEN".to_owned());
        }));
        assert_eq!(host.echo("web").await.unwrap(), "hello");
        eventually("it asks for events", async || {
            site.state().seen.iter().any(|seen| seen.method == Method::GET)
        })
        .await;
        host.shut_down().await;
        assert_eq!(site.state().seen.last().unwrap().method, Method::DELETE);
        for seen in &site.state().seen {
            let headers =
                ["x-team", "x-from-env", "authorization", "x-unset"].map(|name| seen.header(name));
            assert_eq!(
                headers,
                [Some("team blue"), Some("blue"), Some("Bearer the-token"), None],
                "{}",
                seen.method
            );
        }
        assert_eq!(host.codes(), ["mcp-variable-unset", "mcp-header-skipped"]);
    }
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (site, other) = (Site::start().await, Site::start().await);
    let moved = remote(&format!("{}/moved", site.origin), |http| {
        http.headers = pairs([("X-Key", "secret")])
    });
    let host = Host::new();
    host.add(moved.clone());
    site.state().moved_to = other.url();
    assert!(host.listing_failure().await.message().contains("redirects to another origin"));
    assert_eq!(other.state().seen.len(), 0);
    site.state().moved_to = site.url();
    assert_eq!(host.twin().echo("web").await.unwrap(), "hello");
    assert!(site.state().seen.iter().all(|seen| seen.header("x-key") == Some("secret")));
}

#[tokio::test]
async fn an_untrusted_address_is_never_contacted() {
    let (host, site) = (Host::new(), Site::start().await);
    let server = host.add_with(remote(&site.url(), |_| {}), |origin| origin.is_trusted = false);
    assert_eq!(host.listing_failure().await.code(), "untrusted");
    assert_eq!(
        host.mcp.login(&host.context, &server, |_| {}).await.unwrap_err().code(),
        "untrusted"
    );
    assert_eq!(host.mcp.check(&host.context, &server).await.has_login, Some(false));
    assert_eq!(site.state().seen.len(), 0);
}

#[tokio::test]
async fn a_cached_list_needs_no_request() {
    let (host, site) = (Host::new(), Site::start().await);
    host.add(remote(&site.url(), |_| {}));
    host.tools().await;
    assert!(host.twin().has_tool("echo").await);
    assert_eq!(site.state().session, 1);
}

#[tokio::test]
async fn an_expired_session_is_initialised_again() {
    for answers_400 in [false, true] {
        let (host, site) = (Host::new(), Site::start().await);
        host.add(remote(&site.url(), |_| {}));
        host.echo("web").await.unwrap();
        site.state().answers_400_for_sessions = answers_400;
        site.state().expired = 1;
        assert_eq!((host.echo("web").await.unwrap().as_str(), site.state().session), ("hello", 2));
    }
}

#[tokio::test]
async fn a_refusal_fails_one_call_and_shows_no_secret() {
    let (host, site) = (Host::new(), Site::start().await);
    host.set("TIDE", "s3cret/value");
    host.add(remote(&format!("{}?key=${{TIDE}}", site.url()), |_| {}));
    host.echo("web").await.unwrap();
    let without_id = json!({ "jsonrpc": "2.0", "id": null, "error": { "code": -32000, "message": "no s3cret/value" } });
    for (status, body, code, words) in [
        (StatusCode::UNAUTHORIZED, json!("who?"), "mcp-login-required", "needs a login (HTTP 401)"),
        (StatusCode::FORBIDDEN, json!("no"), "mcp-login-required", "(HTTP 403)"),
        (StatusCode::BAD_GATEWAY, json!("down"), "mcp-server-failed", "HTTP 502"),
        (StatusCode::GONE, json!("?key=s3cret%2Fvalue"), "mcp-server-failed", "?key=***"),
        (StatusCode::BAD_REQUEST, without_id, "mcp-request-failed", "no ***"),
    ] {
        site.state().refusal = Some((status, body));
        let failure = host.echo("web").await.unwrap_err();
        assert!(failure.code() == code && failure.message().contains(words), "{failure:?}");
        site.state().refusal = None;
        assert_eq!(host.echo("web").await.unwrap(), "hello");
    }
}

#[tokio::test]
async fn an_unreachable_address_or_bad_header_is_not_quoted() {
    // Bound and not listening, so that the port is this test's own and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/${{TIDE}}", socket.local_addr().unwrap());
    let host = Host::new();
    host.set("TIDE", "s3cret");
    host.set("BROKEN", "s3cret\r\nX-Other: 1");
    for (header, code) in [("fine", "mcp-server-failed"), ("${BROKEN}", "mcp-server-invalid")] {
        host.add(remote(&url, |http| http.headers = pairs([("X-Team", header)])));
        let failure = host.listing_failure().await;
        assert!(
            failure.code() == code && !format!("{failure:?}").contains("s3cret"),
            "{failure:?}"
        );
    }
}

#[tokio::test]
async fn a_bearer_variable_is_named_when_missing_and_blamed_when_refused() {
    let (host, site) = (Host::new(), Site::start().await);
    site.state().wants_login = true;
    host.add(remote(&site.url(), |http| http.bearer_token_env_var = Some("TIDE_TOKEN".to_owned())));
    assert!(host.listing_failure().await.message().contains("`TIDE_TOKEN`"));
    host.set("TIDE_TOKEN", "wrong");
    assert_eq!(
        host.listing_failure().await.message(),
        "the server `web` refused its credentials (HTTP 401)"
    );
}

/// The proxy's variable is read from the process, so the test runs itself as a child.
#[tokio::test]
async fn a_proxy_is_used_except_for_loopback() {
    if let Ok(url) = std::env::var("PROXY_TEST_URL") {
        let host = Host::new();
        host.add(remote(&url, |_| {}));
        return assert_eq!(host.echo("web").await.unwrap(), "hello");
    }
    let (site, proxy) = (Site::start().await, Site::start().await);
    // The same port, in a spelling that does not count as loopback.
    for (url, sessions) in
        [(site.url(), (1, 0)), (site.url().replace("127.0.0.1", "[::ffff:127.0.0.1]"), (1, 1))]
    {
        let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
        child
            .args(["--exact", "http::a_proxy_is_used_except_for_loopback"])
            .env("PROXY_TEST_URL", url);
        child
            .env_remove("NO_PROXY")
            .env_remove("no_proxy")
            .env("HTTP_PROXY", &proxy.origin)
            .env("http_proxy", &proxy.origin);
        let output = child.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!((site.state().session, proxy.state().session), sessions);
    }
}

#[tokio::test]
async fn an_answer_of_too_many_values_fails_its_call_alone() {
    for streams in [false, true] {
        let (host, site) = (Host::new(), Site::start().await);
        site.state().streams = streams;
        host.add(remote(&site.url(), |_| {}));
        let failure = host.call("web", "echo", json!({ "flood": true })).await.unwrap_err();
        assert!(failure.message().ends_with("1000000 values"), "{failure}");
        assert_eq!(host.echo("web").await.unwrap(), "hello");
    }
}
