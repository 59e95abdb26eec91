//! Compacting, saving and resuming.

use plugwright::agent::*;
use plugwright::registry::{ThreadSettings, ToolOutput, TurnInput};
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn world_state_is_sent_again_only_if_compaction_drops_it() {
    for (kept, expected) in [
        (0, "<agent.summary> | <tide> three done"),
        (1, "<agent.summary> | two done | <tide> three done"),
        (9, "<agent.summary> | <tide> one done | two done | three done"),
    ] {
        let mut rig = Rig::new([]).await;
        rig.run("one").await;
        rig.run("two").await;
        rig.recorder.take();
        rig.agent.compact(Compaction::new("we counted", kept)).await.unwrap();
        assert_eq!(rig.recorder.take(), "PreCompact PostCompact SessionStart");
        rig.run("three").await;
        assert_eq!(rig.outline(), expected);
    }
}

#[tokio::test]
async fn a_model_can_have_its_history_compacted_within_a_turn() {
    let mut rig = Rig::new([Reply::text("done"), calls(["echo"])]).await;
    *rig.model.compaction.lock().unwrap() = Some((5, Compaction::new("we counted", 1)));
    rig.run("one").await;
    rig.run("two").await;
    assert_eq!(rig.outline(), "<agent.summary> | two [echo] <tide> done");
}

#[tokio::test]
async fn a_resumed_agent_keeps_its_turns_its_found_tools_and_what_it_was_told() {
    let mut search = Reply::calls([Call::new("tool_search", json!({ "query": "weather" }))]);
    search.provider_data = json!({ "signature": "abc" });
    let mut rig = Rig::new([search]).await;
    rig.run("one").await;
    let saved = serde_json::from_str(&serde_json::to_string(&rig.agent.save()).unwrap()).unwrap();
    let mut resumed =
        Agent::resume(&rig.threads, ThreadSettings::new("other"), rig.model.clone(), saved).await;
    assert_eq!(resumed.history().items(), rig.agent.history().items());
    resumed.run("two").await.unwrap();
    assert_eq!(outline(resumed.history()), "<tide> one [tool_search] done | two done");
    let last = rig.model.seen("/root").pop().unwrap();
    assert_eq!((&*last.settings.id, &**last.tools.last().unwrap()), ("top", "weather"));
    let events = rig.recorder.events.lock().unwrap();
    assert_eq!(
        events.iter().rfind(|event| event.name == "SessionStart").unwrap().fields["source"],
        "resume"
    );
}

#[test]
fn a_very_long_history_is_dropped_without_overflowing_the_stack() {
    let text = format!("[[{}]]", vec![r#"{"user":{"text":"x"}}"#; 200_000].join(","));
    let history: History = serde_json::from_str(&text).unwrap();
    assert_eq!(history.len(), 200_000);
}

#[tokio::test]
async fn the_saved_form_stays_as_it_is_and_a_newer_one_is_refused() {
    let mut echo = Reply::calls([Call::from_text("c1", "echo", "{}")]);
    echo.provider_data = json!({ "signature": "abc" });
    let mut rig = Rig::new([echo]).await;
    rig.run("go").await;
    let mut saved = serde_json::to_value(rig.agent.save()).unwrap();
    let call = json!({ "id": "c1", "name": "echo", "input": {} });
    let result = json!({ "content": [{ "type": "text", "text": "echoed" }], "isError": false });
    let turn = json!([
        { "fragment": { "role": "developer", "kind": "tide", "text": "<tide>\nIt is in.\n</tide>" } },
        { "user": { "text": "go" } },
        { "reply": { "text": "", "calls": [[call, result]], "providerData": { "signature": "abc" } } },
        { "reply": { "text": "done", "calls": [] } },
    ]);
    assert_eq!(saved["history"], json!([turn]));
    saved["thread"]["format"] = 2.into();
    assert!(serde_json::from_value::<SavedAgent>(saved).unwrap_err().to_string().contains("newer"));
}

/// The form in which release 0.1 saves an agent.
const SAVED_BY_0_1: &str = r#"{
  "thread": {"format": 1, "threadId": "old", "worldState": {}},
  "history": [[
    {"fragment": {"role": "developer", "kind": "note", "text": "<note>\nhi\n</note>"}},
    {"user": {"text": "go"}},
    {"reply": {"text": "", "providerData": {"signature": "abc"}, "calls": [[
      {"id": "c1", "name": "tool_search", "input": {"query": "weather"}},
      {"content": [], "structuredContent": {"tools": [{"name": "weather"}]}, "isError": false}
    ]]}},
    {"reply": {"text": "done", "calls": []}}
  ]]
}"#;

#[tokio::test]
async fn what_the_first_release_saved_opens_whole() {
    let rig = Rig::new([]).await;
    let saved: SavedAgent = serde_json::from_str(SAVED_BY_0_1).unwrap();
    assert_eq!(json!(saved), serde_json::from_str::<serde_json::Value>(SAVED_BY_0_1).unwrap());
    let mut agent =
        Agent::resume(&rig.threads, ThreadSettings::new(""), rig.model.clone(), saved).await;
    agent.run("more").await.unwrap();
    assert_eq!(outline(agent.history()), "<note> go [tool_search] done | <tide> more done");
    assert_eq!(rig.model.seen("/root")[0].tools.last().unwrap(), "weather");
}

#[tokio::test]
async fn images_and_files_reach_the_model_and_are_saved() {
    let attachments =
        [Content::image("image/png", b"PNG"), Content::file("a.pdf", "application/pdf", b"%PDF")];
    let [image, file] = attachments.clone();
    let mut rig = Rig::new([]).await;
    rig.agent.run(TurnInput::from("").with_attachment(image).with_attachment(file)).await.unwrap();
    let message = Item::user_with("", attachments);
    assert_eq!(rig.model.seen("/root")[0].history.latest().next(), Some(&message));
    let saved = json!(rig.agent.save());
    let image = json!({ "type": "image", "mediaType": "image/png", "data": "UE5H" });
    assert_eq!(saved["history"][0][1]["user"]["attachments"][0], image);
    assert_eq!(*serde_json::from_value::<SavedAgent>(saved).unwrap().history.items()[1], message);
}

#[tokio::test]
async fn an_agent_takes_over_a_conversation_from_elsewhere() {
    let mut rig = Rig::new([]).await;
    rig.run("forgotten").await;
    let call = (Call::new("echo", json!({})), ToolOutput::text("echoed"));
    let items =
        [Item::user("one"), Item::reply("", [call]), Item::user("two"), Item::reply("ok", [])];
    rig.agent.set_history(items.into_iter().collect()).await;
    rig.run("three").await;
    assert_eq!(rig.outline(), "one [echo] | two ok | <tide> three done");
    let Item::Reply { calls, .. } = rig.agent.history().items()[1] else { panic!() };
    assert!(calls[0].0.id.starts_with("call_"));
}
