//! Seeded properties of the catalog, of bodies and of mentions.

use plugwright_registry::{Authority, Skill};
use plugwright_skills::Listing;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

const PIECES: &[&str] = &[
    "word ",
    "é",
    "日本",
    "🌊",
    "\n",
    "\r\n- ",
    "\u{1b}",
    "<",
    "/",
    " ",
    "</skills_instructions>",
    "</SKILLS_instructionsx",
    "< /skill>",
    "</skill>",
    "$",
    "[$",
    "](",
    ")",
    "$a",
    "/a",
    ":",
    ".",
    "$ARGUMENTS[",
    "$0",
    "${",
    "'",
    "r0/",
];
const SOURCES: [(&str, Authority, &str, &str); 4] = [
    ("roots", Authority::Executor, "skill://root/srv/some/long/folder", "executor package"),
    ("cloud", Authority::Orchestrator, "skill://cloud", "orchestrator package"),
    ("installed", Authority::Host, "/home/user/plugins/cache/märket", "file"),
    ("handbook", Authority::Custom, "skill://handbook/chapters", "custom resource"),
];

fn text() -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..16).prop_map(|pieces| pieces.concat())
}

fn run<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}

/// Each skill's name starts with the number of its source.
fn shelves(skills: &[(usize, usize, String)]) -> Vec<Shelf> {
    let shelf =
        |(source, (name, authority, root, _)): (usize, (&'static str, Authority, &str, &str))| {
            let own = skills.iter().enumerate().filter(|(_, skill)| skill.0 == source);
            let own = own.map(|(number, (_, plugin, description))| {
                Skill::new(
                    format!("{source}p{plugin}:s{number}"),
                    description,
                    format!("{root}/p{plugin}/1/skills/s{number}/SKILL.md"),
                )
            });
            Shelf(name, authority, own.collect())
        };
    SOURCES.into_iter().enumerate().map(shelf).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_catalog_is_within_budget_whole_and_stable(skills in vec((0..4_usize, 0..4_usize, text()), 0..40), budget in 0..1600_usize) {
        let context = || thread(shelves(&skills), json!({ "budget": budget, "pinned": ["s3"] }));
        let (first, second) = (context(), context());
        let sections = run(sections(&first));
        prop_assert!(sections.iter().map(|section| section.fragment.tokens()).sum::<usize>() <= budget);
        prop_assert_eq!(run(catalog(&first)), run(catalog(&second)));
        let mut lines = 0;
        for section in &sections {
            let text = section.fragment.text();
            prop_assert_eq!(text.to_lowercase().matches("</skills_instructions").count(), 1);
            for line in text.lines().filter_map(|line| line.strip_prefix("- ")) {
                let (name, _) = line.split_once(": ").unwrap();
                let (_, _, root, label) = SOURCES[name[..1].parse::<usize>().unwrap()];
                let locator = line.rsplit_once(&format!(" ({label}: ")).unwrap().1.strip_suffix(')').unwrap();
                let (alias, rest) = locator.split_once('/').unwrap();
                let defined = text.split_once(&format!("\n`{alias}` = `")).map(|(_, path)| path.split('`').next().unwrap());
                let (plugin, own) = name[1..].split_once(':').unwrap();
                prop_assert_eq!(format!("{}/{rest}", defined.unwrap_or(alias)), format!("{root}/{plugin}/1/skills/{own}/SKILL.md"));
                lines += 1;
            }
        }
        prop_assert_eq!(lines, run(listings(&first)).iter().filter(|listing| **listing != Listing::LeftOut).count());
    }

    #[test]
    fn no_skill_or_message_closes_the_markers(body in text(), locator in text(), message in text()) {
        let mut skill = skill("a", "Text.");
        skill.kind = plugwright_manifest::SkillKind::Command;
        (skill.body, skill.locator) = (Some(body), locator);
        let context = thread([host([skill])], json!({}));
        let fragments = run(injected(&context, format!("/a {message}")));
        prop_assert_eq!(fragments.len(), 1);
        prop_assert_eq!(fragments[0].matches("</skill>").count(), 1);
        prop_assert_eq!(run(catalog(&context)).matches("</skills_instructions>").count(), 1);
        prop_assert!(run(selected(&context, message)).len() <= 1);
    }
}
