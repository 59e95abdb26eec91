//! `import` from an agent that is connected.

use plugwright_tests::{sandbox, skill};

use super::{connect_all, install_kitchen};

#[test]
fn what_was_delivered_is_not_taken_for_the_user_s_own() {
    let sandbox = sandbox!();
    install_kitchen(&sandbox, "kitchen");
    connect_all(&sandbox);
    sandbox.write(".claude/skills/mine/SKILL.md", skill("Mine."));
    for agent in ["claude", "codex", "gemini", "cursor"] {
        let run = sandbox.ok(&["import", agent]);
        assert_eq!(run.mentions("the personal skill `mine`"), agent == "claude");
        for part in ["kitchen", "cook", "pantry", "each hook"] {
            assert!(!run.mentions(part), "{agent} names {part}");
        }
    }
}
