//! Walks the table of known keys: each is used, only describes, or gets a note.

use plugwright_manifest::keys::{Effect, Holder, KNOWN};
use plugwright_manifest::{Diagnostic, LoadScope};
use serde_json::{Value, json};

use crate::package::*;

/// The marketplace reads the first three from a catalog entry, and the skills crate the last.
const READ_BY_OTHER_CRATES: &[&str] = &["source", "policy", "strict", "arguments"];

/// A value of each shape. A key that is used makes a difference with one of them.
fn values() -> Vec<Value> {
    let object = json!({
        "name": "x", "displayName": "x", "short-description": "x", "clientId": "x", "CLIENT_ID": "x",
    });
    let nested = json!({
        "com.openai": { "onboardingSkill": "./x" }, "properties": { "x": {} }, "x": { "approval_mode": "prompt" },
    });
    let plain = [json!("x"), json!("./x"), json!("block"), json!(true), json!(false), json!(7)];
    plain.into_iter().chain([json!(["x"]), object, nested]).collect()
}

/// Plugins in which the holder has `extra`, one for each form that the holder can take.
fn packages(holder: Holder, extra: &Value) -> Vec<Package> {
    let with = |mut base: Value| {
        base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        base
    };
    let claude = || plugin(CLAUDE, json!({}));
    let markdown = format!("---\n{}\n---\nText.", with(json!({ "description": "Does." })));
    match holder {
        Holder::Manifest => vec![plugin(CLAUDE, extra.clone())],
        Holder::Skill => vec![claude().file("skills/a/SKILL.md", markdown)],
        Holder::Role => vec![claude().file("agents/a.md", markdown)],
        Holder::SkillText => vec![claude().file("commands/a.md", "Now: !`command`")],
        Holder::Folder => {
            let names = extra.as_object().unwrap().keys();
            let file = |name: &String| {
                if name.ends_with(".json") { name.clone() } else { format!("{name}/a.md") }
            };
            let gemini = json!({ "name": "p", "version": "1.0.0" });
            let both = || claude().json("gemini-extension.json", gemini.clone());
            names.map(|name| both().file(&file(name), "{}")).collect()
        }
        Holder::Server => [json!({ "command": "c" }), json!({ "url": "https://example.com" })]
            .map(|server| claude().json(".mcp.json", json!({ "s": with(server) })))
            .into(),
        Holder::HookHandler => [
            json!({ "type": "command", "command": "c" }),
            json!({ "type": "command", "command": "c", "asyncRewake": true }),
            json!({ "type": "http", "url": "https://example.com" }),
            json!({ "type": "mcp_tool", "server": "s", "tool": "t" }),
            json!({ "type": "prompt", "prompt": "p" }),
        ]
        .map(|handler| claude().json("hooks/hooks.json", json!({ "PreToolUse": [with(handler)] })))
        .into(),
    }
}

/// All that loads, without the diagnostics.
fn loaded(holder: Holder, extra: &Value) -> Vec<String> {
    let load = |package: &Package| match package.find() {
        Ok(Some(found)) => {
            let declared = ready(found.declarations(package, LoadScope::AllCapabilities));
            format!("{:?} {:?}", found.manifest(), declared.components)
        }
        _ => String::new(),
    };
    packages(holder, extra).iter().map(load).collect()
}

fn notes(holder: Holder, key: &str) -> Vec<Diagnostic> {
    let mut diagnostics = packages(holder, &json!({ key: "fork" }))[0].load().diagnostics;
    diagnostics.retain(|diagnostic| diagnostic.code() == "feature-unsupported");
    diagnostics
}

#[test]
fn a_known_key_is_used_or_reported() {
    let mut silent = Vec::new();
    for &(holder, effect, keys) in KNOWN {
        for &key in keys {
            assert_eq!(holder.effect(key), Some(effect), "`{key}` is in two rows");
            let changes_the_load = || {
                let plain = loaded(holder, &json!({}));
                values().iter().any(|value| loaded(holder, &json!({ key: value })) != plain)
            };
            let holds = match effect {
                Effect::Used => READ_BY_OTHER_CRATES.contains(&key) || changes_the_load(),
                Effect::Describes => notes(holder, key).is_empty(),
                _ => matches!(&notes(holder, key)[..], [note] if note.message().contains(key)),
            };
            if !holds {
                silent.push((holder, key));
            }
        }
    }
    assert_eq!(silent, []);
}

#[test]
fn a_note_says_where_the_key_takes_effect() {
    assert_eq!(
        notes(Holder::Skill, "context")[0].message(),
        "`context: fork` takes effect in Plugwright's agent loop and in a connected Claude Code; Plugwright's gateway ignores it"
    );
    assert_eq!(
        notes(Holder::Manifest, "channels")[0].message(),
        "`channels` is ignored: it takes effect neither in Plugwright nor in a connected agent"
    );
    assert!(notes(Holder::Folder, "bin")[0].message().contains("once the plugin is trusted"));
}

#[test]
fn a_folder_is_a_part_only_in_a_format_that_has_it() {
    let codex = || plugin(CODEX, json!({})).file("bin/tool", "").file("settings.json", "{}");
    codex().check("", "");
    plugin(CLAUDE, json!({})).file("policies/a.toml", "").check("", "");
    codex().file(".lsp.json", "{}").check("", "file-unused");
    let both = codex().manifest(CLAUDE, json!({})).load();
    let noted = both.diagnostics.iter().filter(|note| note.code() == "feature-unsupported");
    assert_eq!(noted.filter_map(Diagnostic::path).collect::<Vec<_>>(), ["bin", "settings.json"]);
}

#[test]
fn an_unknown_key_is_a_note_unless_it_misspells_one_that_matters() {
    for (path, line, loads, code) in [
        ("skills/a/SKILL.md", "tier: 2", "p:a", "key-unknown"),
        ("skills/a/SKILL.md", "models: 2", "p:a", "key-unknown"),
        ("skills/a/SKILL.md", "user_invocable: no", "p:a", "key-misspelt"),
        ("agents/a.md", "disallowed-tools: Bash", "agent=p:a", "key-misspelt"),
        ("agents/a.md", "tool: Read", "agent=p:a", "key-misspelt"),
    ] {
        plugin(CLAUDE, json!({})).file(path, format!("---\n{line}\n---\nText.")).check(loads, code);
    }
}

#[test]
fn a_server_with_an_empty_url_is_a_placeholder() {
    let with = |server| plugin(CLAUDE, json!({})).json(".mcp.json", json!({ "s": server }));
    with(json!({ "type": "http", "url": "" })).check("", "server-placeholder");
    with(json!({ "command": "c", "url": "" })).check("mcp=s", "");
    with(json!({ "type": "http" })).check("", "server-invalid");
}

#[test]
fn a_skill_outside_a_plugin_gets_no_promise_of_delivery() {
    let folder = Package::default().file("a/SKILL.md", "---\nhooks: {}\n---\nText.");
    let found = ready(plugwright_manifest::Discovery::new("folder").standalone_skills(&folder));
    let messages: Vec<_> = found.diagnostics.iter().map(Diagnostic::message).collect();
    assert_eq!(messages, ["`hooks` has no effect in Plugwright on a skill outside a plugin"]);
}
