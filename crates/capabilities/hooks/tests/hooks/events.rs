use plugwright_registry::{Contribution, ExtensionRegistryBuilder, HookEvent, ThreadSource};
use serde_json::json;

use crate::plugin::*;

#[tokio::test]
async fn common_members_are_added_unless_the_event_has_them() {
    let mut plugin = Plugin::new();
    plugin.settings.model.name = Some("m".into());
    plugin.settings.source = ThreadSource::sub_agent("parent", 1, Some("reviewer".into()));
    let context = plugin.context([shell("UserPromptSubmit", ECHO)]);
    let outcome = context
        .fire(&HookEvent::new(
            "user_prompt_submit",
            json!({ "prompt": "hi", "permission_mode": "plan" }),
        ))
        .await;
    let expected = json!({
        "prompt": "hi", "permission_mode": "plan", "agent_id": "thread", "agent_type": "reviewer", "session_id": "parent",
        "transcript_path": "", "model": "m", "cwd": plugin.settings.working_folder, "hook_event_name": "UserPromptSubmit",
        "turn_id": "thread-1",
    });
    assert_eq!(sent(&outcome), expected);
}

#[tokio::test]
async fn matchers_use_each_events_own_member() {
    for (name, matcher, fields, expected) in [
        ("SessionStart", "startup|clear", json!({ "source": "clear" }), true),
        ("SessionStart", "startup", json!({ "source": "resume" }), false),
        ("PreCompact", "auto", json!({ "trigger": "auto" }), true),
        ("SubagentStop", "^a:", json!({ "agent_type": "a:b" }), true),
        ("UserPromptExpansion", "^a:b$", json!({ "command_name": "a:b" }), true),
        ("PreToolUse", "Edit", json!({ "tool_name": "NotebookEdit" }), false),
        ("beforeShellExecution", "curl|wget", json!({ "command": "curl -s x" }), true),
        ("Stop", "ignored", json!({}), true),
        ("TideTurned", "ignored", json!({}), true),
    ] {
        let plugin = Plugin::new();
        let context = plugin
            .context([with(shell(name, "touch ran"), |hook| hook.matcher = Some(matcher.into()))]);
        context.fire(&HookEvent::new(name.to_uppercase(), fields)).await;
        assert_eq!(plugin.has("ran"), expected, "{matcher} on {name}");
    }
}

#[tokio::test]
async fn a_hook_is_given_the_name_that_it_matched_on() {
    let mut call = HookEvent::new(
        "PreToolUse",
        json!({ "tool_name": "run", "tool_input": { "command": "ls" } }),
    );
    call.tool_aliases = vec!["Bash".into()];
    for (matcher, condition, expected) in
        [(Some("Bash"), None, "Bash"), (None, None, "run"), (None, Some("Bash(ls)"), "Bash")]
    {
        let hook = with(shell("PreToolUse", ECHO), |hook| {
            (hook.matcher, hook.condition) = (matcher.map(Into::into), condition.map(Into::into))
        });
        assert_eq!(sent(&Plugin::new().context([hook]).fire(&call).await)["tool_name"], expected);
    }
}

#[tokio::test]
async fn once_and_identical_handlers_run_once() {
    let (plugin, other) = (Plugin::new(), Plugin::new());
    let same = shell("SessionStart", "echo same");
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_provider(vec![Contribution::new(same.clone(), other.origin.clone())]);
    let context = plugin.context_with(
        builder,
        [same.clone(), same, with(shell("SessionStart", "echo once"), |hook| hook.once = true)],
    );
    assert_eq!(
        context.fire(&event("SessionStart")).await.additional_context,
        ["same", "same", "once"]
    );
    assert_eq!(
        context.next_turn().fire(&event("SessionStart")).await.additional_context,
        ["same", "same"]
    );
}

#[tokio::test]
async fn an_untrusted_plugins_hooks_never_run() {
    let mut plugin = Plugin::new();
    plugin.origin.is_trusted = false;
    let context = plugin.context([shell("Stop", "touch ran")]);
    assert!(!context.is_intercepted("Stop").await);
    assert!(reports(&context).starts_with("untrusted"));
    context.fire(&event("Stop")).await;
    assert_eq!((plugin.has("ran"), reports(&context).as_str()), (false, ""));
}

#[tokio::test]
async fn only_declared_events_are_heard_and_only_while_hooks_are_on() {
    let mut plugin = Plugin::new();
    let context = plugin.context([shell("Stop", "exit 2")]);
    assert!(context.is_intercepted("stop").await && !context.is_intercepted("PreToolUse").await);
    plugin.settings.config.insert("features".into(), json!({ "hooks": false }));
    assert!(!plugin.run(shell("Stop", "exit 2")).await.0.blocks());
}
