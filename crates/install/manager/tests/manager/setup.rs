//! What a host sets when it makes a manager.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::Duration;

use plugwright_manager::{ManagerError, MarketplaceRequest};
use plugwright_marketplace::{AllowedSource, Fetcher, MarketplacePolicy};

use crate::home::Home;

fn only_folder(home: &Home, folder: &str) -> MarketplacePolicy {
    let allowed = AllowedSource::folder(dunce::canonicalize(home.path(folder)).unwrap()).unwrap();
    MarketplacePolicy::default().restricted_to(vec![allowed])
}

#[test]
fn the_hosts_policy_keeps_out_what_it_does_not_allow() {
    let home = Home::new();
    home.install("1.0.0");
    home.write("other/file", "");
    let market = home.path("market");
    // The home's own rules can only narrow the host's.
    home.write(
        "home/requirements.toml",
        format!(
            "[marketplaces.managed.m]\nsource_type = 'local'\nsource = '{}'\n",
            market.display()
        ),
    );
    let manager = home.other_manager().with_policy(only_folder(&home, "other"));

    let added = manager.add_marketplace(&MarketplaceRequest::new(market.to_string_lossy()));
    assert!(matches!(added, Err(ManagerError::Policy(_))), "{added:?}");
    assert!(matches!(manager.link(&market.join("p")), Err(ManagerError::Policy(_))));
    let installed = manager.plan_install(&["p@m"]).unwrap().commit().unwrap().remove(0).result;
    assert!(matches!(installed, Err(ManagerError::Policy(_))), "{installed:?}");
    let snapshot = manager.snapshot().unwrap();
    assert_eq!(snapshot.outcome().plugins()[0].error.as_ref().unwrap().code(), "not-admitted");
}

#[test]
fn the_hosts_policy_lets_in_what_it_allows() {
    let home = Home::new();
    home.install("1.0.0");
    let manager = home.other_manager().with_policy(only_folder(&home, "market"));
    assert_eq!(manager.snapshot().unwrap().outcome().active_plugins().count(), 1);
}

#[test]
fn the_hosts_fetcher_decides_how_often_a_download_is_tried() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/marketplace.json", listener.local_addr().unwrap());
    let (seen, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            seen.send(()).unwrap();
            let reply = "HTTP/1.1 503 Busy\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    for retries in [0, 5] {
        let home = Home::new();
        let fetcher = Fetcher::new().with_retries(retries, Duration::ZERO);
        let added = home
            .other_manager()
            .with_fetcher(fetcher)
            .add_marketplace(&MarketplaceRequest::new(&address));
        assert!(matches!(added, Err(ManagerError::Fetch(_))), "{added:?}");
        assert_eq!(requests.try_iter().count(), retries as usize + 1);
    }
}
