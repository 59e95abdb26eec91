//! Input past a limit costs that one item, and large input takes few requests.

use plugwright_manifest::{Declarations, limits, syntax};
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

#[test]
fn aliases_are_bounded_for_the_whole_front_matter() {
    // Each entry is valid on its own, and the last line makes the reader take them one by one.
    let levels = (1..5).map(|n| format!("&k{n} [{}]", format!("*k{},", n - 1).repeat(9)));
    let entry = format!("[&k0 x, {}]", Vec::from_iter(levels).join(", "));
    let entries = String::from_iter((0..100).map(|n| format!("key{n}: {entry}\n")));
    let text = format!("---\n{entries}description: a: b\n---\n");
    assert_eq!(contents(&plugin(CODEX, json!({})).file("skills/a/SKILL.md", text).load()), "p:a");

    let fault = syntax::parse_yaml(&format!("key: {entry}"), 0, &mut Vec::new()).unwrap_err();
    assert_eq!(fault.message, "YAML aliases repeat too much");
    let modest = syntax::parse_yaml("a: &x [Read, Write]\nb: *x\nc: *x", 0, &mut Vec::new());
    assert_eq!(modest.unwrap().texts("c").unwrap().unwrap(), ["Read", "Write"]);
}

#[test]
fn json_has_a_limit_on_its_values() {
    let text = format!("[{}[]]", "[],".repeat(limits::JSON_VALUES));
    assert!(syntax::parse_json(&text).unwrap_err().message.contains("2000000 JSON values"));
}

#[test]
fn a_flood_of_one_diagnostic_is_cut_and_hides_no_other() {
    let count = |loaded: &Declarations, code: &str| {
        loaded.diagnostics.iter().filter(|diagnostic| diagnostic.code() == code).count()
    };
    let bad_servers = serde_json::Map::from_iter((0..500).map(|n| (format!("s{n}"), json!({}))));
    let bad_servers = json!({"mcpServers": bad_servers});
    let loaded = plugin(CODEX, json!({})).json(".mcp.json", bad_servers.clone()).load();
    assert_eq!(count(&loaded, "server-invalid"), 100);
    assert!(loaded.diagnostics[99].message().ends_with("are not listed)"));

    let files = Vec::from_iter((0..12).map(|n| format!("./{n}.json")));
    let package = plugin(CODEX, json!({"mcpServers": files})).file("skills/a/SKILL.md", "");
    let loaded = files
        .iter()
        .fold(package, |package, file| package.json(&file[2..], bad_servers.clone()))
        .load();
    assert_eq!((count(&loaded, "server-invalid"), count(&loaded, "skill-invalid")), (1000, 1));
}

#[test]
fn one_file_named_many_times_spends_the_budget_and_the_hooks_still_load() {
    let commands =
        serde_json::Map::from_iter((0..70).map(|n| (format!("c{n}"), json!("./big.md"))));
    let text = format!("---\ndescription: Does.\n---\n{}", "x".repeat((4 << 20) - 100));
    let loaded = plugin(CLAUDE, json!({"commands": commands, "hooks": "./guard.json"}))
        .file("big.md", text)
        .json("guard.json", hook("PreToolUse"))
        .load();
    assert_eq!((loaded.skills.len(), loaded.hooks.len()), (65, 1));
    let [refusal] = &loaded.diagnostics[..] else { panic!("{:?}", loaded.diagnostics) };
    assert!(refusal.message().contains("over the limit of 256 MiB"), "{refusal}");
}
