//! The loopback listener that the browser is sent back to.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use axum::extract::Query;
use http::StatusCode;
use plugwright_manifest::address::is_loopback_address;
use plugwright_manifest::{Dialect, OAuthSettings};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use super::error::LoginError;

/// How long the browser has to fetch its page. It may hold other connections open for longer.
const PAGE_GRACE: Duration = Duration::from_secs(1);

pub(super) type Parameters = HashMap<String, String>;

pub(super) struct Redirect {
    listener: TcpListener,
    uri: String,
}

impl Redirect {
    pub(super) async fn bind(
        settings: &OAuthSettings,
        dialect: Option<Dialect>,
    ) -> Result<Self, LoginError> {
        // A client that is already registered has the redirect of the host that it was made for.
        let rules = if settings.client_id.is_some() { dialect.map(Dialect::rules) } else { None };
        let host = rules.map_or("127.0.0.1", |rules| rules.oauth_redirect_host);
        let default = format!("http://{host}/callback");
        let url = Url::parse(settings.callback_url.as_ref().unwrap_or(&default)).ok();
        let url = url.filter(|url| url.scheme() == "http" && is_loopback_address(url));
        let mut url = url.ok_or_else(|| {
            LoginError::new("its `callbackUrl` is not an HTTP address on this machine")
                .with_hint("use one such as `http://127.0.0.1:8080/callback`")
        })?;
        let ip: IpAddr = match url.host() {
            Some(Host::Ipv4(ip)) => ip.into(),
            Some(Host::Ipv6(ip)) => ip.into(),
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        let fixed_port = rules.and_then(|rules| rules.oauth_redirect_port);
        let port = url.port().or(settings.callback_port).or(fixed_port).unwrap_or(0);

        let bind_failed = |error| {
            LoginError::new(format!(
                "its redirect has no port, since {port} cannot be used: {error}"
            ))
            .with_hint("end the program that uses the port")
        };
        let listener = TcpListener::bind((ip, port)).await.map_err(bind_failed)?;
        let bound = listener.local_addr().map_err(bind_failed)?.port();
        let uri = match &settings.callback_url {
            // Authorisation servers compare it as text, so it is not normalised.
            Some(declared) if url.port() == Some(bound) => declared.clone(),
            _ => {
                // This fails only for an address without a host.
                let _ = url.set_port(Some(bound));
                url.into()
            }
        };
        Ok(Self { listener, uri })
    }

    pub(super) fn uri(&self) -> &str {
        &self.uri
    }

    /// The query of the first request that carries `state`. Others are refused, and the wait goes on.
    pub(super) async fn receive(self, state: String) -> Option<Parameters> {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
        let page = move |Query(parameters): Query<Parameters>| async move {
            if parameters.get("state") != Some(&state) {
                return (
                    StatusCode::BAD_REQUEST,
                    "This is not the login that Plugwright is waiting for.\n",
                );
            }
            let text = if parameters.contains_key("code") {
                "Plugwright has the answer. You can close this page.\n"
            } else {
                "The login was refused. Plugwright shows the reason.\n"
            };
            let _ = sender.try_send(parameters);
            (StatusCode::OK, text)
        };
        let done = CancellationToken::new();
        let router = axum::Router::new().fallback(axum::routing::get(page));
        let serving = axum::serve(self.listener, router)
            .with_graceful_shutdown(done.clone().cancelled_owned());
        let mut serving = std::pin::pin!(serving.into_future());
        let stop = done.drop_guard();
        let parameters = tokio::select! {
            parameters = receiver.recv() => parameters,
            _ = &mut serving => return None,
        };
        drop(stop);
        let _ = tokio::time::timeout(PAGE_GRACE, serving).await;
        parameters
    }
}
