//! The names that are shown for a connector, beside its id.

use plugwright_manifest::AppDeclaration;
use plugwright_registry::Contribution;

/// Whether `key`, in any spelling, names the connector, one of its apps or its server.
pub(crate) fn is_name_of(
    key: &str,
    id: &str,
    name: Option<&str>,
    declared: &[Contribution<AppDeclaration>],
) -> bool {
    let key = slug(key.strip_prefix("mcp__").unwrap_or(key));
    let apps = declared.iter().filter(|app| app.item.connector_id == id);
    let server = format!("app_{id}");
    let mut names = [id, &server].into_iter().chain(name).chain(apps.map(|app| &*app.item.name));
    !key.is_empty() && names.any(|name| slug(name) == key)
}

/// `Google Drive` as `google_drive`.
pub(crate) fn slug(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_").to_ascii_lowercase()
}
