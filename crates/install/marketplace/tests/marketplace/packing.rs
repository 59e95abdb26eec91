//! Publishing a service in a flat catalog.

use plugwright_manifest::ReleaseStage;
use plugwright_marketplace::*;
use serde_json::json;

use crate::support::*;

const CATALOG: &str = "shelf/marketplace.json";

fn service(scratch: &Scratch, folder: &str, version: &str) {
    let contract = json!({
        "id": "tide.table", "name": "Tides", "version": version,
        "capabilities": [{"id": "tide.next", "input_schema": {"type": "object"}}],
        "protocol": "http", "endpoints": {"invoke": "/invoke", "health": "/health"},
        "runtime": {"type": "process", "command": "./bin/serve"},
    });
    scratch.write(&format!("{folder}/plugin.json"), contract.to_string());
    scratch.write(&format!("{folder}/bin/serve"), "serve");
}

fn publish(scratch: &Scratch, folder: &str, catalog: &str) -> Result<Packed, PackError> {
    pack(&scratch.path(folder), &scratch.path(catalog), &PackOptions::default())
}

#[test]
fn what_is_packed_can_be_fetched() {
    let scratch = Scratch::new();
    service(&scratch, "s", "1.0.0");
    scratch.write("s/.git/HEAD", "");
    #[cfg(unix)]
    let executable =
        <std::fs::Permissions as std::os::unix::fs::PermissionsExt>::from_mode(0o100_755);
    #[cfg(unix)]
    std::fs::set_permissions(scratch.path("s/bin/serve"), executable.clone()).unwrap();
    assert!(publish(&scratch, "s", CATALOG).unwrap().is_new);
    assert_eq!(files(&scratch.path("shelf")), "marketplace.json tide.table-1.0.0.zip");
    let catalog = Catalog::read_file(&scratch.path(CATALOG)).unwrap();
    assert_eq!(catalog.diagnostics(), []);
    fetcher()
        .fetch(&catalog.entries()[0].source, catalog.root(), &scratch.path("out"), &|_| {})
        .unwrap();
    assert_eq!(files(&scratch.path("out")), "bin/serve plugin.json");
    assert!(!scratch.path("out/.git").exists());
    #[cfg(unix)]
    assert_eq!(scratch.path("out/bin/serve").metadata().unwrap().permissions(), executable);
}

#[test]
fn equal_content_gives_equal_bytes_even_with_the_catalog_inside() {
    let scratch = Scratch::new();
    service(&scratch, "a", "1.0.0");
    service(&scratch, "b", "1.0.0");
    let file = std::fs::File::options().write(true).open(scratch.path("b/bin/serve")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let first = publish(&scratch, "a", CATALOG).unwrap();
    for (folder, catalog, is_new) in [
        ("b", CATALOG, false),
        ("b", "b/marketplace.json", true),
        ("b", "b/marketplace.json", false),
        ("a", "a/dist/marketplace.json", true),
        ("a", "a/dist/marketplace.json", false),
    ] {
        let again = publish(&scratch, folder, catalog).unwrap();
        assert_eq!((&again.checksum, again.is_new), (&first.checksum, is_new), "{catalog}");
    }
}

#[test]
fn a_refusal_changes_nothing() {
    let scratch = Scratch::new();
    service(&scratch, "s", "1.0.0");
    let first = publish(&scratch, "s", CATALOG).unwrap();
    let state = || {
        (
            files(&scratch.path("shelf")),
            scratch.read(CATALOG),
            std::fs::read(&first.archive).unwrap(),
        )
    };
    let before = state();
    scratch.write("s/more", "");
    assert!(
        matches!(publish(&scratch, "s", CATALOG), Err(PackError::VersionTaken { published, .. }) if published == first.checksum)
    );
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../shelf", scratch.path("s/link")).unwrap();
        assert!(matches!(
            publish(&scratch, "s", CATALOG),
            Err(PackError::Content(ArchiveError::Link { .. }))
        ));
    }
    service(&scratch, "s", "one");
    assert!(matches!(publish(&scratch, "s", CATALOG), Err(PackError::Invalid(_))));
    assert_eq!(state(), before);

    service(&scratch, "t", "1.0.0");
    for text in ["[{]", r#"{"plugins": []}"#] {
        scratch.write(CATALOG, text);
        assert!(matches!(publish(&scratch, "t", CATALOG), Err(PackError::Invalid(_))));
        assert_eq!(scratch.read(CATALOG), text);
    }
}

#[test]
fn other_entries_and_unknown_keys_stay() {
    let scratch = Scratch::new();
    let foreign = r#"{"id":"x.y",  "weight": 1.10}"#;
    scratch.write(CATALOG, format!("\u{feff}[{foreign}, {{\"id\": \"tide.table\", \"version\": \"1.0.0\", \"owner\": \"ops\"}}]"));
    service(&scratch, "s", "1.0.0");
    let mut options = PackOptions::default();
    (options.stage, options.dependencies) =
        (Some(ReleaseStage::Beta), Some(vec!["x.y@^1".to_owned()]));
    pack(&scratch.path("s"), &scratch.path(CATALOG), &options).unwrap();
    publish(&scratch, "s", CATALOG).unwrap();
    assert!(scratch.read(CATALOG).contains(foreign));
    let entry = &serde_json::from_str::<serde_json::Value>(&scratch.read(CATALOG)).unwrap()[1];
    assert_eq!(
        json!([entry["owner"], entry["stage"], entry["dependencies"]]),
        json!(["ops", "beta", ["x.y@^1"]])
    );
}

#[cfg(unix)]
#[test]
fn runs_at_the_same_time_lose_no_entry() {
    let scratch = &Scratch::new();
    std::thread::scope(|scope| {
        for version in (0..8).map(|minor| format!("1.{minor}.0")) {
            scope.spawn(move || {
                service(scratch, &version, &version);
                publish(scratch, &version, CATALOG).unwrap();
            });
        }
    });
    assert_eq!(Catalog::read(&scratch.path("shelf")).unwrap().versions("tide.table").len(), 8);
}
