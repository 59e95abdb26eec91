//! Skills, commands and agent roles: where they are found, and their front matter.

use plugwright_manifest::{Discovery, SkillKind};
use serde_json::json;

use crate::package::*;

const FILE: &str = "skills/a/SKILL.md";

#[test]
fn front_matter_loads_as_people_type_it() {
    for (text, description) in [
        ("\u{feff}---\ndescription: Plain.\n---\n", "Plain."),
        ("\n\n--- \r\ndescription: >\r\n  Two\r\n  lines.\r\n---\r\n", "Two lines."),
        ("---\rdescription: Old Mac.\r---\r", "Old Mac."),
        ("---\ndescription: Use when: x\nargument-hint: [a] [b]\n---", "Use when: x"),
        ("---\ndescription: [beta]\n---\n", "[beta]"),
        ("---\ndescription: {{x}} y\n---\n", "{{x}} y"),
        ("---\ndescription: *Bold* start\n---\n", "*Bold* start"),
        ("---\ndescription: `code` first\n---\n", "`code` first"),
        ("---\ndescription: 'It's fine'\n---\n", "It's fine"),
        ("---\ndescription: \"a\\tb\"\nlicense: y: z\n---\n", "a b"),
        ("---\ndescription: |\n\tTabbed\n\ttext\n---\n", "Tabbed text"),
        ("---\ndescription: Reviews PR #12 well\n---\n", "Reviews PR #12 well"),
        ("---\ndescription: #1 choice\n---\n", "#1 choice"),
        ("---\ndescription: Posts to\n  #general now\n# Remark\n---\n", "Posts to #general now"),
        ("---\ndescription: \"Quoted # text\" # remark\n---\n", "Quoted # text"),
        ("---\ndescription: !important thing\n---\n", "!important thing"),
        ("---\ndescription: &more text\n---\n", "&more text"),
        ("---\ndescription: \"Tidy\" or \"clean\"\n---\n", "\"Tidy\" or \"clean\""),
        ("---\ndescription: \"Say \"hi\" now\"\n---\n", "Say \"hi\" now"),
        (
            "---\ndescription: As in\nuser: a\nassistant: b\nuser: c\n---\n",
            "As in user: a assistant: b user: c",
        ),
        ("---\ndescription: Runs\nand on\n---\n", "Runs and on"),
        ("---\nname:a\ndescription:Tight\n---\n", "Tight"),
        ("---\nname:\nDescription: 1.10\n---\n", "1.10"),
    ] {
        for manifest in [CODEX, CLAUDE, CURSOR] {
            let loaded = plugin(manifest, json!({})).file(FILE, text).check("p:a", "");
            assert_eq!(loaded.skills[0].description, description, "{text:?}");
        }
    }
}

#[test]
fn front_matter_that_may_be_misread_gets_a_warning() {
    for (manifest, lines, description) in [
        (CLAUDE, "description: Counts # of lines", "Counts"),
        (CLAUDE, "description: Does.\nmetadata:\n  a: b: c\n  d: e", "Does."),
        (PORTABLE, "description: Reviews PR #12", "Reviews PR"),
    ] {
        let package =
            plugin(manifest, json!({})).file(FILE, format!("---\nname: a\n{lines}\n---\n"));
        assert_eq!(
            package.check("p:a", "front-matter-ambiguous").skills[0].description,
            description
        );
    }
}

#[test]
fn example_dialogue_belongs_to_the_description_but_hides_no_key() {
    let example = "<example>\nContext: A mess\nDaisy: \"Tidy\"\nassistant: \"Yes.\"\n</example>\n";
    let text = format!(
        "---\ndescription: Tidies. Examples:\n\n{example}\n{example}<example>\ntools: Read\n---\n"
    );
    let loaded = plugin(CLAUDE, json!({})).file("agents/a.md", text).check("agent=p:a", "");
    let example = example.trim().replace('\n', " ");
    assert_eq!(
        loaded.agents[0].description,
        format!("Tidies. Examples: {example} {example} <example>")
    );
    assert_eq!(loaded.agents[0].tools.as_deref().unwrap(), ["Read"]);
}

#[test]
fn a_nested_skill_loads_in_claude_code_once_the_manifest_names_it() {
    let with = |fields| plugin(CLAUDE, fields).skill("skills/a").skill("skills/a/inner");
    with(json!({})).check("p:a", "file-unused");
    with(json!({ "skills": "./skills/a/inner" })).check("p:a p:inner", "");
}

#[test]
fn a_bad_skill_costs_only_itself() {
    let long_name = format!("---\nname: {}\ndescription: d\n---\n", "n".repeat(65));
    let long_description = format!("---\nname: a\ndescription: {}\n---\n", "é".repeat(1025));
    for (manifest, text) in [
        (CODEX, "No front matter."),
        (CODEX, "---\nname: a\n"),
        (CODEX, "---\nname: a\n---\nBody."),
        (CODEX, &long_name),
        (CLAUDE, ""),
        (CLAUDE, "-\0-\0-\0\n\0"),
        (PORTABLE, "---\nname: other\ndescription: d\n---\n"),
        (PORTABLE, "---\nname: a\ndescription: Use when: x\n---\n"),
        (PORTABLE, &long_description),
    ] {
        let loaded = plugin(manifest, json!({}))
            .file(FILE, text)
            .skill("skills/b")
            .check("p:b", "skill-invalid");
        assert!(loaded.skills_had_errors && loaded.diagnostics[0].path() == Some(FILE), "{text}");
    }
    plugin(CLAUDE, json!({})).file(FILE, long_name).check(&format!("p:{}", "n".repeat(65)), "");
}

#[test]
fn claude_describes_a_skill_by_its_first_paragraph() {
    let loaded = plugin(CLAUDE, json!({}))
        .file("SKILL.md", "# Title\n\nOne\ntwo.\n\nThree.")
        .check("p:p", "");
    assert_eq!(loaded.skills[0].description, "One two.");
}

#[test]
fn the_search_goes_six_levels_down_but_one_in_agent_plugins() {
    let folders =
        ["a", "a/inner", "a/node_modules/n", "1/2/3/4/5/six", "1/2/3/4/5/6/seven", ".hidden/h"];
    for (manifest, expected, codes) in [
        (CODEX, "p:a p:inner p:six", ""),
        (CLAUDE, "p:a p:six", "file-unused"),
        (PORTABLE, "p:a", ""),
    ] {
        let add = |package: Package, folder| package.skill(&format!("skills/{folder}"));
        folders.into_iter().fold(plugin(manifest, json!({})), add).check(expected, codes);
    }
}

#[test]
fn links_are_followed_once_and_never_outwards() {
    let package = || plugin(CODEX, json!({})).skill("skills/a");
    package().link("skills/a/again", "skills").check("p:a", "");
    package().skill("common/b").link("skills/b", "common/b").check("p:a p:b", "");
    package().link("skills/out", "..").check("p:a", "link-outside-root");
}

#[test]
fn of_one_name_the_first_skill_by_path_stays() {
    let package = plugin(CODEX, json!({})).skill("skills/y/a").skill("skills/x/a");
    let loaded = package.file("commands/a.md", "Does.").check("p:a", "name-taken command-shadowed");
    assert_eq!(loaded.skills[0].path.as_str(), "skills/x/a/SKILL.md");
}

#[test]
fn files_that_look_like_skills_are_named() {
    for path in [
        "skills/a.md",
        "skills/a/SKILLS.md",
        "skills/a/SKILL.md.txt",
        "SKILL.md",
        "commands/README.md",
    ] {
        let loaded = plugin(CODEX, json!({})).file(path, "Text.").check("", "file-unused");
        assert_eq!(loaded.diagnostics[0].path(), Some(path));
    }
}

#[test]
fn commands_are_named_by_their_path_or_their_key() {
    let package = plugin(CLAUDE, json!({})).file("commands/git/push.md", "Pushes.");
    let loaded = package.file("commands/readme.md", "Writes one.").check("p:git:push p:readme", "");
    assert_eq!(loaded.skills[0].kind, SkillKind::Command);

    let map = json!({"a": {"content": "Inline."}, "b": {"source": "./x.md", "argumentHint": "[n]"}, "c": {"source": "../x.md"}});
    let loaded = plugin(CLAUDE, json!({"commands": map}))
        .file("x.md", "Filed.")
        .check("p:a p:b", "path-dropped");
    assert_eq!(loaded.skills[0].inline_body.as_deref(), Some("Inline."));
    assert_eq!(loaded.skills[1].argument_hint.as_deref(), Some("[n]"));
}

#[test]
fn codex_metadata_applies_and_a_broken_file_is_ignored() {
    let with = |yaml: &str| {
        plugin(CODEX, json!({})).skill("skills/a").file("skills/a/agents/openai.yaml", yaml)
    };
    let loaded =
        with("policy:\n  allow_implicit_invocation: false\n  products: [CODEX]").check("p:a", "");
    let skill = &loaded.skills[0];
    assert!(!skill.allows_implicit_use);
    assert_eq!(
        [None, Some("codex"), Some("atlas")].map(|name| skill.is_for_product(name)),
        [true, true, false]
    );
    for broken in ["policy: [", &" ".repeat(5 << 20)] {
        assert!(!with(broken).check("p:a", "skill-metadata-ignored").skills_had_errors);
    }
}

#[test]
fn agent_roles_keep_their_restrictions() {
    let text = "---\nname: r\ndescription: d\ntools: Read, Bash(git log *)\nmodel: inherit\npermissionMode: x\n---\n";
    let loaded = plugin(CLAUDE, json!({}))
        .file("agents/team/x.md", text)
        .check("agent=p:team:r", "feature-unsupported");
    assert_eq!(loaded.agents[0].tools.as_deref().unwrap(), ["Read", "Bash(git log *)"]);
    assert_eq!(loaded.agents[0].model, None);
    plugin(CLAUDE, json!({}))
        .file("agents/x.md", "---\ntools: {a: b}\n---\nText.")
        .check("", "agent-invalid");
}

#[test]
fn standalone_skills_have_no_namespace() {
    let folder = Package::default().skill("a").skill("deep/b");
    assert_eq!(contents(&ready(Discovery::new("folder").standalone_skills(&folder))), "a b");
}

#[test]
fn a_skill_that_links_put_under_two_roots_is_one_skill() {
    plugin(CLAUDE, json!({"skills": "./more"}))
        .skill("skills/a")
        .link("more/a", "skills/a")
        .check("p:a", "");
}

#[test]
fn a_plugin_among_standalone_skills_keeps_its_namespace() {
    let text = "---\ndescription: Does.\n---\nText.";
    let folder = Package::default()
        .file("review/SKILL.md", text)
        .file("one/.claude-plugin/plugin.json", "\u{feff}{\"name\": \"tides\"}")
        .file("one/skills/review/SKILL.md", text)
        .file("two/.codex-plugin/plugin.json", "{}")
        .file("two/skills/review/SKILL.md", text)
        .file("broken/.claude-plugin/plugin.json", "{")
        .file("broken/skills/mend/SKILL.md", text);
    let found = ready(Discovery::new("folder").standalone_skills(&folder));
    assert_eq!(contents(&found), "mend review tides:review two:review");
    let problems: Vec<_> = found.diagnostics.iter().map(|it| (it.code(), it.path())).collect();
    assert_eq!(problems, [("field-ignored", Some("broken"))]);
}

#[test]
fn the_onboarding_skill_loads_once_wherever_it_lies() {
    let text = "---\ndescription: Does.\n---\nText.";
    let naming = |path: &str| {
        plugin(CODEX, json!({ "extensions": { "com.openai": { "onboardingSkill": path } } }))
            .file("skills/a/SKILL.md", text)
            .file("intro/SKILL.md", text)
    };
    for (path, loads, onboarding) in [
        ("./skills/a/SKILL.md", "p:a", "p:a"),
        ("Skills/A/skill.md", "p:a", "p:a"),
        ("intro/SKILL.md", "p:a p:intro", "p:intro"),
        ("./intro", "p:a p:intro", "p:intro"),
    ] {
        naming(path).check(loads, "");
        let found = naming(path).load();
        let marked = found.skills.iter().filter(|skill| skill.is_onboarding);
        assert_eq!(marked.map(|skill| &*skill.name).collect::<Vec<_>>(), [onboarding], "{path}");
    }
}
