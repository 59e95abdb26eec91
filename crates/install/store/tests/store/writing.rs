//! Writers beside other writers, readers and editors.

use std::fs;
use std::time::Duration;

use plugwright_store::{Readers, Replacement, StoreError};

use crate::Fixture;

#[test]
fn a_wait_for_a_writer_ends_with_the_name_of_the_lock() {
    let home = Fixture::new();
    let store = home.store.clone().with_lock_timeout(Duration::from_millis(10));
    let staging = store.staging().unwrap();
    let _holder = store.writer(&staging, || {}).unwrap();
    assert!(store.try_writer(&staging).unwrap().is_none());
    let error = store.writer(&staging, || {}).unwrap_err();
    assert!(matches!(error, StoreError::LockTimeout { .. }));
    assert!(error.to_string().contains("write.lock"), "{error}");
}

#[test]
fn a_wait_is_announced_and_goes_on_until_the_lock_is_free() {
    let home = Fixture::new();
    let staging = home.store.staging().unwrap();
    let holder = home.store.writer(&staging, || {}).unwrap();
    assert!(home.store.writer(&staging, || drop(holder)).is_ok());
}

#[test]
fn scratch_folders_survive_each_others_sweeps() {
    let home = Fixture::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..200 {
                    let staging = home.store.staging().unwrap();
                    let file = staging.fresh_path();
                    fs::write(&file, "").unwrap();
                    drop(home.store.staging().unwrap());
                    assert!(file.exists());
                }
            });
        }
    });
}

#[test]
fn a_file_is_replaced_only_while_it_is_as_it_was_read() {
    for (on_disk, expected, outcome) in [
        (None, None, Replacement::Done),
        (Some("old"), Some("old"), Replacement::Done),
        (Some("edited"), Some("old"), Replacement::Conflict),
        (Some("created"), None, Replacement::Conflict),
        (None, Some("old"), Replacement::Conflict),
    ] {
        let home = Fixture::new();
        let staging = home.store.staging().unwrap();
        let writer = home.store.writer(&staging, || {}).unwrap();
        if let Some(text) = on_disk {
            home.write("home/file", text);
        }
        let path = home.path("home/file");
        let expected = expected.map(str::as_bytes);
        let result = writer.replace_if_unchanged(&path, expected, b"new", Readers::Owner);
        assert_eq!(result.unwrap(), outcome);
        let content = if outcome == Replacement::Done { Some("new") } else { on_disk };
        assert_eq!(fs::read_to_string(path).ok().as_deref(), content);
        assert!(!home.path("home/.file.new").exists());
    }
}
