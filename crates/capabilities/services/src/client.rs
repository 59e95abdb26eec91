//! HTTP to one service, over kept-alive connections.

use std::error::Error;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use plugwright_manifest::ServiceProtocol;
use plugwright_manifest::network::NetworkSettings;
use plugwright_support::http::{ClientConfig, ClientError, causes};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, Url};

use crate::definition::Definition;
use crate::result::CallError;

/// The most bytes in the body of a request or an answer.
pub(crate) const MAX_PAYLOAD_BYTES: usize = 128 << 10;
/// A short `timeout` is about calls; a health check still gets this long.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);

const FULL_QUEUE_DELAY: Duration = Duration::from_millis(5);

/// Where a service listens.
#[derive(Clone, Debug)]
pub(crate) enum Address {
    Port(u16),
    Socket(#[cfg_attr(not(unix), expect(dead_code))] PathBuf),
    Url(String),
}

pub(crate) struct ServiceClient {
    client: Client,
    invoke: Url,
    health: Url,
    health_timeout: Duration,
}

/// Why there is no answer to read.
pub(crate) enum TransportError {
    /// No connection was made, so the service has seen nothing.
    NotSent(String),
    Lost(String),
    TooLarge,
}

/// Why a service is not healthy.
pub(crate) enum Unhealthy {
    Answered(StatusCode),
    Unreachable(String),
}

impl ServiceClient {
    /// Builds the client. No connection is made yet.
    pub(crate) async fn new(
        address: Address,
        definition: &Definition,
        network: NetworkSettings,
    ) -> Result<Self, CallError> {
        let contract = &definition.contract;
        let is_https = contract.protocol == ServiceProtocol::Https;
        let base = match &address {
            Address::Port(port) if is_https => format!("https://localhost:{port}"),
            Address::Port(port) => format!("http://127.0.0.1:{port}"),
            Address::Socket(_) if cfg!(unix) => "http://localhost".to_owned(),
            Address::Socket(_) => {
                return Err(CallError::unavailable(
                    "the protocol `container` needs Unix sockets, which this system lacks",
                ));
            }
            Address::Url(url) => url.clone(),
        };
        let base = Url::parse(&base)
            .map_err(|error| CallError::unavailable(format!("its address is invalid: {error}")))?;
        let mut config = ClientConfig::default().with_network(network);
        if base.scheme() == "https"
            && let Some(path) = &definition.settings.ca_file
        {
            config = config.with_ca_file(path);
        }
        let client = config.build(&base, |builder| connect_to(builder, address)).await;
        Ok(Self {
            client: client.map_err(client_failure)?,
            invoke: joined(&base, &contract.endpoints.invoke),
            health: joined(&base, &contract.endpoints.health),
            health_timeout: contract.timeout.max(HEALTH_TIMEOUT),
        })
    }

    pub(crate) async fn health(&self) -> Result<(), Unhealthy> {
        let check = async {
            let response = send(|| self.client.get(self.health.clone())).await.map_err(cause)?;
            let status = response.status();
            // Only a connection whose answer was read can be used again.
            let _ = read_body(response).await;
            Ok(status)
        };
        let answer = tokio::time::timeout(self.health_timeout, check).await;
        let status = answer
            .unwrap_or_else(|_| Err("it timed out".to_owned()))
            .map_err(Unhealthy::Unreachable)?;
        if status == StatusCode::OK { Ok(()) } else { Err(Unhealthy::Answered(status)) }
    }

    pub(crate) async fn invoke(
        &self,
        payload: &[u8],
        traceparent: &str,
        bearer: Option<HeaderValue>,
    ) -> Result<(StatusCode, Vec<u8>), TransportError> {
        let request = || {
            let mut request = self.client.post(self.invoke.clone()).body(payload.to_vec());
            if let Some(bearer) = &bearer {
                request = request.header(AUTHORIZATION, bearer);
            }
            request.header(CONTENT_TYPE, "application/json").header("traceparent", traceparent)
        };
        let response = match send(request).await {
            Ok(response) => response,
            Err(error) if error.is_connect() => return Err(TransportError::NotSent(cause(error))),
            Err(error) => return Err(TransportError::Lost(cause(error))),
        };
        Ok((response.status(), read_body(response).await?))
    }
}

impl From<Unhealthy> for CallError {
    fn from(unhealthy: Unhealthy) -> Self {
        Self::unavailable(match unhealthy {
            Unhealthy::Answered(status) => {
                format!("the service's health endpoint answers {status}")
            }
            Unhealthy::Unreachable(cause) => {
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
        tokio::time::sleep(FULL_QUEUE_DELAY).await;
    }
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, TransportError> {
    if response.content_length().is_some_and(|length| length > MAX_PAYLOAD_BYTES as u64) {
        return Err(TransportError::TooLarge);
    }
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| TransportError::Lost(cause(error)))?
    {
        if body.len() + chunk.len() > MAX_PAYLOAD_BYTES {
            return Err(TransportError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// A call may have effects, so the client never sends a request twice.
fn connect_to(builder: ClientBuilder, address: Address) -> ClientBuilder {
    let builder = builder.retry(reqwest::retry::never());
    match address {
        // The service listens on IPv4, and `localhost` may resolve to IPv6 first.
        Address::Port(port) => builder.resolve("localhost", (Ipv4Addr::LOCALHOST, port).into()),
        #[cfg(unix)]
        Address::Socket(path) => builder.unix_socket(path),
        _ => builder,
    }
}

fn client_failure(error: ClientError) -> CallError {
    match error {
        ClientError::InvalidCertificates { path, cause } => CallError::unavailable(format!(
            "`services.ca_file` (`{}`) cannot be used: {cause}",
            path.display()
        )),
        other => CallError::unavailable(other),
    }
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_socket_whose_queue_is_full_is_waited_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("s");
        let socket = tokio::net::UnixSocket::new_stream().unwrap();
        socket.bind(&path).unwrap();
        let listener = socket.listen(1).unwrap();
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                assert_ne!(stream.read(&mut [0; 1024]).await.unwrap(), 0);
                stream.write_all(b"HTTP/1.1 204 X\r\nconnection: close\r\n\r\n").await.unwrap();
            }
        });
        let client =
            Client::builder().tls_certs_only([]).no_proxy().unix_socket(path).build().unwrap();
        let answers = futures::future::try_join_all(
            (0..20).map(|_| send(|| client.get("http://localhost/"))),
        )
        .await;
        assert!(answers.unwrap().iter().all(|answer| answer.status() == StatusCode::NO_CONTENT));
    }
}
