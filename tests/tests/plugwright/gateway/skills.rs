//! Skills, commands and agent roles.

use plugwright_tests::{sandbox, skill};
use serde_json::json;

use super::client::*;

#[test]
fn the_instructions_have_a_bounded_catalog_and_search_has_the_rest() {
    let sandbox = sandbox!();
    let skills = Vec::from_iter(
        (0..400)
            .map(|n| (format!("skills/task-{n}/SKILL.md"), skill(&format!("Handles topic{n}x.")))),
    );
    let mut files =
        Vec::from_iter(skills.iter().map(|(path, text)| (path.as_str(), text.as_str())));
    let servers = server(&sandbox, "tides", &[]);
    files.extend([("skills/task-7/notes.md", "More."), (".mcp.json", &servers)]);
    install(&sandbox, "kit", &files);
    let mut client = Client::start(&sandbox, &[]);
    let instructions = client.initialize("2025-06-18")["instructions"].as_str().unwrap().to_owned();
    ["There are tools for: tides", "- kit:task-0:", "Left out for space"]
        .iter()
        .for_each(|part| assert_has(&instructions, part));
    assert!(instructions.len() <= 4000, "{}", instructions.len());
    for part in ["tool_search", "call_tool", "skill_search", "skill_read", "tides"] {
        assert_has(&instructions[..250], part);
    }

    let found = client.tool("skill_search", json!({ "query": "topic399x" }));
    assert_eq!(found["structuredContent"]["skills"][0]["name"], "kit:task-399");
    assert_has(
        text(&client.tool("skill_read", json!({ "skill": "kit:task-399" }))),
        "Do the task.",
    );
    assert_eq!(
        text(&client.tool("skill_read", json!({ "skill": "kit:task-7", "file": "notes.md" }))),
        "More."
    );
    let outside = json!({ "skill": "kit:task-7", "file": sandbox.home().join("config.toml") });
    assert_eq!(client.tool("skill_read", outside)["isError"], true);
    assert_eq!(starts(&sandbox, "tides").len(), 0);
}

#[test]
fn commands_and_roles_are_prompts() {
    let sandbox = sandbox!();
    sandbox.install(
        "kit",
        &[
            ("commands/review.md", "---\ndescription: Reviews.\nargument-hint: FILE\n---\nReview $ARGUMENTS now.\n"),
            ("agents/review.md", "\u{feff}---\r\nname: review\r\ndescription: A critic.\r\n---\r\nBe strict.\r\nBe fair.\r\n"),
            ("agents/scout.md", "---\nname: scout\ndescription: Looks.\n---\nLook around.\n"),
            ("skills/ship/SKILL.md", "---\ndescription: Ships.\ndisable-model-invocation: true\n---\nShip it.\n"),
            ("skills/plain/SKILL.md", &skill("For the model.")),
        ],
    );
    let mut client = Client::connect(&sandbox, &[]);
    let prompts = client.ask("prompts/list", json!({}))["prompts"].take();
    assert_eq!(names(&prompts), ["kit:review", "kit:review:agent", "kit:scout", "kit:ship"]);
    assert_eq!(
        prompts[0]["arguments"],
        json!([{ "name": "arguments", "description": "FILE", "required": false }])
    );
    for (name, arguments, expected) in [
        ("kit:review", json!({ "arguments": "a.rs b.rs" }), "Review a.rs b.rs now."),
        (
            "kit:review:agent",
            json!({ "task": "Judge it" }),
            "Be strict.\nBe fair.\n\nYour task: Judge it",
        ),
        ("kit:scout", json!(null), "Look around."),
        ("kit:ship", json!({}), "Ship it."),
    ] {
        let prompt = client.ask("prompts/get", json!({ "name": name, "arguments": arguments }));
        assert_eq!(
            prompt["messages"],
            json!([{ "role": "user", "content": { "type": "text", "text": expected } }])
        );
    }
    assert_has(
        client.refusal("prompts/get", json!({ "name": "kit:scoot" })).to_string(),
        "Did you mean `kit:scout`?",
    );
}

#[test]
fn the_project_gives_its_skills_and_the_servers_folder() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    sandbox.write("my app/README", "");
    let mut client = Client::connect(&sandbox, &["--project", "my app"]);
    assert_eq!(
        client.call("notes__env", json!({}))["structuredContent"]["folder"],
        json!(sandbox.path("my app"))
    );
    sandbox.write("my app/.agents/skills/deploy/SKILL.md", skill("Deploys."));
    assert_has(text(&client.tool("skill_read", json!({ "skill": "deploy" }))), "Do the task.");
    sandbox.run(&["serve", "--project", "my app/README"]).exits(2).says("is not a folder");
}

#[test]
fn a_server_s_resources_are_skills_and_one_without_any_is_no_fault() {
    let sandbox = sandbox!();
    let resource = json!([{
        "uri": "skill://desk/refund",
        "name": "refund",
        "description": "Refunds.",
        "mimeType": "mcp/skill",
        "_meta": { "skill_name": "refund", "plugin_name": "desk" },
    }]);
    install_server(&sandbox, "desk", &["--resources", &resource.to_string()]);
    install_server(&sandbox, "plain", &["--resources", "null"]);
    sandbox.configure("[skills]\norchestrator_servers = [\"desk\", \"plain\"]\ntimeout_sec = 80");
    let mut client = Client::start(&sandbox, &[]);
    assert_has(
        client.initialize("2025-06-18").to_string(),
        "desk:refund: Refunds. (orchestrator package: skill://desk/refund)",
    );
    assert_has(
        text(&client.tool("skill_read", json!({ "skill": "desk:refund" }))),
        "text of skill://desk/refund/SKILL.md",
    );
    assert_eq!(log(&sandbox, "serve"), "");
}
