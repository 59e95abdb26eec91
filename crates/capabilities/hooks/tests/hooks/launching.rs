use std::sync::Arc;

use plugwright_manifest::Dialect;
use serde_json::json;

use crate::plugin::*;

#[tokio::test]
async fn a_root_is_one_word_and_never_code_however_it_is_quoted() {
    let plugin = Plugin::in_folder("my 'plug\"in $HOME $(touch hit) `touch hit` *;\\");
    plugin.script("x.sh", "#!/bin/sh\necho \"ran$#\"\n", 0o755);
    for command in [
        "${CLAUDE_PLUGIN_ROOT}/x.sh",
        "$PLUGIN_ROOT/x.sh",
        "\"${CLAUDE_PLUGIN_ROOT}/x.sh\"",
        "\"${CLAUDE_PLUGIN_ROOT}\"/x.sh",
        "'${CLAUDE_PLUGIN_ROOT}/x.sh'",
        "sh ${CLAUDE_PLUGIN_ROOT:-.}/x.sh\r\n",
        "${UNSET_HERE:-${CLAUDE_PLUGIN_ROOT}}/x.sh",
        "# it's a comment\ncd ${CURSOR_PLUGIN_ROOT} && ./x.sh",
        "echo \"$(${CLAUDE_PLUGIN_ROOT}/x.sh)\"",
        "echo `${CLAUDE_PLUGIN_ROOT}/x.sh`",
        "sh < ${CLAUDE_PLUGIN_ROOT}/x.sh",
        "sh -c '${CLAUDE_PLUGIN_ROOT}/x.sh'",
        "sh -c '\"${CLAUDE_PLUGIN_ROOT}/x.sh\"'",
        "N=x; sh -ec \"'${CLAUDE_PLUGIN_ROOT}/$N.sh'\"",
        "eval \"$CLAUDE_PLUGIN_ROOT/x.sh\"",
        r#"N=x; sh -c "sh -c '${CLAUDE_PLUGIN_ROOT}/$N.sh'""#,
        "./x.sh",
        "A=1 \"./x.sh\"",
    ] {
        for name in ["sh", "bash"] {
            let (outcome, reports) = plugin
                .run(handler(
                    "SessionStart",
                    json!({ "Command": { "command": command, "shell": name } }),
                ))
                .await;
            assert_eq!(outcome.additional_context, ["ran0"], "{command}: {reports}");
            assert!(!plugin.has("hit"), "{command}");
        }
    }
    for program in ["${CLAUDE_PLUGIN_ROOT}/x.sh", "./x.sh"] {
        assert_eq!(
            plugin
                .run(exec("SessionStart", program, &["${PLUGIN_ROOT}"]))
                .await
                .0
                .additional_context,
            ["ran1"]
        );
    }
}

#[tokio::test]
async fn options_reach_arguments_and_variables_but_no_shell_and_no_message() {
    let mut plugin = Plugin::new().with_secret("a $(touch hit)");
    let (refused, _) = plugin.run(exec("PreToolUse", "echo", &["${user_config.api-key}"])).await;
    assert!(refused.reason.unwrap().contains("allow_secrets_in_args"));
    plugin.settings.config["plugins"]["guard@test"]["allow_secrets_in_args"] = json!(true);
    for hook in [
        exec("SessionStart", "echo", &["${user_config.api-key}"]),
        shell("SessionStart", "echo \"$CLAUDE_PLUGIN_OPTION_API_KEY\""),
    ] {
        assert_eq!(plugin.run(hook).await.0.additional_context, ["a $(touch hit)"]);
    }
    assert!(
        plugin
            .run(shell("Stop", "echo ${user_config.api-key}"))
            .await
            .1
            .starts_with("hook-unsupported")
    );
    assert!(
        plugin
            .run(exec("Stop", "echo", &["${user_config.other}"]))
            .await
            .1
            .starts_with("variable-missing")
    );
    assert!(
        plugin
            .run(shell("Stop", "echo \"$CLAUDE_PLUGIN_OPTION_API_KEY\" >&2; exit 1"))
            .await
            .1
            .ends_with("code 1: ***")
    );
    assert!(!plugin.has("hit"));
}

#[tokio::test]
async fn a_program_that_cannot_start_is_named_with_its_cause() {
    let plugin = Plugin::new();
    plugin.script("plain.sh", "#!/bin/sh\n", 0o644);
    plugin.script("windows.sh", "#!/bin/sh\r\n", 0o755);
    for (program, cause) in [
        ("${PLUGIN_ROOT}/plain.sh", "plain.sh` is not executable"),
        ("./plain.sh", "plain.sh` is not executable"),
        ("${PLUGIN_ROOT}/windows.sh", "CRLF"),
        ("${PLUGIN_ROOT}/gone.sh", "gone.sh` does not exist"),
        ("no-such-program-here", "`no-such-program-here` is not on the PATH"),
    ] {
        for hook in [shell("Stop", program), exec("Stop", program, &[])] {
            let (_, reports) = plugin.run(hook).await;
            assert!(
                reports.starts_with("hook-program-unusable") && reports.contains(cause),
                "{reports}"
            );
        }
    }
    let (outcome, reports) = plugin.run(shell("Stop", "sh ${PLUGIN_ROOT}/gone.sh")).await;
    assert!(!outcome.blocks() && reports.contains("does not exist"), "{reports}");
}

#[tokio::test]
async fn hooks_run_in_the_project_unless_they_are_cursors_or_remote() {
    let mut plugin = Plugin::new();
    let (project, root) =
        (plugin.settings.working_folder.display().to_string(), plugin.origin.root.clone());
    let folder = async |plugin: &Plugin| {
        plugin.run(shell("SessionStart", "pwd -P")).await.0.additional_context.concat()
    };
    assert_eq!(folder(&plugin).await, project);
    plugin.origin.dialect = Some(Dialect::Cursor);
    assert_eq!(folder(&plugin).await, root);
    (plugin.origin.dialect, plugin.origin.environment_id) = (None, "box".into());
    assert_eq!(folder(&plugin).await, root);
    assert_eq!(sent(&plugin.run(shell("Stop", ECHO)).await.0)["cwd"], root);
}

#[tokio::test]
async fn the_windows_command_is_for_windows_and_an_unknown_shell_is_skipped() {
    let mut plugin = Plugin::new();
    let both = handler(
        "SessionStart",
        json!({ "Command": { "command": "echo unix", "command_windows": "echo windows" } }),
    );
    assert_eq!(plugin.run(both.clone()).await.0.additional_context, ["unix"]);
    let (_, reports) = plugin
        .run(handler("Stop", json!({ "Command": { "command": "exit 2", "shell": "fish" } })))
        .await;
    assert!(reports.starts_with("hook-unsupported") && reports.contains("fish"));
    (plugin.origin.root, plugin.origin.environment_id) = (r"C:\guard".into(), "box".into());
    assert!(plugin.run(both).await.1.contains("`powershell`"));
}

#[tokio::test]
async fn a_running_hook_holds_its_revision_against_an_update() {
    let mut plugin = Plugin::new();
    let lease = Arc::new(());
    let held = Arc::downgrade(&lease);
    plugin.origin.keep_alive = Some(lease);
    let context = plugin.context([with(shell("Stop", "touch started; exec sleep 600"), |hook| {
        hook.is_async = true
    })]);
    plugin.origin.keep_alive = None;
    context.fire(&event("Stop")).await;
    plugin.wait_for("started").await;
    let registry = context.registry().clone();
    drop(context);
    let while_running = held.strong_count();
    registry.shut_down().await;
    assert_eq!(
        (while_running, held.strong_count()),
        (2, 1),
        "the provider holds one, and the process the other"
    );
}
