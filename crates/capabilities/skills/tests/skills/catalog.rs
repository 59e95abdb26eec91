//! The budget, and what gives way to it.

use plugwright_registry::{Authority, ExtensionContext, Skill, ThreadSettings};
use plugwright_skills::{Listing, report};
use serde_json::json;

use crate::support::*;

fn many(plugins: usize, each: usize) -> Vec<Skill> {
    let names =
        (0..plugins * each).map(|number| format!("plugin{}:skill{}", number / each, number % each));
    names.map(|name| skill(&name, &"Does one thing well. ".repeat(10))).collect()
}

#[tokio::test]
async fn what_fits_is_whole_and_has_no_alias() {
    let context = thread([host([skill("p:b", "Second\r\n  line."), skill("p:a", "")])], json!({}));
    let lines = "- p:a: (file: /home/user/plugins/cache/market/p/1.0.0/skills/a/SKILL.md)\n\
        - p:b: Second line. (file: /home/user/plugins/cache/market/p/1.0.0/skills/b/SKILL.md)\n</skills_instructions>";
    assert!(catalog(&context).await.ends_with(lines));
    assert_eq!(listings(&context).await, [Listing::Whole, Listing::Whole]);
    assert!(codes(&context).is_empty());
}

#[tokio::test]
async fn the_budget_is_the_setting_or_a_share_of_the_window() {
    for (window, settings, budget) in [
        (None, json!({}), 2000),
        (Some(100_000), json!({}), 2000),
        (Some(272_000), json!({}), 5440),
        (Some(9), json!({ "budget": 700 }), 700),
    ] {
        let mut thread = ThreadSettings::new("t");
        thread.model.context_window = window;
        let context =
            ExtensionContext::new(builder([host(many(200, 4))], settings).build(), thread);
        let report = report(&context).await;
        assert_eq!(report.budget, budget);
        assert!((budget - 30..=budget).contains(&report.cost), "{} of {budget}", report.cost);
    }
}

#[tokio::test]
async fn descriptions_over_budget_are_dealt_evenly() {
    let skills = many(2, 5).into_iter().chain([skill("q:short", "Brief.")]);
    let context = thread([host(skills)], json!({ "budget": 450 }));
    let mut listings = listings(&context).await;
    assert_eq!(listings.pop(), Some(Listing::Whole));
    let length = |listing: &Listing| match listing {
        Listing::Shortened { characters, .. } => *characters,
        other => panic!("{other}"),
    };
    let lengths: Vec<_> = listings.iter().map(length).collect();
    assert!(
        lengths.iter().all(|length| *length > 20 && length.abs_diff(lengths[0]) <= 2),
        "{lengths:?}"
    );
    sections(&context).await;
    assert_eq!(codes(&context), ["skill-descriptions-shortened"]);
    sections(&context.next_turn()).await;
    assert!(codes(&context).is_empty());
}

#[tokio::test]
async fn every_plugin_keeps_a_share_and_the_rest_is_counted() {
    let small = (0..10).map(|number| skill(&format!("small{number}:only"), "One."));
    let context = thread([host(many(1, 300).into_iter().chain(small))], json!({ "budget": 600 }));
    let (text, listings) = (catalog(&context).await, listings(&context).await);
    assert!(listings[300..].iter().all(|listing| *listing == Listing::NameOnly));
    let left_out = listings.iter().filter(|listing| **listing == Listing::LeftOut).count();
    assert!(
        text.contains(&format!("Left out for space: {left_out} of these 310 skills")),
        "{text}"
    );
    assert_eq!(text.lines().filter(|line| line.starts_with("- ")).count(), 310 - left_out);
    assert_eq!(codes(&context), ["skills-left-out"]);
}

#[tokio::test]
async fn a_pin_keeps_its_whole_text() {
    let long = "word ".repeat(300) + "end";
    let skills = many(50, 4).into_iter().chain([skill("z:last", &long)]);
    let context = thread([host(skills)], json!({ "budget": 800, "pinned": ["last", "z:lost"] }));
    assert!(catalog(&context).await.contains(&long));
    assert_eq!(codes(&context), ["skill-pin-ignored", "skills-left-out"]);
    let unpinned = thread([host([skill("z:last", &long)])], json!({}));
    assert!(matches!(listings(&unpinned).await[..], [Listing::Shortened { characters: 1024, .. }]));
}

#[tokio::test]
async fn an_alias_is_used_only_where_it_keeps_more() {
    let context = thread([host(many(100, 2))], json!({}));
    assert!(catalog(&context).await.contains("`r0` = `/home/user/plugins/cache/market`\n"));
    let short = (0..400)
        .map(|number| Skill::new(format!("s{number}"), "Text.", format!("/a/{number}/SKILL.md")));
    assert!(!catalog(&thread([host(short)], json!({}))).await.contains("r0"));
}

#[tokio::test]
async fn host_catalogs_share_a_section_and_all_share_the_instructions() {
    let folders = Shelf("folders", Authority::Host, [skill("mine", "Mine.")].into());
    let custom = Shelf(
        "handbook",
        Authority::Custom,
        [Skill::new("leave", "Leave.", "skill://handbook/leave")].into(),
    );
    let context =
        thread([custom, host([skill("p:a", "A.")]), folders, executor([remote("r:b")])], json!({}));
    let ids: Vec<_> = sections(&context).await.into_iter().map(|section| section.id).collect();
    assert_eq!(ids, ["skills.catalog.roots", "skills.catalog", "skills.catalog.handbook"]);
    let text = catalog(&context).await;
    assert_eq!(text.matches("A skill is a set of instructions").count(), 1);
    assert!(
        text.contains("(executor package: skill://root/")
            && text.contains("(custom resource: skill://handbook/leave)")
    );
}

#[tokio::test]
async fn a_skill_that_forbids_implicit_use_is_unlisted_but_can_be_named() {
    let mut deploy = skill("p:deploy", "Ships to production.");
    deploy.allows_implicit_use = false;
    let context = thread([host([deploy])], json!({ "always_search": true }));
    assert_eq!(
        (catalog(&context).await, listings(&context).await),
        (String::new(), vec![Listing::Unlisted])
    );
    assert_eq!(selected(&context, "$deploy").await, ["p:deploy"]);
    assert!(
        !call(&context, "skill_search", json!({ "query": "production" }))
            .await
            .unwrap()
            .contains("p:deploy")
    );
    assert!(
        call(&context, "skill_search", json!({ "query": "deploy" }))
            .await
            .unwrap()
            .contains("p:deploy")
    );
}

#[tokio::test]
async fn a_disabled_skill_is_nowhere() {
    let skills = ["p:named", "p:placed", "p:restored"].map(|name| skill(name, "Tide tables."));
    let placed = skills[1].locator.clone();
    let rules = json!([
        { "name": "p:named", "enabled": false },
        { "name": "p:placed", "enabled": true },
        { "path": placed.replace("/SKILL.md", "/"), "enabled": false },
        { "path": skills[2].locator, "enabled": false },
        { "name": "p:restored", "enabled": true },
        { "path": "skill://root/srv/p/skills/far/SKILL.md", "enabled": false },
        { "name": "p:restored", "path": "/both", "enabled": false },
    ]);
    let context = thread(
        [host(skills), executor([remote("r:far")])],
        json!({ "config": rules, "always_search": true }),
    );
    let listed = format!("{:?}", plugwright_skills::list(&context).await);
    assert_eq!(codes(&context), ["skill-rule-ignored"]);
    for text in [
        listed,
        catalog(&context).await,
        call(&context, "skill_search", json!({ "query": "tide remote" })).await.unwrap(),
    ] {
        assert!(
            text.contains("p:restored")
                && !["p:named", "p:placed", "r:far"].iter().any(|name| text.contains(name)),
            "{text}"
        );
    }
    assert!(selected(&context, format!("$named $p:placed $far [$x]({placed})")).await.is_empty());
    assert_eq!(
        call(&context, "skill_read", json!({ "skill": placed })).await.unwrap_err().code(),
        "skill-unknown"
    );
}

#[tokio::test]
async fn without_a_catalog_skills_are_still_within_reach() {
    let context = thread([host([skill("p:a", "A.")])], json!({ "include_instructions": false }));
    assert!(sections(&context).await.is_empty());
    assert_eq!((menu(&context).await.len(), selected(&context, "$a").await.len()), (2, 1));
}

#[tokio::test]
async fn a_thread_that_may_not_read_skills_gets_no_catalog() {
    for (tool, expected) in [("skill_read", 1), ("read_file", 0)] {
        let mut settings = ThreadSettings::new("t");
        settings.allowed_tools = Some(std::sync::Arc::new([tool.to_owned()].into()));
        let registry = builder([host([skill("p:a", "A.")])], json!({})).build();
        assert_eq!(sections(&ExtensionContext::new(registry, settings)).await.len(), expected);
    }
}
