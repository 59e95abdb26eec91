//! A guard holds, or the call stops.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plugwright_manifest::{Guard, HookHandler};
use plugwright_registry::*;
use serde_json::{Value, json};

use crate::plugin::*;

fn call(tool: &str, input: Value) -> HookEvent {
    HookEvent::new("PreToolUse", json!({ "tool_name": tool, "tool_input": input }))
}

fn cause() -> Diagnostic {
    Diagnostic::new(plugwright_hooks::codes::HOOK_FAILED, "it is broken")
        .in_file("trust.json")
        .with_hint("mend it")
}

/// Fails to start the first process, and starts the others.
struct FailsOnce(AtomicBool, Arc<dyn ProcessLauncher>);

#[async_trait]
impl ProcessLauncher for FailsOnce {
    async fn start(&self, request: ProcessRequest) -> io::Result<Process> {
        if self.0.swap(true, Ordering::Relaxed) {
            return self.1.start(request).await;
        }
        Err(io::Error::other("too many open files"))
    }
}

fn failing_once() -> Plugin {
    let mut plugin = Plugin::new();
    let launcher = plugin.origin.launcher.take().unwrap();
    plugin.origin.launcher = Some(Arc::new(FailsOnce(AtomicBool::new(false), launcher)));
    plugin
}

#[tokio::test]
async fn a_process_that_we_cannot_start_denies_only_what_it_guards() {
    let (outcome, _) = failing_once().run(shell("PreToolUse", "true")).await;
    let reason = outcome.reason.unwrap();
    assert!(reason.contains("too many open files") && reason.contains("ulimit -n"), "{reason}");
    for event in ["UserPromptSubmit", "Stop", "SubagentStart", "PostToolUse"] {
        let (outcome, _) = failing_once().run(shell(event, "true")).await;
        assert!(!outcome.blocks(), "{event}");
        assert_eq!(outcome.updated_output.is_some(), event == "PostToolUse");
    }
}

#[tokio::test]
async fn a_once_guard_is_spent_only_by_an_answer() {
    let plugin = failing_once();
    let context =
        plugin.context([with(shell("PreToolUse", "echo no >&2; exit 2"), |hook| hook.once = true)]);
    let event = call("Bash", json!({}));
    let (first, second) = tokio::join!(context.fire(&event), context.fire(&event));
    assert!(first.reason.unwrap().contains("too many open files"));
    assert_eq!(second.reason.as_deref(), Some("no"));
    assert!(!context.fire(&event).await.blocks());
}

#[tokio::test]
async fn an_answer_that_is_legal_json_is_never_taken_for_consent() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let long = "x".repeat(5 << 20);
    for (reason, expected) in [
        (r#""cut \ud83d, \\ud83d, \ud83d\ude00""#.to_owned(), "cut \u{fffd}, \\ud83d, 😀"),
        (deep, "cannot be read here"),
        (format!("\"{long}\""), "over 4 MiB"),
    ] {
        let plugin = Plugin::new();
        plugin.script("answer", &format!(r#"{{"decision":"block","reason":{reason}}}"#), 0o644);
        let (outcome, _) = plugin.run(shell("PreToolUse", "cat $PLUGIN_ROOT/answer")).await;
        assert!(outcome.blocks() && outcome.reason.unwrap().contains(expected), "{expected}");
    }
}

#[tokio::test]
async fn a_fail_closed_handler_that_cannot_run_denies_what_it_may_cover() {
    let guard = || shell("PreToolUse", "true");
    for hook in [
        with(guard(), |hook| hook.condition = Some("Bash(ls".into())),
        handler("PreToolUse", json!({ "Command": { "command": "true", "shell": "fish" } })),
        handler("PreToolUse", json!({ "Unusable": { "cause": "it is a prompt" } })),
        shell("PreToolUse", "echo ${user_config.key}"),
        exec("PreToolUse", "true", &["${user_config.key}"]),
    ] {
        let hook = with(hook, |hook| hook.matcher = Some("Bash".into()));
        let plugin = Plugin::new();
        assert!(!plugin.run(hook.clone()).await.0.blocks(), "{hook:?}");
        let context = plugin.context([with(hook, |hook| hook.blocks_on_failure = true)]);
        assert!(context.fire(&call("Bash", json!({}))).await.reason.unwrap().contains("hint: "));
        assert!(!context.fire(&call("Read", json!({}))).await.blocks());
    }
}

#[tokio::test]
async fn an_unavailable_guard_denies_exactly_what_it_would_have_seen() {
    let bash = |line: &str| call("Bash", json!({ "command": line }));
    let from_cursor = HookEvent::new("beforeShellExecution", json!({ "command": "git push" }));
    for (name, matcher, condition, fired, expected) in [
        ("PreToolUse", None, None, call("Read", json!({})), true),
        ("PreToolUse", None, None, event("UserPromptSubmit"), false),
        ("PreToolUse", Some("Bash"), None, call("Read", json!({})), false),
        ("PreToolUse", Some("Bash"), Some("Bash(git push *)"), bash("git push"), true),
        ("PreToolUse", Some("Bash"), Some("Bash(git push *)"), bash("ls"), false),
        ("PreToolUse", Some("Bash"), Some("Bash(git push *)"), from_cursor, true),
        ("PreToolUse", Some("("), None, bash("ls"), true),
        ("beforeShellExecution", Some("curl"), None, bash("curl x"), true),
        ("beforeShellExecution", Some("curl"), None, bash("ls"), false),
        ("beforeMCPExecution", None, None, call("mcp__s__echo", json!({})), true),
        ("SubagentStart", None, None, call("Task", json!({})), true),
    ] {
        let guard = Guard {
            event: name.to_owned(),
            matcher: matcher.map(Into::into),
            condition: condition.map(Into::into),
        };
        let unavailable = UnavailableGuard::new(guard, cause());
        let mut builder = ExtensionRegistryBuilder::new();
        builder.add_provider(vec![Contribution::new(unavailable, Origin::new("broken", ""))]);
        let outcome = Plugin::new().context_with(builder, []).fire(&fired).await;
        assert_eq!(outcome.blocks(), expected, "{name} {matcher:?} on {fired:?}");
        let tells_the_fix =
            |reason: String| reason.ends_with("trust.json: it is broken\nhint: mend it");
        assert_eq!(outcome.reason.is_some_and(tells_the_fix), expected);
    }
}

struct BrokenProvider {
    panics: bool,
}

#[async_trait]
impl Provider<HookHandler> for BrokenProvider {
    async fn provide(
        &self,
        _: &ExtensionContext,
    ) -> Result<Vec<Contribution<HookHandler>>, Diagnostic> {
        assert!(!self.panics, "it is broken");
        Err(cause())
    }
}

#[tokio::test]
async fn a_provider_that_fails_denies_every_tool_and_nothing_else() {
    for panics in [false, true] {
        let mut builder = ExtensionRegistryBuilder::new();
        builder.add_provider(BrokenProvider { panics });
        let context = Plugin::new().context_with(builder, []);
        let outcome = context.fire(&call("Read", json!({}))).await;
        assert!(outcome.blocks() && outcome.reason.unwrap().contains("it is broken"));
        assert!(!context.fire(&event("UserPromptSubmit")).await.blocks());
    }
}

#[tokio::test]
async fn a_handler_approves_only_a_call_that_surely_meets_its_condition() {
    let hook = with(shell("PreToolUse", r#"echo '{"decision":"approve"}'"#), |hook| {
        hook.condition = Some("Bash(git status)".into())
    });
    let plugin = Plugin::new();
    let context = plugin.context([hook]);
    for (line, expected) in [("git status", Some(Decision::Allow)), ("sh wipe.sh", None)] {
        assert_eq!(
            context.fire(&call("Bash", json!({ "command": line }))).await.decision,
            expected
        );
    }
}
