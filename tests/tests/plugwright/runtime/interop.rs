//! Roots behind Codex's own exec-server.

use plugwright_tests::{Sandbox, hook, sandbox, skill};
use serde_json::json;

use super::support::*;

/// The command line of an exec-server with a home of its own and, where that is allowed, no network.
fn exec_server(sandbox: &Sandbox) -> String {
    let codex = std::env::var("PLUGWRIGHT_CODEX").expect("`cargo xtask interop` sets this");
    let can_unshare = std::process::Command::new("unshare")
        .args(["-n", "true"])
        .output()
        .is_ok_and(|ended| ended.status.success());
    sandbox.write("codex/config.toml", "");
    let (offline, home) = (if can_unshare { "unshare -n" } else { "" }, sandbox.path("codex"));
    format!("{offline} env 'CODEX_HOME={}' '{codex}' exec-server --listen stdio", home.display())
}

#[test]
#[ignore = "needs Codex"]
fn a_root_gives_the_same_through_the_exec_server_as_locally() {
    let sandbox = sandbox!();
    sandbox.write("my root/.claude-plugin/plugin.json", r#"{"name": "far", "version": "1.0.0"}"#);
    sandbox.write("my root/skills/tidy/SKILL.md", skill("Tidies."));
    sandbox.write("my root/skills/bad/SKILL.md", "---\nname: [\n");
    sandbox.write("my root/server.sh", SERVER);
    sandbox.write(
        "my root/.mcp.json",
        json!({ "mcpServers": { "tides": server(&sandbox, "tides", "") } }).to_string(),
    );
    sandbox.write("my root/say.sh", "echo from the root");
    sandbox
        .write("my root/hooks/hooks.json", hook("SessionStart", "sh ${CLAUDE_PLUGIN_ROOT}/say.sh"));
    sandbox.write("loose/skills/sweep/SKILL.md", skill("Sweeps."));
    let (roots, server) =
        (["--root", "my root", "--root", "loose", "--trust"], exec_server(&sandbox));
    for (command, proof) in [
        (vec!["inspect", "my root"], "far:tidy"),
        (vec!["inspect", "loose"], "Sweeps."),
        ([&["turn", "$tidy, $sweep and @far"], &roots[..]].concat(), "Do the task."),
        ([&["tools", "call", "mcp__tides__search"], &roots[..]].concat(), "tides found"),
        ([&["hooks", "run", "SessionStart"], &roots[..]].concat(), "from the root"),
    ] {
        let run =
            |more: &[&str]| sandbox.ok(&[&command, more, &["--json"]].concat()).says(proof).stdout;
        // A selected skill names its environment, and nothing else may differ.
        let remote = run(&["--exec-server", &server]).replace(r#"\"remote\""#, r#"\"local\""#);
        assert_eq!(remote, run(&[]), "{command:?}");
    }
}
