//! Self-contained packages with a manifest, in every dialect, sound and broken.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

pub(crate) type Package = BTreeMap<String, Entry>;

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    File(String),
    #[cfg(unix)]
    Link(&'static str),
}

const MANIFESTS: &[&str] = &[
    "plugin.json",
    ".codex-plugin/plugin.json",
    ".claude-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
];
const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
const MARKDOWN: &[&str] = &[
    "---\ndescription: Does it.\n---\nBody",
    "---\nname: one\ndescription: Named.\n---\n",
    "\u{feff}---\r\nname: two\r\ndescription: a: b\r\n---\r\n",
    "No front matter.",
    "---\nunclosed",
];

fn servers() -> Value {
    json!({"near": {"command": "./run", "args": ["${PLUGIN_ROOT}/x", "${KEY}"]}, "far": {"url": "https://mcp.example"}})
}

fn hooks() -> Value {
    json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}], "Never": []}})
}

fn manifest() -> impl Strategy<Value = (String, Entry)> {
    let fields = vec![
        ("skills", json!("./extra")),
        ("skills", json!(["./skills/one", "./missing", "../out"])),
        ("commands", json!("./extra")),
        ("agents", json!(["./agents/one.md"])),
        ("mcpServers", json!("./config/servers.json")),
        ("mcpServers", servers()),
        ("hooks", json!("./config/hooks.json")),
        ("hooks", hooks()),
        ("apps", json!("./.app.json")),
        ("interface", json!({"logo": "./logo.png"})),
    ];
    (select(MANIFESTS), subsequence(fields, 0..4), prop::bool::weighted(0.08)).prop_map(
        |(path, fields, is_broken)| {
            let mut manifest = match path {
                "plugin.json" => json!({"$schema": SCHEMA}),
                _ => Value::from_iter(fields),
            };
            manifest["name"] = "sample".into();
            (
                path.to_owned(),
                Entry::File(if is_broken { "{".into() } else { manifest.to_string() }),
            )
        },
    )
}

fn markdown() -> impl Strategy<Value = (String, Entry)> {
    let path = "(skills|extra)/(group/|\\.hidden/)?(one|two|a b)/SKILL\\.md|(commands|agents|extra)/(sub/)?(one|two)\\.md|skills/three/skill\\.md";
    (path, select(MARKDOWN)).prop_map(|(path, text)| (path, Entry::File(text.to_owned())))
}

fn others() -> impl Strategy<Value = Vec<(String, Entry)>> {
    let file = |path: &str, value: Value| (path.to_owned(), Entry::File(value.to_string()));
    let all = vec![
        file(".mcp.json", json!({"mcpServers": servers()})),
        file("config/servers.json", json!({"near": {"command": "other"}, "bad": {}})),
        file("hooks/hooks.json", hooks()),
        file("config/hooks.json", hooks()),
        file(".app.json", json!({"apps": {"mail": {"id": "connector_1"}, "empty": {}}})),
        file(
            "skills/one/agents/openai.yaml",
            json!({"policy": {"allow_implicit_invocation": false}}),
        ),
        #[cfg(unix)]
        ("skills/linked".to_owned(), Entry::Link("../extra")),
        #[cfg(unix)]
        ("skills/loop".to_owned(), Entry::Link(".")),
        #[cfg(unix)]
        ("skills/alias/SKILL.md".to_owned(), Entry::Link("../one/SKILL.md")),
    ];
    let count = all.len();
    subsequence(all, 0..=count)
}

pub(crate) fn any() -> impl Strategy<Value = Package> {
    (vec(manifest(), 1..3), vec(markdown(), 0..10), others()).prop_map(
        |(manifests, markdown, others)| {
            manifests.into_iter().chain(markdown).chain(others).collect()
        },
    )
}
