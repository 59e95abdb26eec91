//! What is wrong in a running host, and why one thing is or is not before the model.
//!
//! Invariant: nothing of an untrusted plugin is started or contacted.
//!
//! ```no_run
//! # async fn show(host: plugwright_host::Host) -> Result<(), plugwright_manager::ManagerError> {
//! for finding in plugwright_host::diagnosis::Doctor::new(&host).examine().await? {
//!     println!("{}", finding.diagnostic);
//! }
//! # Ok(())
//! # }
//! ```

mod apps;
mod cost;
mod doctor;
mod explain;
mod hooks;
mod options;
mod sandbox;
mod skills;
mod tools;

use plugwright_manager::Explanation;

pub use self::cost::{PartCost, part_costs};
pub use self::doctor::{Doctor, Finding};
pub use self::explain::explain;
pub use self::sandbox::sandbox_backend;

/// The diagnostics that only a [`Doctor`] gives.
pub mod codes {
    plugwright_manifest::diagnostic_codes! {
        PLUGINS_OFF = Warning "plugins-off" "The settings turn all plugins off.";
        MARKETPLACE_UNUSABLE = Warning "marketplace-unusable" "A marketplace cannot be read, so its plugins cannot be added or updated.";
        PARTS_SKIPPED = Warning "parts-skipped" "Parts of an active plugin did not load.";
        OPTION_UNKNOWN = Warning "option-unknown" "The config sets an option that its plugin does not declare.";
        SECRET_IN_CONFIG = Warning "secret-in-config" "A sensitive option's value is written in the config.";
        LOGIN_ABSENT = Note "login-absent" "No login is stored for an HTTP server, which may need one.";
        APPS_UNROUTED = Note "apps-unrouted" "Plugins declare apps, but the host has no route to apps.";
        LIMITS_UNENFORCED = Warning "service-limits-unenforced" "This machine cannot enforce some limits of a service.";
    }
}
