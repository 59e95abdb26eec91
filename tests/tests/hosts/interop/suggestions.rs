//! More skills than an agent describes to its model, of which one fits the message.

use plugwright_tests::skill;

use crate::rig::{Host, User};

const MESSAGE: &str = "When is high tide in the harbour?";
const DESCRIPTION: &str = "Predicts the tide for any harbour.";
const MARKER: &str = "<skill_suggestions>";

mod the_skill_that_fits_is_named_once_in_a_session {
    test_each_host!(the_skill_that_fits_is_named_once_in_a_session: claude CLAUDE, codex CODEX, copilot COPILOT);
}

fn the_skill_that_fits_is_named_once_in_a_session(host: &'static dyn Host) {
    let user = User::new(&[host]);
    let plugin = user.market.join("sea");
    user.sandbox.write(plugin.join(".claude-plugin/plugin.json"), r#"{"name": "sea"}"#);
    for number in 0..200 {
        let text =
            skill(&format!("Files the papers of office {number}. {}", "It is dull. ".repeat(30)));
        user.sandbox.write(plugin.join(format!("skills/task{number}/SKILL.md")), text);
    }
    user.sandbox
        .write(plugin.join("skills/zz-almanac/SKILL.md"), skill(DESCRIPTION) + "SKILL_BODY");
    user.write_catalog();
    user.plugwright(&["marketplace", "add", &user.market.to_string_lossy()]);
    user.plugwright(&["add", "sea"]);
    user.plugwright(&["connect", host.key(), "--write"]);

    let mut conversation = user.start(host, &host.prompt_arguments(MESSAGE));
    let first = conversation.first.clone();
    assert_eq!(first.count(MARKER), 1);
    let suggestion = first.between(MARKER, "</skill_suggestions>").concat();
    let line = suggestion.lines().find_map(|line| line.strip_suffix(DESCRIPTION));
    let name = line.expect("the skill is suggested").trim_matches(['-', ':', ' ']);
    // The model does as the suggestion says.
    match first.between("Read `", "/NAME/SKILL.md`").last().and_then(|it| it.rsplit('`').next()) {
        Some(folder) => drop(conversation.shell(&format!("cat '{folder}/{name}/SKILL.md'"))),
        None => drop(conversation.load_skill(name)),
    }
    assert!(conversation.finish().contains("SKILL_BODY"));

    let mut arguments = host.prompt_arguments(MESSAGE);
    match host.key() {
        "codex" => drop(arguments.splice(2..2, ["resume".to_owned(), "--last".to_owned()])),
        _ => arguments.insert(0, "--continue".to_owned()),
    }
    let resumed = user.start(host, &arguments).finish();
    assert!(resumed.count(MESSAGE) > first.count(MESSAGE), "the session is resumed");
    assert!(resumed.count(MARKER) <= 1);
}
