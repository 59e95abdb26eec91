//! `context: fork`.

use plugwright_tests::sandbox;
use serde_json::json;

use super::{Conversation, assert_has, install_job, skill_with};

#[tokio::test]
async fn a_forked_skill_runs_apart_with_its_role_its_commands_and_its_grants() {
    let sandbox = sandbox!();
    let front_matter = "context: fork\nagent: digger\nallowed-tools: Bash(ls)";
    let text = skill_with(front_matter, "Dig into $ARGUMENTS at !`echo noon`, as $job says.");
    let role = "---\ndescription: Digs.\n---\nYou dig.";
    let other = skill_with("", "An earlier topic.");
    install_job(&sandbox, &text, &[("agents/digger.md", role), ("skills/other/SKILL.md", &other)]);
    let mut conversation = Conversation::start(&sandbox).await;
    conversation.say("$other").await;

    conversation.will_call("shell", json!({ "command": "ls" }));
    let parent = conversation.say("/job the logs").await;
    assert_eq!(parent.matches("The answer of /root/p_job_1.").count(), 1, "{parent}");
    assert!(!parent.contains("Dig into"), "{parent}");
    assert_eq!(conversation.take_asked(), ["echo noon"]);
    let inputs = conversation.model.inputs.lock().unwrap().clone();
    let agents: Vec<_> = inputs.iter().map(|(agent, _)| agent.as_str()).collect();
    assert_eq!(agents, ["/root", "/root/p_job_1", "/root/p_job_1", "/root"]);
    let child = &inputs[1].1;
    assert_has(child, "Dig into the logs at noon");
    assert_has(child, "You dig.");
    assert!(!child.contains("An earlier topic."), "{child}");

    conversation.will_call("skill_read", json!({ "skill": "job", "arguments": "the rest" }));
    assert_has(&conversation.say("Go on").await, "The answer of /root/p_job_2.");
}

#[tokio::test]
async fn a_fork_needs_neither_trust_nor_a_known_role_but_it_needs_subagents() {
    let sandbox = sandbox!();
    sandbox
        .write(".claude/skills/own/SKILL.md", skill_with("context: fork\nagent: Explore", "Dig."));
    let seen = Conversation::start(&sandbox).await.say("$own").await;
    assert!(seen.contains("The answer of /root/own_1.") && !seen.contains("Dig."), "{seen}");

    sandbox.configure("[features]\nagents = false");
    assert_has(&Conversation::start(&sandbox).await.say("$own").await, "Dig.");
}
