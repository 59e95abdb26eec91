//! What `hooks run` costs a connected agent, as a multiple of `--version`.
//!
//! `PLUGWRIGHT_BENCH_MARKETPLACES` lists folders, as `PATH` does, to use instead of generated
//! plugins. Their plugins stay untrusted. `PLUGWRIGHT_BENCH_BINARY` names another build to measure.

use plugwright_tests::bench::{add_marketplaces, ratio};
use plugwright_tests::{Sandbox, hook, sandbox};

const EVENT: &str = r#"{"tool_name": "Bash", "tool_input": {"command": "ls"}}"#;

fn main() {
    for copies in [1, 10] {
        let sandbox =
            std::env::var_os("PLUGWRIGHT_BENCH_BINARY").map_or_else(|| sandbox!(), Sandbox::new);
        let ids = add_marketplaces(&sandbox, copies);
        let add: Vec<_> = ["add"].into_iter().chain(ids.iter().map(String::as_str)).collect();
        // A real marketplace may have entries that cannot be installed.
        sandbox.run(&add);
        sandbox.install("bell", &[("hooks/hooks.json", &hook("Notification", "true"))]);
        sandbox.ok(&["trust", "bell"]);

        let outcome = sandbox.ok(&["outcome", "--json"]).json();
        let installed = outcome["plugins"].as_array().map_or(0, Vec::len);
        println!("with {installed} plugins");
        for (what, event) in [
            ("an event that no trusted plugin handles (target: at most 2)", "PreToolUse"),
            ("an event with one hook, which starts a shell", "Notification"),
        ] {
            let run = ["hooks", "run", event, "--host", "claude", "--input", EVENT];
            let cost = ratio(sandbox.command(&run), sandbox.command(&["--version"]));
            println!("  {cost:5.2}x --version for {what}");
        }
    }
}
