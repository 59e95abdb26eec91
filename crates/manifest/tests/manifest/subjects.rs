//! What a diagnostic is about, apart from its wording.

use plugwright_manifest::{Diagnostic, Subject};
use serde_json::json;

use crate::package::{CODEX, plugin};

fn diagnostics_of_broken_parts() -> Vec<Diagnostic> {
    let fields = json!({
        "commands": {"deploy": {}},
        "mcpServers": {"notes": {}},
        "hooks": {"pre_tool_use": [{"type": "command"}]},
    });
    let package = plugin(CODEX, fields).json(".app.json", json!({"apps": {"mail": {}}}));
    package.file("skills/bare/SKILL.md", "Text.").load().diagnostics
}

#[test]
fn a_skipped_part_is_the_subject_of_its_diagnostic() {
    let diagnostics = diagnostics_of_broken_parts();
    for subject in [
        Subject::Skill("deploy".into()),
        Subject::Server("notes".into()),
        Subject::App("mail".into()),
        Subject::HookEvent("PreToolUse".into()),
    ] {
        let is_named = |diagnostic: &Diagnostic| diagnostic.subject() == Some(&subject);
        assert!(diagnostics.iter().any(is_named), "{subject:?} in {diagnostics:#?}");
    }
    assert!(diagnostics.iter().any(|diagnostic| diagnostic.cause() == "it has no front matter"));
}

#[test]
fn a_cache_keeps_subjects_and_causes() {
    let diagnostics = diagnostics_of_broken_parts();
    let cached = postcard::to_stdvec(&diagnostics).unwrap();
    assert_eq!(postcard::from_bytes::<Vec<Diagnostic>>(&cached).unwrap(), diagnostics);
}

#[test]
fn json_has_neither_subject_nor_cause() {
    for diagnostic in diagnostics_of_broken_parts() {
        let json = json!(diagnostic);
        let mut keys: Vec<_> = json.as_object().unwrap().keys().collect();
        keys.sort();
        assert_eq!(keys, ["code", "excerpt", "hint", "line", "message", "path", "severity"]);
    }
}
