use plugwright_manifest::{
    AgentDeclaration, AppDeclaration, HookHandler, McpTransport, ServiceContract,
};
use plugwright_registry::{Authority, Trust};

use super::*;

#[tokio::test]
async fn all_that_a_root_declares_is_offered_with_its_origin() {
    let (files, registry) = host();
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    files.write("/a/hooks/hooks.json", hooks).unwrap();
    files.write("/a/.app.json", r#"{"apps": {"mail": {"id": "connector_1"}}}"#).unwrap();
    files
        .write("/a/agents/judge.md", "---\nname: judge\ndescription: Judges.\n---\nJudge.")
        .unwrap();
    let context = thread(&registry, &[("first", "/a", true)]);

    let server = context.mcp_server("a").await.unwrap();
    assert!(
        matches!(&server.item.transport, McpTransport::Stdio(stdio) if stdio.command == "/a/run")
    );
    let origin = &server.origin;
    assert_eq!(
        [&origin.plugin, &origin.name, &origin.environment_id, &origin.root],
        ["first", "a", "box", "/a"]
    );
    assert!(origin.is_selected);
    assert_eq!(context.provided::<HookHandler>().await.len(), 1);
    assert_eq!(context.provided::<AppDeclaration>().await[0].item.connector_id, "connector_1");
    assert_eq!(context.provided::<AgentDeclaration>().await[0].item.name, "a:judge");
    assert_eq!(context.take_diagnostics(), []);
}

#[tokio::test]
async fn a_service_contract_is_offered() {
    let (files, registry) = host();
    let contract = r#"{"id": "tide.now", "name": "Tide", "version": "1.0.0", "protocol": "http",
        "capabilities": [{"id": "tide.now", "input_schema": {"type": "object"}}],
        "endpoints": {"invoke": "/invoke", "health": "/health"},
        "runtime": {"type": "process", "command": "tide"}}"#;
    files.write("/tide/plugin.json", contract).unwrap();
    let context = thread(&registry, &[("tide", "/tide", false)]);
    assert_eq!(
        context.provided::<ServiceContract>().await.len(),
        1,
        "{:?}",
        context.take_diagnostics()
    );
}

#[tokio::test]
async fn a_skills_only_package_is_reported_and_a_standalone_root_is_not() {
    let (files, registry) = host();
    files.write("/only/.codex-plugin/plugin.json", r#"{"name": "only"}"#).unwrap();
    files.write("/only/skills/s/SKILL.md", SKILL).unwrap();
    files.write("/loose/tip/SKILL.md", SKILL).unwrap();
    let context = thread(&registry, &[("one", "/only", false), ("two", "/loose", false)]);
    let plugins = context.plugins().await;
    let plugins: Vec<_> =
        plugins.iter().map(|one| (one.origin.name.as_str(), one.item.has_skills)).collect();
    assert_eq!(plugins, [("only", true)]);
    assert_eq!(skill_names(&context).await, ["only:s", "tip"]);
}

#[tokio::test]
async fn a_skill_and_its_files_are_read_through_its_root() {
    let (files, registry) = host();
    files.write("/a/notes.md", "shared").unwrap();
    files.link("/a/skills/s/other.md", "/b/.mcp.json").unwrap();
    let context = thread(&registry, &[("my root", "/a", false)]);
    let provider = skills(&context);
    let skill = &provider.catalog(&context).await.unwrap()[0];
    assert_eq!(provider.authority(), Authority::Executor);
    assert_eq!(skill.locator, "skill://my%20root/a/skills/s/SKILL.md");
    assert_eq!(provider.read(&context, skill, None).await.unwrap(), SKILL.as_bytes());
    assert_eq!(provider.read(&context, skill, Some("../../notes.md")).await.unwrap(), b"shared");
    let refused = provider.read(&context, skill, Some("other.md")).await.unwrap_err();
    assert_eq!(refused.code(), "link-outside-root");
}

#[tokio::test]
async fn a_failed_root_costs_only_itself() {
    let (files, registry) = host();
    files.write("/broken/.codex-plugin/plugin.json", "{").unwrap();
    let settings = settings(&[("x", "/broken", true), ("y", "/none", true), ("b", "/b", true)])
        .with_root(SelectedCapabilityRoot::new("z", "elsewhere", "/a"), Trust::Trusted);
    let context = ExtensionContext::new(registry, settings);
    assert_eq!(servers(&context).await, [("b".into(), true)]);
    let said = context.take_diagnostics();
    assert_eq!(
        Vec::from_iter(said.iter().map(|one| (one.code(), one.path().unwrap()))),
        [
            ("json-invalid", "/broken/.codex-plugin/plugin.json"),
            ("root-invalid", "/none"),
            ("environment-unavailable", "/a"),
        ]
    );
}
