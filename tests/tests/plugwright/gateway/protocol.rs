//! Versions, rubbish, and the ways in which a connection ends.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use plugwright_tests::{Run, eventually, sandbox};
use serde_json::{Value, json};

use super::client::*;

const PING: &str = r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#;
const PONG: &str = "{\"jsonrpc\":\"2.0\",\"id\":\"p\",\"result\":{}}\n";

fn in_version(version: &str, mut parameters: Value) -> Value {
    parameters["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    parameters
}

#[test]
fn each_version_gets_only_what_it_can_carry() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let blocks = json!([
        { "type": "audio", "data": "AA==", "mimeType": "audio/wav" },
        { "type": "resource_link", "uri": "a://b", "name": "b" },
    ]);
    for (asked, agreed, kinds) in [
        ("2024-11-05", "2024-11-05", ["text", "text", "text"]),
        ("2025-03-26", "2025-03-26", ["text", "audio", "text"]),
        ("2025-06-18", "2025-06-18", ["text", "audio", "resource_link"]),
        ("2999-01-01", "2025-11-25", ["text", "audio", "resource_link"]),
    ] {
        let mut client = Client::start(&sandbox, &[]);
        assert_eq!(client.initialize(asked)["protocolVersion"], agreed);
        let result = client.call(
            "notes__reply",
            json!({ "result": { "content": blocks, "structuredContent": [1] } }),
        );
        assert_eq!(
            Vec::from_iter((0..3).map(|n| result["content"][n]["type"].clone())),
            kinds,
            "{asked}"
        );
        assert!(
            result["content"][0]["text"] == "[1]"
                && result["structuredContent"].is_null()
                && result["resultType"].is_null()
        );
    }
}

#[test]
fn the_latest_version_needs_no_handshake_and_hears_only_what_it_asks_for() {
    let (sandbox, latest) = (sandbox!(), |parameters| in_version("2026-07-28", parameters));
    let mut client = Client::start(&sandbox, &[]);
    let found = client.ask("server/discover", latest(json!({})));
    assert_eq!(
        (&found["supportedVersions"][0], &found["resultType"]),
        (&json!("2026-07-28"), &json!("complete"))
    );
    assert_eq!(client.ask("tools/list", latest(json!({})))["ttlMs"], 0);
    let refusal = client.refusal("tools/list", in_version("2999-01-01", json!({})));
    assert_eq!(
        (&refusal["code"], &refusal["data"]["supported"]),
        (&json!(-32022), &found["supportedVersions"])
    );

    let wanted = json!({ "notifications": { "promptsListChanged": true } });
    let dropped = client.send("subscriptions/listen", latest(wanted.clone()));
    assert_eq!(
        client.notification("subscriptions/acknowledged")["notifications"],
        json!({ "promptsListChanged": true })
    );
    client.notify("notifications/cancelled", json!({ "requestId": dropped }));
    let id = client.send("subscriptions/listen", latest(wanted));
    client.notification("subscriptions/acknowledged");
    install_server(&sandbox, "notes", &[]);
    assert_eq!(
        client.notification("prompts/list_changed")["_meta"]["io.modelcontextprotocol/subscriptionId"],
        id
    );
    let call = json!({
        "name": "notes__reply",
        "arguments": { "result": { "content": [], "structuredContent": [1] } },
    });
    assert_eq!(client.ask("tools/call", latest(call))["structuredContent"], json!([1]));
    assert!(
        client
            .unread
            .iter()
            .all(|message| message["method"] == "notifications/prompts/list_changed")
    );
}

#[test]
fn rubbish_gets_an_error_and_the_next_line_an_answer() {
    let sandbox = sandbox!();
    let mut client = Client::start(&sandbox, &[]);
    let deep = format!(r#"{{"id":4,"method":"ping","params":{}}}"#, "[".repeat(100_000));
    let long = format!(r#"{{"id":5,"method":"ping","params":{{"a":"{}"}}}}"#, "a".repeat(33 << 20));
    let zeros = "0,".repeat(500_000);
    let wide = format!(r#"{{"method":"ping","params":{{"a":[{zeros}0]}},"id":11}}"#);
    let wide_id = format!(r#"{{"method":"ping","id":[{zeros}0]}}"#);
    for (line, id, code) in [
        (wide.as_bytes(), json!(11), -32600),
        (wide_id.as_bytes(), json!(null), -32600),
        (&b"hello"[..], json!(null), -32700),
        (b"\xff\xfe\x00{", json!(null), -32700),
        (b"Content-Length: 12\r", json!(null), -32700),
        (br#"{"jsonrpc":"2.0","id":1,"method":"pi"#, json!(1), -32700),
        (br#"{"method":"dance","params":{"half":"\ud83d"},"id":"two"}"#, json!("two"), -32601),
        (deep.as_bytes(), json!(4), -32700),
        (long.as_bytes(), json!(5), -32600),
        (b"7", json!(null), -32600),
        (b"[]", json!(null), -32600),
        (br#"{"id":6}"#, json!(6), -32600),
        (br#"{"id":{},"method":"ping"}"#, json!(null), -32600),
        (br#"{"id":7,"method":"dance"}"#, json!(7), -32601),
        (br#"{"id":8,"method":"tools/call","params":[1]}"#, json!(8), -32602),
        (br#"{"id":9,"method":"tools/call","params":{"name":3,"_meta":"x"}}"#, json!(9), -32602),
        (br#"{"id":10,"method":"prompts/get"}"#, json!(10), -32602),
    ] {
        client.write([line, b"\n"].concat());
        let reply = client.wait_for(|_| true);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
    }
    let unanswered = r#"{"method":"notifications/cancelled","params":3}
        {"id":1,"result":{}}
        [{"method":"notifications/unknown"}]"#;
    client.write(format!("\r\n\n{unanswered}\n\u{feff}[{PING}, 7]\r\n"));
    let batch = client.wait_for(|_| true);
    assert_eq!(
        (&batch[0]["result"], &batch[1]["error"]["code"]),
        (&json!({}), &json!(-32600)),
        "{batch}"
    );
}

#[test]
fn requests_may_come_from_a_file_or_a_socket() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    sandbox.write("requests", PING);
    let from_file = Run::of(
        sandbox.command(&["serve"]).stdin(std::fs::File::open(sandbox.path("requests")).unwrap()),
    );
    assert_eq!(from_file.exits(0).stdout, PONG);
    assert_eq!(sandbox.ok(&["serve"]).stdout, "");

    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let (input, output) = (OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
    let mut child = sandbox.command(&["serve"]).stdin(input).stdout(output).spawn().unwrap();
    writeln!(ours, "{PING}").unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    let mut answer = String::new();
    ours.read_to_string(&mut answer).unwrap();
    assert_eq!((answer.as_str(), child.wait().unwrap().code()), (PONG, Some(0)));
}

#[test]
fn its_streams_stay_blocking_for_the_next_program() {
    let sandbox = sandbox!();
    // `cat` fails on a pipe that is left non-blocking: the first reads too early, the second writes
    // more than fits.
    let script = r#"
        mkfifo stopped
        { echo "$1"; read -r _ < stopped; sleep 1; echo later; } | {
            exec 3<&0
            "$0" serve --home "$2" <&3 &
            while [ ! -e answered ]; do sleep 0.1; done
            kill $!; wait $!; echo > stopped
            cat; head -c 1000000 /dev/zero | cat
        } | { read -r _; touch answered; sleep 2; wc -c; }"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_plugwright-test"), PING]).arg(sandbox.home());
    let run = Run::of(shell.current_dir(sandbox.path("")).env("HOME", sandbox.path("")));
    assert_eq!(run.exits(0).stdout.trim(), "1000006");
}

#[test]
fn no_process_is_left_however_it_ends() {
    let sandbox = sandbox!();
    let script =
        r#"sleep 600 & echo "start $!" >> all.log; echo "start $$" >> all.log; "$0" --log all.log"#;
    let wrapper = json!({ "notes": { "command": "sh", "args": ["-c", script, SERVER] } });
    install(&sandbox, "notes", &[(".mcp.json", &wrapper.to_string())]);
    for (signal, code) in
        [(None, Some(0)), (Some("-TERM"), Some(0)), (Some("-HUP"), Some(0)), (Some("-KILL"), None)]
    {
        sandbox.write("all.log", "");
        let mut client = Client::connect(&sandbox, &[]);
        let hung = client.send("tools/call", json!({ "name": "notes__hang" }));
        eventually("the call arrives", || log(&sandbox, "all").contains("tools/call"));
        match signal {
            Some(signal) => drop(
                Run::of(
                    std::process::Command::new("kill")
                        .args([signal, &client.child.id().to_string()]),
                )
                .exits(0),
            ),
            None => {
                client.close();
                assert_has(client.reply(hung)["error"].to_string(), "the input has ended");
            }
        }
        assert_eq!(client.exit_code(), code, "{signal:?}");
        assert_eq!(starts(&sandbox, "all").len(), 3);
        eventually("all have gone", || !starts(&sandbox, "all").iter().any(|pid| is_alive(pid)));
    }
}
