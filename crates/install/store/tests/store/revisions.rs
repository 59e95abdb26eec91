//! Naming, choosing and sweeping revisions.

use plugwright_store::{Change, StoreError};

use crate::Fixture;

#[test]
fn a_revision_is_named_by_its_version_unless_that_is_taken_or_missing() {
    let home = Fixture::new();
    assert_eq!(home.install(Some("1.0.0"), "a").unwrap().revision.name(), "1.0.0");
    for (version, content, base) in
        [(Some("1.0.0"), "b", "1.0.0"), (None, "c", "local"), (Some("local"), "d", "local")]
    {
        let revision = home.install(version, content).unwrap().revision;
        assert_eq!(revision.name(), format!("{base}+{}", &revision.identity().unwrap()[7..15]));
    }
}

#[test]
fn equal_content_is_published_again_only_to_repair_it() {
    let home = Fixture::new();
    let change = |content| home.install(Some("1"), content).unwrap().change;
    assert_eq!([change("a"), change("a")], [Change::Installed, Change::Unchanged]);
    home.write("home/plugins/cache/m/p/1/data", "edited");
    assert_eq!([change("a"), change("b")], [Change::Repaired, Change::Updated]);
}

#[test]
fn sweeping_spares_the_previous_the_leased_and_what_is_not_ours() {
    let home = Fixture::new();
    let first = home.install(Some("1"), "1").unwrap().revision;
    let lease = home.store.lease([first.root()]).unwrap();
    home.write("home/plugins/cache/m/p/mine/data", "");
    for version in ["2", "3", "4"] {
        home.install(Some(version), version).unwrap();
    }
    assert_eq!(home.folders(), ["1", "3", "4", "mine"]);
    drop(lease);
    home.install(Some("4"), "4").unwrap();
    assert_eq!(home.folders(), ["3", "4", "mine"]);
}

#[test]
fn without_a_receipt_the_highest_version_is_active_and_is_then_adopted() {
    let home = Fixture::new();
    for version in ["1.9.0", "1.10.0", "zeta"] {
        home.write(&format!("home/plugins/cache/m/p/{version}/data"), "");
    }
    assert_eq!(home.active(), "1.10.0");
    assert_eq!(home.install(Some("0.1.0"), "a").unwrap().change, Change::Updated);
    assert_eq!(home.active(), "0.1.0");
    home.install(Some("0.2.0"), "b").unwrap();
    assert_eq!(home.folders(), ["0.1.0", "0.2.0", "1.9.0", "zeta"]);
}

#[test]
fn a_newer_receipt_is_refused_and_never_rewritten() {
    let home = Fixture::new();
    let receipt = "home/plugins/cache/m/p/.receipt.json";
    home.write(receipt, r#"{"format": 2}"#);
    assert!(matches!(home.store.active(&home.id), Err(StoreError::NewerFormat { format: 2, .. })));
    assert!(matches!(home.install(None, "a"), Err(StoreError::NewerFormat { .. })));
    assert_eq!(std::fs::read_to_string(home.path(receipt)).unwrap(), r#"{"format": 2}"#);
}

#[test]
fn names_that_differ_only_in_case_are_refused() {
    let mut home = Fixture::new();
    home.install(Some("1-RC"), "a").unwrap();
    assert!(matches!(home.install(Some("1-rc"), "b"), Err(StoreError::CaseConflict { .. })));
    for id in ["P@m", "p@M"] {
        home.id = id.parse().unwrap();
        assert!(matches!(home.install(None, "a"), Err(StoreError::CaseConflict { .. })), "{id}");
    }
}

#[test]
fn every_writer_changes_the_stamp() {
    let home = Fixture::new();
    let before = home.store.stamp();
    home.install(None, "a").unwrap();
    assert_ne!(home.store.stamp(), before);
}
