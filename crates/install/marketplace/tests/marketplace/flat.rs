//! The flat catalog of services.

use plugwright_manifest::{Dialect, PluginManifest, ReleaseStage};
use plugwright_marketplace::*;
use serde_json::{Value, json};

use crate::support::*;

fn entry(version: &str, fields: Value) -> Value {
    let checksum = format!("sha256:{}", "0".repeat(64));
    let mut entry = json!({"id": "tide.table", "name": "Tides", "version": version, "plugin_url": "t.zip", "checksum": checksum});
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

fn catalog(entries: &[Value]) -> Catalog {
    Scratch::new().catalog("marketplace.json", json!(entries))
}

#[test]
fn an_entry_is_chosen_by_range_and_stage() {
    let versions = [
        ("2.1.0", "stable"),
        ("1.4.0", "stable"),
        ("3.0.0", "alpha"),
        ("2.1.3", "stable"),
        ("2.2.0", "Beta"),
    ];
    let catalog =
        catalog(&versions.map(|(version, stage)| entry(version, json!({"stage": stage}))));
    assert_eq!(
        (catalog.name(), catalog.entries().len(), catalog.versions("tide.table").len()),
        (None, 1, 5)
    );
    assert_eq!(catalog.entry("tide.table").unwrap().version.as_deref(), Some("2.1.3"));
    assert_eq!(
        catalog.offered(ReleaseStage::Beta).next().unwrap().manifest.stage(),
        ReleaseStage::Beta
    );
    for (range, stage, allow_downgrade, expected) in [
        (None, ReleaseStage::Stable, false, "2.1.3"),
        (None, ReleaseStage::Alpha, false, "3.0.0"),
        (Some("2.1.0"), ReleaseStage::Alpha, false, "2.1.0"),
        (Some("2.1.1"), ReleaseStage::Stable, false, "2.1.3"),
        (Some("^2.0.0"), ReleaseStage::Beta, false, "2.2.0"),
        (Some("^3"), ReleaseStage::Stable, true, "2.1.3"),
        (
            Some("^3"),
            ReleaseStage::Beta,
            false,
            "`tide.table` 3.0.0 is at the stage `alpha`, which is not admitted",
        ),
        (
            Some("^4"),
            ReleaseStage::Alpha,
            false,
            "no version of `tide.table` matches `^4`; the catalog has 3.0.0, 2.2.0, 2.1.3, 2.1.0, 1.4.0",
        ),
    ] {
        let range = range.map(|range| range.parse().unwrap());
        let chosen = catalog.choose("tide.table", range.as_ref(), stage, allow_downgrade);
        assert_eq!(
            chosen.map_or_else(|error| error.to_string(), |entry| entry.version.clone().unwrap()),
            expected
        );
    }
    assert!(matches!(
        catalog.choose("tide.pool", None, ReleaseStage::Alpha, false),
        Err(ChoiceError::Unknown(_))
    ));
}

#[test]
fn a_bad_entry_costs_only_its_version() {
    for (fields, cause) in [
        (json!({"id": "tide"}), "not a valid id"),
        (json!({"version": "2"}), "not a semantic version"),
        (json!({"version": "1.0.0"}), "an earlier entry"),
        (json!({"checksum": null}), "`checksum` is missing"),
        (json!({"checksum": "md5:00"}), "not a SHA-256"),
        (json!({"plugin_url": "http://files.example/t.zip"}), "neither HTTPS"),
        (json!({"plugin_url": "../t.zip"}), "`..`"),
        (json!({"stage": "rc"}), "not a stage"),
        (json!({"dependencies": ["tide.*@1.0.0"]}), "valid id"),
        (json!({"dependencies": ["a.b@^1 junk"]}), "not a version"),
    ] {
        let catalog = catalog(&[entry("1.0.0", json!({})), entry("2.0.0", fields)]);
        let [skipped] = catalog.diagnostics() else {
            panic!("{cause}: {:?}", catalog.diagnostics())
        };
        assert!(
            skipped.message().contains(cause) && catalog.versions("tide.table").len() == 1,
            "{skipped}"
        );
    }
}

#[test]
fn dependencies_lie_in_the_same_marketplace() {
    let catalog = catalog(&[entry("1.0.0", json!({"dependencies": ["a.b@>=1.2 <2", "c.d"]}))]);
    let needed = catalog.entries()[0].requirements("team").unwrap().unwrap();
    assert_eq!(
        needed.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["a.b@team >=1.2 <2", "c.d@team"]
    );
}

#[test]
fn a_package_must_be_what_its_entry_says() {
    let catalog = catalog(&[entry("1.0.0", json!({}))]);
    let check = |id: &str, version: &str| {
        let mut manifest = PluginManifest::<()>::new(Dialect::Service, id);
        manifest.version = Some(version.to_owned());
        catalog.entries()[0].check_manifest(&manifest).map_err(|error| error.message().to_owned())
    };
    assert_eq!(check("tide.table", "1.0.0"), Ok(()));
    assert_eq!(
        check("tide.pool", "1.0.0").unwrap_err(),
        "the package's id is `tide.pool`, but its catalog entry says `tide.table`"
    );
    assert_eq!(
        check("tide.table", "1.0.1").unwrap_err(),
        "the package's version is `1.0.1`, but its catalog entry says `1.0.0`"
    );
}
