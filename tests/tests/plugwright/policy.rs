//! Admission gates adding, installing and loading.

use plugwright::manager::{ManagerError, MarketplaceRequest};
use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::json;

const RESTRICTED: &str = "[marketplaces]\nrestrict_to_allowed_sources = true\n";

fn require(sandbox: &Sandbox, rules: &str) {
    sandbox.write(sandbox.home().join("requirements.toml"), rules);
}

fn managed(sandbox: &Sandbox) -> String {
    format!(
        "[marketplaces.managed.corp]\nsource_type = 'local'\nsource = '{}'\n",
        sandbox.path("market").display()
    )
}

#[test]
fn a_source_off_the_list_is_not_added_installed_linked_or_loaded() {
    let sandbox = sandbox!();
    sandbox.install("p", &[("skills/s/SKILL.md", &skill("S."))]);
    require(&sandbox, RESTRICTED);
    for arguments in [
        &["marketplace", "add", "./market"][..],
        &["add", "p@m"],
        &["add", "--link", "market/plugins/p"],
    ] {
        sandbox.run(arguments).exits(1).says("policy does not allow");
    }
    assert_eq!(sandbox.plugin("p@m")["diagnostics"][0]["code"], "not-admitted");
    let rule = format!(
        "[marketplaces.allowed_sources.ours]\nsource = 'local'\npath = '{}'",
        sandbox.path("market").display()
    );
    require(&sandbox, &format!("{RESTRICTED}{rule}"));
    assert_eq!(sandbox.plugin("p@m")["active"], true);
}

#[test]
fn a_rule_that_cannot_be_read_admits_nothing() {
    let sandbox = sandbox!();
    sandbox.install("p", &[]);
    let unknown_kind = format!("{RESTRICTED}[marketplaces.allowed_sources.x]\nsource = 'ftp'");
    for rules in
        ["[marketplaces", "[marketplaces]\nrestrict_to_allowed_source = true", &unknown_kind]
    {
        require(&sandbox, rules);
        assert_eq!(sandbox.plugin("p@m")["active"], false, "{rules}");
        sandbox.run(&["add", "p@m"]).exits(1).says("requirements.toml:");
    }
}

#[test]
fn a_managed_marketplace_needs_no_adding_and_keeps_its_name() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[]);
    sandbox.catalog("rival", "corp", json!([]));
    require(&sandbox, &managed(&sandbox));
    sandbox.ok(&["add", "p@corp"]);
    sandbox.run(&["marketplace", "add", "./rival"]).exits(1).says("reserved");
    sandbox.run(&["marketplace", "remove", "corp"]).exits(1).says("managed");
}

#[test]
fn the_home_cannot_loosen_the_system_policy() {
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[]);
    sandbox.write("system.toml", RESTRICTED);
    require(&sandbox, &managed(&sandbox));
    let manager = sandbox.manager().with_system_requirements(Some(sandbox.path("system.toml")));
    assert!(manager.marketplaces().unwrap().is_empty());
    let added =
        manager.add_marketplace(&MarketplaceRequest::new(sandbox.path("market").to_string_lossy()));
    assert!(matches!(added, Err(ManagerError::Policy(_))));
}
