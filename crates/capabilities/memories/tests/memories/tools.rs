use std::collections::BTreeSet;

use plugwright_registry::ExtensionContext;
use serde_json::{Value, json};

use crate::{Home, call};

/// One member of every result, over all pages.
async fn paged(
    context: &ExtensionContext,
    tool: &str,
    mut input: Value,
    member: &str,
) -> Vec<Value> {
    let mut all = Vec::new();
    loop {
        let reply = call(context, tool, input.clone()).await.unwrap();
        let items = &reply[if tool == "list" { "entries" } else { "matches" }];
        all.extend(items.as_array().unwrap().iter().map(|item| item[member].clone()));
        if reply["nextCursor"].is_null() {
            return all;
        }
        input["cursor"] = reply["nextCursor"].clone();
    }
}

#[tokio::test]
async fn a_listing_is_sorted_and_paged_and_leaves_out_hidden_files() {
    let home = Home::with(&[("b.md", ""), ("a/x.md", ""), ("c.md", ""), (".git/config", "")]);
    assert_eq!(
        paged(&home.thread(), "list", json!({ "max_results": 2 }), "path").await,
        ["a", "b.md", "c.md"]
    );
    assert_eq!(paged(&home.thread(), "list", json!({ "path": "./a/" }), "path").await, ["a/x.md"]);
}

#[tokio::test]
async fn lines_are_read_from_one() {
    let home = Home::with(&[("a.md", "\u{feff}one\r\ntwo\r\nthree"), ("empty.md", "")]);
    let read = async |input| call(&home.thread(), "read", input).await;
    let reply = read(json!({ "path": "a.md", "line_offset": 2, "max_lines": 1 })).await.unwrap();
    assert_eq!(
        reply,
        json!({ "path": "a.md", "content": "two\n", "totalLines": 3, "nextLineOffset": 3, "isLineCut": false })
    );
    assert_eq!(read(json!({ "path": "empty.md" })).await.unwrap()["content"], "");
    for input in [
        json!({ "path": "a.md", "line_offset": 0 }),
        json!({ "path": "a.md", "line_offset": 4 }),
        json!({ "path": "b.md" }),
        json!({ "path": "" }),
    ] {
        assert!(read(input.clone()).await.is_err(), "{input}");
    }
}

#[tokio::test]
async fn a_long_file_comes_whole_in_pages_and_a_long_line_is_cut() {
    let text = "\"é\u{1}\" and so on\n".repeat(8_000);
    let home = Home::with(&[("long.md", &text), ("wide.md", &("é".repeat(50_000) + "\nend"))]);
    let (context, mut whole, mut next) = (home.thread(), String::new(), json!(1));
    while !next.is_null() {
        let reply = call(&context, "read", json!({ "path": "long.md", "line_offset": next }))
            .await
            .unwrap();
        whole += reply["content"].as_str().unwrap();
        next = reply["nextLineOffset"].clone();
    }
    assert_eq!(whole, text);
    let reply = call(&context, "read", json!({ "path": "wide.md" })).await.unwrap();
    assert_eq!((&reply["isLineCut"], &reply["nextLineOffset"]), (&json!(true), &json!(2)));
    assert!(
        call(&context, "search", json!({ "queries": ["é"], "context_lines": 9_999 }))
            .await
            .unwrap()["nextCursor"]
            .is_string()
    );
}

#[tokio::test]
async fn a_search_follows_its_mode_on_every_page() {
    let home = Home::with(&[
        ("a.md", "Tide\n\nwind\ntide and wind\nhigh-water\n"),
        ("b/c.md", "wind\ntide"),
    ]);
    for (mut input, lines) in [
        (json!({ "queries": ["tide", "water"] }), vec![1, 4, 5, 2]),
        (json!({ "queries": ["Tide"], "case_sensitive": true }), vec![1]),
        (json!({ "queries": ["tide"], "path": "b" }), vec![2]),
        (json!({ "queries": ["High Water"], "normalized": true, "path": "a.md" }), vec![5]),
        (
            json!({ "queries": ["tide", "wind"], "match_mode": { "type": "all_on_same_line" } }),
            vec![4],
        ),
        (
            json!({ "queries": ["tide", "wind"], "match_mode": { "type": "all_within_lines", "line_count": 2 } }),
            vec![4, 1],
        ),
        (
            json!({ "queries": ["tide", "wind"], "match_mode": { "type": "all_within_lines", "line_count": 3 } }),
            vec![1, 4, 1],
        ),
    ] {
        assert_eq!(paged(&home.thread(), "search", input.clone(), "line").await, lines, "{input}");
        input["max_results"] = json!(1);
        assert_eq!(paged(&home.thread(), "search", input.clone(), "line").await, lines, "{input}");
    }
    let around = json!({ "queries": ["water"], "context_lines": 1 });
    assert_eq!(
        paged(&home.thread(), "search", around, "content").await,
        ["tide and wind\nhigh-water"]
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_searched_is_named_and_costs_only_itself() {
    let home =
        Home::with(&[("a.png", "\0"), ("b.md", &"x".repeat((4 << 20) + 1)), ("c.md", "tide")]);
    let context = home.thread();
    let reply = call(&context, "search", json!({ "queries": ["tide"] })).await.unwrap();
    assert_eq!((&reply["matches"][0]["path"], &reply["skippedFiles"]), (&json!("c.md"), &json!(2)));
    assert!(context.take_diagnostics()[1].message().contains("4 MiB"));
}

#[tokio::test]
async fn bad_arguments_are_refused_and_write_nothing() {
    let home = Home::with(&[]);
    for (tool, input) in [
        ("search", json!({ "queries": [] })),
        ("search", json!({ "queries": ["--"], "normalized": true })),
        ("search", json!({ "queries": ["a"], "cursor": "x" })),
        (
            "search",
            json!({ "queries": ["a"], "match_mode": { "type": "all_within_lines", "line_count": 0 } }),
        ),
        ("add_ad_hoc_note", json!({ "note": " \n" })),
        ("add_ad_hoc_note", json!({ "note": "x".repeat(20_000) })),
        ("add_ad_hoc_note", json!({ "note": "x", "filename": "../x.md" })),
        ("add_ad_hoc_note", json!({ "note": "x", "filename": ".md" })),
    ] {
        assert_eq!(
            call(&home.thread(), tool, input).await.unwrap_err().code(),
            "tool-input-invalid"
        );
    }
    assert!(!home.folder().exists());
}

#[tokio::test]
async fn paths_stay_in_the_folder() {
    let home = Home::with(&[("../private.md", "tide"), (".hidden", "tide")]);
    let absolute = home.0.path().join("private.md");
    for path in ["../private.md", "..\\private.md", ".hidden", absolute.to_str().unwrap()] {
        for (tool, input) in [
            ("read", json!({ "path": path })),
            ("list", json!({ "path": path })),
            ("search", json!({ "path": path, "queries": ["tide"] })),
        ] {
            assert_eq!(
                call(&home.thread(), tool, input).await.unwrap_err().code(),
                "memory-outside-folder",
                "{path}"
            );
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_not_followed() {
    let home = Home::with(&[("../out/private.md", "tide"), ("a.md", "")]);
    std::os::unix::fs::symlink("../out", home.folder().join("notes")).unwrap();
    std::os::unix::fs::symlink("../out/private.md", home.folder().join("memory_summary.md"))
        .unwrap();
    let context = home.thread();
    assert!(call(&context, "read", json!({ "path": "notes/private.md" })).await.is_err());
    assert!(call(&context, "add_ad_hoc_note", json!({ "note": "x" })).await.is_err());
    assert_eq!(
        call(&context, "search", json!({ "queries": ["tide"] })).await.unwrap()["matches"],
        json!([])
    );
    assert!(!crate::section(&context).await.unwrap().text().contains("tide"));
}

#[tokio::test]
async fn hosts_that_add_one_name_at_once_keep_every_note() {
    let home = Home::with(&[]);
    let mut writers = tokio::task::JoinSet::new();
    for number in 0..12 {
        let (context, input) = (
            home.thread(),
            json!({ "filename": "2030-01-02T03-04-05-Build Tips.MD", "note": format!("note {number}") }),
        );
        writers.spawn(async move { call(&context, "add_ad_hoc_note", input).await.unwrap() });
    }
    assert!(
        writers
            .join_all()
            .await
            .contains(&json!({ "path": "notes/2030-01-02T03-04-05-build-tips.md" }))
    );
    let files = home.folder().join("notes").read_dir().unwrap();
    let texts: BTreeSet<_> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert_eq!(texts, (0..12).map(|number| format!("note {number}\n")).collect());
}
