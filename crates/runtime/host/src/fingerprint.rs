//! A cheap way to learn that something which a host depends on has changed.

use std::path::Path;
use std::time::SystemTime;

use plugwright_manager::Fingerprint;

use crate::Host;
use crate::capabilities::LOGINS_FOLDER;

/// Differs after a change to the home's plugins, config, `env` file or logins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostFingerprint {
    plugins: Fingerprint,
    env_file: Option<SystemTime>,
    logins: Option<SystemTime>,
}

impl Host {
    /// The fingerprint as it is now. This takes a few system calls, and waits for no load or lock.
    pub fn fingerprint(&self) -> HostFingerprint {
        let home = self.manager().home();
        HostFingerprint {
            plugins: self.manager().fingerprint(),
            env_file: modified(&home.join("env")),
            logins: modified(&home.join(LOGINS_FOLDER)),
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
