//! The variables with which downloads are made and git is run.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use plugwright_manifest::HostVariables;
use plugwright_manifest::network::{NetworkSettings, PROXY_VARIABLES, STANDARD_CA_VARIABLE};

use crate::git::git_inheriting;

const GIT_CA_VARIABLE: &str = "GIT_SSL_CAINFO";
/// What git is given if the variables that replace the process's do not say otherwise. Without
/// these, ssh and curl would find the keys and the `.netrc` of the process's account.
const WITHOUT_ACCOUNT: [(&str, &str); 2] =
    [("HOME", "/dev/null"), ("GIT_SSH_COMMAND", "ssh -F none -o IdentityFile=none")];

type Lookup = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct FetchVariables {
    pub(crate) host: HostVariables,
    /// The user's proxies and certificates. It is asked at each fetch.
    pub(super) user: Option<Lookup>,
}

impl FetchVariables {
    pub(crate) fn network(&self) -> NetworkSettings {
        let mut network = NetworkSettings::from_variables(|name| {
            if self.host_decides(name) {
                self.host.get(name)
            } else {
                self.of_user(name).or_else(|| self.host.get(name))
            }
        });
        network.ignores_system_proxies = self.host.replaces_process();
        network
    }

    /// A git command for the repository in `folder`, with all that it needs to reach a remote.
    pub(crate) fn git_in(&self, folder: &Path) -> Command {
        let mut command = git_inheriting(folder, &self.host);
        if self.host.replaces_process() {
            command.envs(
                WITHOUT_ACCOUNT.into_iter().filter(|(name, _)| self.host.get_os(name).is_none()),
            );
        }
        for &name in PROXY_VARIABLES {
            let spellings = [name.to_ascii_lowercase(), name.to_ascii_uppercase()];
            if !spellings.iter().any(|name| self.host_decides(name))
                && let Some(value) = self.of_user(name)
            {
                command.env(name, value);
            }
        }
        // Git reads the standard variable only in some builds, and its own in all of them.
        if !self.host_decides(GIT_CA_VARIABLE)
            && let Some(file) =
                self.of_user(GIT_CA_VARIABLE).or_else(|| self.of_user(STANDARD_CA_VARIABLE))
        {
            command.env(GIT_CA_VARIABLE, file);
        }
        command
    }

    /// This process's environment beats the user's lookup. Variables that replace it do not.
    fn host_decides(&self, name: &str) -> bool {
        !self.host.replaces_process() && self.host.get_os(name).is_some()
    }

    fn of_user(&self, name: &str) -> Option<String> {
        self.user.as_ref()?(name).filter(|value| !value.is_empty())
    }
}

impl fmt::Debug for FetchVariables {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FetchVariables").finish_non_exhaustive()
    }
}
