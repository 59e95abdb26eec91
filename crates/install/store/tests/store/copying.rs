//! What of a package is copied.

use plugwright_manifest::limits::PACKAGE_BYTES;
use plugwright_store::StoreError;

use crate::Fixture;

#[test]
fn git_folders_are_not_copied_and_not_hashed() {
    let home = Fixture::new();
    let plain = home.install(None, "a").unwrap().revision;
    home.write("market/p/.git/config", "credentials");
    assert_eq!(home.install(None, "a").unwrap().revision, plain);
    assert!(!plain.root().join(".git").exists());
}

#[test]
fn a_package_past_the_limit_is_refused_and_leaves_nothing() {
    let home = Fixture::new();
    home.write("market/p/huge", "");
    std::fs::File::create(home.path("market/p/huge")).unwrap().set_len(PACKAGE_BYTES + 1).unwrap();
    assert!(matches!(home.install(None, "a"), Err(StoreError::TooLarge { .. })));
    assert!(!home.store.contains(&home.id));
}

#[cfg(unix)]
#[test]
fn links_are_copied_as_content_or_dropped_and_named() {
    let home = Fixture::new();
    home.write("market/shared.txt", "shared");
    home.write("private.txt", "private");
    home.write("market/p/data", "");
    for (name, target) in [
        ("dangling", "nowhere"),
        ("inside", "../shared.txt"),
        ("loop", "."),
        ("outside", "../../private.txt"),
    ] {
        std::os::unix::fs::symlink(target, home.path("market/p").join(name)).unwrap();
    }
    let revision = home.install(None, "a").unwrap().revision;
    assert!(revision.root().join("inside").symlink_metadata().unwrap().is_file());
    assert_eq!(
        revision.dropped().iter().filter_map(|said| said.path()).collect::<Vec<_>>(),
        ["dangling", "loop", "outside"]
    );
}

#[cfg(unix)]
#[test]
fn the_executable_bit_is_kept_and_is_part_of_the_identity() {
    use std::os::unix::fs::PermissionsExt;
    let home = Fixture::new();
    let plain = home.install(None, "a").unwrap().revision;
    std::fs::set_permissions(home.path("market/p/data"), PermissionsExt::from_mode(0o4755))
        .unwrap();
    let script = home.install(None, "a").unwrap().revision;
    assert_ne!(script.identity(), plain.identity());
    assert_eq!(script.root().join("data").metadata().unwrap().permissions().mode() & 0o4100, 0o100);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_refused() {
    use std::os::unix::ffi::OsStrExt;
    let home = Fixture::new();
    home.write("market/p/data", "");
    let name = std::ffi::OsStr::from_bytes(b"a\xfe");
    std::fs::write(home.path("market/p").join(name), "").unwrap();
    let error = home.install(None, "a").unwrap_err();
    assert_eq!(error.to_string(), r#"the path "a\xFE" is not valid UTF-8"#);
    assert!(!home.store.contains(&home.id));
}

#[test]
fn only_the_wanted_files_are_checked_for_damage() {
    let home = Fixture::new();
    home.write("market/p/other", "");
    let revision = home.install(None, "a").unwrap().revision;
    std::fs::write(revision.root().join("data"), "edited").unwrap();
    assert_eq!(revision.damaged_files(|_| true).unwrap(), ["data"]);
    assert_eq!(revision.damaged_files(|path| path == "other").unwrap(), [""; 0]);
}
