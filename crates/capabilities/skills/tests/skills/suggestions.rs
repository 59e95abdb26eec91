//! Which skills are suggested with a model, and that no text breaks the budget.

use std::sync::Arc;

use plugwright_registry::{Skill, testing};
use plugwright_search::{Embedder, Passage};
use plugwright_skills::Suggester;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::{builder, skill, thread};

/// Gives every query the same cosines.
#[derive(Debug)]
struct Fixed([f32; 2]);

impl Embedder for Fixed {
    fn prepare(&self, _: &[Passage]) {}

    fn similarities(&self, _: &str, _: &[Passage]) -> Option<Vec<f32>> {
        Some(self.0.to_vec())
    }
}

#[tokio::test]
async fn a_skill_fits_by_its_words_or_by_its_meaning() {
    let skills = [skill("almanac", "Predicts the tide for a harbour."), skill("oven", "Bakes.")];
    for (message, cosines, expected) in [
        ("When is the water lowest?", [0.6, 0.1], &["almanac"][..]),
        ("When is the water lowest?", [0.6, 0.35], &["almanac", "oven"]),
        ("When is the water lowest?", [0.35, 0.1], &[]),
        ("The tide in the harbour", [0.1, 0.1], &["almanac"]),
    ] {
        let mut builder = builder([], json!({}));
        builder.add::<dyn Embedder>(Arc::new(Fixed(cosines)));
        let context = testing::context(builder);
        let suggestion =
            Suggester::new(&context, &skills, "").suggest(message, async |_| false).await;
        assert_eq!(suggestion.map(|it| it.names).unwrap_or_default(), expected, "{cosines:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_breaks_the_budget_the_lines_or_the_markers(
        texts in proptest::collection::vec("(</skill_suggestions>|潮|\n- |\u{1b}| ){0,90}", 1..12),
        budget in 0_usize..500,
    ) {
        let fitting = texts.iter().map(|text| Skill::new(format!("tide {}", &text[..text.floor_char_boundary(40)]), format!("harbour {text}"), ""));
        let others = (0..300).map(|number| skill(&format!("s{number}"), "Bakes."));
        let skills: Vec<_> = fitting.chain(others).collect();
        let context = thread([], json!({ "suggestion_budget": budget }));
        let suggester = Suggester::new(&context, &skills, "");
        let suggestion = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(suggester.suggest("tide tide harbour harbour", async |_| false));
        prop_assert!(suggestion.is_some() || budget < 450);
        if let Some(suggestion) = suggestion {
            let text = suggestion.fragment.text();
            prop_assert!(suggestion.fragment.tokens() <= budget);
            prop_assert_eq!(text.lines().count(), suggestion.names.len() + 3);
            prop_assert_eq!(text.matches("</skill_suggestions>").count(), 1);
        }
    }
}
