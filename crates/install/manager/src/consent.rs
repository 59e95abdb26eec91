//! Reviewing, granting and revoking the trust in an installed plugin, and its permissions.

use plugwright_manifest::{LoadScope, Permission, PermissionKind, Permissions};
use toml_edit::Array;

use crate::guards::{GuardRefresh, refresh_guards};
use crate::home::Home;
use crate::load::Loader;
use crate::locate::{locate_configured, read_package};
use crate::project::{effective_config, with_project};
use crate::trust::{edit_guard_record, edit_trust, read_guard_record, trust_to_change};
use crate::{ManagerError, TrustReview};

pub(crate) fn review_installed(home: &Home, name: &str) -> Result<TrustReview, ManagerError> {
    let config = effective_config(home)?;
    let located = locate_configured(home, &config, &home.installed_name(&config, name)?)?;
    let package = read_package(&located, LoadScope::AllCapabilities)?;
    Ok(TrustReview::of_folder(&located, &package, &trust_to_change(home)?))
}

pub(crate) fn grant_trust(loader: Loader<'_>, review: &TrustReview) -> Result<(), ManagerError> {
    let staging = loader.home.store.staging()?;
    let transaction = loader.home.begin(&staging)?;
    let writer = &transaction.writer;
    edit_trust(loader.home, writer, |trust| trust.grant(review))?;
    if transaction.config.plugins.contains_key(review.id().as_str()) {
        transaction.edit_config(|editor| review.write_sandbox_choice(editor))?;
    }
    refresh_guards(loader, writer, GuardRefresh::after_consent_to(review.id().as_str()))
}

pub(crate) fn revoke_trust(home: &Home, name: &str) -> Result<String, ManagerError> {
    let staging = home.store.staging()?;
    let change = home.begin(&staging)?;
    let is_on_record =
        read_guard_record(home).is_some_and(|record| record.plugins().contains(name));
    let name = if is_on_record || trust_to_change(home)?.knows(name) {
        name.to_owned()
    } else {
        home.installed_name(&with_project(home, change.config.clone()), name)?
    };
    edit_guard_record(home, &change.writer, |record| record.forget(&name))?;
    edit_trust(home, &change.writer, |trust| trust.revoke(&name))?;
    Ok(name)
}

/// Changes what the user allows a plugin in the sandbox. Returns its full name and what is allowed.
pub(crate) fn change_allowed(
    home: &Home,
    name: &str,
    added: &[Permission],
    removed: &[Permission],
) -> Result<(String, Permissions), ManagerError> {
    let staging = home.store.staging()?;
    let change = home.begin(&staging)?;
    let name = home.installed_name(&with_project(home, change.config.clone()), name)?;
    let before = change.config.plugins.get(&name).map(|settings| &settings.sandbox.allowed);
    let kept = before.into_iter().flat_map(Permissions::iter).filter(|one| !removed.contains(one));
    let allowed: Permissions = kept.chain(added).cloned().collect();
    change.edit_config(|editor| {
        let table = ["plugins", &name, "permissions"];
        let is_changed =
            |kind: &PermissionKind| added.iter().chain(removed).any(|one| one.kind() == *kind);
        for kind in PermissionKind::ALL.into_iter().filter(is_changed) {
            let list: Array = allowed.values(kind).collect();
            if list.is_empty() {
                editor.unset(&table, kind.key());
            } else {
                editor.set(&table, kind.key(), list);
            }
        }
    })?;
    Ok((name, allowed))
}
