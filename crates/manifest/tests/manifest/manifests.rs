//! Which manifest wins, what it may hold, and what its paths do to the defaults.

use plugwright_manifest::{Dialect, PackagePath, Source};
use serde_json::json;

use crate::package::*;

fn with_defaults(package: Package) -> Package {
    package
        .skill("skills/a")
        .file("commands/c.md", "Does c.")
        .file("agents/r.md", "Reviews.")
        .json(".mcp.json", server("s"))
        .json(".app.json", json!({"apps": {"t": {"id": "t1"}}}))
        .json("hooks/hooks.json", json!({"hooks": hook("Stop")}))
}

#[test]
fn the_first_manifest_wins() {
    let order = [PORTABLE, CODEX, CLAUDE, CURSOR];
    let dialects = [Dialect::AgentPlugins, Dialect::Codex, Dialect::Claude, Dialect::Cursor];
    for (first, dialect) in dialects.into_iter().enumerate() {
        let add = |package: Package, path: &&str| package.manifest(path, json!({}));
        let found = order[first..].iter().fold(Package::default(), add).found();
        assert_eq!(
            (found.manifest().dialect, found.path().unwrap().as_str()),
            (dialect, order[first])
        );
    }
    assert!(Package::default().skill("skills/a").find().unwrap().is_none());
}

#[test]
fn a_broken_manifest_has_no_fallback() {
    for (path, text, code, line) in [
        (CODEX, "{\n\"name\": \"p\",\n}", "json-invalid", Some(3)),
        (CODEX, "", "json-invalid", None),
        (CODEX, "[]", "manifest-invalid", Some(1)),
        (CODEX, "{\n\"name\": \"a b\"}", "manifest-invalid", Some(2)),
        (CLAUDE, r#"{"name": "a:b"}"#, "manifest-invalid", Some(1)),
        (CLAUDE, r#"{"name": ".."}"#, "manifest-invalid", Some(1)),
        (
            PORTABLE,
            r#"{"$schema": "https:\/\/agent-plugins.org\/schemas\/2.0.0"}"#,
            "manifest-invalid",
            Some(1),
        ),
    ] {
        let error = plugin(CURSOR, json!({})).file(path, text).find().unwrap_err();
        assert_eq!((error.code(), error.path(), error.line()), (code, Some(path), line), "{text}");
    }
}

#[test]
fn another_programs_root_file_is_passed_over() {
    for text in ["{}", "not JSON"] {
        plugin(CODEX, json!({})).file(PORTABLE, text).skill("skills/a").check("p:a", "file-unused");
    }
}

#[test]
fn every_vendor_dialect_has_the_defaults() {
    for path in [CODEX, CLAUDE, CURSOR] {
        with_defaults(plugin(path, json!({})))
            .check("p:a p:c agent=p:r mcp=s app=t1 hook=Stop", "");
    }
    with_defaults(plugin(PORTABLE, json!({}))).check("p:a", &["file-unused"; 5].join(" "));
}

#[test]
fn declared_paths_replace_the_defaults_or_add_to_them() {
    let declared = json!({"skills": "./more", "mcpServers": server("u"), "hooks": "./h.json"});
    let replaced = "p:b p:c agent=p:r mcp=u app=t1 hook=Setup";
    for (path, expected, codes) in [
        (CODEX, replaced, "file-unused file-unused file-unused"),
        (CURSOR, replaced, "file-unused file-unused file-unused"),
        (CLAUDE, "p:a p:b p:c agent=p:r mcp=s mcp=u app=t1 hook=Stop hook=Setup", ""),
    ] {
        let package = with_defaults(plugin(path, declared.clone())).skill("more/b");
        package.json("h.json", hook("Setup")).check(expected, codes);
    }
}

#[test]
fn a_bad_path_is_quoted_and_the_default_applies() {
    for path in ["../x", "./a/../b", "/etc", r"C:\x", r"\\host\x", r".\more", "~/x", "more", "./"] {
        let loaded = plugin(CODEX, json!({"skills": path}))
            .skill("skills/a")
            .skill("more/b")
            .check("p:a", "path-dropped");
        assert!(loaded.diagnostics[0].message().contains(path), "{path}");
    }
    plugin(CODEX, json!({"skills": "./gone"})).check("", "path-missing");
    plugin(CLAUDE, json!({"skills": "./"})).skill("a").check("p:a", "");
}

#[test]
fn a_file_reached_twice_is_read_once() {
    let declared =
        json!({"skills": ["./skills/", "./Skills", "./skills/a"], "hooks": "./HOOKS/hooks.json"});
    let package = plugin(CLAUDE, declared).skill("skills/a").json("hooks/hooks.json", hook("Stop"));
    package.check("p:a hook=Stop", "");
    assert_eq!(package.opened.lock().unwrap().len(), 3);
}

#[test]
fn cursor_takes_patterns() {
    for (pattern, expected, codes) in [
        ("more/*", "p:ab p:cd", ""),
        ("./MORE/a*/SKILL.md", "p:ab", ""),
        ("**/cd", "p:cd", ""),
        ("more/z*", "", "path-missing"),
        (&format!("{}a{}", "{a,".repeat(250), "}".repeat(250)), "", "path-missing"),
    ] {
        plugin(CURSOR, json!({"skills": pattern}))
            .skill("more/ab")
            .skill("more/cd")
            .check(expected, codes);
    }
}

#[test]
fn manifests_load_as_people_save_them() {
    let text = "\r\n{\r\n\"Name\": \"p\", \"version\": 1.10, \"skills\": null, \"keywords\": [\"k\", null]}";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    for bytes in [
        text.into(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        let package = Package::default().file(".Codex-Plugin/Plugin.JSON", bytes).skill("Skills/a");
        package.check("p:a", "");
        let manifest = package.found().manifest().clone();
        assert_eq!(
            (manifest.version.as_deref(), manifest.keywords),
            (Some("1.10"), vec!["k".to_owned()])
        );
    }
    let latin1 = Package::default().file(CODEX, b"{\"name\": \"\xe9\"}");
    assert_eq!(latin1.find().unwrap_err().code(), "encoding-invalid");
}

#[test]
fn a_faulty_field_costs_only_itself() {
    for (fields, code) in [
        (json!({"mcp_servers": "./s.json"}), "key-misspelt"),
        (json!({"flavour": 1}), "key-unknown"),
        (json!({"//": "remark"}), ""),
        (json!({"lspServers": {}}), "feature-unsupported"),
        (json!({"description": []}), "field-ignored"),
        (json!({"skills": 3}), "field-ignored"),
        (json!({"dependencies": ["no good"]}), "field-ignored"),
    ] {
        plugin(CLAUDE, fields).skill("skills/a").check("p:a", code);
    }
    plugin(CODEX, json!({"name": " "})).skill("skills/a").check("folder:a", "");
}

#[test]
fn agent_plugins_manifests_are_held_to_their_specification() {
    for fields in [
        json!({"name": "Upper"}),
        json!({"name": "a--b"}),
        json!({"name": null}),
        json!({"version": 1}),
        json!({"homepage": ["x"]}),
        json!({"keywords": [1]}),
        json!({"author": "me"}),
        json!({"author": {"phone": "1"}}),
    ] {
        assert_eq!(
            plugin(PORTABLE, fields.clone()).find().unwrap_err().code(),
            "manifest-invalid",
            "{fields}"
        );
    }
    plugin(PORTABLE, json!({"flavour": 1, "extensions": 2})).check("", "key-unknown field-ignored");
}

#[test]
fn agent_plugins_take_hooks_and_apps_from_a_vendor() {
    let portable = |fields| plugin(PORTABLE, fields).json("hooks/hooks.json", hook("Stop"));
    let declared = json!({"hooks": "./hooks/hooks.json"});
    portable(json!({"extensions": {"com.openai": declared}})).check("hook=Stop", "");
    portable(json!({})).manifest(CLAUDE, json!({})).check("hook=Stop", "");
    portable(json!({})).manifest(CODEX, json!({})).check("", "file-unused");
    let apps = json!({"apps": {"t": {"id": "t1"}}});
    portable(json!({}))
        .manifest(CODEX, declared)
        .json(".app.json", apps)
        .check("app=t1 hook=Stop", "");
}

#[test]
fn one_map_turns_every_resource() {
    let interface = json!({"logo": "./l.png", "screenshots": ["./s.png"], "defaultPrompt": [" a  b ", "", "c", "d", "e"]});
    let fields =
        json!({"skills": "./k", "apps": "./a", "hooks": ["./h", {}], "interface": interface});
    let manifest = plugin(CODEX, fields).found().manifest().clone();
    assert_eq!(manifest.interface.default_prompts, ["a b", "c", "d"]);
    let refuse_images =
        |path: PackagePath| if path.name().ends_with(".png") { Err(path) } else { Ok(()) };
    assert_eq!(manifest.clone().try_map_resources(refuse_images).unwrap_err().as_str(), "l.png");
    let mapped = manifest.try_map_resources(|path| Ok::<_, ()>(format!("/{path}"))).unwrap();
    assert_eq!(
        [&mapped.skills[0], &mapped.apps.unwrap(), &mapped.interface.screenshots[0]],
        ["/k", "/a", "/s.png"]
    );
    assert!(matches!(&mapped.hooks[..], [Source::Path(path), Source::Inline(_)] if path == "/h"));
}
