//! Hook files, handlers and matchers.

use plugwright_manifest::{HookMatcher, LoadScope};
use serde_json::json;

use crate::package::*;

const FILE: &str = "hooks/hooks.json";

#[test]
fn every_layout_loads_from_a_file_and_inline() {
    for hooks in [
        hook("Stop"),
        json!({"hooks": hook("Stop"), "//": "remark", "description": "d"}),
        json!({"version": 1, "hooks": {"stop": [{"command": "./end.sh"}]}}),
        json!({"Stop": {"hooks": {"command": "true"}}}),
        json!({"Stop": [null, {"matcher": null, "hooks": [null, {"command": "true"}]}], "Setup": null}),
    ] {
        plugin(CLAUDE, json!({})).json(FILE, hooks.clone()).check("hook=Stop", "");
        plugin(CODEX, json!({"hooks": hooks})).check("hook=Stop", "");
    }
}

#[test]
fn a_bad_handler_costs_only_itself() {
    for (handler, code) in [
        (json!({"type": "telegraph"}), "hook-invalid"),
        (json!({"type": "command"}), "hook-invalid"),
        (json!({"type": "mcp_tool", "server": "s"}), "hook-invalid"),
        (json!({"type": "http", "url": "nowhere"}), "hook-invalid"),
        (json!({"command": "x", "matcher": "("}), "hook-invalid"),
        (json!({"command": "x", "matcher": "a".repeat(5000)}), "hook-invalid"),
        (json!(7), "hook-invalid"),
        (json!({"type": "prompt", "prompt": "p"}), "feature-unsupported"),
    ] {
        let file = json!({"Stop": [{"hooks": [handler, {"command": "true"}]}]});
        let loaded = plugin(CLAUDE, json!({})).json(FILE, file).check("hook=Stop", code);
        assert_eq!(loaded.hook_load_warnings[0].path(), Some(FILE));
    }
}

#[test]
fn an_unknown_event_gets_a_suggestion() {
    let loaded =
        plugin(CLAUDE, json!({"hooks": hook("PreTolUse")})).check("", "hook-event-unknown");
    assert_eq!(loaded.diagnostics[0].hint(), Some("did you mean `PreToolUse`?"));
}

#[test]
fn matchers_are_names_or_patterns() {
    for (matcher, subject, expected) in [
        ("", "Bash", true),
        ("*", "Bash", true),
        ("Edit|Write", "Write", true),
        ("Edit, Write", "Write", true),
        ("Edit", "NotebookEdit", false),
        ("Edit$", "NotebookEdit", true),
        ("^(?!Read).*", "Read", false),
    ] {
        assert_eq!(HookMatcher::new(matcher).unwrap().matches(subject), expected, "{matcher}");
    }
}

#[test]
fn hooks_only_opens_no_other_file() {
    let package = plugin(CLAUDE, json!({"mcpServers": server("inline")}))
        .skill("skills/a")
        .file("commands/c.md", "Does.")
        .json(".mcp.json", server("s"))
        .file(".app.json", "broken")
        .json(FILE, hook("Stop"));
    let loaded = ready(package.found().declarations(&package, LoadScope::HooksOnly));
    assert_eq!((contents(&loaded).as_str(), loaded.diagnostics.len()), ("hook=Stop", 0));
    assert_eq!(*package.opened.lock().unwrap(), [CLAUDE, FILE]);
}
