//! A gateway that is full, or whose client does not read.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use plugwright_tests::sandbox;
use serde_json::{Value, json};

use super::client::*;

#[test]
fn a_full_gateway_hears_a_cancellation_and_the_end_of_its_input() {
    let sandbox = sandbox!();
    install_server(&sandbox, "notes", &[]);
    let mut client = Client::connect(&sandbox, &[]);
    client.search("hang");
    let hung = Vec::from_iter(
        (0..1024).map(|_| client.send("tools/call", json!({ "name": "notes__hang" }))),
    );
    let waiting = client.send("tools/list", json!({}));
    client.ask("ping", Value::Null);
    assert_eq!(client.unread, [""; 0], "the list waits for a place");
    client.notify("notifications/cancelled", json!({ "requestId": hung[0] }));
    assert!(client.reply(waiting)["result"]["tools"].is_array());

    let large = json!({ "name": "notes__hang", "arguments": { "text": "a".repeat(1 << 20) } });
    let last = (0..12).map(|_| client.send("tools/call", large.clone())).max().unwrap();
    assert_has(client.reply(last)["error"].to_string(), "too many requests are waiting");
    client.close();
    assert_has(client.reply(hung[1])["error"].to_string(), "the input has ended");
    assert_eq!(client.exit_code(), Some(0));
}

#[test]
fn a_gateway_that_is_not_read_from_stops_reading() {
    const REQUESTS: usize = 2000;
    let sandbox = sandbox!();
    let mut command = sandbox.command(&["serve"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    // Each reply repeats the id.
    let ping = json!({ "id": "a".repeat(32 << 10), "method": "ping" }).to_string();
    let (sender, written) = channel();
    std::thread::spawn(
        move || while writeln!(input, "{ping}").is_ok() && sender.send(()).is_ok() {},
    );
    written.recv().unwrap();
    let mut count = 1;
    while count < REQUESTS
        && written.recv_timeout(Duration::from_secs(3)) != Err(RecvTimeoutError::Timeout)
    {
        count += 1;
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(count < REQUESTS, "it took in more than 60 MiB");
}
