//! Choosing versions and an order for plugins that need each other.

use plugwright_manifest::{PluginId, Version};
use plugwright_marketplace::*;

/// Releases, in the shape of installed plugins. The marketplace `m` may depend on `friend`.
pub(crate) struct Offer(pub(crate) Vec<InstalledVersion>);

impl PluginIndex for Offer {
    fn versions(&mut self, plugin: &PluginId) -> Result<Vec<Version>, IndexError> {
        if plugin.plugin() == "offline" {
            return Err("no network".into());
        }
        Ok(self
            .0
            .iter()
            .filter(|release| release.plugin == *plugin)
            .map(|release| release.version.clone())
            .collect())
    }

    fn requirements(
        &mut self,
        plugin: &PluginId,
        version: &Version,
    ) -> Result<Vec<Requirement>, IndexError> {
        Ok(self
            .0
            .iter()
            .find(|release| (&release.plugin, &release.version) == (plugin, version))
            .unwrap()
            .requirements
            .clone())
    }

    fn allows_dependencies_on(&mut self, marketplace: &str, other: &str) -> bool {
        matches!((marketplace, other), ("m", "friend") | ("friend", "stranger"))
    }
}

/// `a, b@other ^2`; the marketplace is `m` unless given.
pub(crate) fn requirements(text: &str) -> Vec<Requirement> {
    let requirement = |text: &str| {
        let (name, range) = text.split_once(' ').unzip();
        let name = name.unwrap_or(text);
        Requirement::new(
            name.parse().or_else(|_| PluginId::new(name, "m")).unwrap(),
            range.map(|range| range.parse().unwrap()),
        )
    };
    text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(requirement).collect()
}

/// `a 1: b ^2, c; b 2`, with only the major of each version.
pub(crate) fn releases(text: &str) -> Vec<InstalledVersion> {
    let release = |text: &str| {
        let (head, needs) = text.split_once(':').unwrap_or((text, ""));
        let (name, major) = head.trim().split_once(' ').unwrap();
        InstalledVersion::new(
            requirements(name).remove(0).plugin,
            format!("{major}.0.0").parse().unwrap(),
            requirements(needs),
        )
    };
    text.split(';').filter(|text| !text.trim().is_empty()).map(release).collect()
}

fn solve(wanted: &str, installed: &str, offered: &str) -> String {
    let shown = |each: &Resolved| {
        format!("{} {}{}", each.plugin, each.version, if each.is_kept { " kept" } else { "" })
    };
    let text =
        match resolve(&requirements(wanted), &releases(installed), &mut Offer(releases(offered))) {
            Ok(solution) => solution.iter().map(shown).collect::<Vec<_>>().join(", "),
            Err(error) => error.to_string(),
        };
    text.replace("@m", "").replace(".0.0", "")
}

#[test]
fn dependencies_come_first_at_their_best_versions() {
    for (wanted, offered, expected) in [
        ("a", "a 1: b, c; b 1: c; c 1; c 2", "c 2, b 1, a 1"),
        ("a, b", "a 1: c; b 1: c <2; c 1; c 2", "c 1, a 1, b 1"),
        ("a", "a 2: gone; a 1: b; b 1", "b 1, a 1"),
        ("a, b", "a 2: c ^2; a 1: c ^1; b 1: c ^1; c 1; c 2", "c 1, a 1, b 1"),
        ("a", "a 1: b; b 2: a; b 1", "b 1, a 1"),
    ] {
        assert_eq!(solve(wanted, "", offered), expected, "{offered}");
    }
}

#[test]
fn each_fault_names_its_chain() {
    for (offered, expected) in [
        ("a 1: b; b 1: gone ^1", "`gone` is not offered: a 1 -> b 1 -> gone ^1"),
        ("a 1: b ^3; b 1; b 2", "`b` is offered only at 2, 1: a 1 -> b ^3"),
        (
            "a 1: b, c; b 1: d ^1; c 1: d ^2; d 1; d 2",
            "no version of `d` suits both `a 1 -> b 1 -> d ^1` and `a 1 -> c 1 -> d ^2`",
        ),
        ("a 1: b; b 1: c; c 1: b", "the dependencies form a cycle: a 1 -> b 1 -> c 1 -> b"),
        ("a 1: a", "the dependencies form a cycle: a 1 -> a"),
        ("a 1: c, b; b 1: c ^1; c 2; c 1: gone", "`gone` is not offered: a 1 -> c 1 -> gone"),
        ("a 1: offline", "no network (needed as a 1 -> offline)"),
    ] {
        assert_eq!(solve("a", "", offered), expected);
    }
}

#[test]
fn what_is_installed_is_kept_where_it_will_do_and_is_never_broken() {
    for (wanted, installed, offered, expected) in [
        ("a", "b 1", "a 1: b; b 2", "b 1 kept, a 1"),
        ("a", "offline 1", "a 1: offline", "offline 1 kept, a 1"),
        ("a", "b 1", "a 1: b, c; c 1: b ^2; b 1; b 2", "b 2, c 1, a 1"),
        ("b", "b 1; x 1: b <3", "b 1; b 2; b 3", "b 2"),
        ("b, x", "b 1; x 1: b ^1", "b 2; x 2: b ^2", "b 2, x 2"),
        (
            "a",
            "b 1; x 1: b ^1",
            "a 1: b ^2; b 2",
            "no version of `b` suits both `a 1 -> b ^2` and `x 1 -> b ^1`",
        ),
    ] {
        assert_eq!(solve(wanted, installed, offered), expected);
    }
}

#[test]
fn another_marketplace_needs_leave_from_the_first() {
    let offered = "a 1: b@friend; b@friend 1: c@stranger; c@stranger 1";
    let refusal = "the marketplace `m` does not allow dependencies on `stranger`: a 1 -> b@friend 1 -> c@stranger";
    assert_eq!(solve("a", "", offered), refusal);
    assert_eq!(solve("a, c@stranger", "", offered), "c@stranger 1, b@friend 1, a 1");
    assert_eq!(solve("a", "c@stranger 1", offered), "c@stranger 1 kept, b@friend 1, a 1");
}

#[test]
fn bystanders_are_not_tried_in_every_combination() {
    let wanted: String = (0..200).map(|n| format!("p{n}, ")).collect();
    let offered: String = (0..200).map(|n| format!("p{n} 1; p{n} 2;")).collect();
    assert_eq!(
        solve(&(wanted + "z"), "", &(offered + "z 1: gone")),
        "`gone` is not offered: z 1 -> gone"
    );
}

#[test]
fn a_hopeless_search_is_given_up() {
    // Ten plugins that each need one of nine others to themselves.
    let wanted: String = (0..10).map(|n| format!("p{n},")).collect();
    let pairs = (0..10)
        .flat_map(|n| (1..10).map(move |seat| format!("p{n} {seat}: s{seat} {n}; s{seat} {n};")));
    assert!(solve(&wanted, "", &pairs.collect::<String>()).starts_with("too many combinations"));
}
