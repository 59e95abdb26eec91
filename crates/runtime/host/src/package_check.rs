//! The checks at install that need a capability crate, which the install line cannot depend on.

use plugwright_loaders::Package;
use plugwright_manifest::Diagnostic;

/// Refuses a service whose schemas cannot be used.
///
/// [`Host::builder`](crate::Host::builder) applies it. Give it to a manager of your own with
/// [`with_package_check`](plugwright_manager::PluginsManager::with_package_check).
#[cfg(feature = "services")]
pub fn check_package(package: &Package) -> Result<(), Diagnostic> {
    let services = package.declarations.service.as_deref().into_iter();
    let mut faults = services.flat_map(plugwright_services::check_schemas);
    faults
        .find(|fault| fault.severity() == plugwright_manifest::Severity::Error)
        .map_or(Ok(()), Err)
}

/// Accepts every package, since this host is built without services.
#[cfg(not(feature = "services"))]
pub fn check_package(_: &Package) -> Result<(), Diagnostic> {
    Ok(())
}
