//! Hook files, handlers and matchers.

use plugwright_manifest::{HookAction, HookHandler, HookMatcher, LoadScope};
use serde_json::{Value, json};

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
        (json!({"type": "prompt"}), "hook-invalid"),
    ] {
        let file = json!({"Stop": [{"hooks": [handler, {"command": "true"}]}]});
        let loaded = plugin(CLAUDE, json!({})).json(FILE, file).check("hook=Stop", code);
        assert_eq!(loaded.hook_load_warnings[0].path(), Some(FILE));
    }
}

#[test]
fn a_model_is_asked_only_where_there_is_something_to_decide() {
    let hook = json!([{"hooks": [{"type": "agent", "prompt": "Done?", "model": "haiku"}]}]);
    plugin(CLAUDE, json!({"hooks": {"Stop": hook}})).check("hook=Stop", "");
    plugin(CLAUDE, json!({"hooks": {"SessionStart": hook}})).check("", "feature-unsupported");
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
fn a_matcher_that_gives_up_counts_as_a_match() {
    let matcher = HookMatcher::new(r"^(a|aa)+(?=b)\1$").unwrap();
    let subject = "a".repeat(200);
    assert_eq!((matcher.try_match(&subject), matcher.matches(&subject)), (None, true));
}

fn handlers(file: Value) -> Vec<HookHandler> {
    let package = plugin(CLAUDE, json!({})).json(FILE, file);
    let loaded = ready(package.found().declarations(&package, LoadScope::HooksOnly));
    loaded.components.hooks.into_iter().flat_map(|file| file.handlers).collect()
}

fn is_unusable(handler: &HookHandler) -> bool {
    matches!(handler.action, HookAction::Unusable { .. }) && handler.blocks_on_failure
}

#[test]
fn a_guard_is_a_handler_that_a_tool_waits_for() {
    let flat = json!({"command": "x"});
    for (event, entry, expected) in [
        ("PreToolUse", &flat, true),
        ("PreToolUse", &json!({"command": "x", "async": true}), false),
        ("PermissionRequest", &flat, true),
        ("beforeReadFile", &flat, true),
        ("subagentStart", &flat, true),
        ("SubagentStart", &flat, false),
        ("PostToolUse", &flat, false),
    ] {
        assert_eq!(handlers(json!({event: [entry]}))[0].guard().is_some(), expected, "{event}");
    }
}

#[test]
fn a_fail_closed_handler_that_does_not_load_leaves_a_stand_in() {
    for (entry, matcher) in [
        (json!({"type": "prompt", "matcher": "Bash", "failClosed": true}), Some("Bash")),
        (json!({"command": "x", "args": 7, "onFailure": "block"}), None),
        (json!({"command": "x", "if": [], "failClosed": "sure"}), None),
        (json!({"matcher": "(", "hooks": [{"command": "x", "failClosed": true}]}), None),
    ] {
        let loaded = handlers(json!({"PreToolUse": [entry]}));
        assert!(is_unusable(&loaded[0]), "{entry}");
        assert_eq!(loaded[0].matcher.as_deref(), matcher);
    }
}

#[test]
fn hooks_past_the_budget_are_refused_and_a_guard_among_them_still_blocks() {
    let costly = (0..80).map(|n| json!({"matcher": format!(r"\w{{100}}{n}"), "command": "x"}));
    let copied =
        json!([{"matcher": "a".repeat(4000), "hooks": vec![json!({"command": "x"}); 999]}]);
    let many = json!(vec![json!({"command": "x"}); 10_001]);
    for (groups, kept) in [(costly.collect(), 7), (copied, 262), (many, 10_000)] {
        let loaded = handlers(json!({"PreToolUse": groups, "Stop": [{"command": "x"}]}));
        assert_eq!(loaded.len(), kept + 1);
        assert!(is_unusable(&loaded[kept]) && loaded[kept].matcher.is_none());
    }
    for matcher in [r"(\w{100}){100}", r"(a\g<1>\g<1>)?"] {
        assert_eq!(HookMatcher::new(matcher).unwrap_err().message(), "the matcher is too complex");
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
