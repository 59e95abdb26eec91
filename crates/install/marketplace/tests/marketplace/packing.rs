//! Publishing a service in a flat catalog.

use plugwright_manifest::ReleaseStage;
use plugwright_marketplace::*;
use serde_json::json;

use crate::git::git;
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

/// The names in the ZIP of the service in `folder`, packed into a new catalog.
fn packed_names(scratch: &Scratch, folder: &str) -> Result<String, PackError> {
    let _ = std::fs::remove_dir_all(scratch.path("shelf"));
    let packed = publish(scratch, folder, CATALOG)?;
    scratch
        .fetch(&source(json!({"source": "archive", "url": "shelf/tide.table-1.0.0.zip"})))
        .unwrap();
    check_pack(&scratch.path(folder), &scratch.path(CATALOG)).unwrap();
    assert!(packed.ignored.iter().all(|path| !path.under(&scratch.path("out")).exists()));
    Ok(files(&scratch.path("out")))
}

#[test]
fn what_git_ignores_is_left_out() {
    let scratch = Scratch::new();
    service(&scratch, "repo/s", "1.0.0");
    scratch.write("repo/s/.gitignore", ".env\ncache/\n");
    for file in [".env", "cache/a", "lib/cache/a", "lib/a.log", "lib/kept.log"] {
        scratch.write(&format!("repo/s/{file}"), "");
    }
    let names = || packed_names(&scratch, "repo/s").unwrap();
    let by_own_rules = ".gitignore bin/serve lib/a.log lib/kept.log plugin.json";
    assert_eq!(names(), by_own_rules);

    git(&scratch, "init -q");
    scratch.write("repo/.gitignore", "s/\n");
    assert_eq!(names(), by_own_rules);
    scratch.write("repo/.gitignore", "*.log\n");
    assert_eq!(names(), ".gitignore bin/serve plugin.json");
    git(&scratch, "add --force s/lib/kept.log");
    assert_eq!(names(), ".gitignore bin/serve lib/kept.log plugin.json");

    git(&scratch, "init -q s/inner");
    scratch.write("repo/s/inner/.git/info/exclude", "key\n");
    scratch.write("repo/s/inner/key", "");
    scratch.write("repo/s/inner/code", "");
    assert_eq!(names(), ".gitignore bin/serve inner/code lib/kept.log plugin.json");

    scratch.write("repo/.gitignore", "bin/\n");
    assert!(matches!(packed_names(&scratch, "repo/s"), Err(PackError::NeededFileIgnored(_))));
}

#[test]
fn a_file_named_like_a_secret_is_refused() {
    for (name, is_refused) in [
        (".env", true),
        ("conf/.ENV.local", true),
        (".env-prod", true),
        ("prod.env", true),
        (".envrc", true),
        (".netrc", true),
        (".env.example", false),
        ("sample.env", false),
        ("env.py", false),
        (".environment", false),
        (".env/lib.py", false),
    ] {
        let scratch = Scratch::new();
        service(&scratch, "s", "1.0.0");
        scratch.write(&format!("s/{name}"), "");
        match packed_names(&scratch, "s") {
            Ok(names) => assert!(!is_refused && names.contains(name), "{name}"),
            Err(error) => assert!(is_refused && error.to_string().contains(name), "{error}"),
        }
    }
}

#[cfg(unix)]
#[test]
fn what_only_its_owner_can_read_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    for (path, mode) in [("s/keys/a", 0o600), ("s/keys", 0o700)] {
        let scratch = Scratch::new();
        service(&scratch, "s", "1.0.0");
        scratch.write("s/keys/a", "");
        std::fs::set_permissions(scratch.path(path), PermissionsExt::from_mode(mode)).unwrap();
        let error = publish(&scratch, "s", CATALOG).unwrap_err();
        assert!(
            matches!(&error, PackError::OwnerOnlyFiles(paths) if paths[0].as_str() == "keys/a")
        );
        assert_eq!(files(&scratch.path("shelf")), "");
    }
}
