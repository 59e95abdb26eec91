//! A real agent's model runs scripts through the gateway.

use serde_json::json;

use crate::rig::network::test_offline;
use crate::rig::{CLAUDE, Reply, User};

const RUN_CODE: &str = "mcp__plugwright__run_code";

#[test]
#[ignore = "needs the real agent"]
fn claude_code_calls_a_tool_from_a_script_and_a_guard_stops_another() {
    test_offline(|| {
        let user = User::new(&[CLAUDE]);
        let plugin = user.market.join("notes");
        let servers =
            json!({ "notes": { "command": env!("CARGO_BIN_EXE_plugwright-test-server") } });
        user.sandbox.write(plugin.join(".mcp.json"), servers.to_string());
        let guard = "if grep -q forbidden; then echo GUARD_SAYS_NO >&2; exit 2; fi";
        user.sandbox
            .write(plugin.join("hooks/hooks.json"), plugwright_tests::hook("PreToolUse", guard));
        user.write_catalog();
        user.plugwright(&["marketplace", "add", &user.market.to_string_lossy()]);
        user.plugwright(&["add", "notes", "--trust"]);
        user.plugwright(&["config", "set", "features.code_mode", "true"]);
        let omitted = "plugins.notes@m.mcp_servers.notes.omit_tools_from";
        user.plugwright(&["config", "set", omitted, "direct,deferred"]);

        let settings = user.plugwright(&["connect", "generic"]).stdout;
        let arguments = ["--print", "Go.", "--mcp-config", &settings, "--allowedTools", RUN_CODE];
        let mut conversation = user.start(CLAUDE, &arguments.map(str::to_owned));
        // Each mark is put together by the script, so that only a result can hold it.
        for (code, mark) in [
            (
                "return declarations('echo a message')",
                "mcp__notes__echo(input: { message?: string })",
            ),
            ("return tools.mcp__notes__echo({ message: 'TOOL' + '_RAN' })", "TOOL_RAN"),
            ("return tools.mcp__notes__echo({ message: 'for' + 'bidden' })", "GUARD_SAYS_NO"),
        ] {
            let request = conversation.reply(Reply::call(RUN_CODE, json!({ "code": code })));
            assert!(request.contains(mark), "{code}");
        }
        conversation.finish();
    });
}
