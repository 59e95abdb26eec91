//! Skills from MCP resources.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_manifest::{McpServerDeclaration, McpTransport, StdioServer};
use plugwright_registry::*;
use plugwright_skills::{CatalogStatus, report};
use serde_json::{Value, json};

use crate::support::{codes, *};

/// Gives one resource on each page, and counts the pages. The server `mute` never answers.
struct Pages(Vec<Value>, Arc<AtomicUsize>);

#[async_trait]
impl McpAccess for Pages {
    async fn tools(&self, _: &ExtensionContext, _: &McpServer) -> Result<Arc<[Tool]>, Diagnostic> {
        Ok(Arc::default())
    }

    async fn resources(
        &self,
        _: &ExtensionContext,
        server: &McpServer,
        cursor: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic> {
        self.1.fetch_add(1, Ordering::Relaxed);
        if server.item.name == "mute" {
            std::future::pending::<()>().await;
        }
        let page: usize = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let next = (page + 1 < self.0.len()).then(|| (page + 1).to_string());
        Ok(serde_json::from_value(json!({ "resources": [self.0[page]], "nextCursor": next }))
            .unwrap())
    }

    async fn read_resource(
        &self,
        _: &ExtensionContext,
        server: &McpServer,
        uri: &str,
    ) -> Result<String, Diagnostic> {
        Ok(format!("{} read {uri}", server.item.name))
    }
}

fn resource(uri: &str, name: &str) -> Value {
    json!({ "uri": uri, "mimeType": "mcp/skill", "description": "A <b> & c.", "_meta": { "skill_name": name, "plugin_name": "cloud" } })
}

fn served(resources: Vec<Value>, settings: Value) -> (ExtensionContext, Arc<AtomicUsize>) {
    let (mut builder, pages) =
        (builder([host([skill("p:a", "Local.")])], settings), Arc::<AtomicUsize>::default());
    let origins = [
        ("codex_apps", Origin::host("apps")),
        ("mute", Origin::host("user")),
        ("untrusted", Origin::new("p@m", "")),
    ];
    let servers = origins.map(|(name, origin)| {
        McpServerContribution::Backend(McpServer::new(
            McpServerDeclaration::new(name, McpTransport::Stdio(StdioServer::default())),
            origin,
        ))
    });
    builder.add_mcp_servers(servers.to_vec()).add_mcp_access(Pages(resources, pages.clone()));
    (testing::context(builder), pages)
}

#[tokio::test]
async fn resources_are_listed_page_by_page_and_read_by_their_server() {
    let mut own = resource("skill://me/mine", "mine");
    own["_meta"]["source"] = "user".into();
    let invalid = ["skill://h:1/x", "skill://h/x?q", "file:///x", "skill://h/a/../b"]
        .map(|uri| resource(uri, "bad"));
    let resources = [resource("skill://h/plan", "plan"), json!({ "uri": "note://x" }), own]
        .into_iter()
        .chain(invalid);
    let (context, pages) = served(resources.collect(), json!({}));
    let lines =
        "- cloud:plan: A &lt;b&gt; &amp; c. (orchestrator package: skill://h/plan)\n- mine: ";
    assert!(catalog(&context).await.contains(lines));
    assert_eq!(codes(&context), ["skill-resource-invalid"; 4]);
    let text = injected(&context.next_turn(), "$plan").await.remove(0);
    assert!(
        text.contains(r#""authority":"orchestrator""#)
            && text.contains("codex_apps read skill://h/plan/SKILL.md")
    );
    assert_eq!(pages.load(Ordering::Relaxed), 7);
    let read = async |file| {
        call(&context, "skill_read", json!({ "skill": "skill://h/plan", "file": file })).await
    };
    assert_eq!(read("a/b.md").await.unwrap(), "codex_apps read skill://h/plan/a/b.md");
    for file in ["../other/x", "%2e%2e/x", "x?y", "skill://me/mine/SKILL.md"] {
        assert!(read(file).await.is_err(), "{file}");
    }
}

#[tokio::test]
async fn disabled_orchestrator_skills_are_never_asked_for() {
    let (context, pages) =
        served(vec![resource("skill://h/plan", "plan")], json!({ "orchestrator": false }));
    let report = report(&context).await;
    assert_eq!((&report.catalogs[0].status, report.skills.len()), (&CatalogStatus::Disabled, 1));
    assert_eq!((pages.load(Ordering::Relaxed), codes(&context).len()), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_cannot_be_asked_costs_only_its_own_skills() {
    let servers = json!({ "orchestrator_servers": ["mute", "untrusted", "absent", "codex_apps"] });
    let (context, _) = served(vec![resource("skill://h/plan", "plan")], servers);
    assert!(catalog(&context).await.contains("cloud:plan"));
    assert_eq!(
        codes(&context),
        ["untrusted", "skill-catalog-incomplete", "skill-catalog-incomplete"]
    );
    let (alone, _) = served(Vec::new(), json!({ "orchestrator_servers": "mute" }));
    assert!(matches!(report(&alone).await.catalogs[0].status, CatalogStatus::Unavailable(_)));
}

#[tokio::test]
async fn paging_has_an_end() {
    let (context, _) = served(
        (0..30)
            .map(|number| resource(&format!("skill://h/{number}"), &format!("s{number}")))
            .collect(),
        json!({}),
    );
    assert_eq!(report(&context).await.skills.len(), 11);
    assert_eq!(codes(&context), ["skill-catalog-incomplete"]);
}
