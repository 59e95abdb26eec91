//! npm packages from a registry on loopback.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plugwright_marketplace::*;
use serde_json::{Value, json};
use sha2::Digest;

use crate::server::Server;
use crate::support::*;

fn tarball(version: &str) -> Vec<u8> {
    gzip(&tar(&["package/package.json", &format!("package/v{version}")]))
}

fn integrity(bytes: &[u8]) -> String {
    format!("sha512-{}", STANDARD.encode(sha2::Sha512::digest(bytes)))
}

fn release(server: &Server, version: &str, bytes: Vec<u8>) -> Value {
    json!({"dist": {"integrity": integrity(&bytes), "tarball": server.file(&format!("/files/{version}.tgz"), bytes)}})
}

/// Publishes `@team/tide` with one version, and makes the server the user's registry.
fn publish_only(scratch: &Scratch, server: &Server, release: Value) {
    scratch.write("npmrc", format!("registry={}", server.url("/npm")));
    server.file(
        "/npm/@team%2ftide",
        json!({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}).to_string(),
    );
}

fn package(version: Option<&str>) -> PluginSource {
    source(json!({"source": "npm", "package": "@team/tide", "version": version}))
}

#[test]
fn versions_are_chosen_as_npm_does() {
    let (scratch, server) = (Scratch::new(), Server::start());
    scratch.write("npmrc", format!("registry={}", server.url("/")));
    let versions = ["1.0.0", "1.1.0", "1.2.0", "2.0.0-rc.1"]
        .map(|version| (version.to_owned(), release(&server, version, tarball(version))));
    let document = json!({"dist-tags": {"latest": "1.1.0", "next": "2.0.0-rc.1"}, "versions": serde_json::Map::from_iter(versions)});
    server.file("/@team%2ftide", document.to_string());
    for (wanted, expected) in [
        (None, "1.1.0"),
        (Some("1.0.0"), "1.0.0"),
        (Some("^1"), "1.1.0"),
        (Some(">1.1"), "1.2.0"),
        (Some("next"), "2.0.0-rc.1"),
    ] {
        let fetched = scratch.fetch(&package(wanted)).unwrap();
        assert_eq!(files(&fetched.folder()), format!("package.json v{expected}"));
        let pin = json!({"source": "npm", "package": "@team/tide", "version": expected, "integrity": integrity(&tarball(expected))});
        assert_eq!(json!(fetched.pinned), pin);
    }
    let error = scratch.fetch(&package(Some("^3"))).unwrap_err().to_string();
    assert!(error.ends_with("no version matches `^3`; the highest is 2.0.0-rc.1"), "{error}");
}

#[test]
fn a_deprecated_version_is_the_last_resort_and_is_reported() {
    let scratch = Scratch::new();
    let server = Server::start();
    scratch.write("npmrc", format!("registry={}", server.url("/")));
    let versions = [("1.0.0", ""), ("1.1.0", "it leaks"), ("2.0.0", "it leaks")];
    let versions = versions.map(|(version, reason)| {
        let mut release = release(&server, version, tarball(version));
        release["deprecated"] = reason.into();
        (version.to_owned(), release)
    });
    let versions = serde_json::Map::from_iter(versions);
    let document = json!({"dist-tags": {"latest": "2.0.0"}, "versions": versions});
    server.file("/@team%2ftide", document.to_string());
    for (wanted, expected, is_deprecated) in [
        (None, "1.0.0", false),
        (Some("^1"), "1.0.0", false),
        (Some("^2"), "2.0.0", true),
        (Some("1.1.0"), "1.1.0", true),
        (Some("latest"), "2.0.0", true),
    ] {
        let fetched = scratch.fetch(&package(wanted)).unwrap();
        assert_eq!(json!(fetched.pinned)["version"], expected, "{wanted:?}");
        assert_eq!(format!("{:?}", fetched.warnings).contains("it leaks"), is_deprecated);
    }
}

#[test]
fn a_pin_outranks_the_registry() {
    let (scratch, server) = (Scratch::new(), Server::start());
    publish_only(&scratch, &server, release(&server, "1.0.0", tarball("1.0.0")));
    let pinned = stored(&scratch.fetch(&package(None)).unwrap().pinned);
    assert_eq!(scratch.fetch(&pinned).unwrap().pinned, pinned);

    server.file("/files/1.0.0.tgz", tarball("other"));
    assert!(matches!(scratch.fetch(&package(None)), Err(FetchError::Checksum { .. })));
    publish_only(&scratch, &server, release(&server, "1.0.0", tarball("other")));
    assert!(matches!(scratch.fetch(&pinned), Err(FetchError::Checksum { .. })));
}

#[test]
fn an_old_checksum_serves_and_none_does_not() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let url = server.file("/old.tgz", tarball("1.0.0"));
    publish_only(
        &scratch,
        &server,
        json!({"dist": {"tarball": url, "shasum": hex::encode(sha1::Sha1::digest(tarball("1.0.0")))}}),
    );
    assert_eq!(
        json!(scratch.fetch(&package(None)).unwrap().pinned)["integrity"],
        integrity(&tarball("1.0.0"))
    );
    publish_only(&scratch, &server, json!({"dist": {"tarball": url}}));
    assert!(scratch.fetch(&package(None)).unwrap_err().to_string().ends_with("states no checksum"));
}

#[test]
fn a_token_goes_to_its_own_registry_alone() {
    let (scratch, server, other) = (Scratch::new(), Server::start(), Server::start());
    let settings = format!(
        "\u{feff}; mine\r\nregistry={}\r\n@team:registry = \"{}\"\r\n//{}/npm/:_authToken=hunter2 # private\r\n",
        other.url("/"),
        server.url("/npm/"),
        server.authority,
    );
    for (host, expected) in
        [(&server, "/files/1.0.0.tgz Bearer hunter2"), (&other, "/files/1.0.0.tgz")]
    {
        publish_only(&scratch, &server, release(host, "1.0.0", tarball("1.0.0")));
        scratch.write("npmrc", &settings);
        scratch.fetch(&package(None)).unwrap();
        assert_eq!(
            [server.requests(), other.requests()].concat(),
            ["/npm/@team%2ftide Bearer hunter2", expected]
        );
    }
    let elsewhere =
        source(json!({"source": "npm", "package": "@team/tide", "registry": other.url("/npm")}));
    assert!(matches!(scratch.fetch(&elsewhere), Err(FetchError::Status { status: 404, .. })));
    assert_eq!(other.requests(), ["/npm/@team%2ftide"]);
}
