//! What the router and other extensions are given.

use plugwright_manifest::ApprovalMode;
use serde_json::json;

use crate::host::*;

#[tokio::test]
async fn a_tool_carries_what_the_router_needs() {
    let host = Host::new();
    let mut declaration = host.program("tide.tables", &[]);
    declaration.policy.omit_tools_from = Some(vec!["direct".to_owned()]);
    host.add(declaration);
    let tool = host.tool("tide.tables", "echo").await;
    assert_eq!(tool.description, "Gives back the message.");
    assert_eq!(tool.input_schema["properties"]["message"], json!({ "type": "string" }));
    assert_eq!(
        json!(tool.details),
        json!({ "title": "Echo", "annotations": { "readOnlyHint": true } })
    );
    assert_eq!(tool.aliases, ["mcp__plugin_tide_tables-kit_tide_tables__echo"]);
    assert_eq!(tool.keywords, ["Echo", "A server for tests.", "tide.tables-kit"]);
    assert_eq!(tool.plugins, ["tide.tables-kit@test"]);
    assert!(!tool.surfaces.direct && tool.surfaces.deferred && tool.origin.is_some());
    assert_eq!(host.echo("tide.tables").await.unwrap(), "hello");
    assert_eq!(host.codes(), [""; 0]);
}

#[tokio::test]
async fn approval_follows_the_mode_and_the_hints() {
    let host = Host::new();
    let extra = json!([
        { "name": "harmless", "annotations": { "destructiveHint": false, "openWorldHint": false } },
        { "name": "open", "annotations": { "destructiveHint": false } },
        { "name": "both", "annotations": { "readOnlyHint": true, "destructiveHint": true } },
    ]);
    for (mode, expected) in [
        (ApprovalMode::Auto, [false, true, false, true, false]),
        (ApprovalMode::Writes, [false, true, true, true, false]),
        (ApprovalMode::Prompt, [true; 5]),
        (ApprovalMode::Approve, [false; 5]),
    ] {
        let mut declaration = host.program("a", &["--extra-tools", &extra.to_string()]);
        declaration.policy.default_approval = Some(mode);
        host.add(declaration);
        for (name, needs) in ["echo", "sleep", "harmless", "open", "both"].into_iter().zip(expected)
        {
            let tool = host.tool("a", name).await;
            assert_eq!(
                (tool.needs_approval, tool.remembers_approval),
                (needs, mode == ApprovalMode::Auto),
                "{mode:?} {name}"
            );
        }
    }
    assert_eq!(host.starts("a").len(), 1, "a new policy needs no new process");
}

#[tokio::test]
async fn denied_tools_are_absent() {
    let host = Host::new();
    let mut declaration = host.program("a", &[]);
    declaration.policy.enabled_tools = Some(vec!["echo".to_owned(), "crash".to_owned()]);
    declaration.policy.disabled_tools = Some(vec!["crash".to_owned()]);
    let server = host.add(declaration);
    for tools in [
        host.tools().await,
        host.context.mcp().unwrap().tools(&host.context, &server).await.unwrap(),
    ] {
        assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool.name)), ["echo"]);
    }
}

#[tokio::test]
async fn two_servers_may_offer_one_name() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    host.add(host.program("b", &[]));
    assert_eq!(host.facts("a").await["pid"].to_string(), host.starts("a")[0]);
    assert_eq!(host.facts("b").await["pid"].to_string(), host.starts("b")[0]);
}

#[tokio::test]
async fn resources_come_page_by_page() {
    let host = Host::new();
    let server = host.add(host.program("a", &[]));
    let (context, access) = (&host.context, host.context.mcp().unwrap());
    let first = access.resources(context, &server, None).await.unwrap();
    let second = access.resources(context, &server, first.next_cursor.as_deref()).await.unwrap();
    assert_eq!(
        (&*first.resources[0].uri, &*second.resources[0].uri, second.next_cursor),
        ("note://first", "note://second", None)
    );
    assert_eq!(
        access.read_resource(context, &server, "note://first").await.unwrap(),
        "text of note://first"
    );
}

#[tokio::test]
async fn servers_of_every_age_work() {
    for options in [
        &["--protocol", "2024-11-05", "--unknown", "ignore"][..],
        &["--protocol", "2025-03-26", "--unknown", "exit"],
        &["--protocol", "2025-06-18"],
        &["--protocol", "2025-11-25"],
        &["--protocol", "2026-07-28"],
        &["--bare"],
    ] {
        let host = Host::new();
        host.add(host.program("a", options));
        assert_eq!(host.echo("a").await.unwrap(), "hello", "{options:?}");
        assert_eq!(
            host.log("a").contains("server/discover"),
            options.contains(&"2026-07-28"),
            "{options:?}"
        );
    }
}

#[tokio::test]
async fn a_server_without_resources_has_an_empty_page() {
    for options in [["--unknown", "exit"], ["--bare", ""]] {
        let host = Host::new();
        let server =
            host.add(host.program("a", &[&["--resources", "null"], &options[..]].concat()));
        let page =
            host.context.mcp().unwrap().resources(&host.context, &server, None).await.unwrap();
        assert_eq!((page.resources.len(), page.next_cursor), (0, None), "{options:?}");
    }
}

#[tokio::test]
async fn progress_reaches_only_the_caller_that_asked() {
    for protocol in ["2025-11-25", "2026-07-28"] {
        let host = Host::new();
        host.add(host.program("a", &["--protocol", protocol]));
        let (sender, heard) = std::sync::mpsc::channel();
        let sleep = || host.call("a", "sleep", json!({ "ms": 20 }));
        let step = host.context.next_step();
        let listening = step.with_progress(move |step| sender.send(json!(step)).unwrap());
        let tool = host.tool("a", "sleep").await;
        let (first, second) = tokio::join!(tool.run(&listening, json!({ "ms": 20 })), sleep());
        assert_eq!([first.unwrap().to_text(), second.unwrap().to_text()], ["slept"; 2]);
        let expected =
            [1.0, 2.0].map(|step| json!({ "progress": step, "total": 2.0, "message": "dozing" }));
        assert_eq!(Vec::from_iter(heard.try_iter()), expected, "{protocol}");
    }
}
