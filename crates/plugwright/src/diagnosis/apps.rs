//! Whether a plugin's apps can be reached.

use plugwright_apps::route;
use plugwright_loaders::PluginLoader;
use plugwright_manager::Stage;
use plugwright_manifest::AppDeclaration;
use plugwright_outcome::LoadedPlugin;
use plugwright_registry::ExtensionContext;

/// A host with no route to apps has them taken out of its outcome, so the folder is read again.
pub(super) fn declared(plugin: &LoadedPlugin) -> Vec<AppDeclaration> {
    match (&plugin.id, &plugin.root) {
        (Some(id), Some(root)) if plugin.is_active() && plugin.apps.is_empty() => {
            PluginLoader::new(id.clone(), root).load().apps
        }
        _ => plugin.apps.clone(),
    }
}

pub(super) async fn stage(step: &ExtensionContext, app: &AppDeclaration) -> Stage {
    let route = route(step, app).await;
    let detail = format!("the app `{}`: {route}", app.name);
    match route.is_open() {
        true => Stage::passed("routed", detail),
        false => Stage::failed(
            "routed",
            detail,
            route.hint().map(|hint| hint.replace("<connector id>", &app.connector_id)),
        ),
    }
}
