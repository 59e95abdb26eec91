use std::time::Duration;

use plugwright_registry::HookEvent;
use serde_json::json;

use crate::plugin::*;

#[tokio::test]
async fn the_time_out_holds_whatever_the_hook_does() {
    let large = HookEvent::new("PreToolUse", json!({ "tool_input": "x".repeat(4 << 20) }));
    for command in ["exec sleep 600", "exec yes", "exec yes >&2", "exec sleep 600 >&- 2>&-"] {
        let plugin = Plugin::new();
        let context = plugin.context([
            with(shell("PreToolUse", command), |hook| {
                hook.timeout = Some(Duration::from_millis(300))
            }),
            shell("PreToolUse", "exit 2"),
        ]);
        assert!(context.fire(&large).await.blocks(), "the other handler keeps its say");
        assert!(reports(&context).starts_with("hook-timed-out"), "{command}");
    }
}

#[tokio::test]
async fn a_hook_is_over_when_it_exits_though_its_child_holds_the_pipes() {
    let plugin = Plugin::new();
    let context = plugin.context([shell(
        "SessionStart",
        "(while [ -d \"$PLUGIN_ROOT\" ]; do sleep 0.05; done) & echo ready",
    )]);
    assert_eq!(context.fire(&event("SessionStart")).await.additional_context, ["ready"]);
    context.registry().shut_down().await;
}

#[tokio::test]
async fn long_output_is_cut_and_that_is_said() {
    let plugin = Plugin::new();
    let (outcome, reports) = plugin.run(shell("SessionStart", "yes é | head -c 9000000")).await;
    assert_eq!(outcome.additional_context[0].chars().count(), 10_000);
    assert!(reports.starts_with("hook-output-cut"));
    assert!(plugin.run(shell("Stop", "yes | head -c 9000000")).await.1.contains("over 4 MiB"));
}

#[tokio::test]
async fn async_handlers_have_no_say_and_are_awaited_at_the_end() {
    let plugin = Plugin::new();
    let hook =
        shell("Stop", "touch started; until [ -e go ]; do sleep 0.02; done; touch done; exit 2");
    let context = plugin.context([with(hook, |hook| hook.is_async = true)]);
    assert!(!context.fire(&event("Stop")).await.blocks());
    plugin.wait_for("started").await;
    std::fs::write(plugin.settings.working_folder.join("go"), "").unwrap();
    context.registry().shut_down().await;
    assert!(plugin.has("done"));
}

#[tokio::test]
async fn async_handlers_are_bounded_in_number_and_ended_with_the_host() {
    let plugin = Plugin::new();
    let context =
        plugin.context([with(exec("Stop", "sleep", &["600"]), |hook| hook.is_async = true)]);
    for count in 1..=33 {
        context.fire(&event("Stop")).await;
        assert_eq!(reports(&context).starts_with("hook-not-started"), count == 33);
    }
    context.registry().shut_down().await;
    context.fire(&event("Stop")).await;
    assert!(reports(&context).starts_with("hook-not-started"));
}
