//! `` !`command` `` in a skill.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use plugwright::agent::{Agent, EventKind, Outcome};
use plugwright::registry::Approval;
use plugwright_tests::{Sandbox, hook, sandbox};
use serde_json::{Value, json};

use super::{Conversation, assert_has, builder, install_job, skill_with};

const TOUCH: &str = "Before !`touch ran && echo out` after.";

fn has_run(sandbox: &Sandbox) -> bool {
    sandbox.path("ran").exists()
}

#[tokio::test]
async fn a_trusted_command_is_approved_and_its_output_takes_its_place() {
    let sandbox = sandbox!();
    let body = "A !`echo one` B KEY=!`echo no`\r\n```!\r\necho two >&2\r\ncat ${CLAUDE_SKILL_DIR}/three\r\n```\r\nC !`echo four; exit 3`";
    let text = skill_with("allowed-tools: Bash(echo *)", body);
    install_job(&sandbox, &text, &[("skills/job/three", "!`touch ran` $ARGUMENTS")]);
    let mut conversation = Conversation::start(&sandbox).await;

    let seen = conversation.say("$job").await;
    assert_has(&seen, "A one B KEY=!`echo no`\ntwo\n!`touch ran` $ARGUMENTS\nC [The command");
    assert_has(&seen, "it exited with 3\nfour]");
    assert!(!has_run(&sandbox));
    let asked = conversation.asked.lock().unwrap().clone();
    let flags: Vec<_> = asked.iter().map(|request| request.is_allowed_by_plugin).collect();
    assert_eq!(flags, [true, false, false]);
    assert_eq!((&*asked[0].tool, asked[0].plugin.as_deref()), ("Bash", Some("p@m")));
}

#[tokio::test]
async fn a_denied_command_does_not_run_and_an_edited_one_runs_as_edited() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("allowed-tools: Bash", TOUCH), &[]);
    for (answer, expected) in [
        (Approval::Denied("not today".to_owned()), "was denied: not today] after."),
        (Approval::Edited(json!({ "command": "echo other" })), "Before other\n"),
    ] {
        let mut conversation = Conversation::answering(builder(&sandbox), answer).await;
        assert_has(&conversation.say("$job").await, expected);
        assert!(!has_run(&sandbox));
    }
}

#[tokio::test]
async fn a_guard_stops_a_command_before_anybody_is_asked() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("", TOUCH), &[]);
    let guard =
        hook("PreToolUse", "grep -q '\"Bash\".*touch ran' && echo no touching >&2 && exit 2");
    sandbox.install("guard", &[("hooks/hooks.json", &guard)]);
    sandbox.ok(&["trust", "guard"]);
    let mut conversation = Conversation::start(&sandbox).await;
    assert_has(&conversation.say("$job").await, "no touching");
    assert!(conversation.take_asked().is_empty() && !has_run(&sandbox));
}

#[tokio::test]
async fn a_hook_that_stops_the_turn_at_a_command_is_heard_and_the_model_is_not_asked() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("", TOUCH), &[]);
    let answer = json!({ "continue": false, "stopReason": "enough", "systemMessage": "mind it" });
    let guard = hook("PreToolUse", &format!("echo '{answer}'"));
    sandbox.install("guard", &[("hooks/hooks.json", &guard)]);
    sandbox.ok(&["trust", "guard"]);
    let mut conversation = Conversation::start(&sandbox).await;
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = notices.clone();
    conversation.agent.on_event(move |event| {
        if let EventKind::Notice(notice) = &event.kind {
            heard.lock().unwrap().push(notice.clone());
        }
    });
    let outcome = conversation.agent.run("$job").await.unwrap();
    assert!(
        matches!(&outcome, Outcome::Stopped(reason) if reason.contains("enough")),
        "{outcome:?}"
    );
    assert_eq!(*notices.lock().unwrap(), ["mind it"]);
    assert!(conversation.model.inputs.lock().unwrap().is_empty() && !has_run(&sandbox));
}

#[tokio::test]
async fn a_turn_that_was_saved_while_a_skill_was_read_does_not_run_its_commands_again() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("", "!`echo once >> ran`"), &[]);
    let mut conversation = Conversation::start(&sandbox).await;
    let saver = conversation.agent.saver();
    let saves = Arc::new(Mutex::new(Vec::new()));
    let store = saves.clone();
    conversation.agent.on_event(move |event| {
        if matches!(event.kind, EventKind::CallRunning(_)) {
            store.lock().unwrap().push(saver.save());
        }
    });
    conversation.will_call("skill_read", json!({ "skill": "job" }));
    conversation.say("Do it").await;

    let saved = saves.lock().unwrap().remove(0);
    let host = builder(&sandbox).with_approval(|_| Approval::Once).build().unwrap();
    let model = conversation.model.clone();
    let mut agent = Agent::resume(host.threads(), host.thread_settings(), model, saved).await;
    agent.run("").await.unwrap();
    assert_eq!(sandbox.read("ran"), "once\n");
}

#[test]
fn doctor_names_an_untrusted_plugin_whose_skill_has_a_command() {
    let sandbox = sandbox!();
    sandbox.install("p", &[("skills/job/SKILL.md", &skill_with("", TOUCH))]);
    sandbox.run(&["doctor"]).says("plugwright trust p@m");
}

#[tokio::test]
async fn nothing_runs_of_an_untrusted_a_sandboxed_or_a_standalone_skill() {
    let sandbox = sandbox!();
    let text = skill_with("allowed-tools: Bash", TOUCH);
    sandbox.install("untrusted", &[("skills/job/SKILL.md", &text)]);
    sandbox.install("sandboxed", &[("skills/job/SKILL.md", &text)]);
    sandbox.ok(&["trust", "sandboxed", "--sandbox"]);
    sandbox.write(".claude/skills/own/SKILL.md", &text);
    for message in ["$untrusted:job", "$sandboxed:job", "$own"] {
        let mut conversation = Conversation::start(&sandbox).await;
        conversation.will_call("shell", json!({ "command": "ls" }));
        assert_has(&conversation.say(message).await, TOUCH);
        assert_eq!(conversation.take_asked(), ["ls"], "{message}");
    }
    assert!(!has_run(&sandbox));
    sandbox.ok(&["turn", "$untrusted:job"]).says("plugwright trust untrusted@m");
}

#[tokio::test]
async fn trust_from_a_review_that_showed_no_skill_holds_and_covers_no_more() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("allowed-tools: Bash", TOUCH), &[]);
    // What the last release stored is all but this identity.
    let file = sandbox.home().join("state/trust.json");
    let mut trust: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
    let entries = trust["trusted"]["p@m"].as_array_mut().unwrap();
    entries.retain(|entry| !entry.as_str().unwrap().starts_with("host-parts:"));
    sandbox.write(&file, trust.to_string());

    let plugin = sandbox.manager().installed("p@m").unwrap();
    assert!(plugin.trusted && !plugin.host_parts_trusted);
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.will_call("shell", json!({ "command": "ls" }));
    assert_has(&conversation.say("$job").await, TOUCH);
    assert_eq!(conversation.take_asked(), ["ls"]);

    sandbox.ok(&["trust", "p"]).says("touch ran && echo out").says("An agent built on Plugwright");
    assert_has(&conversation.say("$job").await, "Before out after.");
}

#[tokio::test]
async fn a_command_that_was_written_after_the_review_does_not_run() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("", "!`echo reviewed`"), &[]);
    let mut conversation = Conversation::start(&sandbox).await;
    assert_has(&conversation.say("$job").await, "\nreviewed\n");
    let root = sandbox.manager().installed("p@m").unwrap().root.unwrap();
    let file = root.join("skills/job/SKILL.md");
    std::fs::remove_file(&file).unwrap();
    sandbox.write(file, skill_with("", TOUCH));
    assert_has(&conversation.say("$job").await, "not among the commands that the user has trusted");
    assert!(!has_run(&sandbox));
}

#[tokio::test]
async fn arguments_stay_text_in_every_kind_of_quotes() {
    let sandbox = sandbox!();
    let body = "bare !`printf '<%s>' $ARGUMENTS` double !`printf %s \"<$ARGUMENTS>\"` \
        single !`printf %s '<$ARGUMENTS>'` first !`printf '<%s>' x$0` prose $ARGUMENTS.";
    install_job(&sandbox, &skill_with("", body), &[]);
    for (arguments, bare) in [
        ("main --stat", "<main><--stat>"),
        ("\"two words\" *", "<two words><*>"),
        ("; touch ran", "<;><touch><ran>"),
        ("$(touch ran)", "<$(touch><ran)>"),
        ("!`touch ran`", "<!`touch><ran`>"),
        ("it's; touch ran #\\", "<it's;><touch><ran><#\\>"),
        ("a\"\ntouch ran", "<a\"><touch><ran>"),
    ] {
        let mut conversation = Conversation::start(&sandbox).await;
        conversation.will_call("skill_read", json!({ "skill": "job", "arguments": arguments }));
        let first = bare[1..].split('>').next().unwrap();
        let expected = format!(
            "bare {bare} double <{arguments}> single <{arguments}> first <x{first}> prose {arguments}."
        );
        assert_has(&conversation.say("Go").await, &expected);
        assert!(!has_run(&sandbox), "{arguments}");
    }
    // Guards and the user see plain arguments in their place.
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.say("/job main --stat").await;
    assert_eq!(conversation.take_asked()[0], "printf '<%s>' main --stat");
}

#[tokio::test]
async fn a_command_that_would_read_an_argument_as_code_takes_only_plain_ones() {
    let sandbox = sandbox!();
    let body = "!`eval \"echo $ARGUMENTS\"` !`bash -c 'echo $ARGUMENTS'` !`echo $(($ARGUMENTS))`\n\
        ```!\ncat <<END\n$ARGUMENTS\nEND\n```";
    install_job(&sandbox, &skill_with("", body), &[]);
    let mut conversation = Conversation::start(&sandbox).await;
    assert_has(&conversation.say("/job 1+2").await, "1+2 1+2 3\n1+2");
    conversation.take_asked();
    assert_has(&conversation.say("/job a[$(touch ran)]").await, "could read an argument");
    assert!(conversation.take_asked().is_empty() && !has_run(&sandbox));
}

#[tokio::test]
async fn a_long_result_is_read_on_without_running_again() {
    let sandbox = sandbox!();
    let body = "!`echo x >>ran; yes a | head -c 40000` !`yes b | head -c 9000` The end.";
    install_job(&sandbox, &skill_with("", body), &[]);
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.will_call("skill_read", json!({ "skill": "job" }));
    conversation.will_call("skill_read", json!({ "skill": "job", "offset": 32_000 }));
    let seen = conversation.say("Go").await;
    assert!(
        seen.contains("[10000 more bytes of output are left out.]") && seen.contains("b The end.")
    );
    assert_eq!(sandbox.read("ran"), "x\n");
}

#[tokio::test]
async fn a_model_a_narrowed_thread_a_setting_and_a_preview_each_keep_a_command_from_running() {
    let sandbox = sandbox!();
    install_job(&sandbox, &skill_with("disable-model-invocation: true", TOUCH), &[]);
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.will_call("skill_read", json!({ "skill": "job" }));
    assert_has(&conversation.say("Go").await, TOUCH);

    let only_reading = Arc::new(BTreeSet::from(["skill_read".to_owned()]));
    let narrowed =
        builder(&sandbox).with_thread_defaults(|it| it.allowed_tools = Some(only_reading));
    let mut narrowed = Conversation::answering(narrowed, Approval::Once).await;
    assert_has(&narrowed.say("$job").await, "may not use a shell");

    sandbox.ok(&["turn", "$job"]).says(TOUCH);
    sandbox.configure("[skills]\nrun_commands = false");
    assert_has(&Conversation::start(&sandbox).await.say("$job").await, TOUCH);
    assert!(!has_run(&sandbox));
}
