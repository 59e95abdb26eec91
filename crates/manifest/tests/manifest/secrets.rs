//! A diagnostic quotes a line, but no secret in it.

use plugwright_manifest::{Diagnostic, codes};
use serde_json::json;

use crate::package::*;

#[test]
fn no_diagnostic_holds_a_value_that_may_be_secret() {
    for line in [
        r#""env": {"DB": "hunter2",}"#,
        "\"env\": {\n\"DB_PASS\": \"hunter2\",}",
        "\"env\": {\n\"DB\": hunter2}",
        "\"env\": {\n\"DB\": 'hunter2'}",
        "\"env\": {\n\"DB\": \"a\\\"hunter2}",
        "\"env\": {\n\"DB\": \"hunter2\",\n\"DB\": \"x\"}, \"args\": 1",
        "\"args\": [\"--pin\",\n\"hunter2\",]",
        r#""url": "https://mcp.example/hunter2/mcp",,"#,
        r#""name": "n", "bearer_token": "hunter2""#,
        r#""source": "https://me:hunter2@git.example/?sig=hunter2","#,
    ] {
        let file = format!("{{\"s\": {{\"command\": \"x\",\n{line}}}}}");
        let diagnostics = plugin(CLAUDE, json!({})).file(".mcp.json", file).load().diagnostics;
        assert!(!diagnostics.is_empty(), "{line}");
        assert!(!format!("{diagnostics:?}").contains("hunter2"), "{diagnostics:?}");
    }
}

#[test]
fn an_excerpt_keeps_what_helps_to_find_the_fault() {
    for (line, shown) in [
        (r#"  "skills": "../x","#, r#""skills": "../x","#),
        (r#""API": "hunter2",}"#, r#""API": "…",}"#),
        ("description: Use when: x", "description: Use when: x"),
        ("[plugins.\"a@b\"", "[plugins.\"a@b\""),
        ("enabled = tru", "enabled = tru"),
        ("PIN = 1234", "PIN = …"),
        ("name: a\u{1b}b", "name: a\u{fffd}b"),
    ] {
        let diagnostic = Diagnostic::new(codes::JSON_INVALID, "").with_excerpt(line);
        assert_eq!(diagnostic.excerpt(), Some(shown));
    }
}
