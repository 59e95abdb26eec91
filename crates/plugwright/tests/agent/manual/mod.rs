//! Runs the code that the manual shows.

use std::collections::VecDeque;

use plugwright::manager::MarketplaceRequest;
use plugwright::registry::{
    Decision, Diagnostic, ExtensionContext, HookEvent, HookOutcome, Interceptor,
};
use serde_json::{Value, json};

include!("embedding.rs");
include!("layer.rs");

/// Makes one call at each step, and writes down all that it is given.
struct Scripted {
    calls: VecDeque<(&'static str, Value)>,
    log: Vec<String>,
    note_schema: Value,
}

impl Chat for Scripted {
    fn add_message(&mut self, _: &str) {}

    fn add_context(&mut self, _: &[Fragment]) {}

    fn add_result(&mut self, call: &ToolCall, output: ToolOutput) {
        if call.name != "tool_search" {
            self.log.push(output.to_text().lines().next().unwrap().to_owned());
        }
    }

    fn show(&mut self, notice: &str) {
        self.log.push(format!("shown: {notice}"));
    }

    async fn sample(&mut self, menu: &[&ToolSpec]) -> (String, Vec<ToolCall>) {
        let Some((name, input)) = self.calls.pop_front() else { return ("done".into(), vec![]) };
        let spec = menu.iter().find(|spec| spec.name() == name).expect("it is on the menu");
        if name == "read_note" {
            self.note_schema = spec.input_schema().clone();
        }
        (String::new(), vec![ToolCall::new(name, input)])
    }
}

struct Strict;

#[async_trait]
impl Interceptor for Strict {
    async fn intercept(
        &self,
        _: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        let fields = json!(event.fields);
        let mut outcome = HookOutcome::default();
        if fields["prompt"] == "rude" {
            outcome = HookOutcome::decided(Decision::Deny, "be polite");
        } else if event.name == "PostToolUseFailure" && fields["tool_name"] != "read_note" {
            outcome.stop_reason = Some("the page is gone".to_owned());
        }
        Ok(outcome)
    }
}

#[test]
fn the_pages_show_this_code() {
    for (page, code) in [
        (include_str!("../../../../../docs/embedding.md"), include_str!("embedding.rs")),
        (include_str!("../../../../../docs/router.md"), include_str!("layer.rs")),
    ] {
        assert!(page.contains(code), "the page must show:\n{code}");
    }
}

#[tokio::test]
async fn the_loop_offers_own_and_found_tools_and_heeds_a_stop() {
    let home = tempfile::tempdir().unwrap();
    let builder = Host::builder(home.path()).with_layer(RetryOnce);
    let host = builder.extend(|registry| _ = registry.add_interceptor(Strict)).build().unwrap();
    let plugins = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/agent");
    host.manager().add_marketplace(&MarketplaceRequest::new(plugins)).unwrap();
    let mut plan = host.manager().plan_install(&["browser@desk"]).unwrap();
    for candidate in plan.candidates() {
        candidate.consent();
    }
    plan.commit().unwrap().remove(0).result.unwrap();
    let calls = [
        ("read_note", json!({ "name": "todo" })),
        ("read_note", json!({ "name": "other" })),
        ("read_note", json!({})),
        ("tool_search", json!({ "query": "check a web page" })),
        ("mcp__browser__check_page", json!({ "path": home.path().join("gone.html") })),
        ("read_note", json!({ "name": "todo" })),
    ];
    let mut chat = Scripted { calls: calls.into(), log: Vec::new(), note_schema: Value::Null };
    converse(&host, &mut chat, &["rude", "check it", "go on"]).await.unwrap();
    host.shut_down().await;
    let expected = [
        "shown: a hook refused the message: be polite",
        "Write the release notes.",
        "there is no such note",
        "the arguments are invalid: missing field `name`",
        "There is no such page.",
        "shown: the page is gone",
        "Write the release notes.",
    ];
    assert_eq!(chat.log, expected);
    let name = json!({ "description": "The name of the note.", "type": "string" });
    let schema = json!({ "type": "object", "properties": { "name": name }, "required": ["name"] });
    assert_eq!(chat.note_schema, schema);
}
