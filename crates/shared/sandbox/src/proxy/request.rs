//! The first request on a connection to the proxy.

use std::io;

use http::Uri;
use plugwright_manifest::HostPattern;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
/// These are for the proxy, or are written anew.
const REPLACED_HEADERS: &[&str] = &["host", "proxy-connection", "proxy-authorization"];

pub(super) struct Request {
    pub(super) destination: HostPattern,
    pub(super) port: u16,
    /// The head to send on, or `None` if the client asks for a tunnel.
    pub(super) forwarded: Option<Vec<u8>>,
}

/// Reads up to and including the empty line.
pub(super) async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut limited = stream.take(MAX_HEAD_BYTES);
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
        if limited.read_until(b'\n', &mut head).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

impl Request {
    pub(super) fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(head).ok()?;
        let method = parsed.method?;
        let uri: Uri = parsed.path?.parse().ok()?;
        if method == "CONNECT" {
            let port = uri.port_u16()?;
            return Some(Self {
                destination: HostPattern::exact(uri.host()?, port)?,
                port,
                forwarded: None,
            });
        }
        if uri.scheme_str() != Some("http") {
            return None;
        }
        let port = uri.port_u16().unwrap_or(80);
        let destination = HostPattern::exact(uri.host()?, port)?;
        let host = uri.authority()?.as_str().rsplit('@').next()?;
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let start = format!("{method} {}{query} HTTP/1.{}", uri.path(), parsed.version?);
        let mut forwarded = format!("{start}\r\nHost: {host}\r\n").into_bytes();
        // A client would send its next request over this connection, even one for another host.
        let is_upgrade =
            parsed.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
        if !is_upgrade {
            forwarded.extend(b"Connection: close\r\n");
        }
        for header in parsed.headers.iter() {
            let name = header.name.to_ascii_lowercase();
            if !REPLACED_HEADERS.contains(&name.as_str()) && (is_upgrade || name != "connection") {
                forwarded.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        forwarded.extend(b"\r\n");
        Some(Self { destination, port, forwarded: Some(forwarded) })
    }
}
