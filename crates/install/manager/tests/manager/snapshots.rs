//! What a long-running host sees, and keeps.

use std::time::Duration;

use plugwright_outcome::AuthMode;

use crate::home::Home;

#[test]
fn a_snapshot_is_the_same_until_something_changes() {
    let home = Home::new();
    home.install("1.0.0");
    let other = home.other_manager();
    let changes: [&dyn Fn(); 4] = [
        &|| home.install("2.0.0"),
        &|| other.trust(&other.review("p").unwrap()).unwrap(),
        &|| home.configure("[tools]\nlimit = 3\n"),
        &|| home.manager.set_auth(AuthMode::Apps),
    ];
    for change in changes {
        let before = home.manager.snapshot().unwrap();
        other.set_enabled("p", true).unwrap();
        assert!(before.is_same(&home.manager.snapshot().unwrap()));
        change();
        assert!(!before.is_same(&home.manager.snapshot().unwrap()));
    }
    assert_eq!(home.manager.snapshot().unwrap().config().json()["tools"]["limit"], 3);
}

#[test]
fn an_edit_in_a_linked_folder_reaches_a_running_host() {
    let home = Home::new();
    home.publish("1.0.0");
    home.manager.link(&home.path("market/p")).unwrap();
    let version =
        || home.manager.snapshot().unwrap().outcome().plugins()[0].version.clone().unwrap();
    assert_eq!(version(), "1.0.0");
    home.publish("2.0.0");
    std::thread::sleep(Duration::from_millis(1050));
    assert_eq!(version(), "2.0.0");
}

#[test]
fn a_lease_keeps_files_through_two_updates_and_a_removal() {
    let home = Home::new();
    home.install("1.0.0");
    let leased = home.manager.leased_snapshot().unwrap();
    let file = leased.outcome().plugins()[0].skills[0].path.clone();
    let again = home.manager.leased_snapshot().unwrap();
    assert_eq!(std::fs::read_dir(home.path("home/state/leases")).unwrap().count(), 1);
    home.install("2.0.0");
    home.install("3.0.0");
    let remove = || {
        home.other_manager()
            .remove(&["p@m"], false)
            .unwrap()
            .remove(0)
            .result
            .unwrap()
            .revisions_in_use
    };
    assert_eq!(remove(), 1);
    assert!(leased.holds_lease() && file.exists());
    drop((leased, again));
    assert_eq!(remove(), 0);
    assert!(!home.path("home/plugins/cache/m").exists());
}

#[test]
fn a_home_that_takes_no_writes_still_loads() {
    let home = Home::new();
    home.install("1.0.0");
    // Files in the way stop even a user whom permissions do not.
    std::fs::remove_dir_all(home.path("home/state/cache")).unwrap();
    home.write("home/state/cache", "");
    home.write("home/state/leases", "");
    let leased = home.manager.leased_snapshot().unwrap();
    assert_eq!((leased.holds_lease(), leased.outcome().active_plugins().count()), (false, 1));
}

#[test]
fn the_fingerprint_changes_with_the_home() {
    let home = Home::new();
    home.install("1.0.0");
    let changes: [&dyn Fn(); 3] =
        [&|| home.install("2.0.0"), &|| home.configure("[tools]\nlimit = 3\n"), &|| {
            home.manager.set_auth(AuthMode::Apps)
        }];
    for change in changes {
        let _leased = home.manager.leased_snapshot().unwrap();
        let before = home.manager.fingerprint();
        home.manager.snapshot().unwrap();
        assert_eq!(home.manager.fingerprint(), before);
        change();
        assert_ne!(home.manager.fingerprint(), before);
        assert!(home.manager.try_leased_snapshot().is_none());
    }
}

#[test]
fn asking_for_a_change_does_not_wait_for_a_load() {
    let home = Home::new();
    home.install("1.0.0");
    let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
    let in_load = barrier.clone();
    let manager = home.other_manager().with_progress(move |_| {
        in_load.wait();
        in_load.wait();
    });
    let before = manager.fingerprint();
    std::thread::scope(|scope| {
        scope.spawn(|| manager.snapshot().unwrap());
        barrier.wait();
        let during = manager.fingerprint();
        let leased = manager.try_leased_snapshot();
        barrier.wait();
        assert_eq!(during, before);
        assert!(leased.is_none());
    });
}
