//! What a catalog may name, by where it comes from.

use plugwright_marketplace::*;
use serde_json::{Value, json};

use crate::server::Server;
use crate::support::*;

const CATALOG: &str = ".claude-plugin/marketplace.json";

fn repository(address: &str) -> MarketplaceSource {
    MarketplaceSource::Git(GitSource::new(address, GitRevision::Default).unwrap())
}

fn git(url: &str) -> Value {
    json!({"source": "url", "url": url})
}

/// Whether a copy of `marketplace` offers an entry with this source. Its neighbour always stays.
fn is_offered(marketplace: &MarketplaceSource, source: &Value) -> bool {
    let scratch = Scratch::new();
    let plugins = json!([{"name": "p", "source": source}, {"name": "good", "source": "./good"}]);
    scratch.write(CATALOG, json!({"plugins": plugins}).to_string());
    scratch.write(".plugwright-address", "http://127.0.0.1/marketplace.json");
    let catalog = Catalog::read_copy(&scratch.path(""), marketplace).unwrap();
    assert!(catalog.entry("good").is_some());
    assert_eq!(catalog.entry("p").is_none(), catalog.skipped("p").is_some());
    catalog.entry("p").is_some()
}

#[cfg(unix)]
#[test]
fn a_catalog_names_nothing_nearer_than_itself() {
    let on_disk = [
        git("/srv/private"),
        git("file:///srv/private"),
        git("FILE://localhost/srv/private"),
        git("file://other.example/srv/private"),
        git("./inner.git"),
        json!({"source": "github", "repo": "/srv/private"}),
        json!({"source": "git-subdir", "url": "file:///srv/private", "path": "a"}),
    ];
    let on_loopback = [
        git("http://127.0.0.1:8000/r.git"),
        git("localhost:/srv/private"),
        git("ssh://me@LOCALHOST./srv/private"),
        git("git://0x7f.1/r"),
        git("ssh://[::ffff:127.0.0.1]/r"),
        json!({"source": "archive", "url": "https://0.0.0.0/p.zip"}),
        json!({"source": "npm", "package": "p", "registry": "http://localhost:4873"}),
    ];
    let anywhere = [
        git("git@git.example:r"),
        json!({"source": "archive", "url": "./p.zip"}),
        json!({"source": "npm", "package": "p"}),
    ];
    let nowhere = [
        json!("/srv/private"),
        json!("../private"),
        git("../private"),
        git("ext::sh -c true ["),
        git("helper::[x]"),
        json!({"source": "archive", "url": "file:///srv/p.zip"}),
        json!({"source": "archive", "url": "/srv/p.zip"}),
        json!({"source": "npm", "package": "p", "version": "file:/srv/p"}),
        json!({"source": "npm", "package": "p", "registry": "file:///srv"}),
    ];
    let marketplaces =
        ["file:///srv/m", "http://127.0.0.1/m.git", "https://git.example/m.git"].map(repository);
    for (sources, expected) in [
        (&on_disk[..], [true, false, false]),
        (&on_loopback, [true, true, false]),
        (&anywhere, [true; 3]),
        (&nowhere, [false; 3]),
    ] {
        for source in sources {
            let offered =
                marketplaces.each_ref().map(|marketplace| is_offered(marketplace, source));
            assert_eq!(offered, expected, "{source}");
        }
    }
}

#[test]
fn a_downloaded_catalog_names_no_path() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let plugins = json!([{"name": "p", "source": git(&scratch.path("private").to_string_lossy())}]);
    let address = server.file("/marketplace.json", json!({"plugins": plugins}).to_string());
    let catalog = fetcher().fetch_catalog(&address.parse().unwrap(), &scratch.path("m"), &|_| {});
    assert!(catalog.unwrap().skipped("p").unwrap().message().contains("a path on this machine"));
}

#[test]
fn a_flat_catalog_follows_the_same_rule() {
    let scratch = Scratch::new();
    let entry = json!({"id": "a.b", "version": "1.0.0", "checksum": sha256(b""), "plugin_url": "http://localhost/a.zip"});
    assert!(scratch.catalog("marketplace.json", json!([entry])).entry("a.b").is_some());
    let copy = Catalog::read_copy(&scratch.path(""), &repository("git@git.example:m")).unwrap();
    assert!(copy.skipped("a.b").is_some());
}

#[cfg(unix)]
#[test]
fn a_remote_repository_cannot_link_its_catalog_to_a_local_file() {
    let scratch = Scratch::new();
    let private = scratch.write("private.json", r#"{"plugins": []}"#);
    scratch.write("m/README", "");
    std::os::unix::fs::symlink(private, scratch.path("m/marketplace.json")).unwrap();
    let read = |address| Catalog::read_copy(&scratch.path("m"), &repository(address));
    assert_eq!(read("git@git.example:m").unwrap_err().code(), "catalog-invalid");
    assert!(read("file:///srv/m").is_ok());
}
