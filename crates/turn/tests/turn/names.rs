use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{echo, offering, thread};

/// The qualified name of each `(server, tool)`.
fn names(tools: &[(String, String)]) -> BTreeMap<(String, String), String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let builder = offering(tools.iter().map(|(server, name)| echo(Some(server), name)));
    let router = runtime.block_on(async { thread(builder).await.router().await });
    let specs = router.tools().iter();
    specs
        .filter_map(|spec| {
            Some(((spec.tool().server.clone()?, spec.tool().name.clone()), spec.name().to_owned()))
        })
        .collect()
}

fn named(tools: &[(&str, &str)]) -> Vec<String> {
    let tools: Vec<_> =
        tools.iter().map(|(server, name)| (server.to_string(), name.to_string())).collect();
    let names = names(&tools);
    tools.iter().map(|tool| names[tool].clone()).collect()
}

#[test]
fn two_servers_can_both_offer_search() {
    assert_eq!(
        named(&[("docs", "search"), ("my-mail", "search")]),
        ["mcp__docs__search", "mcp__my-mail__search"]
    );
}

#[test]
fn a_cleaned_name_does_not_displace_a_literal_one() {
    let names = named(&[("s", "a.b"), ("s", "a_b")]);
    assert_eq!(names[1], "mcp__s__a_b");
    assert!(names[0].starts_with("mcp__s__a_b_"), "{names:?}");
}

#[test]
fn a_long_name_keeps_the_tool_part_whatever_else_is_installed() {
    let server = "s".repeat(80);
    let alone = named(&[(&server, "create_page")]);
    assert_eq!(alone[0].len(), 64);
    assert!(alone[0].contains("__create_page_"), "{alone:?}");
    assert_eq!(named(&[(&server, "create_page"), (&"s".repeat(81), "create_page")])[0], alone[0]);
}

#[tokio::test]
async fn a_reserved_or_repeated_name_is_skipped_and_reported() {
    let thread =
        thread(offering([echo(None, "mcp__a__b"), echo(None, "x").direct_only(), echo(None, "x")]))
            .await;
    let router = thread.router().await;
    assert_eq!(router.tools().iter().map(|spec| spec.name()).collect::<Vec<_>>(), ["x"]);
    assert_eq!(
        thread.take_diagnostics().iter().filter(|one| one.code() == "tool-name-taken").count(),
        2
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn names_are_short_unique_and_independent_of_order(
        tools in prop::collection::btree_set(("[a_.é]{1,3}|s{60,62}", "[b_.]{0,3}|t{60,62}"), 1..24),
    ) {
        let mut tools = Vec::from_iter(tools);
        let forwards = names(&tools);
        tools.reverse();
        prop_assert_eq!(&names(&tools), &forwards);
        prop_assert_eq!(forwards.len(), tools.len());
        for name in forwards.values() {
            prop_assert!(name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
        }
    }
}
