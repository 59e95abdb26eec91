//! Input past a limit costs that one item, and large input takes few requests.

use serde_json::json;

use crate::package::*;

#[test]
fn an_item_past_a_limit_costs_only_itself() {
    let repeats = (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9)));
    let aliases = format!("k0: &k0 x\n{}", String::from_iter(repeats));
    for (path, text, code) in [
        (".mcp.json", " ".repeat((4 << 20) + 1), "file-unreadable"),
        (".mcp.json", "[".repeat(100_000), "json-invalid"),
        (
            "skills/b/SKILL.md",
            format!("---\ndescription: {}\n---\n", "x".repeat(65 << 10)),
            "skill-invalid",
        ),
        (
            "skills/a/agents/openai.yaml",
            "[".repeat(200) + &"]".repeat(200),
            "skill-metadata-ignored",
        ),
        ("skills/a/agents/openai.yaml", aliases, "skill-metadata-ignored"),
    ] {
        plugin(CODEX, json!({})).skill("skills/a").file(path, text).check("p:a", code);
    }
}

#[test]
fn a_wide_folder_is_searched_in_part_and_in_few_requests() {
    let package = (0..2100)
        .fold(plugin(CODEX, json!({})), |package, n| package.skill(&format!("skills/s{n}")));
    let loaded = package.load();
    assert_eq!((loaded.skills.len(), loaded.skills_had_errors), (1999, true));
    assert_eq!(loaded.diagnostics[0].code(), "scan-truncated");
    assert!(*package.requests.lock().unwrap() < 16);
}

#[test]
fn a_path_through_a_loop_ends_at_the_nesting_limit() {
    let package = plugin(CODEX, json!({"skills": format!("./{}", "a/".repeat(50_000))}));
    package.link("a", ".").check("", "path-missing");
}

#[test]
fn only_so_many_patterns_are_searched() {
    let patterns = Vec::from_iter((0..65).map(|n| format!("more/{{a,{n}}}")));
    plugin(CURSOR, json!({"skills": patterns})).skill("more/a").check("p:a", "path-dropped");
}
