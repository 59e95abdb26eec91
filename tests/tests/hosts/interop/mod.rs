//! The tests. The plugins in `fixture` mark their texts with words in capitals, such as
//! `SKILL_BODY`, which a test then looks for in what the model is sent.

/// Declares one test for each agent, which calls `$body` with that agent.
macro_rules! test_each_host {
    ($body:ident) => {
        mod $body {
            test_each_host!($body: claude CLAUDE, codex CODEX, gemini GEMINI, copilot COPILOT, opencode OPENCODE);
        }
    };
    ($body:ident: $($test:ident $host:ident),*) => {$(
        #[test]
        #[ignore = "needs the real agent"]
        fn $test() {
            crate::rig::network::test_offline(|| super::$body(crate::rig::$host));
        }
    )*};
}

mod background;
mod checks;
mod code_mode;
mod parts;
mod projects;
mod sandboxed;
mod suggestions;
mod table;
mod together;
