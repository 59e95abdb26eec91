use plugwright_registry::{Fragment, Role};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Whole markers in many spellings, among the pieces that they are made of.
const BODY: &str = "(<[/ \n]{0,3}(log|LOG|Log)[ \n/]?>|[<>/ \n\té]|log|&lt;|book){0,12}";

#[test]
fn only_the_marker_is_escaped() {
    let fragment =
        Fragment::new(Role::User, "test.log", "log", "a < b <logbook> </ LOG > <log id=1>\n\n");
    assert_eq!(fragment.text(), "<log>\na < b <logbook> &lt;/ LOG > &lt;log id=1>\n</log>");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_body_cannot_close_or_reopen_its_markers(body in BODY) {
        let fragment = Fragment::new(Role::User, "test.log", "log", &body);
        let inside = fragment.text().strip_prefix("<log>\n").and_then(|text| text.strip_suffix("\n</log>")).unwrap();
        // A lenient reader takes any case and any spacing inside the brackets.
        let mut tags = inside.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
        prop_assert!(!tags.any(|(tag, _)| tag.trim_matches(['/', ' ', '\n', '\t']).eq_ignore_ascii_case("log")));
    }

    #[test]
    fn escaping_loses_nothing_and_twice_is_as_once(body in BODY) {
        let once = Fragment::escape("log", &body);
        prop_assert_eq!(once.replace("&lt;", "<"), body.replace("&lt;", "<"));
        prop_assert_eq!(&Fragment::escape("log", &once), &once);
    }
}
