//! HTTP to one service, over kept-alive connections.

use std::error::Error;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use plugwright_manifest::{ServiceContract, ServiceProtocol};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Certificate, Client, ClientBuilder, RequestBuilder, Response, StatusCode, Url};

use crate::ServiceSettings;
use crate::result::Failure;

/// The most bytes in the body of a request or an answer.
pub(crate) const PAYLOAD_BYTES: usize = 128 << 10;
/// A short `timeout` is about calls; a health check still gets this long.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(5);

/// Where a service listens.
#[derive(Clone, Debug)]
pub(crate) enum Address {
    Port(u16),
    Socket(PathBuf),
    Url(String),
}

pub(crate) struct Link {
    client: Client,
    invoke: Url,
    health: Url,
    health_timeout: Duration,
}

/// Why there is no answer to read.
pub(crate) enum Broken {
    /// No connection was made, so the service has seen nothing.
    NotSent(String),
    Lost(String),
    TooLarge,
}

/// Why a service is not healthy.
pub(crate) enum Unhealthy {
    Answered(StatusCode),
    Silent(String),
}

impl Link {
    /// Connects to nothing yet, but may read the system's certificates.
    pub(crate) fn new(
        address: &Address,
        contract: &ServiceContract,
        settings: &ServiceSettings,
    ) -> Result<Self, Failure> {
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        let (builder, base) = match address {
            Address::Port(port) if contract.protocol == ServiceProtocol::Https => (
                builder.resolve("localhost", (Ipv4Addr::LOCALHOST, *port).into()),
                format!("https://localhost:{port}"),
            ),
            Address::Port(port) => (builder, format!("http://127.0.0.1:{port}")),
            Address::Socket(path) => {
                (over_socket(builder, path.clone())?, "http://localhost".to_owned())
            }
            Address::Url(url) => (builder, url.clone()),
        };
        let base = Url::parse(&base)
            .map_err(|error| Failure::unavailable(format!("its address is invalid: {error}")))?;
        let builder = if is_loopback(&base) { builder.no_proxy() } else { builder };
        let builder = match base.scheme() {
            "https" => builder.tls_certs_merge(extra_authorities(settings)?),
            _ => builder.tls_certs_only([]),
        };
        Ok(Self {
            client: builder.build().map_err(|error| Failure::unavailable(cause(error)))?,
            invoke: joined(&base, &contract.endpoints.invoke),
            health: joined(&base, &contract.endpoints.health),
            health_timeout: contract.timeout.max(HEALTH_TIMEOUT),
        })
    }

    pub(crate) async fn health(&self) -> Result<(), Unhealthy> {
        let ask = async {
            let response = send(|| self.client.get(self.health.clone())).await.map_err(cause)?;
            let status = response.status();
            // Only a connection whose answer was read can be used again.
            let _ = body(response).await;
            Ok(status)
        };
        let answer = tokio::time::timeout(self.health_timeout, ask).await;
        let status =
            answer.unwrap_or_else(|_| Err("it timed out".to_owned())).map_err(Unhealthy::Silent)?;
        if status == StatusCode::OK { Ok(()) } else { Err(Unhealthy::Answered(status)) }
    }

    pub(crate) async fn invoke(
        &self,
        payload: &[u8],
        traceparent: &str,
        bearer: Option<HeaderValue>,
    ) -> Result<(StatusCode, Vec<u8>), Broken> {
        let request = || {
            let request = self.client.post(self.invoke.clone()).body(payload.to_vec());
            let request = request
                .header(CONTENT_TYPE, HeaderValue::from_static("application/json"))
                .header("traceparent", traceparent);
            bearer.iter().fold(request, |request, bearer| request.header(AUTHORIZATION, bearer))
        };
        let response = send(request).await.map_err(|error| match error.is_connect() {
            true => Broken::NotSent(cause(error)),
            false => Broken::Lost(cause(error)),
        })?;
        Ok((response.status(), body(response).await?))
    }
}

impl From<Unhealthy> for Failure {
    fn from(unhealthy: Unhealthy) -> Self {
        Self::unavailable(match unhealthy {
            Unhealthy::Answered(status) => {
                format!("the service's health endpoint answers {status}")
            }
            Unhealthy::Silent(cause) => {
                format!("the service's health endpoint does not answer: {cause}")
            }
        })
    }
}

/// Where TCP would wait, a Unix socket with a full queue refuses to connect. Nothing has been sent then.
async fn send(request: impl Fn() -> RequestBuilder) -> reqwest::Result<Response> {
    let is_full = |cause: &(dyn Error + 'static)| {
        cause
            .downcast_ref()
            .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::WouldBlock)
    };
    loop {
        match request().send().await {
            Err(error) if error.is_connect() && causes(&error).any(is_full) => {}
            outcome => return outcome,
        }
        tokio::time::sleep(FULL_QUEUE_PAUSE).await;
    }
}

async fn body(mut response: Response) -> Result<Vec<u8>, Broken> {
    if response.content_length().is_some_and(|length| length > PAYLOAD_BYTES as u64) {
        return Err(Broken::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| Broken::Lost(cause(error)))? {
        if body.len() + chunk.len() > PAYLOAD_BYTES {
            return Err(Broken::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

#[cfg(unix)]
fn over_socket(builder: ClientBuilder, path: PathBuf) -> Result<ClientBuilder, Failure> {
    Ok(builder.unix_socket(path))
}

#[cfg(not(unix))]
fn over_socket(_: ClientBuilder, _: PathBuf) -> Result<ClientBuilder, Failure> {
    Err(Failure::unavailable(
        "the protocol `container` needs Unix sockets, which this system lacks",
    ))
}

fn extra_authorities(settings: &ServiceSettings) -> Result<Vec<Certificate>, Failure> {
    let Some(path) = &settings.ca_file else { return Ok(Vec::new()) };
    let unusable = |cause: String| {
        Failure::unavailable(format!(
            "`services.ca_file` (`{}`) cannot be used: {cause}",
            path.display()
        ))
    };
    let bytes = std::fs::read(path).map_err(|error| unusable(error.to_string()))?;
    let pem = plugwright_manifest::text::decode(&bytes).0;
    match Certificate::from_pem_bundle(pem.as_bytes()).map_err(|error| unusable(cause(error)))? {
        none if none.is_empty() => Err(unusable("it holds no PEM certificate".to_owned())),
        authorities => Ok(authorities),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The endpoint goes under the address's own path, and both keep their query.
fn joined(base: &Url, endpoint: &str) -> Url {
    let (path, query) =
        endpoint.split_once('?').map_or((endpoint, None), |(path, query)| (path, Some(query)));
    let queries: Vec<_> = base.query().into_iter().chain(query).collect();
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
    url
}

/// The innermost cause. The address is left out, since its query may hold a key.
fn cause(error: reqwest::Error) -> String {
    causes(&error.without_url()).last().map(ToString::to_string).unwrap_or_default()
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_socket_whose_queue_is_full_is_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let (path, socket) =
            (folder.path().join("s"), tokio::net::UnixSocket::new_stream().unwrap());
        socket.bind(&path).unwrap();
        let listener = socket.listen(1).unwrap();
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                assert_ne!(stream.read(&mut [0; 1024]).await.unwrap(), 0);
                stream.write_all(b"HTTP/1.1 204 X\r\nconnection: close\r\n\r\n").await.unwrap();
            }
        });
        let client =
            over_socket(Client::builder().tls_certs_only([]), path).unwrap().build().unwrap();
        let answers = futures::future::try_join_all(
            (0..20).map(|_| send(|| client.get("http://localhost/"))),
        )
        .await;
        assert!(answers.unwrap().iter().all(|answer| answer.status() == StatusCode::NO_CONTENT));
    }
}
