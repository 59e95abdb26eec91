//! Apps as a host sees them: through the registry.

use std::sync::Arc;

use plugwright_apps::{APPS_SERVER, ConfigDirectory, Route, has_route, route};
use plugwright_manifest::{AppDeclaration, McpTransport, ReadError};
use plugwright_registry::*;
use serde_json::{Value, json};

const URL: &str = "http://127.0.0.1:1/mcp";

/// Answers for the fronting server, and for that of the connector `own`.
struct Servers {
    front: Arc<[Tool]>,
    own: Arc<[Tool]>,
}

#[async_trait]
impl McpAccess for Servers {
    async fn tools(
        &self,
        _: &ExtensionContext,
        server: &McpServer,
    ) -> Result<Arc<[Tool]>, Diagnostic> {
        match server.item.name.as_str() {
            APPS_SERVER => Ok(self.front.clone()),
            "app_own" => Ok(self.own.clone()),
            other => Err(ReadError::NotFound.at(other)),
        }
    }

    async fn resources(
        &self,
        _: &ExtensionContext,
        _: &McpServer,
        _: Option<&str>,
    ) -> Result<McpResourcePage, Diagnostic> {
        Ok(McpResourcePage::default())
    }

    async fn read_resource(
        &self,
        _: &ExtensionContext,
        _: &McpServer,
        uri: &str,
    ) -> Result<String, Diagnostic> {
        Err(ReadError::NotFound.at(uri))
    }
}

fn tool(name: &'static str, meta: Value) -> Tool {
    let mut tool =
        Tool::new(
            name,
            "",
            json!({}),
            move |_, _: Value| async move { Ok(ToolOutput::text(name)) },
        );
    tool.details = Arc::new([("_meta".to_owned(), meta)].into_iter().collect());
    tool
}

fn app(id: &str) -> AppDeclaration {
    AppDeclaration::from_value(&json!({ "apps": { format!("{id}-app"): { "id": id } } }))
        .0
        .remove(0)
}

fn thread(config: Value) -> ExtensionContext {
    let front = [
        tool("forecast", json!({ "connector_id": "tides", "connector_name": "Tide Tables" })),
        tool("send", json!({ "connector_id": "mail" })),
    ];
    let declared = [("tides", "a@m"), ("tides", "b@m"), ("own", "b@m")]
        .map(|(id, plugin)| Contribution::new(app(id), Origin::new(plugin, "")));
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_config(Arc::new(config)).add_provider(declared.to_vec());
    builder.add_mcp_access(Servers { front: front.into(), own: [tool("ping", json!({}))].into() });
    plugwright_apps::install(&mut builder, ConfigDirectory);
    testing::context(builder)
}

async fn tools(context: &ExtensionContext) -> Arc<[Tool]> {
    context.registry().all::<dyn ToolContributor>()[0].tools(context).await.unwrap()
}

async fn names(context: &ExtensionContext) -> Vec<String> {
    tools(context)
        .await
        .iter()
        .map(|tool| format!("{}/{}", tool.server.as_ref().unwrap(), tool.name))
        .collect()
}

async fn has_instructions(context: &ExtensionContext) -> bool {
    !context.registry().all::<dyn ContextContributor>()[0]
        .sections(context)
        .await
        .unwrap()
        .is_empty()
}

#[tokio::test]
async fn tools_are_attributed_to_the_plugins_that_declare_them() {
    let context =
        thread(json!({ "apps": { "url": URL, "tides": { "omit_tools_from": ["deferred"] } } }));
    assert_eq!(names(&context).await, ["mail/send", "tide_tables/forecast"]);
    let offered = tools(&context).await;
    assert!(offered[0].plugins.is_empty() && offered[0].surfaces == Surfaces::ALL);
    assert_eq!(offered[1].plugins, ["a@m", "b@m"]);
    assert!(
        offered[1].keywords.contains(&"Tide Tables".to_owned()) && !offered[1].surfaces.deferred
    );
    assert_eq!(offered[1].run(&context, json!({})).await.unwrap().to_text(), "forecast");
    assert!(Arc::ptr_eq(&offered, &tools(&context.next_turn()).await));
    let usable = context.provided::<UsableApp>().await;
    assert_eq!(
        usable.iter().map(|app| (&*app.item.name, &*app.origin.plugin)).collect::<Vec<_>>(),
        [("Tide Tables", "a@m"), ("Tide Tables", "b@m")]
    );
    assert!(has_instructions(&context).await && context.take_diagnostics().is_empty());
}

#[tokio::test]
async fn an_app_that_is_not_accessible_is_nowhere() {
    let context = thread(
        json!({ "apps": { "url": URL, "tides": { "accessible": false }, "mail": { "enabled": false } } }),
    );
    assert!(
        names(&context).await.is_empty()
            && context.provided::<UsableApp>().await.is_empty()
            && !has_instructions(&context).await
    );
    assert_eq!(
        route(&context, &app("tides")).await.to_string(),
        "no route: its connector is not accessible"
    );
}

#[tokio::test]
async fn a_route_says_why_it_is_missing() {
    let open = Ok((APPS_SERVER.to_owned(), 1));
    for (config, expected, has_any) in [
        (json!({}), Err(Route::NoServer), false),
        (json!({ "apps": { "tides": {} } }), Err(Route::NoServer), false),
        (json!({ "Apps": { "URL": URL } }), open.clone(), true),
        (
            json!({ "apps": { "url": URL }, "features": { "apps": false } }),
            Err(Route::AppsOff),
            false,
        ),
        (
            json!({ "apps": { "url": URL, "tides": { "enabled": false } } }),
            Err(Route::Disabled),
            true,
        ),
        (
            json!({ "apps": { "url": URL, "_default": { "enabled": false } } }),
            Err(Route::Unknown),
            false,
        ),
        (
            json!({ "apps": { "url": URL, "_default": { "enabled": false }, "tides": { "enabled": true } } }),
            open,
            true,
        ),
        (json!({ "apps": { "own": { "url": URL } } }), Err(Route::NoServer), true),
    ] {
        let found = match route(&thread(config.clone()), &app("tides")).await {
            Route::Open { server, tools, .. } => Ok((server, tools)),
            closed => Err(closed),
        };
        assert_eq!((found, has_route(&config)), (expected, has_any), "{config}");
    }
}

#[tokio::test]
async fn a_connector_may_have_a_server_that_fails_alone() {
    let context = thread(json!({ "apps": { "own": { "url": URL }, "down": { "url": URL } } }));
    assert_eq!(names(&context).await, ["own_app/ping"]);
    assert!(matches!(route(&context, &app("down")).await, Route::ServerFailed(_)));
    assert_eq!(context.take_diagnostics()[0].code(), "app-server-failed");
}

#[tokio::test]
async fn the_fronting_server_is_a_backend_with_its_credentials() {
    let context = thread(
        json!({ "apps": { "url": URL, "bearer_token_env_var": "KEY", "http_headers": { "X-Team": "t" }, "include_instructions": false } }),
    );
    let server = context.mcp_server(APPS_SERVER).await.unwrap();
    let McpTransport::Http(address) = &server.item.transport else { panic!("not HTTP") };
    assert_eq!(
        (&*address.url, address.bearer_token_env_var.as_deref(), &*address.headers["X-Team"]),
        (URL, Some("KEY"), "t")
    );
    assert!(context.mcp_servers().await.is_empty() && !has_instructions(&context).await);
}

#[tokio::test]
async fn a_faulty_table_turns_off_only_its_connector_and_is_not_quoted() {
    for fault in [
        json!({ "enabled": "secret" }),
        json!({ "url": "secret" }),
        json!({ "omit_tools_from": ["secret"] }),
        json!({ "enabld": "secret" }),
        json!({ "tools": { "forecast": { "enabld": "secret" } } }),
    ] {
        let context = thread(
            json!({ "apps": { "url": URL, "tides": fault, "mail": { "approvals_reviewer": "user" } } }),
        );
        assert_eq!(names(&context).await, ["mail/send"]);
        let diagnostics = context.take_diagnostics();
        assert_eq!(
            diagnostics.iter().map(Diagnostic::code).collect::<Vec<_>>(),
            ["app-setting-invalid", "app-setting-unknown"]
        );
        assert!(!format!("{diagnostics:?}").contains("secret"));
    }
}

#[tokio::test]
async fn a_restriction_holds_under_every_name_of_an_app_and_its_tool() {
    for table in ["tides", "tide_tables", "Tide Tables", "tides-app", "mcp__tide_tables"] {
        for rule in [
            json!({ "enabled": false }),
            json!({ "disabled_tools": ["forecast"] }),
            json!({ "disabled_tools": ["mcp__tide_tables__forecast"] }),
            json!({ "tools": { "tide_tables__forecast": { "enabled": false } } }),
            json!({ "enabled_tools": [] }),
            json!({ "default_tools_enabled": false }),
            json!({ "destructive_enabled": false }),
            json!({ "open_world_enabled": false }),
        ] {
            let context = thread(json!({ "apps": { "url": URL, table: rule } }));
            assert_eq!(names(&context).await, ["mail/send"], "{table} {rule}");
            assert_eq!(context.take_diagnostics(), []);
        }
    }
    let rules = json!({ "send": { "enabled": true, "approval_mode": "prompt" }, "sned": { "enabled": false } });
    let mail = json!({ "default_tools_enabled": false, "tools": rules });
    let context =
        thread(json!({ "apps": { "url": URL, "disabled_tools": ["forecast"], "mail": mail } }));
    assert_eq!(names(&context).await, ["mail/send"]);
    assert!(tools(&context).await[0].needs_approval);
    assert!(context.take_diagnostics()[0].message().ends_with("does not have: `sned`"));
}
