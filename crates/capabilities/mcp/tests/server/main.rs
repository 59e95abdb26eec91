//! A small MCP server on stdio that misbehaves on request. It needs only `serde_json`, so any
//! package can build it as a `[[bin]]` of its own.
//!
//! | Option | Effect |
//! |---|---|
//! | `--log FILE` | Appends `start PID`, then the method of each message |
//! | `--protocol VERSION` | Answers `initialize` with this version; `2026-07-28` refuses it |
//! | `--unknown ignore\|exit` | What it does on an unknown method, instead of refusing it |
//! | `--page-size N`, `--endless-pages` | Pages its tool list |
//! | `--extra-tools JSON` | Lists these too; `--extra-tools-from FILE` reads them at the start |
//! | `--wait-for FILE` | Answers nothing until the file exists |
//! | `--fail TEXT` | Writes the text to stderr and exits with 3 |
//! | `--resources JSON` | Lists these resources; with `null` it has none, and does not know the method |
//! | `--replies JSON` | Gives these replies, by `METHOD` or by `METHOD after CURSOR` |
//! | `--bare` | Leaves every optional member out of its handshake |
//!
//! [`tools::list`] names its tools.

mod scripted;
mod tools;

use std::io::{BufRead, Write};
use std::time::Duration;

use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";

fn option(name: &str) -> Option<String> {
    let mut arguments = std::env::args().skip_while(|argument| argument != name);
    arguments.next().map(|_| arguments.next().unwrap_or_default())
}

fn log(line: &str) {
    let file = option("--log")
        .and_then(|path| std::fs::File::options().create(true).append(true).open(path).ok());
    let _ = file.map(|mut file| file.write_all(format!("{line}\n").as_bytes()));
}

fn print(bytes: &[u8]) {
    let mut stdout = std::io::stdout().lock();
    if stdout.write_all(bytes).and_then(|()| stdout.flush()).is_err() {
        std::process::exit(0);
    }
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    print(format!("{message}\n").as_bytes());
}

fn refuse(id: &Value, code: i32, message: &str) {
    send(json!({ "id": id, "error": { "code": code, "message": message } }));
}

fn main() {
    log(&format!("start {}", std::process::id()));
    if let Some(text) = option("--fail") {
        eprintln!("{text}");
        std::process::exit(3);
    }
    while option("--wait-for").is_some_and(|path| !std::path::Path::new(&path).exists()) {
        std::thread::sleep(Duration::from_millis(10));
    }
    let is_logging = option("--log").is_some();
    let mut tools = tools::list();
    let extra = option("--extra-tools")
        .or_else(|| std::fs::read_to_string(option("--extra-tools-from")?).ok());
    tools.extend(
        extra.and_then(|text| serde_json::from_str::<Vec<Value>>(&text).ok()).unwrap_or_default(),
    );
    let replies: Value =
        serde_json::from_str(&option("--replies").unwrap_or_default()).unwrap_or_default();
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        let (id, parameters) = (&message["id"], &message["params"]);
        let method = message["method"].as_str().unwrap_or("answer");
        if is_logging {
            log(method);
        }
        let reply = match parameters["cursor"].as_str() {
            Some(cursor) => &replies[format!("{method} after {cursor}")],
            None => &replies[method],
        };
        match method {
            _ if reply.is_object() => {
                let mut reply = reply.clone();
                reply["id"] = id.clone();
                send(reply);
            }
            _ if scripted::handle(&message) => {}
            _ if id.is_null() || method == "answer" => {}
            "tools/call" => tools::call(id, parameters, &mut tools),
            _ => match (answer(method, parameters, &tools), option("--unknown").as_deref()) {
                (Some(result), _) => send(json!({ "id": id, "result": result })),
                (None, Some("ignore")) => {}
                (None, Some("exit")) => std::process::exit(1),
                (None, _) => refuse(id, -32601, "Method not found"),
            },
        }
    }
}

fn answer(method: &str, parameters: &Value, tools: &[Value]) -> Option<Value> {
    let version = option("--protocol").unwrap_or("2025-06-18".to_owned());
    let resources =
        option("--resources").and_then(|text| serde_json::from_str::<Value>(&text).ok());
    let mut capabilities = json!({ "tools": { "listChanged": version != MODERN } });
    if resources != Some(Value::Null) {
        capabilities["resources"] = json!({});
    }
    Some(match method {
        "initialize" if option("--bare").is_some() => json!({}),
        "initialize" if version != MODERN => json!({
            "protocolVersion": version,
            "capabilities": capabilities,
            "serverInfo": { "name": "test", "version": "1" },
            "instructions": "A server\nfor tests.",
        }),
        "server/discover" if version == MODERN => json!({
            "resultType": "complete",
            "supportedVersions": [MODERN],
            "capabilities": capabilities,
            "ttlMs": 0,
            "cacheScope": "private",
        }),
        "tools/list" => {
            let size =
                option("--page-size").and_then(|size| size.parse().ok()).unwrap_or(tools.len());
            let start: usize =
                parameters["cursor"].as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
            let has_more = start + size < tools.len() || option("--endless-pages").is_some();
            let page: Vec<_> = tools.iter().skip(start).take(size).collect();
            json!({ "tools": page, "nextCursor": has_more.then(|| (start + size).to_string()) })
        }
        "resources/list" if resources.is_some() => {
            json!({ "resources": resources.filter(Value::is_array)? })
        }
        "resources/list" if parameters["cursor"].is_null() => {
            json!({ "resources": [{ "uri": "note://first", "name": "first", "_meta": null }], "nextCursor": "2" })
        }
        "resources/list" => json!({ "resources": [{ "uri": "note://second", "name": "second" }] }),
        "resources/read" => {
            json!({ "contents": [{ "uri": parameters["uri"], "text": format!("text of {}", parameters["uri"].as_str()?) }] })
        }
        _ => return None,
    })
}
