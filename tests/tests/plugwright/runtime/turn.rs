//! `turn`.

use plugwright_tests::{Sandbox, sandbox, skill};
use serde_json::Value;

use super::support::{each, piped};

fn fragments(turn: &Value, kind: &str) -> Vec<String> {
    let of_kind =
        turn["fragments"].as_array().unwrap().iter().filter(|fragment| fragment["kind"] == kind);
    of_kind.map(|fragment| fragment["text"].as_str().unwrap().to_owned()).collect()
}

fn turn(sandbox: &Sandbox, text: &str, more: &[&str]) -> Value {
    sandbox.ok(&[&["turn", text, "--json", "--context-window", "100000"], more].concat()).json()
}

#[test]
fn far_more_skills_than_fit_stay_within_the_budget_and_within_reach() {
    let sandbox = sandbox!();
    for plugin in 0..10 {
        let file = |task| {
            (
                format!("skills/task{task:02}/SKILL.md"),
                skill(&format!("Handles topic{plugin}x{task}.")),
            )
        };
        let files: Vec<_> = (0..40).map(file).collect();
        sandbox.publish(
            &format!("p{plugin}"),
            "1.0.0",
            &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(),
        );
    }
    sandbox.ok(&["marketplace", "add", "./market"]);
    sandbox.ok(&["add", "--all", "-m", "m"]);

    let first = turn(&sandbox, "Hello", &["--state", "thread.json"]);
    let catalog = fragments(&first, "skills.catalog").concat();
    let listed = catalog.matches(":task").count();
    assert!(catalog.len() <= 2000 * 4 && (10..400).contains(&listed), "{catalog}");
    assert!(
        catalog.contains(&(400 - listed).to_string()) && !catalog.contains("p7:task39"),
        "{catalog}"
    );
    assert!(each(&first["tools"], "name").contains(&"skill_search"));
    sandbox
        .ok(&["tools", "call", "skill_search", "--input", r#"{"query": "topic7x39"}"#])
        .says("p7:task39");

    let second = turn(&sandbox, "Use $p7:task39", &["--state", "thread.json"]);
    assert_eq!(each(&second["fragments"], "kind"), ["skills.selected_skill_instructions"]);
    assert!(fragments(&second, "skills.selected_skill_instructions")[0].contains("Do the task."));
    assert_eq!(fragments(&turn(&sandbox, "Hello", &[]), "skills.catalog").concat(), catalog);
}

#[test]
fn a_skill_under_a_root_arrives_with_its_authority() {
    let sandbox = sandbox!();
    sandbox.write("one/my tools/skills/tidy/SKILL.md", skill("Tidies."));
    sandbox.write("two/my tools/skills/sweep/SKILL.md", skill("Sweeps."));
    let roots = ["--root", "one/my tools", "--root", "two/my tools", "--root", "./one/my tools/"];
    let turn = turn(&sandbox, "$tidy and $sweep", &roots);
    let selected = fragments(&turn, "skills.selected_skill_instructions");
    assert!(selected.len() == 2 && selected.iter().all(|text| text.contains("executor")), "{turn}");
    assert_eq!(turn["diagnostics"], serde_json::json!([]));
}

#[test]
fn a_bad_root_fails_the_command_and_costs_only_itself() {
    let sandbox = sandbox!();
    sandbox.write("good/skills/tidy/SKILL.md", skill("Tidies."));
    sandbox
        .run(&["turn", "Hi", "--root", "absent", "--root", "good"])
        .exits(1)
        .says("does not exist")
        .says("Tidies.");
}

#[test]
fn a_person_sees_each_fragment_with_its_role_and_cost() {
    let sandbox = sandbox!();
    sandbox.install("notes", &[("skills/file/SKILL.md", &(skill("Files a note.") + "\u{1b}[2J"))]);
    let tokens =
        turn(&sandbox, "$file", &[])["fragments"].as_array().unwrap().last().unwrap()["tokens"]
            .clone();
    let run = piped(&sandbox, &["turn", "-"], "\u{feff}$file\r\n")
        .exits(0)
        .says("== skills.catalog (developer, ");
    assert!(
        !run.says(&format!("== skills.selected_skill_instructions (user, {tokens} tokens)"))
            .mentions("\u{1b}")
    );
}

#[test]
fn a_file_that_is_no_state_is_refused_and_left_alone() {
    let sandbox = sandbox!();
    let newer = r#"{"format": 99, "threadId": "t", "worldState": {}}"#;
    for (content, cause) in
        [("my notes", "not valid JSON"), (r#"{"name": "x"}"#, "not the state"), (newer, "newer")]
    {
        sandbox.write("file", content);
        sandbox.run(&["turn", "Hi", "--state", "file"]).exits(1).says(cause);
        assert_eq!(sandbox.read("file"), content);
    }
    sandbox.run(&["turn", "Hi", "--state", "."]).exits(1).says("not a regular file");
    sandbox.write("file", "");
    sandbox.ok(&["turn", "Hi", "--state", "file"]);
    assert!(sandbox.read("file").contains("threadId"));
}
