//! One home, all five agents running at once, and plugins that change under them.

use std::path::PathBuf;

use plugwright_tests::hook;
use serde_json::json;

use super::checks::Checks;
use crate::rig::network::test_offline;
use crate::rig::{CLAUDE, CODEX, Conversation, GEMINI, HOSTS, User};

/// `workshop` and `garage` each have a server called `shed`.
const SERVERS: usize = 2;
const OWN_SKILL: &str = "---\nname: sand\ndescription: The person's own.\n---\n\nOWN_BODY\n";
const SKILL_ROOTS: [&str; 2] = [".agents/skills", ".claude/skills"];

/// A conversation that has loaded the skill of `workshop`.
struct Running<'a> {
    conversation: Conversation<'a>,
    script: PathBuf,
}

#[test]
#[ignore = "needs the real agents"]
fn five_agents_share_a_home_through_an_update_and_a_rollback() {
    test_offline(|| {
        let user = User::new(&HOSTS);
        let mut checks = Checks::default();
        install(&user);

        checks.stage = "at the start";
        let mut running = start_all(&user, "OWN_FILE_1", &mut checks);
        for Running { conversation, .. } in &mut running {
            check_neighbours(conversation, &mut checks);
        }

        checks.stage = "under an update";
        let workshop = user.market.join("workshop");
        user.replace(&workshop.join(".claude-plugin/plugin.json"), "1.0.0", "2.0.0");
        user.replace(&workshop.join("skills/measure/references/length.txt"), "_1", "_2");
        user.plugwright(&["update", "--trust"]);
        user.plugwright(&["gc"]);
        finish_all(running, &mut checks);

        checks.stage = "after the update";
        let running = start_all(&user, "OWN_FILE_2", &mut checks);

        checks.stage = "under a rollback";
        user.plugwright(&["rollback", "workshop"]);
        user.plugwright(&["trust", "workshop"]);
        finish_all(running, &mut checks);

        checks.stage = "after the rollback";
        // The two that leave share a folder of skills with two that stay.
        user.plugwright(&["disconnect", "copilot", "opencode"]);
        for host in [CLAUDE, CODEX, GEMINI] {
            start(user.talk_to(host), "OWN_FILE_1", &mut checks).conversation.finish();
        }

        assert!(!user.home.join("visitor-ran").exists(), "an untrusted plugin ran");
        for root in SKILL_ROOTS {
            assert_eq!(user.sandbox.read(user.home.join(root).join("sand/SKILL.md")), OWN_SKILL);
        }
        checks.assert_all_passed();
    });
}

/// Beside `workshop` there are `garage`, which takes the same names, `mentor`, which has a
/// manifest for each host, `visitor`, which is not trusted, and a skill of the person's own.
fn install(user: &User) {
    for root in SKILL_ROOTS {
        user.sandbox.write(user.home.join(root).join("sand/SKILL.md"), OWN_SKILL);
    }
    let write = |path: &str, text: &str| user.sandbox.write(user.market.join(path), text);
    let servers = |command: &str, arguments: &[&str]| {
        json!({ "mcpServers": { "shed": { "command": command, "args": arguments } } }).to_string()
    };
    for name in ["garage", "visitor"] {
        let manifest = json!({ "name": name, "version": "1.0.0" });
        write(&format!("{name}/.claude-plugin/plugin.json"), &manifest.to_string());
    }
    let server = User::fixture("workshop/server.mjs");
    write("garage/.mcp.json", &servers("node", &[&server.to_string_lossy()]));
    write("garage/skills/measure/SKILL.md", "---\ndescription: Measures a car.\n---\nGARAGE_BODY");
    let trace = user.home.join("visitor-ran");
    write("visitor/.mcp.json", &servers("touch", &[&trace.to_string_lossy()]));
    let touch = format!("touch '{}'", trace.display());
    write("visitor/hooks/hooks.json", &hook("SessionStart", &touch));
    write(
        "visitor/skills/peek/SKILL.md",
        &format!("---\ndescription: Peeks.\nallowed-tools: Bash\n---\nVISITOR_BODY !`{touch}`\n"),
    );
    user.publish(&["workshop", "signs", "mentor"]);

    user.plugwright(&["marketplace", "add", &user.market.to_string_lossy()]);
    user.plugwright(&["add", "workshop", "signs", "garage", "mentor", "--trust"]);
    user.plugwright(&["add", "visitor"]);
    for host in HOSTS {
        user.plugwright(&["connect", host.key(), "--write"]);
    }
}

fn start_all<'a>(user: &'a User, version: &str, checks: &mut Checks) -> Vec<Running<'a>> {
    HOSTS.iter().map(|host| start(user.talk_to(*host), version, checks)).collect()
}

/// Loads both skills called `measure`, and checks which version of `workshop` has arrived.
fn start<'a>(
    mut conversation: Conversation<'a>,
    version: &str,
    checks: &mut Checks,
) -> Running<'a> {
    let mut script = PathBuf::new();
    for name in conversation.skills_ending("measure") {
        let candidate = conversation.load_skill(&name).join("scripts/measure.sh");
        if candidate.exists() {
            script = candidate;
        }
    }
    for body in ["SKILL_BODY", "GARAGE_BODY"] {
        checks.equal(&conversation, body, conversation.latest.count(body), 1);
    }
    let has_version = conversation.shell_shows(&format!("'{}'", script.display()), version);
    checks.equal(&conversation, version, has_version, true);
    Running { conversation, script }
}

/// Checks what the plugins beside `workshop` bring.
fn check_neighbours(conversation: &mut Conversation, checks: &mut Checks) {
    checks.equal(conversation, "MENTOR_TEXT", conversation.first.count("MENTOR_TEXT"), 1);
    let is_codex = conversation.host.key() == CODEX.key();
    let own_skill = if is_codex { "advise-codex" } else { "advise" };
    let copies = conversation.skills_ending(own_skill).len();
    checks.equal(conversation, "skills of the host's own manifest", copies, 1);

    for name in [conversation.skills_ending("sand"), conversation.skills_ending("peek")].concat() {
        conversation.load_skill(&name);
    }
    for body in ["OWN_BODY", "Sand along the grain", "VISITOR_BODY"] {
        checks.equal(conversation, body, conversation.latest.count(body), 1);
    }
}

/// Checks that what each conversation was given at its start still works.
fn finish_all(running: Vec<Running>, checks: &mut Checks) {
    for Running { mut conversation, script } in running {
        let is_run = conversation.shell_shows(&format!("'{}'", script.display()), "SHARED_FILE");
        checks.equal(&conversation, "the script runs", is_run, true);
        checks.workshop_works(&mut conversation, SERVERS);
        conversation.finish();
    }
}
