//! `validate --host codex`. Each expected value is what Codex 0.177.3 made of such a plugin.

use plugwright_tests::skill;
use serde_json::{Value, json};

use super::support::*;

/// Codex's verdict on `p`, which has a plain manifest unless `files` has another for it.
fn verdict(mut files: Value, entry: Value) -> Value {
    if files["p/plugin.json"].is_null() && files[CODEX].is_null() {
        files[CODEX] = manifest(json!({}));
    }
    let sandbox = plugin(files);
    let mut listed = json!({ "name": "p", "source": "./p" });
    listed.as_object_mut().unwrap().extend(entry.as_object().unwrap().clone());
    sandbox.catalog(".", "m", json!([listed]));
    sandbox.run(&["validate", "--host", "codex", "--json"]).json()["plugins"][0]["hosts"][0].take()
}

fn loaded(kind: &str, files: Value) -> Value {
    let mut verdict = verdict(files, json!({}));
    assert_eq!(verdict["installs"], true, "{verdict}");
    verdict[kind].take()
}

#[test]
fn what_it_does_not_install() {
    let portable = json!({ "$schema": PORTABLE, "name": "p" });
    for (files, entry) in [
        (json!({ CODEX: "\u{feff}{\"name\": \"p\"}" }), json!({})),
        (json!({ CODEX: manifest(json!({ "name": "p-tools" })) }), json!({})),
        (json!({ CODEX: manifest(json!({ "name": " p " })) }), json!({})),
        (json!({ CODEX: manifest(json!({ "version": 1 })) }), json!({})),
        (json!({ CODEX: manifest(json!({ "version": "" })) }), json!({})),
        (json!({ CODEX: manifest(json!({ "version": "1 beta" })) }), json!({})),
        (json!({ CODEX: manifest(json!({ "keywords": "a" })) }), json!({})),
        (json!({ "p/plugin.json": portable, CODEX: "{" }), json!({})),
        (json!({}), json!({ "source": "p" })),
        (json!({}), json!({ "policy": { "installation": "NOT_AVAILABLE" } })),
        (json!({}), json!({ "policy": { "products": ["ATLAS"] } })),
    ] {
        let verdict = verdict(files.clone(), entry.clone());
        assert_eq!(
            (&verdict["installs"], said(&verdict).len()),
            (&json!(false), 1),
            "{files} {entry}"
        );
    }
}

#[test]
fn which_skills_it_loads() {
    for (text, name) in [
        (skill("Plain."), Some("x")),
        (skill("Use when: asked\nargument-hint: [a] [b]"), Some("x")),
        (skill("true"), Some("x")),
        (skill("Named.\nname: 2048"), Some("2048")),
        (skill("[a, b]"), None),
        (skill(&format!("Long.\nname: {}", "n".repeat(65))), None),
        (format!("\u{feff}{}", skill("Marked.")), None),
        (format!("\n{}", skill("Late.")), None),
        ("---\nname: x\n---\nNo description.".to_owned(), None),
    ] {
        let mut wanted: Vec<_> = name.into_iter().chain(["greet"]).collect();
        wanted.sort_unstable();
        assert_eq!(
            loaded("skills", json!({ "p/skills/x/SKILL.md": text })),
            json!(wanted),
            "{text}"
        );
    }
    for (paths, wanted) in [
        (json!("./more"), json!(["w"])),
        (json!("more"), json!(["greet"])),
        (json!("./none"), json!([])),
    ] {
        let files = json!({ CODEX: manifest(json!({ "skills": paths })), "p/more/w/SKILL.md": skill("Waves.") });
        assert_eq!(loaded("skills", files), wanted, "{paths}");
    }
}

#[test]
fn which_commands_it_turns_into_skills() {
    let command = |body: &str| format!("---\ndescription: D.\n---\n{body}");
    let files = json!({
        "p/commands/a/b.md": command("Do it."),
        "p/commands/c3819.md": command(&"x".repeat(3819)),
        "p/commands/c3820.md": command(&"x".repeat(3820)),
        "p/commands/arguments.md": command("Do $1."),
        "p/commands/bang.md": command("! `ls`"),
        "p/commands/bare.md": "Do it.",
        "p/commands/greet.md": command("Named like a skill."),
        "p/commands/hint.md": "---\ndescription: D.\nargument-hint: [a] [b]\n---\nDo it.",
        "p/commands/x-y.md": command("One name."),
        "p/commands/x_y.md": command("One name."),
    });
    assert_eq!(loaded("commands", files), json!(["a:b", "c3819", "greet"]));
}

#[test]
fn which_servers_it_loads() {
    let url = "https://mcp.example";
    let servers = json!({
        "both": { "command": "a", "url": url },
        "number": { "command": "a", "args": [1] },
        "env": { "url": url, "env": { "A": "b" } },
        "oauth": { "command": "a", "oauth": { "clientId": "x" } },
        "auth": { "url": url, "auth": { "CLIENT_ID": "x" } },
        "approval": { "command": "a", "default_tools_approval_mode": "never" },
        "negative": { "command": "a", "startup_timeout_sec": -1 },
        "off": { "command": "a", "enabled": false },
        "sse": { "type": "sse", "url": url },
    });
    assert_eq!(loaded("mcpServers", json!({ "p/.mcp.json": servers })), json!(["off", "sse"]));
    for (declared, wanted) in [
        (json!({ "i": { "command": "a" } }), json!(["i"])),
        (json!({}), json!([])),
        (json!(["./a.json"]), json!(["s"])),
    ] {
        let files = json!({
            CODEX: manifest(json!({ "mcpServers": declared })),
            "p/.mcp.json": { "s": { "command": "a" } }, "p/a.json": { "a": { "command": "a" } },
        });
        assert_eq!(loaded("mcpServers", files), wanted, "{declared}");
    }
}

#[test]
fn which_hooks_it_loads() {
    let handler = json!({ "type": "command", "command": "true" });
    let (bare, one, none) = (events("Stop", handler.clone()), json!({ "Stop": 1 }), json!({}));
    let stop = json!({ "hooks": bare });
    let beside = |other: Value| json!({ "p/hooks/hooks.json": { "hooks": { "Stop": [{ "hooks": [other, handler] }] } } });
    let declared =
        |hooks: Value| json!({ CODEX: manifest(json!({ "hooks": hooks })), "p/h.json": stop });
    let portable =
        |extensions: Value| json!({ "$schema": PORTABLE, "name": "p", "extensions": extensions });
    for (files, wanted) in [
        (beside(json!({ "type": "prompt", "prompt": "x" })), &one),
        (beside(json!({ "type": "http", "url": "https://hook.example" })), &none),
        (beside(json!({ "type": "command", "command": "true", "timeout": 1.5 })), &none),
        (json!({ "p/hooks/hooks.json": { "//": "note", "hooks": bare } }), &none),
        (json!({ "p/hooks/hooks.json": bare }), &none),
        (declared(stop.clone()), &one),
        (declared(bare.clone()), &none),
        (declared(json!(["./h.json", stop])), &none),
        (declared(json!(["./h.json", "./h.json"])), &json!({ "Stop": 2 })),
        (json!({ "p/plugin.json": portable(json!({ "com.openai": { "hooks": stop } })) }), &one),
        (
            json!({ "p/plugin.json": portable(json!({})), CODEX: manifest(json!({ "hooks": stop })) }),
            &none,
        ),
    ] {
        assert_eq!(&loaded("hooks", files.clone()), wanted, "{files}");
    }
}
