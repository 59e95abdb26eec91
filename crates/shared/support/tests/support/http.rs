//! Redirects, proxies and certificates, against servers on loopback.

use std::net::SocketAddr;

use axum::Router;
use axum::http::Uri;
use axum::response::Redirect;
use axum::routing::any;
use plugwright_manifest::network::NetworkSettings;
use plugwright_support::http::{ClientConfig, ClientError, Clients};
use url::Url;

async fn serve(router: Router) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

/// A server that answers every request with its name and the request's target.
async fn named(name: &'static str) -> SocketAddr {
    serve(Router::new().fallback(async move |uri: Uri| format!("{name} {uri}"))).await
}

fn network(variables: &[(&str, &str)]) -> NetworkSettings {
    NetworkSettings::from_variables(|name| {
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    })
}

#[tokio::test]
async fn a_redirect_is_followed_only_on_request_and_within_the_origin() {
    let other = format!("http://{}/", named("other").await);
    let router = Router::new()
        .route("/same", any(async || Redirect::temporary("/end")))
        .route("/see-other", any(async || Redirect::to("/end")))
        .route("/away", any(async move || Redirect::temporary(&other)))
        .route("/end", any(async || "end"));
    let server = serve(router).await;
    let default = Clients::default();
    let following = Clients::new(ClientConfig::default().with_same_origin_redirects());
    for (clients, path, status) in [
        (&default, "same", 307),
        (&following, "same", 200),
        (&following, "see-other", 303),
        (&following, "away", 307),
    ] {
        let url = Url::parse(&format!("http://{server}/{path}")).unwrap();
        let client = clients.client_for(&url, &network(&[])).await.unwrap();
        let response = client.post(url).send().await.unwrap();
        assert_eq!(response.status(), status, "{path}");
    }
}

#[tokio::test]
async fn a_given_proxy_is_used_except_for_loopback_and_no_proxy() {
    let proxy = format!("http://{}", named("proxy").await);
    let server = named("server").await;
    let network = network(&[("http_proxy", &proxy), ("NO_PROXY", "direct.test")]);
    let config = ClientConfig::default().with_network(network);
    for (host, expected) in
        [("far.test", "proxy"), ("direct.test", "server"), ("127.0.0.1", "server")]
    {
        let url = Url::parse(&format!("http://{host}:{}/", server.port())).unwrap();
        let client = config.build(&url, |builder| builder.resolve(host, server)).await.unwrap();
        let answer = client.get(url).send().await.unwrap().text().await.unwrap();
        assert!(answer.starts_with(expected), "{host}: {answer}");
    }
}

#[tokio::test]
async fn an_unusable_variable_is_named_without_its_password() {
    let url = Url::parse("https://far.test/").unwrap();
    let clients = Clients::default();
    let proxy = network(&[("HTTPS_PROXY", "http://user:word@[")]);
    let error = clients.client_for(&url, &proxy).await.unwrap_err();
    assert_eq!(error.to_string(), "`HTTPS_PROXY` is not the address of a proxy");

    let empty = tempfile::NamedTempFile::new().unwrap();
    let path = empty.path().to_str().unwrap();
    let refused = clients.client_for(&url, &network(&[("SSL_CERT_FILE", path)])).await;
    assert!(matches!(refused, Err(ClientError::InvalidCertificates { .. })));
    clients.client_for(&url, &network(&[("NODE_EXTRA_CA_CERTS", path)])).await.unwrap();
}
