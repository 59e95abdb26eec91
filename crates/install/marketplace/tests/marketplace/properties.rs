//! Seeded properties of version matching and of dependency order.

use std::collections::HashSet;

use plugwright_manifest::{Version, VersionRange};
use plugwright_marketplace::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::resolving::{Offer, releases, requirements};

type Numbers = (u8, u8, u8);

const PLUGINS: usize = 4;
const MAJORS: usize = 3;

fn numbers() -> impl Strategy<Value = Numbers> {
    (0..4_u8, 0..3_u8, 0..3_u8)
}

fn text((major, minor, patch): Numbers) -> String {
    format!("{major}.{minor}.{patch}")
}

/// The rule, written out without any parser.
fn expected_choice(
    operator: &str,
    wanted: Numbers,
    offered: &[Numbers],
    allow_downgrade: bool,
) -> Option<Numbers> {
    let is_compatible = |have: &Numbers| {
        *have >= wanted
            && match (operator, wanted) {
                (">=", _) => true,
                ("=", _) | ("^", (0, 0, _)) => *have == wanted,
                ("^", (1.., ..)) => have.0 == wanted.0,
                _ => (have.0, have.1) == (wanted.0, wanted.1),
            }
    };
    let offered = || offered.iter().copied();
    let exact = offered().find(|have| operator.is_empty() && *have == wanted);
    exact
        .or(offered().filter(is_compatible).max())
        .or(offered().filter(|have| allow_downgrade && have.0 < wanted.0).max())
}

/// Every major of every plugin, each with up to two dependencies; one plugin does not exist.
fn offer() -> impl Strategy<Value = Vec<InstalledVersion>> {
    let need = (0..=PLUGINS, select(vec!["*", "^1", "^2", "^3", "<3", ">=2"]));
    vec(vec(need, 0..3), PLUGINS * MAJORS).prop_map(|needs| {
        let release = |(n, needs): (usize, &Vec<(usize, &str)>)| {
            let needs: String =
                needs.iter().map(|(plugin, range)| format!("p{plugin} {range},")).collect();
            format!("p{} {}: {needs};", n / MAJORS, n % MAJORS + 1)
        };
        releases(&needs.iter().enumerate().map(release).collect::<String>())
    })
}

fn is_met(requirement: &Requirement, by: &[&InstalledVersion]) -> bool {
    by.iter().any(|release| {
        release.plugin == requirement.plugin && requirement.accepts(&release.version)
    })
}

/// Tries every assignment of versions, installing whatever has its needs met until nothing more can be.
fn is_solvable(wanted: &[Requirement], offered: &[InstalledVersion]) -> bool {
    (0..MAJORS.pow(PLUGINS as u32)).any(|assignment| {
        let mut installed = Vec::new();
        for plugin in (0..PLUGINS).cycle().take(PLUGINS * PLUGINS) {
            let release =
                &offered[plugin * MAJORS + assignment / MAJORS.pow(plugin as u32) % MAJORS];
            if release.requirements.iter().all(|needed| is_met(needed, &installed)) {
                installed.push(release);
            }
        }
        wanted.iter().all(|needed| is_met(needed, &installed))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn choosing_follows_the_rule(
        operator in select(vec!["", "^", "~", "=", ">="]),
        wanted in numbers(),
        offered in vec(numbers(), 0..12),
        allow_downgrade: bool,
    ) {
        let range: VersionRange = format!("{operator}{}", text(wanted)).parse().unwrap();
        let versions: Vec<Version> = offered.iter().map(|each| text(*each).parse().unwrap()).collect();
        let chosen = range.choose(&versions, allow_downgrade).map(Version::to_string);
        prop_assert_eq!(chosen, expected_choice(operator, wanted, &offered, allow_downgrade).map(text));
    }

    #[test]
    fn no_range_panics(words in vec(select(vec![
        "1", "0", "x", "*", ".", "1.2.3", "-", " ", " - ", "||", "^", "~", ">", "<", "=", "v", "+b",
        "999999999999999", "18446744073709551615.0.0",
    ]), 0..6)) {
        if let Ok(range) = words.concat().parse::<VersionRange>() {
            let version = "1.2.3".parse().unwrap();
            prop_assert!(range.accepts(&version, true) || !range.matches(&version));
        }
    }

    #[test]
    fn a_solution_is_found_when_there_is_one_and_is_in_order(offered in offer()) {
        let wanted = requirements("p0, p1 >=2");
        let solution = resolve(&wanted, &[], &mut Offer(offered.clone()));
        prop_assert_eq!(solution.is_ok(), is_solvable(&wanted, &offered), "{:?}", solution);
        if let Ok(solution) = solution {
            let (mut earlier, mut seen) = (Vec::new(), HashSet::new());
            for each in &solution {
                let is_chosen = |release: &&InstalledVersion| (&release.plugin, &release.version) == (&each.plugin, &each.version);
                let release = offered.iter().find(is_chosen).unwrap();
                prop_assert!(seen.insert(&each.plugin));
                prop_assert!(release.requirements.iter().all(|needed| is_met(needed, &earlier)));
                earlier.push(release);
            }
            prop_assert!(wanted.iter().all(|needed| is_met(needed, &earlier)));
        }
    }
}
