//! Reviewing, granting and revoking the trust in an installed plugin.

use plugwright_manifest::LoadScope;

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
    let writer = &loader.home.begin(&staging)?.writer;
    edit_trust(loader.home, writer, |trust| trust.grant(review))?;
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
