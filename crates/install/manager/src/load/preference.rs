//! Which of a package's manifests a load takes.

use plugwright_loaders::Package;
use plugwright_manifest::{Diagnostic, Dialect};
use plugwright_outcome::Reading;

use crate::codes;
use crate::locate::Located;
use crate::trust::TrustFile;

/// The format whose own manifests a load takes, and the trust that decides where it may.
#[derive(PartialEq)]
pub(super) struct Preference {
    pub(super) dialect: Dialect,
    pub(super) trust: Option<TrustFile>,
}

impl Preference {
    /// Replaces `package` by its variant in the best format for this host, and returns the format if it did.
    ///
    /// A plugin that was trusted without that variant stays as it was reviewed, so that its guards
    /// keep running.
    pub(super) fn apply(
        &self,
        located: &Located,
        package: &mut Package,
        identity: &str,
        readings: &[Reading],
    ) -> Option<Dialect> {
        let usual = package.manifest.dialect;
        for dialect in self.dialect.preferences() {
            let applied = self.apply_format(dialect, located, package, identity, readings);
            if applied.is_some() || dialect == usual {
                return applied;
            }
        }
        None
    }

    fn apply_format(
        &self,
        dialect: Dialect,
        located: &Located,
        package: &mut Package,
        identity: &str,
        readings: &[Reading],
    ) -> Option<Dialect> {
        let is_trusted = |identity: &str| {
            self.trust.as_ref().is_some_and(|trust| trust.contains(located.id.as_str(), identity))
        };
        let reading = readings.iter().find(|reading| reading.dialect == Some(dialect));
        let own_identity = reading.and_then(|reading| reading.identity.as_deref());
        if is_trusted(identity) && !own_identity.is_none_or(is_trusted) {
            return None;
        }
        let index = package.variants.iter().position(|variant| variant.dialect == dialect)?;
        match package.variants.swap_remove(index).package {
            Ok(own) => {
                *package = own;
                Some(dialect)
            }
            Err(cause) => {
                let message = format!("its {dialect} manifest is passed over: {cause}");
                let warning = Diagnostic::new(codes::MANIFEST_PASSED_OVER, message);
                package.declarations.diagnostics.push(warning);
                None
            }
        }
    }
}
