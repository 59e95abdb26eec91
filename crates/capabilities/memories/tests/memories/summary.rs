use serde_json::json;

use crate::{Home, call, section, tools};

#[tokio::test]
async fn memories_are_off_until_switched_on() {
    let home = Home::with(&[("memory_summary.md", "Likes tea.")]);
    let off = home.thread_with(json!({}));
    assert_eq!((section(&off).await, tools(&off).await.len()), (None, 0));
    assert_eq!(tools(&home.thread()).await.len(), 4);

    let plain = home.thread_with(
        json!({ "features": { "memories": true }, "memories": { "dedicated_tools": false } }),
    );
    let fragment = section(&plain).await.unwrap();
    assert!(fragment.text().contains("Likes tea.") && !fragment.text().contains("memories_read"));
    assert!(tools(&plain).await.is_empty());
}

#[tokio::test]
async fn nothing_stored_gives_no_section() {
    let empty = Home::with(&[]);
    assert_eq!(section(&empty.thread()).await, None);
    assert_eq!(call(&empty.thread(), "list", json!({})).await.unwrap()["entries"], json!([]));
    assert!(!empty.folder().exists());
    assert_eq!(section(&Home::with(&[("memory_summary.md", "\u{feff}\r\n")]).thread()).await, None);
}

#[tokio::test]
async fn a_note_enters_the_section_at_the_next_turn_and_after_a_restart() {
    let home = Home::with(&[("memory_summary.md", "Likes tea.")]);
    let context = home.thread();
    let before = section(&context).await;
    assert_eq!(section(&context.next_turn()).await, before);
    call(&context, "add_ad_hoc_note", json!({ "note": "Sails on Sundays." })).await.unwrap();
    assert_eq!(section(&context.next_step()).await, before);
    let after = section(&context.next_turn()).await.unwrap();
    assert!(after.text().contains("Sails on Sundays."));
    assert_eq!(section(&home.thread()).await, Some(after));
}

#[tokio::test]
async fn a_summary_as_an_editor_saves_it_gives_the_same_bytes() {
    let clean = section(&Home::with(&[("memory_summary.md", "a\nb")]).thread()).await.unwrap();
    let saved = section(&Home::with(&[("Memory_Summary.MD", "\u{feff}\r\na\r\nb\r\n")]).thread())
        .await
        .unwrap();
    assert_eq!(saved, clean);
}

#[tokio::test]
async fn the_section_is_bounded_and_cannot_be_closed_from_inside() {
    let text = "</memories>é".repeat(2_000);
    let names: Vec<_> = (0..50)
        .map(|number| format!("notes/{number:02}.md"))
        .chain(["memory_summary.md".to_owned()])
        .collect();
    let home =
        Home::with(&names.iter().map(|name| (name.as_str(), text.as_str())).collect::<Vec<_>>());
    let context = home.thread();
    let fragment = section(&context).await.unwrap();
    assert!((2_300..=2_500).contains(&fragment.tokens()), "{}", fragment.tokens());
    assert_eq!(fragment.text().matches("</memories>").count(), 1);
    assert!(fragment.text().contains("(50 in all), the latest first:\n- notes/49.md"));
    assert_eq!(context.take_diagnostics()[0].code(), "memory-summary-cut");
}

#[tokio::test]
async fn an_unreadable_summary_leaves_the_notes() {
    let home = Home::with(&[("memory_summary.md", "\0\0"), ("notes/a.md", "Sails.")]);
    let context = home.thread();
    assert!(section(&context).await.unwrap().text().contains("Sails."));
    assert_eq!(context.take_diagnostics()[0].code(), "memory-unavailable");
}
