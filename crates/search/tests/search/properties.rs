use plugwright_search::{Document, Index};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TEXT: &str = "([abAsé1天気カ한ßİ\u{301} _]|tide|the ){0,10}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn hits_are_ordered_repeatable_and_cut_by_the_limit(texts in vec((TEXT, TEXT), 0..12), query in TEXT, limit in 0..6usize) {
        let index = || Index::new(texts.iter().map(|(name, text)| Document::new(name).with_description(text)));
        let all = index().search(&query, usize::MAX);
        prop_assert!(all.iter().all(|hit| hit.score > 0.0 && hit.score.is_finite()));
        prop_assert!(all.is_sorted_by(|a, b| (a.score, b.position) > (b.score, a.position)));
        prop_assert_eq!(&index().search(&query, limit)[..], &all[..limit.min(all.len())]);
    }

    #[test]
    fn any_name_finds_itself_first(names in vec("[^\\s]{1,8}", 1..8)) {
        let index = Index::new(names.iter().map(|name| Document::new(name).with_description(&names[0])));
        for name in &names {
            prop_assert_eq!(&names[index.search(name, 1)[0].position], name);
        }
    }
}
