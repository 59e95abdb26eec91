//! The HTTP proxy through which a sandboxed process reaches its granted hosts.
//!
//! A name that is not granted is never looked up, since the lookup would carry data out. A granted
//! one is resolved once, and the connection goes to the very addresses that were checked.

mod address;
mod request;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use plugwright_manifest::network::{NetworkSettings, ProxyScheme};
use plugwright_manifest::{Permission, Permissions};
use plugwright_registry::unblock;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::request::{Request, read_head};
use crate::Refusals;
use crate::refusal::Refusal;

/// Further connections wait, so that a plugin cannot use up the host's descriptors.
const MAX_CONNECTIONS: usize = 128;
const TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

pub(crate) struct Proxy {
    permissions: Permissions,
    /// The user's own proxies.
    upstream: Matcher,
    refusals: Arc<Refusals>,
}

enum Failure {
    Refused(Refusal),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Proxy {
    pub(crate) fn new(
        permissions: Permissions,
        settings: &NetworkSettings,
        refusals: Arc<Refusals>,
    ) -> Self {
        let mut upstream = Matcher::builder().no(settings.no_proxy.clone().unwrap_or_default());
        for proxy in &settings.proxies {
            upstream = match proxy.scheme {
                ProxyScheme::Http => upstream.http(proxy.address.clone()),
                ProxyScheme::Https => upstream.https(proxy.address.clone()),
                ProxyScheme::All => upstream.all(proxy.address.clone()),
            };
        }
        Self { permissions, upstream: upstream.build(), refusals }
    }

    /// Serves until it is dropped, which also ends every connection.
    pub(crate) async fn serve(self, listener: TcpListener) {
        let proxy = Arc::new(self);
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
            match listener.accept().await {
                Ok((client, _)) => drop(connections.spawn(proxy.clone().relay(client))),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
            }
        }
    }

    async fn relay(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut client = BufReader::new(client);
        let head = timeout(TIMEOUT, read_head(&mut client)).await??;
        let Some(request) = Request::parse(&head) else {
            let text = "this proxy takes CONNECT, or a request for an `http:` address";
            return reply(&mut client, "400 Bad Request", text).await;
        };
        let mut server = match timeout(TIMEOUT, self.connect(&request)).await? {
            Ok(server) => server,
            Err(Failure::Unreachable(cause)) => {
                let text = format!("`{}` cannot be reached: {cause}", request.destination);
                return reply(&mut client, "502 Bad Gateway", &text).await;
            }
            Err(Failure::Refused(refusal)) => {
                let text = self.refusals.describe(&refusal);
                unblock(move || self.refusals.record(refusal)).await;
                return reply(&mut client, "403 Forbidden", &text).await;
            }
        };
        match &request.forwarded {
            Some(head) => server.write_all(head).await?,
            None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
        }
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }

    async fn connect(&self, request: &Request) -> Result<BufReader<TcpStream>, Failure> {
        let Request { destination, port, forwarded } = request;
        if !self.permissions.covers(&Permission::Host(destination.clone())) {
            return Err(Failure::Refused(Refusal::host(destination)));
        }
        let host = destination.host().unwrap_or_default();
        // An address or `localhost` is covered only if it was granted in so many words.
        let addresses = if let Ok(address) = host.parse() {
            Ok(vec![address])
        } else if host == "localhost" {
            Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
        } else {
            match resolve(&host).await {
                Ok(found) => {
                    Ok(address::admit(&found, *port, &self.permissions).map_err(|private| {
                        Failure::Refused(Refusal::private_address(&host, private, *port))
                    })?)
                }
                Err(cause) => Err(cause),
            }
        };
        let scheme = if forwarded.is_some() { "http" } else { "https" };
        let uri = format!("{scheme}://{destination}").parse().map_err(io::Error::other)?;
        let is_loopback = addresses.iter().flatten().any(IpAddr::is_loopback);
        // Behind a company's proxy, outside names often do not resolve at all.
        if !is_loopback && let Some(upstream) = self.upstream.intercept(&uri) {
            return Ok(tunnel(&upstream, &destination.to_string()).await?);
        }
        let sockets: Vec<_> = addresses?.into_iter().map(|ip| SocketAddr::new(ip, *port)).collect();
        let server = TcpStream::connect(sockets.as_slice()).await?;
        server.set_nodelay(true)?;
        Ok(BufReader::new(server))
    }
}

async fn resolve(host: &str) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((host, 0)).await?.map(|socket| socket.ip()).collect())
}

/// Even plain HTTP goes through a tunnel. Otherwise the process could send the user's proxy a
/// second request, for any host.
async fn tunnel(upstream: &Intercept, destination: &str) -> io::Result<BufReader<TcpStream>> {
    let uri = upstream.uri();
    let (Some("http"), Some(host)) = (uri.scheme_str(), uri.host()) else {
        return Err(io::Error::other("the sandbox can use your proxy only at an `http:` address"));
    };
    let address = (host.trim_matches(['[', ']']), uri.port_u16().unwrap_or(80));
    let mut server = BufReader::new(TcpStream::connect(address).await?);
    let mut head =
        format!("CONNECT {destination} HTTP/1.1\r\nHost: {destination}\r\n").into_bytes();
    if let Some(credentials) = upstream.basic_auth() {
        head.extend([b"Proxy-Authorization: ", credentials.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    server.write_all(&head).await?;
    match read_head(&mut server).await?.split(|byte| *byte == b' ').nth(1) {
        Some([b'2', ..]) => Ok(server),
        _ => Err(io::Error::other("your proxy refused the connection")),
    }
}

async fn reply(client: &mut BufReader<TcpStream>, status: &str, text: &str) -> io::Result<()> {
    let headers = "Content-Type: text/plain; charset=utf-8\r\nConnection: close";
    let length = text.len() + 1;
    let reply =
        format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{text}\n");
    client.write_all(reply.as_bytes()).await?;
    client.shutdown().await
}
