//! Hooks that run in the background. Only Claude Code takes their answers.

use std::fs::File;

use serde_json::json;

use crate::rig::network::test_offline;
use crate::rig::{CLAUDE, User};

/// An answer arrives with whichever request comes after it, so the model keeps asking.
const MAX_STEPS: usize = 100;

#[test]
#[ignore = "needs the real agent"]
fn the_answers_of_background_hooks_reach_claude_code() {
    test_offline(|| {
        let user = User::new(&[CLAUDE]);
        let wait = "until [ -e go ]; do sleep 0.1; done";
        let specific =
            json!({ "hookEventName": "UserPromptSubmit", "additionalContext": "LATE_TEXT" });
        let answer = json!({ "hookSpecificOutput": specific });
        user.sandbox.write(user.folder.join("answer"), answer.to_string());
        user.sandbox.write(user.folder.join("reason"), "WAKING_TEXT");
        let handlers = json!([
            { "type": "command", "command": format!("{wait}; cat answer"), "async": true },
            { "type": "command", "command": format!("{wait}; cat reason >&2; exit 2"), "asyncRewake": true },
        ]);
        let hooks = json!({ "hooks": { "UserPromptSubmit": [{ "hooks": handlers }] } });
        user.sandbox.write(user.market.join("alarm/hooks/hooks.json"), hooks.to_string());
        user.write_catalog();
        user.plugwright(&["marketplace", "add", &user.market.to_string_lossy()]);
        user.plugwright(&["add", "alarm", "--trust"]);
        user.plugwright(&["connect", "claude", "--write"]);

        // With a prompt as its argument, Claude Code waits for an `asyncRewake` hook.
        let message = json!({ "type": "user", "message": { "role": "user", "content": "Hello" } });
        user.sandbox.write("messages", format!("{message}\n"));
        let mut claude = user.agent(CLAUDE);
        claude.args([
            "--print",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
        ]);
        claude.stdin(File::open(user.sandbox.path("messages")).unwrap());
        let mut conversation = user.start_command(CLAUDE, &mut claude);
        user.sandbox.write(user.folder.join("go"), "");
        let has_both = (0..MAX_STEPS).any(|_| {
            let request = conversation.shell("sleep 0.2");
            request.contains("LATE_TEXT") && request.contains("WAKING_TEXT")
        });
        assert!(has_both, "{}", conversation.latest.text);
    });
}
