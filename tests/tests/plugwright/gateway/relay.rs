//! What the whole gateway passes on besides tools.

use plugwright_tests::{hook, sandbox};
use serde_json::{Value, json};

use super::client::*;
use super::fixture::*;

fn read(client: &mut Client, uri: &Value) -> String {
    let result = client.ask("resources/read", json!({ "uri": uri }));
    assert_eq!(result["contents"][0]["uri"], *uri);
    result["contents"][0]["text"].as_str().unwrap().to_owned()
}

#[test]
fn resources_of_one_uri_lead_to_their_own_servers() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "east");
    install_fixture(&sandbox, "west");
    let mut client = Client::connect(&sandbox, &[]);
    let resources = client.ask("resources/list", json!({}))["resources"].take();
    assert_eq!(resources[0]["uri"], "test://static-text");
    assert_eq!(read(&mut client, &resources[0]["uri"]), "Text of east.");
    assert_eq!(read(&mut client, &resources[3]["uri"]), "Text of west.");

    let templates = client.ask("resources/templates/list", json!({}))["resourceTemplates"].take();
    for (position, server) in ["east", "west"].into_iter().enumerate() {
        let template = templates[position]["uriTemplate"].as_str().unwrap();
        assert_eq!(
            read(&mut client, &template.replace("{id}", "7").into()),
            format!("Data 7 of {server}.")
        );
        let reference = json!({ "ref": { "type": "ref/resource", "uri": template } });
        let completed = client.ask("completion/complete", reference);
        assert_eq!(completed["completion"]["values"][0], format!("{server} template"));
        let link = client.call(&format!("{server}__link"), json!({}))["content"][0]["uri"].take();
        assert_eq!(read(&mut client, &link), format!("Linked by {server}."));
    }
    assert_eq!(client.refusal("resources/read", json!({ "uri": "other://a" }))["code"], -32002);

    let watched = json!({ "uri": resources[5]["uri"] });
    client.ask("resources/subscribe", watched.clone());
    client.call("west__touch", json!({}));
    assert_eq!(client.notification("resources/updated"), watched);
    assert_eq!(client.ask("resources/unsubscribe", watched), json!({}));
}

#[test]
fn prompts_skills_and_instructions_of_a_server_arrive() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let mut client = Client::connect(&sandbox, &[]);
    assert_eq!(client.ask("prompts/list", json!({}))["prompts"], json!([]));
    assert_eq!(
        client.search("inspect")["instructions"]["tides"],
        "Read the tide table before you sail."
    );
    client.notification("prompts/list_changed");
    let name = "tides__test_prompt_with_arguments";
    assert!(names(&client.ask("prompts/list", json!({}))["prompts"]).contains(&name.to_owned()));
    let prompt = client.ask("prompts/get", json!({ "name": name, "arguments": { "arg1": "ebb" } }));
    assert_has(prompt["messages"].to_string(), "ebb");
    let completed =
        client.ask("completion/complete", json!({ "ref": { "type": "ref/prompt", "name": name } }));
    assert_eq!(completed["completion"]["values"][0], "tides test_prompt_with_arguments");

    let skill = client.ask("skills/list", json!({}))["skills"][0].take();
    assert_eq!(client.ask("skills/get", json!({ "uri": skill["uri"] }))["skill"], skill);
    assert_eq!(read(&mut client, &skill["uri"]), "Tie up at both ends.");

    let introduction = Client::start(&sandbox, &["--expose", "all"]).initialize("2025-11-25");
    assert_has(introduction["instructions"].to_string(), "Read the tide table");
}

#[test]
fn logs_follow_the_client_s_level() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let mut client = Client::connect(&sandbox, &[]);
    client.ask("logging/setLevel", json!({ "level": "warning" }));
    client.call("tides__test_tool_with_logging", json!({}));
    let levels = Vec::from_iter(client.unread.iter().map(|message| &message["params"]["level"]));
    assert_eq!(levels, ["warning", "error"]);
}

#[test]
fn a_server_s_questions_reach_a_client_that_can_answer_them() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let mut client = Client::start(&sandbox, &[]);
    client.initialize_with(json!({ "elicitation": {}, "sampling": {}, "roots": {} }));
    let id = client
        .send("tools/call", json!({ "name": "tides__test_input_required_result_multiple_inputs" }));
    client.answer("roots/list", json!({ "roots": [{ "uri": "file:///harbour" }] }));
    let question = client.answer("elicitation/create", accept(json!({ "name": "Ada" })));
    assert_eq!(question["message"], "Who is there?");
    let sample =
        json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Ahoy" } });
    client.answer("sampling/createMessage", sample);
    let answers = text(&client.reply(id)["result"]);
    for part in ["Ada", "Ahoy", "file:///harbour"] {
        assert_has(&answers, part);
    }

    let mut plain = Client::connect(&sandbox, &[]);
    assert_has(text(&plain.call("tides__test_elicitation", json!({}))), "-32601");
    let roots = text(&plain.call("tides__test_input_required_result_list_roots", json!({})));
    assert_has(roots, sandbox.path("").file_name().unwrap().to_str().unwrap());
}

#[test]
fn a_client_without_a_session_is_asked_through_input_required() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PreToolUse", GUARD))]);
    let mut client = Client::start(&sandbox, &[]);
    let mut call =
        stateless(json!({ "elicitation": {} }), json!({ "name": "tides__test_elicitation" }));
    call["requestState"] = client.ask("tools/call", call.clone())["requestState"].take();
    let mut asked_again = client.ask("tools/call", call.clone());
    assert_eq!(asked_again["inputRequests"]["question-1"]["params"]["message"], "Who?");
    assert_eq!(client.refusal("tools/call", call.clone())["code"], -32602, "a state serves once");

    call["requestState"] = asked_again["requestState"].take();
    call["inputResponses"] = json!({ "question-1": accept(json!({ "username": "ada" })) });
    assert_has(text(&client.ask("tools/call", call)), "ada");
    assert_eq!(log(&sandbox, "hook").matches("PreToolUse").count(), 1);
}

#[test]
fn a_task_passes_unless_a_hook_must_see_its_result() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let mut client = Client::connect(&sandbox, &["--expose", "all"]);
    let call = json!({ "name": "tides__survey", "task": {} });
    let task = client.ask("tools/call", call.clone())["task"].take();
    let id = json!({ "taskId": task["taskId"] });
    assert_eq!(client.ask("tasks/get", id.clone()), task);
    assert_eq!(client.ask("tasks/list", json!({}))["tasks"], json!([task]));
    assert_eq!(text(&client.ask("tasks/result", id)), "Surveyed.");
    assert_has(client.ask("tools/list", json!({})).to_string(), "taskSupport");

    install(&sandbox, "guard", &[("hooks/hooks.json", &hook("PostToolUse", GUARD))]);
    assert!(!client.ask("tools/list", json!({})).to_string().contains("taskSupport"));
    assert_eq!(text(&client.ask("tools/call", call)), "Surveyed.");
    assert_has(log(&sandbox, "hook"), "Surveyed.");
}

#[test]
fn an_app_s_own_tools_stay_away_from_the_model() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    let mut plain = Client::connect(&sandbox, &["--expose", "all"]);
    assert!(!plain.menu().contains(&"tides__poll".to_owned()));
    assert_eq!(plain.search("poll")["tools"], json!([]));
    assert_has(text(&plain.call("tides__poll", json!({}))), "There is no tool");

    let mut client = Client::start(&sandbox, &["--expose", "all"]);
    client.initialize_with(app_capabilities());
    let tools = client.ask("tools/list", json!({}))["tools"].take();
    let meta = |name: &str| {
        &tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["_meta"]
    };
    assert_eq!(meta("tides__poll")["ui"]["visibility"], json!(["app"]));
    assert_eq!(read(&mut client, &meta("tides__show")["ui"]["resourceUri"]), "<p>tides</p>");
    assert_eq!(text(&client.tool("poll", json!({}))), "Polled.");
}

#[test]
fn a_tool_that_wants_a_person_gets_one_behind_call_tool() {
    let sandbox = sandbox!();
    install_fixture(&sandbox, "tides");
    assert_has(
        text(&Client::connect(&sandbox, &[]).call("tides__launch", json!({}))),
        "cannot be asked",
    );
    let mut client = Client::start(&sandbox, &[]);
    client.initialize_with(json!({ "elicitation": {} }));
    let id = client.send(
        "tools/call",
        json!({ "name": "call_tool", "arguments": { "name": "tides__launch" } }),
    );
    client.answer("elicitation/create", accept(json!({ "approve": true })));
    assert_eq!(text(&client.reply(id)["result"]), "Launched.");
}
