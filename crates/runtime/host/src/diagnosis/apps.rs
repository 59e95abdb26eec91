//! Whether a plugin's apps can be reached.

use plugwright_apps::route;
use plugwright_manager::{Stage, StageName};
use plugwright_manifest::AppDeclaration;
use plugwright_outcome::LoadedPlugin;
use plugwright_registry::ExtensionContext;

pub(super) fn declared(plugin: &LoadedPlugin) -> Vec<AppDeclaration> {
    plugin.declared_apps().cloned().collect()
}

pub(super) async fn stage(step: &ExtensionContext, app: &AppDeclaration) -> Stage {
    let route = route(step, app).await;
    let detail = format!("the app `{}`: {route}", app.name);
    if route.is_open() {
        Stage::passed(StageName::Routed, detail)
    } else {
        Stage::failed(
            StageName::Routed,
            detail,
            route.hint().map(|hint| hint.replace("<connector id>", &app.connector_id).into()),
        )
    }
}
