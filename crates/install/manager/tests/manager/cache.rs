//! When plugins are loaded, and when an earlier load is used.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Weak};
use std::time::Duration;

use plugwright_manager::{MarketplaceRequest, PluginsManager, Progress, RemotePlugin};
use plugwright_outcome::AuthMode;
use serde_json::json;

use crate::home::Home;

/// A manager that calls `during` in each load, after the key is made, with the load's number.
fn interrupted(
    home: &Home,
    during: impl Fn(&PluginsManager, usize) + Send + Sync + 'static,
) -> (Arc<PluginsManager>, Arc<AtomicUsize>) {
    let loads = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&loads);
    let manager = Arc::new_cyclic(|own: &Weak<PluginsManager>| {
        let own = own.clone();
        home.other_manager().with_progress(move |progress| {
            if progress == Progress::Loading {
                during(&own.upgrade().unwrap(), counter.fetch_add(1, Ordering::SeqCst));
            }
        })
    });
    (manager, loads)
}

#[test]
fn sixty_four_callers_cause_one_load() {
    let home = Home::new();
    home.install("1.0.0");
    let (config, start) = (home.manager.config().unwrap(), Barrier::new(64));
    std::thread::scope(|scope| {
        for _ in 0..64 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(home.manager.plugins_for_config(&config).active_plugins().count(), 1);
            });
        }
    });
    assert_eq!(home.loads(), 1);
}

#[test]
fn a_load_begun_under_an_older_generation_is_not_written_back() {
    let home = Home::new();
    home.install("1.0.0");
    let (manager, loads) = interrupted(&home, |manager, load| {
        if load == 0 {
            manager.clear_cache();
        }
    });
    for expected in [1, 2, 2] {
        assert_eq!(
            manager.plugins_for_config(&manager.config().unwrap()).active_plugins().count(),
            1
        );
        assert_eq!(loads.load(Ordering::SeqCst), expected);
    }
}

#[test]
fn a_revision_that_goes_during_a_load_is_replaced_by_the_new_one() {
    let home = Arc::new(Home::new());
    home.install("1.0.0");
    let writer = Arc::clone(&home);
    let (manager, _) = interrupted(&home, move |_, _| {
        ["2.0.0", "3.0.0"].into_iter().for_each(|version| writer.install(version))
    });
    let outcome = manager.plugins_for_config(&manager.config().unwrap());
    assert_eq!(outcome.plugins()[0].skills[0].declaration.description, "Version 3.0.0");
}

#[test]
fn auth_and_trust_are_projected_on_a_hit() {
    let home = Home::new();
    home.install("1.0.0");
    let counts = || {
        let outcome = home.outcome();
        (
            outcome.effective_mcp_servers().len(),
            outcome.effective_apps().len(),
            outcome.plugins()[0].trusted,
        )
    };
    assert_eq!(counts(), (1, 0, false));
    home.manager.set_auth(AuthMode::Apps);
    home.manager.trust(&home.manager.review("p").unwrap()).unwrap();
    assert_eq!(counts(), (0, 1, true));
    home.configure("[features]\napps = false\nhooks = false\n");
    assert_eq!(counts(), (1, 0, true));
    assert!(home.outcome().effective_plugin_hook_sources().is_empty());
    assert_eq!(home.loads(), 1);
    home.configure("plugins = false\n");
    assert!(home.outcome().plugins().is_empty());
}

#[test]
fn each_part_of_the_key_causes_a_load() {
    let home = Home::new();
    home.install("1.0.0");
    home.configure("[features]\nremote_plugin = true\n");
    let changes: [&dyn Fn(); 5] = [
        &|| {},
        &|| home.install("2.0.0"),
        &|| home.configure("[[skills.config]]\nname = 'p:s'\nenabled = false\n"),
        &|| home.configure("[plugins.'p@m'.mcp_servers.tide]\nenabled = false\n"),
        &|| home.manager.set_auth(AuthMode::Apps),
    ];
    for (earlier, change) in changes.iter().enumerate() {
        change();
        assert_eq!(home.outcome(), home.outcome());
        assert_eq!(home.loads(), earlier + 1);
    }
}

#[test]
fn remote_plugins_join_the_configured_ones_and_the_user_has_the_last_word() {
    let home = Home::new();
    for id in ["cloud/a", "cloud/b", "openai-curated/a"] {
        home.write(&format!("home/plugins/cache/{id}/1.0.0/.codex-plugin/plugin.json"), "{}");
    }
    home.configure("[features]\nremote_plugin = true\n[plugins]\n'b@cloud'.enabled = false\n'a@openai-curated'.enabled = true\n");
    home.manager.set_remote_installed(
        ["a@cloud", "b@cloud"].map(|id| RemotePlugin::new(id.parse().unwrap(), true)).to_vec(),
    );
    let active = || {
        home.outcome().active_plugins().map(|plugin| plugin.config_name.clone()).collect::<Vec<_>>()
    };
    assert_eq!(active(), ["a@cloud", "a@openai-curated"]);
    home.manager.set_auth(AuthMode::Apps);
    assert_eq!(active(), ["a@cloud"]);
}

#[test]
fn hooks_load_alone() {
    let home = Home::new();
    home.install("1.0.0");
    let outcome = home.manager.plugin_hooks_for_layer_stack(&home.manager.config().unwrap());
    assert_eq!(outcome.effective_plugin_hook_sources().len(), 1);
    assert!(outcome.capability_summaries().is_empty());
    assert_eq!(home.outcome().capability_summaries().len(), 1);
}

#[test]
fn the_inventory_gives_what_the_folders_give_and_is_dropped_when_damaged() {
    let home = Home::new();
    home.install("1.0.0");
    let fresh = || home.other_manager().snapshot().unwrap().outcome().clone();
    let (inventory, warm) = (home.path("home/state/cache/inventory"), fresh());
    fs::remove_file(&inventory).unwrap();
    assert_eq!(fresh(), warm);
    home.write("home/plugins/cache/m/p/1.0.0/skills/s/SKILL.md", "---\ndescription: Edited\n---\n");
    assert_eq!(fresh(), warm, "the folder is not read again");
    let mut bytes = fs::read(&inventory).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&inventory, bytes).unwrap();
    assert_eq!(fresh().plugins()[0].skills[0].declaration.description, "Edited");
}

#[test]
fn the_copies_of_many_receipts_give_way_to_any_change_by_hand() {
    let home = Home::new();
    let names: Vec<_> = (0..40).map(|number| format!("p{number:02}")).collect();
    let entry = |name: &String| json!({ "name": name, "source": format!("./{name}") });
    let catalog = json!({ "name": "m", "plugins": names.iter().map(entry).collect::<Vec<_>>() });
    home.write("market/.agents/plugins/marketplace.json", catalog.to_string());
    for name in &names {
        let manifest = json!({ "name": name, "version": "1.0.0" }).to_string();
        home.write(&format!("market/{name}/.codex-plugin/plugin.json"), manifest);
    }
    let request = MarketplaceRequest::new(home.path("market").to_string_lossy());
    home.manager.add_marketplace(&request).unwrap();
    home.manager.plan_install(&names).unwrap().commit().unwrap();

    let fresh = || home.other_manager().snapshot().unwrap().outcome().clone();
    let from_receipts = fresh();
    // No copy is made of a receipt that was written a moment ago.
    let copies = home.path("home/state/cache/receipts");
    let has_copies = || fs::read(&copies).is_ok_and(|all| all.windows(3).any(|id| id == b"p39"));
    for _ in 0..100 {
        std::thread::sleep(Duration::from_millis(30));
        if fresh() == from_receipts && has_copies() {
            break;
        }
    }
    assert!(has_copies());
    assert_eq!(fresh(), from_receipts);

    let receipt = "home/plugins/cache/m/p00/.receipt.json";
    home.write(receipt, " ".repeat(fs::read(home.path(receipt)).unwrap().len()));
    home.write("home/plugins/cache/m/p01/local/.codex-plugin/plugin.json", r#"{"name": "p01"}"#);
    fs::remove_dir_all(home.path("home/plugins/cache/m/p02/1.0.0")).unwrap();
    let changed = fresh();
    assert!(changed.plugins()[0].error.is_some());
    assert_eq!(changed.plugins()[1].revision.as_deref(), Some("local"));
    assert!(changed.plugins()[2].error.is_some());
    assert_eq!(changed.plugins()[3..], from_receipts.plugins()[3..]);
}
