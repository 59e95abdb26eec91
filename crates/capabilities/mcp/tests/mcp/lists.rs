//! Tool lists: caching, paging and changes.

use std::sync::Arc;

use futures::StreamExt;
use serde_json::json;

use crate::host::*;
use crate::launching::option;

#[tokio::test]
async fn a_second_host_lists_without_starting_anything() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let count = host.tools().await.len();
    let twin = host.twin();
    assert_eq!((twin.tools().await.len(), host.starts("a").len()), (count, 1));
    assert_eq!((twin.echo("a").await.unwrap().as_str(), host.starts("a").len()), ("hello", 2));
}

#[tokio::test]
async fn another_revision_setting_or_option_is_a_miss() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    host.tools().await;
    host.add_with(host.program("a", &[]), |origin| origin.revision = Some("2".to_owned()));
    host.tools().await;
    host.add_with(host.program("a", &["${user_config.sets:-few}"]), |origin| {
        origin.options = vec![option("sets", false)]
    });
    host.tools().await;
    let mut settings = host.context.settings().clone();
    settings
        .config
        .insert("plugins".to_owned(), json!({ "a-kit@test": { "options": { "sets": "all" } } }));
    tools_of(&host.context.next_step_with(settings)).await;
    assert_eq!(host.starts("a").len(), 4);
}

#[tokio::test]
async fn a_damaged_cache_file_is_a_miss() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    let count = host.tools().await.len();
    let (path, whole) = host.files("cache").remove(0);
    for (index, damaged) in
        ["", "{}", &whole[..whole.len() / 2], &whole.replace("\"echo\"", "\"\"")]
            .into_iter()
            .enumerate()
    {
        std::fs::write(&path, damaged).unwrap();
        assert_eq!((host.twin().tools().await.len(), host.starts("a").len()), (count, index + 2));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), whole);
    }
}

#[tokio::test]
async fn an_unwritable_cache_costs_only_a_note() {
    let host = Host::new();
    std::fs::write(host.path("cache"), "in the way").unwrap();
    host.add(host.program("a", &[]));
    assert_eq!(host.echo("a").await.unwrap(), "hello");
    assert_eq!(host.codes(), ["mcp-cache-unwritable"]);
}

#[tokio::test]
async fn the_same_list_is_given_while_nothing_changes() {
    let host = Host::new();
    let server = host.add(host.program("a", &[]));
    host.add(host.program("b", &[]));
    host.tools().await;
    let twin = host.twin();
    let (first, access) = (twin.tools().await, twin.context.mcp().unwrap());
    let own = access.tools(&twin.context, &server).await.unwrap();
    twin.echo("a").await.unwrap();
    assert!(Arc::ptr_eq(&first, &twin.tools().await));
    assert!(Arc::ptr_eq(&first, &tools_of(&twin.thread("other")).await));
    assert!(Arc::ptr_eq(&own, &access.tools(&twin.context.next_step(), &server).await.unwrap()));
    assert_eq!(twin.mcp.tools_version(), 0);
}

#[tokio::test]
async fn a_changed_list_is_read_again_and_announced() {
    let host = Host::new();
    host.add(host.program("a", &[]));
    host.tools().await;
    let (before, mut changes) = (host.mcp.tools_version(), host.mcp.tool_changes());
    host.call("a", "grow", json!({ "name": "fresh" })).await.unwrap();
    assert_eq!(changes.next().await, Some(before + 1));
    assert_eq!(host.call("a", "fresh", json!({})).await.unwrap().to_text(), "fresh");
    assert!(host.twin().has_tool("fresh").await);
    eventually("its ping is answered", async || host.log("a").contains("answer")).await;
}

#[tokio::test]
async fn a_live_folder_is_listed_again_when_it_is_connected_or_refreshed() {
    let host = Host::new();
    let extra = host.path("extra.json");
    let server = host
        .add_with(host.program("a", &["--extra-tools-from", extra.to_str().unwrap()]), |origin| {
            origin.revision = None
        });
    host.tools().await;
    std::fs::write(&extra, r#"[{"name":"second"}]"#).unwrap();
    let twin = host.twin();
    assert!(!twin.has_tool("second").await);
    twin.echo("a").await.unwrap();
    eventually("the new tool is listed", async || twin.has_tool("second").await).await;
    std::fs::write(&extra, r#"[{"name":"third"}]"#).unwrap();
    twin.mcp.refresh(&twin.context, &server).await.unwrap();
    assert!(twin.has_tool("third").await && !twin.has_tool("second").await);
}

#[tokio::test]
async fn pages_are_followed_up_to_a_bound() {
    for (options, codes) in [
        (&["--page-size", "2"][..], &[][..]),
        (&["--page-size", "2", "--endless-pages"], &["mcp-tool-skipped"]),
    ] {
        let host = Host::new();
        host.add(host.program("a", options));
        assert_eq!(host.tools().await.len(), 9);
        assert_eq!(host.codes(), codes);
    }
}

#[tokio::test]
async fn a_malformed_tool_costs_only_itself() {
    let host = Host::new();
    let extra = json!([7, { "description": "no name" }, { "name": "echo" }, { "name": "odd", "inputSchema": 1 }, { "name": "bare" }]);
    host.add(host.program("a", &["--extra-tools", &extra.to_string()]));
    assert_eq!(host.tools().await.len(), 10);
    assert_eq!(*host.tool("a", "bare").await.input_schema, json!({ "type": "object" }));
    assert!(host.context.take_diagnostics()[0].message().ends_with("skipped: 4"));
}

#[tokio::test]
async fn without_start_to_list_only_known_lists_are_offered() {
    let host = Host::with_config(json!({ "mcp": { "start_to_list": false } }));
    let server = host.add(host.program("a", &[]));
    assert_eq!((host.tools().await.len(), host.starts("a").len()), (0, 0));
    host.mcp.refresh(&host.context, &server).await.unwrap();
    assert!(host.has_tool("echo").await);
}

#[cfg(unix)]
#[tokio::test]
async fn a_list_is_shown_only_for_the_secret_that_it_was_made_with() {
    let host = Host::new();
    for name in ["one", "two"] {
        std::fs::write(host.path(name), json!([{ "name": name }]).to_string()).unwrap();
    }
    let script = r#"exec "$0" --log a.log --extra-tools-from "$KEY""#;
    let mut declaration = program("a", "sh", &["-c", script, SERVER]);
    stdio(&mut declaration).env = pairs([("KEY", "${TIDE_KEY}")]);
    stdio(&mut declaration).cwd = Some("${PLUGIN_ROOT}".to_owned());
    host.add(declaration);
    for (own, other, starts) in [("one", "two", 1), ("two", "one", 2), ("one", "two", 2)] {
        host.set("TIDE_KEY", own);
        for host in [&host, &host.twin()] {
            assert!(host.has_tool(own).await && !host.has_tool(other).await);
        }
        assert_eq!(host.starts("a").len(), starts);
    }

    // Without the key, which lies outside the cache, a file's name cannot be worked out.
    assert_eq!(host.files("cache").len(), 2);
    std::fs::remove_dir_all(host.path("logins")).unwrap();
    assert!(host.twin().has_tool("one").await);
    assert_eq!(host.files("cache").len(), 3);
}
