//! The HTTP clients that all servers share.

use std::sync::OnceLock;
use std::time::Duration;

use http::StatusCode;
use plugwright_manifest::syntax::is_loopback_address;
use reqwest::redirect::{Action, Attempt, Policy};
use url::Url;

use crate::reporter::causes;

const REDIRECTS: usize = 5;
/// Node closes an idle connection after 5 s, and a request sent at that moment would be lost.
const LOOPBACK_KEEP_ALIVE: Duration = Duration::from_secs(4);

/// Each client is built on first use, since loading the system's certificates takes time.
#[derive(Default)]
pub(crate) struct Web {
    plain_loopback: OnceLock<Result<reqwest::Client, String>>,
    loopback: OnceLock<Result<reqwest::Client, String>>,
    elsewhere: OnceLock<Result<reqwest::Client, String>>,
}

impl Web {
    /// Redirects never leave an origin, so the address that a request starts at decides on the proxy.
    pub(crate) fn client_for(&self, url: &Url) -> Result<reqwest::Client, String> {
        let builder = || {
            let agent = concat!("plugwright/", env!("CARGO_PKG_VERSION"));
            reqwest::Client::builder()
                .user_agent(agent)
                .referer(false)
                .redirect(Policy::custom(within_origin))
        };
        let direct = || builder().no_proxy().pool_idle_timeout(LOOPBACK_KEEP_ALIVE);
        let build =
            |builder: reqwest::ClientBuilder| builder.build().map_err(|error| causes(&error));
        let client = match (is_loopback_address(url), url.scheme()) {
            (true, "http") => {
                self.plain_loopback.get_or_init(|| build(direct().tls_certs_only([])))
            }
            (true, _) => self.loopback.get_or_init(|| build(direct())),
            (false, _) => self.elsewhere.get_or_init(|| build(builder())),
        };
        client.clone()
    }
}

fn within_origin(attempt: Attempt) -> Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays =
        attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    match keeps_body && stays {
        true if attempt.previous().len() > REDIRECTS => attempt.error("too many redirects"),
        true => attempt.follow(),
        false => attempt.stop(),
    }
}
