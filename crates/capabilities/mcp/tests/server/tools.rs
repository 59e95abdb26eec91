//! The tools of the test server.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{print, refuse, send};

pub(crate) fn list() -> Vec<Value> {
    let tools = [
        ("echo", "Gives back the message.", json!({ "message": { "type": "string" } })),
        (
            "sleep",
            "Reports progress, and answers after some milliseconds while other calls go on.",
            json!({ "ms": { "type": "integer" } }),
        ),
        (
            "crash",
            "Writes the message to stderr and exits with 7.",
            json!({ "message": { "type": "string" } }),
        ),
        ("hang", "Stops reading and answering for good.", json!({})),
        (
            "rubbish",
            "Prints lines that are no messages, then answers.",
            json!({ "lines": { "type": "integer" } }),
        ),
        (
            "flood",
            "Prints the text over and over for good.",
            json!({ "text": { "type": "string" } }),
        ),
        ("env", "Gives the variables, arguments, folder and id of its process.", json!({})),
        ("reply", "Answers with the given result.", json!({ "result": {} })),
        (
            "grow",
            "Adds a tool to the list, and says that the list has changed.",
            json!({ "name": { "type": "string" } }),
        ),
    ];
    let mut tools = tools.map(|(name, description, properties)| {
        json!({ "name": name, "description": description, "inputSchema": { "type": "object", "properties": properties } })
    });
    tools[0]["title"] = "Echo".into();
    tools[0]["annotations"] = json!({ "readOnlyHint": true });
    tools.into()
}

pub(crate) fn call(id: &Value, parameters: &Value, tools: &mut Vec<Value>) {
    let arguments = &parameters["arguments"];
    let text = |key: &str| arguments[key].as_str().unwrap_or_default();
    match parameters["name"].as_str().unwrap_or_default() {
        "echo" => say(id, text("message")),
        "sleep" => {
            let (id, time) =
                (id.clone(), Duration::from_millis(arguments["ms"].as_u64().unwrap_or(1000)));
            let token = &parameters["_meta"]["progressToken"];
            for step in [1, 2].iter().filter(|_| !token.is_null()) {
                let progress = json!({ "progressToken": token, "progress": step, "total": 2, "message": "dozing" });
                send(json!({ "method": "notifications/progress", "params": progress }));
            }
            std::thread::spawn(move || {
                std::thread::sleep(time);
                say(&id, "slept");
            });
        }
        "crash" => {
            eprintln!("{}", text("message"));
            std::process::exit(7);
        }
        "hang" => loop {
            std::thread::park();
        },
        "rubbish" => {
            for line in 0..arguments["lines"].as_u64().unwrap_or(1) {
                print(format!("rubbish \x1b[2J {line}\n").as_bytes());
            }
            print(
                b"\xff\xfe\r\n\n{\"level\":\"info\",\"method\":\"GET\",\"id\":1}\n[1]\nworking... ",
            );
            say(id, "done");
        }
        "flood" => {
            let chunk = arguments["text"].as_str().unwrap_or("x").repeat(1 << 14);
            loop {
                print(chunk.as_bytes());
            }
        }
        "env" => {
            let facts = json!({
                "variables": Value::from_iter(std::env::vars()),
                "arguments": Value::from_iter(std::env::args().skip(1)),
                "folder": std::env::current_dir().ok(),
                "pid": std::process::id(),
            });
            let content = json!([{ "type": "text", "text": facts.to_string() }]);
            send(json!({ "id": id, "result": { "content": content, "structuredContent": facts } }));
        }
        "reply" => send(json!({ "id": id, "result": arguments["result"] })),
        "grow" => {
            tools.push(json!({ "name": text("name"), "inputSchema": { "type": "object" } }));
            send(json!({ "id": "from the server", "method": "ping" }));
            send(json!({ "method": "notifications/tools/list_changed" }));
            say(id, "grown");
        }
        name if tools.iter().any(|tool| tool["name"] == name) => say(id, name),
        name => refuse(id, -32602, &format!("Unknown tool: {name}")),
    }
}

fn say(id: &Value, text: &str) {
    send(json!({ "id": id, "result": { "content": [{ "type": "text", "text": text }] } }));
}
