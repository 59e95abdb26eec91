//! Version ranges and stages.

use plugwright_manifest::{ReleaseStage, Version, VersionRange};

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

#[test]
fn ranges_follow_npm() {
    for (range, inside, outside) in [
        ("~1.2.0", "1.2.9", "1.3.0"),
        ("^1.2.0", "1.3.0", "1.3.0-beta.1"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("1.x || 3.x", "3.0.1", "2.0.0"),
        (">= 1.2 <2", "1.2.0", "2.0.0"),
        ("1.0.0 - 1.5", "1.5.9", "1.6.0"),
        ("v1.2.3", "1.2.3+build", "1.2.4"),
        ("2", "v2.9.0", "local"),
        ("^2.0.0-0", "2.0.0-rc.1", "3.0.0"),
        ("*", "nightly", "1.0.0-rc.1"),
    ] {
        let parsed = VersionRange::npm(range).unwrap();
        assert!(parsed.matches(&version(inside)), "{inside} in {range}");
        assert!(!parsed.matches(&version(outside)), "{outside} in {range}");
        assert_eq!(parsed.as_str().parse::<VersionRange>().unwrap(), parsed);
    }
}

#[test]
fn junk_is_no_range() {
    for junk in [
        "",
        " ",
        "^1 junk",
        "latest",
        "1 ||",
        ">=",
        "1.2.3.4",
        ">=1, <2",
        "1.x.3",
        "^^1",
        "1 - 2 - 3",
        "1.",
    ] {
        assert!(junk.parse::<VersionRange>().is_err(), "{junk:?}");
    }
}

#[test]
fn the_exact_version_beats_the_highest_which_beats_a_lower_major() {
    let offered =
        ["1.4.0", "1.10.0", "2.0.0", "2.1.0", "2.1.3", "2.2.0", "3.0.0-rc.1"].map(version);
    for (range, allow_downgrade, expected) in [
        ("2.1.0", true, Some("2.1.0")),
        ("2.1.1", false, Some("2.1.3")),
        ("~2.1.0", false, Some("2.1.3")),
        ("^2.0.0", true, Some("2.2.0")),
        ("2.5.0", false, None),
        ("2.5.0", true, Some("1.10.0")),
        ("^4", true, Some("2.2.0")),
        ("1.0.0", true, None),
        ("3.0.0-rc.1", false, Some("3.0.0-rc.1")),
    ] {
        let chosen = range.parse::<VersionRange>().unwrap().choose(&offered, allow_downgrade);
        assert_eq!(chosen.map(Version::as_str), expected, "{range} {allow_downgrade}");
    }
}

#[test]
fn a_stage_admits_the_steadier_ones() {
    let beta: ReleaseStage = " Beta".parse().unwrap();
    assert_eq!(
        [ReleaseStage::Stable, ReleaseStage::Beta, ReleaseStage::Alpha]
            .map(|stage| beta.admits(stage)),
        [true, true, false]
    );
    assert!("rc".parse::<ReleaseStage>().is_err());
}
