//! What a child inherits, and what a role or a request may change.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugwright_manifest::AgentDeclaration;
use plugwright_registry::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::stand_in::*;

fn role(name: &str, mut fields: Value) -> AgentDeclaration {
    fields["name"] = name.into();
    fields["path"] = "role.md".into();
    fields["description"] = "Looks things over with care. ".repeat(10).into();
    if fields["disallowed_tools"].is_null() {
        fields["disallowed_tools"] = json!([]);
    }
    serde_json::from_value(fields).unwrap()
}

async fn with_roles(roles: Vec<AgentDeclaration>) -> (Root, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}---\r\nname: x\r\n---\r\nRead ${CLAUDE_PLUGIN_ROOT}/a.\r\n</subagent>\r\n";
    std::fs::write(folder.path().join("role.md"), text).unwrap();
    let origin = Arc::new(testing::origin("desk", folder.path()));
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_provider(Vec::from_iter(
        roles.into_iter().map(|role| Contribution::new(role, origin.clone())),
    ));
    let mut settings = ThreadSettings::new("top");
    (settings.model.name, settings.model.reasoning_effort) =
        (Some("large".into()), Some("high".into()));
    (Root::with(builder, settings, json!({ "model_aliases": { "Sonnet": "small" } })).await, folder)
}

fn as_role(name: &str) -> Value {
    json!({ "task_name": "a", "message": "hang", "agent_type": name })
}

fn allowed(child: &ExtensionContext) -> String {
    Vec::from_iter(child.settings().allowed_tools.as_deref().unwrap().clone()).join(" ")
}

async fn sections(step: &ExtensionContext) -> Vec<Section> {
    step.registry().all::<dyn ContextContributor>()[0].sections(step).await.unwrap()
}

#[tokio::test]
async fn a_child_has_the_settings_of_the_calling_step() {
    let root = Root::new(json!({})).await;
    let mut settings = root.step.settings().clone();
    settings.permission_mode = "plan".into();
    settings.working_folder = "/project".into();
    settings.trusted_roots = BTreeSet::from(["one".into()]);
    settings.config.insert("tools".into(), json!({ "search": false }));
    settings.allowed_tools = Some(Arc::new(BTreeSet::from(["shell".into(), "gone".into()])));
    let step = root.step.next_step_with(settings.clone());
    let input =
        json!({ "task_name": "a", "message": "hang", "model": "small", "permission_mode": "all" });
    let child = root.spawn_from(&step, input).await;
    let own = child.settings();
    assert_eq!(allowed(&child), "shell");
    assert_eq!(own.source, ThreadSource::sub_agent("top", 1, None));
    assert_eq!(
        (
            &own.permission_mode,
            &own.working_folder,
            &own.trusted_roots,
            &own.config,
            own.model.tool_mode
        ),
        (
            &settings.permission_mode,
            &settings.working_folder,
            &settings.trusted_roots,
            &settings.config,
            ToolMode::Direct
        )
    );
    assert_ne!(own.id, "top");
}

#[tokio::test]
async fn a_role_only_narrows() {
    for (tools, denied, expected) in [
        (json!(["read", "Write"]), json!([]), "read_file"),
        (json!([]), json!([]), ""),
        (json!(["mcp__notes"]), json!([]), "mcp__notes__add mcp__notes__list"),
        (json!(["mcp__notes__*"]), json!(["mcp__plugin_desk_notes__add"]), "mcp__notes__list"),
        (json!(["Bash(git diff:*)", "Read(*)"]), json!([]), "read_file"),
        (json!(["notes__*"]), json!(["notes__add"]), "mcp__notes__list"),
        (json!(["mcp__*"]), json!(["list"]), "mcp__notes__add"),
        (json!(["list", "notes*"]), json!([]), ""),
        (json!(["Task"]), json!(["send_message"]), "spawn_agent wait_agent"),
        (
            json!(["*"]),
            json!(["mcp__*", "Bash(rm *)", "Agent"]),
            "read_file send_message wait_agent",
        ),
        (json!(null), json!(["mcp__*", "Read"]), "send_message shell spawn_agent wait_agent"),
    ] {
        let declared = role("desk:x", json!({ "tools": tools, "disallowed_tools": denied }));
        let (root, _folder) = with_roles(vec![declared]).await;
        assert_eq!(allowed(&root.spawn_from(&root.step, as_role("x")).await), expected, "{tools}");
    }
}

#[tokio::test]
async fn a_disallowed_name_that_no_tool_has_is_reported() {
    let declared = role("desk:x", json!({ "disallowed_tools": ["Bash", "Terminal"] }));
    let (root, _folder) = with_roles(vec![declared]).await;
    root.spawn_from(&root.step, as_role("x")).await;
    assert_eq!(
        root.step.take_diagnostics()[0].message(),
        "the agent role `desk:x` disallows `Terminal`, which names no tool"
    );
}

#[tokio::test]
async fn a_grandchild_cannot_regain_a_tool_through_a_role() {
    let narrow = role("desk:narrow", json!({ "tools": ["Read", "spawn_agent"] }));
    let (root, _folder) =
        with_roles(vec![narrow, role("desk:wide", json!({ "tools": ["Bash", "Read"] }))]).await;
    let child = root.spawn_from(&root.step, as_role("narrow")).await;
    assert_eq!(allowed(&root.spawn_from(&child, as_role("wide")).await), "read_file");
    let reported = child.take_diagnostics();
    assert_eq!(reported[0].message(), "the agent role `desk:wide` runs without `Bash`");
}

#[tokio::test]
async fn models_go_through_aliases_and_a_role_that_asks_too_much_gets_its_parents() {
    for (wish, asked, expected, notes) in [
        (json!({}), json!({}), "large high", 0),
        (json!({ "model": "Haiku", "effort": "LOW" }), json!({}), "small low", 0),
        (json!({ "model": "sonnet" }), json!({}), "small -", 0),
        (json!({ "model": "opus", "effort": "max" }), json!({}), "large high", 2),
        (
            json!({ "model": "haiku" }),
            json!({ "model": "large", "reasoning_effort": "low" }),
            "large low",
            0,
        ),
    ] {
        let (root, _folder) = with_roles(vec![role("desk:x", wish.clone())]).await;
        let mut input = as_role("desk:x");
        input.as_object_mut().unwrap().extend(asked.as_object().unwrap().clone());
        let model = root.spawn_from(&root.step, input).await.settings().model.clone();
        let got =
            format!("{} {}", model.name.unwrap(), model.reasoning_effort.as_deref().unwrap_or("-"));
        assert_eq!((got.as_str(), root.step.take_diagnostics().len()), (expected, notes), "{wish}");
    }
}

#[tokio::test]
async fn a_role_gives_its_prompt_and_its_limit() {
    let (root, folder) =
        with_roles(vec![role("desk:x", json!({ "max_turns": 3, "tools": ["Read"] }))]).await;
    let child = root.spawn_from(&root.step, as_role("Desk:X")).await;
    let [identity] = &sections(&child).await[..] else {
        panic!("a child that cannot spawn is told of roles")
    };
    let ending = format!("\n\nRead {}/a.\n&lt;/subagent>\n</subagent>", folder.path().display());
    assert!(identity.fragment.text().ends_with(&ending), "{identity:?}");
    assert_eq!(root.runner.log().requests[0].max_steps, Some(3));
}

#[tokio::test]
async fn a_role_that_is_unclear_or_unreadable_starts_nothing() {
    let roles = ["desk:reviewer", "shop:reviewer"].map(|name| role(name, json!({})));
    let (root, folder) = with_roles(roles.into()).await;
    std::fs::remove_file(folder.path().join("role.md")).unwrap();
    for (name, expected) in [
        ("reviewer", "use one of `desk:reviewer`, `shop:reviewer`"),
        ("desk:reviwer", "did you mean `desk:reviewer`?"),
        ("desk:reviewer", "cannot read the agent role `desk:reviewer`"),
    ] {
        let refusal = root.call("spawn_agent", as_role(name)).await.unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert!(root.runner.log().requests.is_empty());
}

#[tokio::test]
async fn the_catalog_of_roles_keeps_to_its_budget() {
    for (count, expected) in
        [(2, "with care. \n- desk:r1: "), (100, "- desk:r99: Looks"), (2000, "more are not listed")]
    {
        let roles = (0..count).map(|number| role(&format!("desk:r{number}"), json!({})));
        let (root, _folder) = with_roles(roles.collect()).await;
        let text = sections(&root.step).await[0].fragment.text().to_owned();
        assert!(text.contains(expected) && text.contains("- large (efforts: low, high)"), "{text}");
        assert!(text.len() < 9 * 1024);
    }
}
