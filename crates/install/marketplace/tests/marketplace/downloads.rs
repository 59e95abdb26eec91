//! Archives and catalogs from a server, also a faulty one.

use std::sync::Mutex;
use std::time::Duration;

use plugwright_marketplace::*;
use serde_json::json;

use crate::server::{Answer, Server, redirect, status};
use crate::support::*;

fn archive(url: &str) -> PluginSource {
    source(json!({"source": "archive", "url": url}))
}

fn package() -> Vec<u8> {
    zip(&["plugin.json"])
}

#[test]
fn a_digest_pins_an_archive() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let url = server.file("/p.zip", package());
    let pinned = stored(&scratch.fetch(&archive(&url)).unwrap().pinned);
    assert_eq!(
        json!(pinned),
        json!({"source": "archive", "url": url, "sha256": sha256(&package())})
    );
    assert!(pinned.is_pinned() && scratch.fetch(&pinned).is_ok());

    server.file("/p.zip", "not even an archive");
    let error = scratch.fetch(&pinned).unwrap_err().to_string();
    assert!(
        error.contains(&sha256(&package())) && error.contains(&sha256(b"not even an archive")),
        "{error}"
    );
}

#[test]
fn only_passing_faults_are_retried() {
    let (scratch, server) = (Scratch::new(), Server::start());
    for (answers, requests, succeeds) in [
        (vec![status(503), Answer::CutOff(package()), Answer::Body(package())], 3, true),
        (vec![Answer::Status(429, "Retry-After: 0\r\n".into()), Answer::Body(package())], 2, true),
        (vec![Answer::CutOff(package())], 3, false),
        (vec![status(404), Answer::Body(package())], 1, false),
        (vec![Answer::Status(200, "Content-Length: 2000000000\r\n".into())], 1, false),
    ] {
        let fetched = scratch.fetch(&archive(&server.on("/p.zip", answers)));
        assert_eq!((server.requests().len(), fetched.is_ok()), (requests, succeeds), "{fetched:?}");
    }
}

#[test]
fn a_stall_ends_a_download_and_slowness_does_not() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let waiting = |milliseconds| {
        fetcher()
            .with_retries(0, Duration::ZERO)
            .with_stall_timeout(Duration::from_millis(milliseconds))
    };
    let stalled = archive(&server.on("/stall.zip?token=hunter2", [Answer::Stall]));
    let error = scratch.fetch_with(&waiting(200), &stalled).unwrap_err().to_string();
    assert!(error.ends_with("/stall.zip`: nothing arrived for 200ms"), "{error}");

    let slow = archive(
        &server.on("/slow.zip", [Answer::Trickle(package(), 30, Duration::from_millis(100))]),
    );
    let lines = Mutex::new(Vec::new());
    let progress = |line: &str| lines.lock().unwrap().push(line.to_owned());
    waiting(2000).fetch(&slow, &scratch.path(""), &scratch.path("out"), &progress).unwrap();
    let lines = lines.into_inner().unwrap();
    assert!(lines.len() > 1 && lines.last().unwrap().contains("100%"), "{lines:?}");
}

#[test]
fn redirects_stay_secure_and_keep_credentials_at_home() {
    let (scratch, server, other) = (Scratch::new(), Server::start(), Server::start());
    server.on("/a", [redirect("b")]);
    server.on("/b", [redirect(&other.file("/c", package()))]);
    scratch.fetch(&archive(&format!("http://ann:p%40ss@{}/a", server.authority))).unwrap();
    assert_eq!(server.requests(), ["/a Basic YW5uOnBAc3M=", "/b Basic YW5uOnBAc3M="]);
    assert_eq!(other.requests(), ["/c"]);

    for (to, cause) in [
        (format!("ftp://{}/c", other.authority), "neither HTTPS nor"),
        ("/a".to_owned(), "more than 10 times"),
    ] {
        let error = scratch.fetch(&archive(&server.on("/a", [redirect(&to)]))).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(other.requests().is_empty());
}

#[test]
fn credentials_reach_no_message_and_no_lock_file() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let listed = archive(&format!(
        "http://ann:hunter2@{}/p.zip?ref=main&private_token=hunter2",
        server.authority
    ));
    let error = scratch.fetch(&listed).unwrap_err();
    assert!(!format!("{error} {error:?} {listed} {listed:?}").contains("hunter2"));
    assert_eq!(json!(listed)["url"], server.url("/p.zip?ref=main"));
    assert_eq!(stored(&listed).with_credentials_of(&listed), listed);
}

#[test]
fn https_goes_through_the_proxy_and_plain_http_does_not() {
    let (scratch, server, proxy) = (Scratch::new(), Server::start(), Server::start());
    let address = proxy.url("");
    let proxies = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"]
        .map(|name| (name, address.as_str()));
    let variables = [&proxies[..], &[("no_proxy", ""), ("NO_PROXY", "")]].concat();
    if is_rerun_with("downloads::https_goes_through_the_proxy_and_plain_http_does_not", &variables)
    {
        scratch.fetch(&archive(&server.file("/p.zip", package()))).unwrap();
        let once = fetcher().with_retries(0, Duration::ZERO);
        scratch
            .fetch_with(&once, &archive(&format!("https://{}/p.zip", server.authority)))
            .unwrap_err();
        assert_eq!(server.requests(), ["/p.zip"]);
    } else {
        let requests = proxy.requests();
        assert!(
            matches!(&requests[..], [tunnel] if tunnel.starts_with("127.0.0.1:")),
            "{requests:?}"
        );
    }
}

#[tokio::test]
async fn a_download_works_inside_an_async_runtime() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let fetched = scratch.fetch(&archive(&server.file("/p.zip", package()))).unwrap();
    assert_eq!(files(&fetched.folder()), "plugin.json");
}

#[test]
fn a_web_catalog_resolves_paths_against_its_address() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let entry = json!({"id": "a.b", "version": "1.0.0", "plugin_url": "../zips/a.zip", "checksum": sha256(&package())});
    server.file("/team/marketplace.json", json!([entry]).to_string());
    server.file("/zips/a.zip", package());
    let typed = format!("http://ann:hunter2@{}/team/marketplace.json", server.authority);
    let marketplace = MarketplaceSource::parse(&typed, &scratch.path("")).unwrap();
    let MarketplaceSource::Web(address) = &marketplace else { panic!("{marketplace}") };
    assert_eq!(marketplace.default_name().as_deref(), Some("team"));
    fetcher().fetch_catalog(address, &scratch.path("staged"), &|_| {}).unwrap();
    std::fs::rename(scratch.path("staged"), scratch.path("team")).unwrap();
    for file in files(&scratch.path("team")).split(' ') {
        assert!(!scratch.read(&format!("team/{file}")).contains("hunter2"));
    }

    let catalog = Catalog::read(&scratch.path("team")).unwrap();
    scratch
        .fetch_with(&fetcher().with_credentials_of(&marketplace), &catalog.entries()[0].source)
        .unwrap();
    assert_eq!(server.requests()[1], "/zips/a.zip Basic YW5uOmh1bnRlcjI=");
}

#[test]
fn a_web_catalog_has_no_folders_and_a_page_is_no_catalog() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let fetch = |url: String, into| {
        fetcher().fetch_catalog(&url.parse().unwrap(), &scratch.path(into), &|_| {})
    };
    let plugins = json!([{"name": "a", "source": "./a"}, {"name": "b", "source": {"source": "archive", "url": "./b.zip"}}]);
    let text = json!({"name": "team", "plugins": plugins}).to_string();
    let catalog = fetch(server.file("/r/.claude-plugin/marketplace.json", text), "good").unwrap();
    assert!(catalog.skipped("a").unwrap().message().contains("cannot be downloaded"));
    assert_eq!(catalog.entry("b").unwrap().source.to_string(), server.url("/r/b.zip"));

    let error = fetch(server.file("/page.json", "<html>"), "bad").unwrap_err();
    assert!(error.to_string().starts_with(&server.url("/page.json:1: invalid JSON")), "{error}");
    assert!(!scratch.path("bad").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn https_needs_a_certificate_that_the_system_trusts() {
    use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
    use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned, crypto};
    let scratch = Scratch::new();
    let roots = scratch.path("roots.pem");
    let variables = [
        ("SSL_CERT_FILE", roots.to_str().unwrap()),
        ("no_proxy", "127.0.0.1"),
        ("NO_PROXY", "127.0.0.1"),
    ];
    if !is_rerun_with("downloads::https_needs_a_certificate_that_the_system_trusts", &variables) {
        return;
    }
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder.with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key.into())
        });
    let config = std::sync::Arc::new(config.unwrap());
    let server = Server::start_over(move |stream| {
        StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream)
    });
    let source = archive(&server.file("/p.zip", package()).replace("http:", "https:"));
    let trust = |pem: String| std::fs::write(std::env::var("SSL_CERT_FILE").unwrap(), pem).unwrap();

    trust(other.cert.pem());
    let error = scratch.fetch(&source).unwrap_err();
    assert!(error.hint().unwrap().contains("trusted roots"), "{error}");
    trust(own.cert.pem());
    assert_eq!(files(&scratch.fetch(&source).unwrap().folder()), "plugin.json");
}
