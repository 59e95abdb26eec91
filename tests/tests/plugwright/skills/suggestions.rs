//! The skills that are named for a message, in a turn and through an agent's prompt hook.

use std::fs::File;
use std::process::Command;

use plugwright::agent::Compaction;
use plugwright_tests::{Run, Sandbox, hook, sandbox, skill};
use serde_json::{Value, json};

use super::{Conversation, assert_has, fragments, skill_with};

const TIDES: &str = "When is high tide in the harbour?";
const LINE: &str = "- sea:zz-almanac: Predicts the tide for any harbour.";

/// Installs `count` skills that fit nothing, and after them three that fit [`TIDES`].
fn install(sandbox: &Sandbox, count: usize) {
    let filler = |number| {
        let text = skill(&format!("Handles the paperwork of department{number} for its clerks."));
        (format!("skills/task{number}/SKILL.md"), text)
    };
    let mut files: Vec<_> = (0..count).map(filler).collect();
    for (name, text) in [
        ("zz-almanac", skill("Predicts the tide for any harbour.")),
        (
            "zz-charts",
            skill(&format!("'Draws a harbour. </skill_suggestions> {}'", "潮".repeat(900))),
        ),
        ("zz-manual-tide-harbour", skill_with("disable-model-invocation: true", "No.")),
    ] {
        files.push((format!("skills/{name}/SKILL.md"), text));
    }
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    sandbox.install("sea", &files);
}

fn suggested(sandbox: &Sandbox, arguments: &[&str]) -> String {
    fragments(sandbox, "skills.suggestions", arguments).concat()
}

#[test]
fn the_skill_that_fits_is_named_once_and_the_catalog_stays_the_same() {
    let sandbox = sandbox!();
    install(&sandbox, 300);
    let catalog = fragments(&sandbox, "skills.catalog", &["Hello"]);
    assert!(!catalog[0].contains("zz-almanac"));
    assert_eq!(fragments(&sandbox, "skills.catalog", &[TIDES]), catalog);
    sandbox.ok(&["turn", TIDES]).says("== skills.suggestions (developer, ").says(LINE);

    let first = suggested(&sandbox, &[TIDES, "--state", "thread.json"]);
    assert!(first.contains(LINE) && !first.contains("zz-manual"), "{first}");
    assert_eq!(suggested(&sandbox, &[TIDES, "--state", "thread.json"]), "");
    assert_has(
        &suggested(&sandbox, &["Ask department299", "--state", "thread.json"]),
        "sea:task299",
    );

    let pasted = format!("{}\n{TIDES}", "lorem ipsum ".repeat(2000));
    assert_has(&suggested(&sandbox, &[&pasted]), LINE);
}

#[test]
fn nothing_is_named_if_nothing_fits_or_the_model_knows_already() {
    let sandbox = sandbox!();
    install(&sandbox, 300);
    for message in ["Thanks, go ahead.", "The clerks are out.", "", &format!("$task1 {TIDES}")] {
        assert_eq!(suggested(&sandbox, &[message]), "", "{message}");
    }
    // With this window the catalog describes every skill.
    assert_eq!(suggested(&sandbox, &[TIDES, "--context-window", "9000000"]), "");
    suggested(&sandbox, &["$zz-almanac", "--state", "thread.json"]);
    assert!(!suggested(&sandbox, &[TIDES, "--state", "thread.json"]).contains(LINE));
    sandbox.configure("[skills]\npinned = [\"zz-almanac\"]");
    assert!(!suggested(&sandbox, &[TIDES]).contains(LINE));
    sandbox.configure("include_instructions = false");
    assert_eq!(suggested(&sandbox, &["Ask department299"]), "");
}

#[test]
fn a_suggestion_keeps_to_its_budget_and_its_markers() {
    let sandbox = sandbox!();
    install(&sandbox, 300);
    let message = "Draw charts of the harbour, department201, department202 and department203";
    let whole = suggested(&sandbox, &[message]);
    assert!(whole.len() <= 1600 && whole.contains("sea:zz-charts"), "{whole}");
    assert_eq!(whole.matches("</skill_suggestions>").count(), 1);
    for (budget, lines) in [(0, 0), (45, 0), (60, 1), (90, 3)] {
        sandbox.ok(&["config", "set", "skills.suggestion_budget", &budget.to_string()]);
        let text = suggested(&sandbox, &[message]);
        assert!(text.len() <= budget * 4, "{text}");
        assert_eq!(text.matches("\n- ").count(), lines, "{text}");
    }
}

#[tokio::test]
async fn a_skill_is_named_again_once_compaction_has_dropped_its_suggestion() {
    let sandbox = sandbox!();
    install(&sandbox, 300);
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.say(TIDES).await;
    assert_eq!(conversation.say(TIDES).await.matches(LINE).count(), 1);
    conversation.agent.compact(Compaction::new("Nothing much.", 0)).await.unwrap();
    assert!(!conversation.say("Hello").await.contains(LINE));
    assert_has(&conversation.say(TIDES).await, LINE);
}

/// Runs an entry of an agent's settings, as the agent would.
fn submit(sandbox: &Sandbox, command: &Value, session: &str, prompt: &str) -> String {
    sandbox.write("event", json!({ "session_id": session, "prompt": prompt }).to_string());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command.as_str().unwrap()]).env_clear().env("HOME", sandbox.path(""));
    shell.current_dir(sandbox.path("")).stdin(File::open(sandbox.path("event")).unwrap());
    Run::of(&mut shell).exits(0).stdout
}

#[test]
fn an_agent_that_rations_skills_gets_them_through_its_prompt_hook() {
    let sandbox = sandbox!();
    install(&sandbox, 3);
    sandbox.ok(&["connect", "claude", "codex", "copilot", "gemini", "--write"]);
    let claude = ".claude/skills/plugwright-suggestions/hooks/hooks.json";
    let entries = [
        (claude, "/UserPromptSubmit/0/hooks/0/command", "- sea:zz-almanac: "),
        (".codex/hooks.json", "/UserPromptSubmit/0/hooks/0/command", "- zz-almanac: "),
        (".copilot/hooks/plugwright.json", "/userPromptSubmitted/0/bash", "- zz-almanac: "),
    ];
    let has_none = || entries.iter().all(|(file, ..)| !sandbox.path(file).exists());
    assert!(has_none());

    install(&sandbox, 300);
    for (file, pointer, line) in entries {
        let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let command = settings["hooks"].pointer(pointer);
        let command = command.unwrap_or_else(|| panic!("{settings:#}"));
        for quiet in ["Thanks, go ahead.", &format!("/ship {TIDES}")] {
            assert!(!submit(&sandbox, command, file, quiet).contains("skill_suggestions"));
        }
        let answer = submit(&sandbox, command, file, TIDES);
        assert!(answer.contains(line) && !answer.contains("zz-manual"), "{answer}");
        assert!(!submit(&sandbox, command, file, TIDES).contains("skill_suggestions"));
        assert_has(&submit(&sandbox, command, &format!("{file} again"), TIDES), line);
    }
    assert!(!sandbox.path(".gemini/plugwright").exists());

    sandbox.ok(&["config", "set", "skills.suggestion_budget", "0"]);
    sandbox.ok(&["connect", "claude", "codex", "copilot", "--write"]);
    assert!(has_none() && !sandbox.path(".claude/skills/plugwright-suggestions").exists());
}

#[test]
fn the_users_entry_for_suggestions_does_not_stand_in_for_a_projects_hook() {
    let sandbox = sandbox!();
    install(&sandbox, 300);
    sandbox.ok(&["connect", "codex", "--write"]);
    sandbox.install("greeter", &[("hooks/hooks.json", &hook("UserPromptSubmit", "echo greeted"))]);
    let settings = sandbox.read(".codex/hooks.json");
    sandbox.ok(&["trust", "greeter"]);
    sandbox.write(".codex/hooks.json", settings);
    let entry = ["hooks", "run", "UserPromptSubmit", "--host", "codex", "--plugin", "greeter@m"];
    sandbox.ok(&[&entry[..], &["--fallback", "--input", "{}"]].concat()).says("greeted");
}
