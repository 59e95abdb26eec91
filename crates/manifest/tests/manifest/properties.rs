//! Seeded properties of ids, paths, versions and the parsers.

use std::path::{Component, Path};

use plugwright_manifest::syntax::parse_json;
use plugwright_manifest::{Diagnostic, Dialect, PackagePath, PluginId, Version, codes, variables};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::package::*;

const KEYS: &str = "name skills commands agents hooks mcpServers apps interface command url args \
    env type matcher timeout Stop source content id strict userConfig dependencies";
const FRAGMENTS: &[&str] = &[
    "---\n",
    "\n",
    "\r",
    "\t",
    " ",
    "name",
    "description",
    ":",
    ": ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'",
    "\\",
    ",",
    "&a",
    "*a",
    "|",
    ">",
    "#",
    "!",
    "?",
    "é",
    "\u{feff}",
    "\0",
    "1e9",
    "-",
    "${",
    ":-",
    "://",
    "@",
    "=",
];

fn soup() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS), 0..24).prop_map(|parts| parts.concat())
}

fn object_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let key = select(Vec::from_iter(KEYS.split(' ')));
    prop::collection::vec((key, values), 0..5).prop_map(Value::from_iter)
}

fn object() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "(\\./)?[a*{./]{0,4}".prop_map(Value::from),
        soup().prop_map(Value::from),
    ];
    object_of(leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            object_of(inner)
        ]
    }))
}

fn version() -> impl Strategy<Value = Version> {
    "[0-2]{1,2}(\\.[0-2]{1,2}){0,2}([-+][a1]{1,2})?|[a-b][.1]{0,2}"
        .prop_map(|text| text.parse().unwrap())
}

fn is_plain(text: &str) -> bool {
    Path::new(text).components().all(|part| matches!(part, Component::Normal(_)))
}

#[test]
fn versions_sort_by_value() {
    let ascending = ["local", "9", "10", "1.9.0", "1.10.0-rc.1", "1.10.0", "1.10.0+abc"];
    assert!(ascending.map(|text| text.parse::<Version>().unwrap()).is_sorted_by(|a, b| a < b));
    for text in ["", ".1", "1/2", "1 0", &"1".repeat(65)] {
        assert!(text.parse::<Version>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_id_is_two_folder_names(text in "[aaB_./\\\\é-]{0,3}@[aaB_.@/-]{0,3}") {
        if let Ok(id) = text.parse::<PluginId>() {
            prop_assert_eq!(format!("{}@{}", id.plugin(), id.marketplace()), text);
            for part in [id.plugin(), id.marketplace()] {
                prop_assert!(is_plain(part) && !part.is_empty() && !part.contains(['/', '\\']));
            }
        }
    }

    #[test]
    fn a_path_stays_under_its_root(text in "[aab../\\\\:~]{0,8}") {
        if let Ok(path) = PackagePath::parse(&text) {
            let root = Path::new("root");
            prop_assert!(is_plain(path.as_str()));
            prop_assert_eq!(PackagePath::between(root, &path.under(root)), Some(path));
        }
    }

    #[test]
    fn versions_have_a_total_order(mut versions in prop::collection::vec(version(), 4)) {
        versions.sort();
        for (index, lower) in versions.iter().enumerate() {
            for higher in &versions[index..] {
                prop_assert!(lower <= higher);
                prop_assert_eq!(lower.cmp(higher).is_eq(), lower == higher);
            }
        }
    }

    #[test]
    fn json_keeps_its_value(value in object()) {
        let (node, _) = parse_json(&format!("{value:#}")).unwrap();
        prop_assert_eq!(serde_json::from_str::<Value>(&node.canonical_json()).unwrap(), value);
    }

    #[test]
    fn any_text_passes_through_safely(text in soup()) {
        prop_assert_eq!(&variables::expand(&text, |_, _| None), &text);
        let diagnostic = Diagnostic::new(codes::JSON_INVALID, "").with_excerpt(&text);
        prop_assert!(!diagnostic.excerpt().unwrap().contains(char::is_control));
    }

    #[test]
    fn no_file_costs_another(text in soup(), value in object(), manifest in select(vec![CODEX, CLAUDE, PORTABLE])) {
        let front_matter = format!("---\n{text}\n---\n{text}");
        let mut package = plugin(manifest, json!({})).skill("skills/good");
        for path in ["skills/z/SKILL.md", "commands/z.md", "agents/z.md"] {
            package = package.file(path, &front_matter);
        }
        for path in [".mcp.json", "mcp.json", "hooks/hooks.json"] {
            package = package.json(path, value.clone());
        }
        let loaded = package.file(".app.json", &text).file("skills/good/agents/openai.yaml", &text).load();
        prop_assert!(loaded.skills.iter().any(|skill| skill.name == "p:good"));
    }

    #[test]
    fn any_manifest_loads_or_names_its_file(own in object(), entry in object(), manifest in select(vec![CODEX, CLAUDE, CURSOR, PORTABLE])) {
        let package = plugin(manifest, own).skill("a/a").entry(Dialect::Claude, false, entry);
        let diagnostics = package.find().map_or_else(|error| vec![error], |_| package.load().diagnostics);
        prop_assert!(diagnostics.iter().all(|diagnostic| diagnostic.path().is_some()));
    }
}
