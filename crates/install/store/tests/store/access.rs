//! The home is for its owner alone.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::Fixture;

fn mode(home: &Fixture, path: &str) -> u32 {
    home.path(path).metadata().unwrap().permissions().mode() & 0o777
}

fn chmod(home: &Fixture, path: &str, mode: u32) {
    fs::set_permissions(home.path(path), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_new_home_and_an_existing_one_are_closed_to_others() {
    let home = Fixture::new();
    home.store.restrict_access();
    assert!(!home.path("home").exists());
    home.install(None, "a").unwrap();
    assert_eq!(mode(&home, "home"), 0o700);
    for (before, after) in [(0o555, 0o500), (0o775, 0o700)] {
        chmod(&home, "home", before);
        home.store.restrict_access();
        assert_eq!(mode(&home, "home"), after);
    }
}

#[test]
fn a_folder_of_the_users_keeps_its_mode_while_our_entries_are_closed() {
    let home = Fixture::new();
    for file in ["home/report.txt", "home/config.toml", "home/state/staging/europe/main.tf"] {
        home.write(file, "mine");
        chmod(&home, file, 0o644);
    }
    chmod(&home, "home", 0o755);
    home.store.restrict_access();
    assert_eq!(mode(&home, "home/config.toml"), 0o644, "nothing shows that it is a home yet");
    home.install(None, "a").unwrap();
    assert_eq!([mode(&home, "home"), mode(&home, "home/report.txt")], [0o755, 0o644]);
    assert_eq!([mode(&home, "home/state"), mode(&home, "home/plugins/cache")], [0o700; 2]);
    assert_eq!(mode(&home, "home/config.toml"), 0o600);
    assert!(home.path("home/state/staging/europe/main.tf").exists());
}

#[test]
fn a_private_file_of_a_package_stays_private() {
    let home = Fixture::new();
    home.write("market/p/.env", "KEY=secret");
    chmod(&home, "market/p/.env", 0o600);
    home.install(Some("1"), "a").unwrap();
    assert_eq!(mode(&home, "home/plugins/cache/m/p/1/.env"), 0o600);
}

#[test]
fn a_new_file_is_private_and_an_old_one_keeps_its_mode() {
    let home = Fixture::new();
    let staging = home.store.staging().unwrap();
    let writer = home.store.writer(&staging, || {}).unwrap();
    writer.replace_file(&home.path("home/config.toml"), b"one").unwrap();
    assert_eq!(mode(&home, "home/config.toml"), 0o600);
    chmod(&home, "home/config.toml", 0o640);
    writer.replace_file(&home.path("home/config.toml"), b"two").unwrap();
    assert_eq!(mode(&home, "home/config.toml"), 0o640);
}
