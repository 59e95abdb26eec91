//! Each input has one budget for the whole of it.

use plugwright_manifest::limits::CATALOG_ENTRIES;
use plugwright_marketplace::*;
use serde_json::json;
use tar::EntryType;

use crate::server::Server;
use crate::support::*;

#[test]
fn bad_entries_cost_only_themselves_up_to_the_limit() {
    let scratch = Scratch::new();
    let mut plugins = Vec::from_iter((0..300).map(|n| json!({"name": format!("p{n}")})));
    plugins.push(json!({"name": "good", "source": "./good"}));
    let catalog = scratch.catalog("marketplace.json", json!({"plugins": plugins}));
    assert_eq!((catalog.entries().len(), catalog.diagnostics().len()), (1, 100));
    assert!(catalog.skipped("p299").unwrap().message().contains("`source` is missing"));

    scratch.write("marketplace.json", format!("[{}0]", "0,".repeat(CATALOG_ENTRIES)));
    let error = Catalog::read(&scratch.path("")).unwrap_err();
    assert_eq!(error.message(), "the catalog is over the limit of 200000 entries");
}

#[test]
fn words_in_texts_count_for_the_whole_catalog() {
    let scratch = Scratch::new();
    let entry = json!({"name": "p", "source": "./p", "tags": "a,".repeat(9_000)});
    scratch.write("marketplace.json", json!({"plugins": vec![entry; 230]}).to_string());
    assert!(Catalog::read(&scratch.path("")).unwrap_err().message().contains("keywords"));
}

#[test]
fn the_links_of_an_archive_share_one_budget() {
    let scratch = Scratch::new();
    let mut tar = tar::Builder::new(Vec::new());
    let mut link = |name: &str, target: &str| {
        tar.append_link(&mut tar_header("", EntryType::Symlink, 0, ""), name, target).unwrap();
    };
    link("long", &"x".repeat(4_000));
    for n in 0..3_000 {
        link(&format!("l{n}"), "long");
    }
    scratch.write("p.tar", tar.into_inner().unwrap());
    let error = scratch.fetch(&source(json!({"source": "archive", "url": "p.tar"}))).unwrap_err();
    assert!(
        matches!(error, FetchError::Archive { cause: ArchiveError::TooMuchMetadata, .. }),
        "{error}"
    );
}

#[test]
fn a_registry_lists_only_so_many_versions() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let versions = Vec::from_iter((0..=100_000).map(|n| format!(r#""{n}":{{}}"#)));
    server.file("/p", format!(r#"{{"versions": {{{}}}}}"#, versions.join(",")));
    let package = source(json!({"source": "npm", "package": "p", "registry": server.url("/")}));
    let error = scratch.fetch(&package).unwrap_err();
    assert!(error.to_string().contains("over 100000 versions"), "{error}");
}
