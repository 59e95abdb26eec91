//! The proxy and certificate variables that a host supplies besides this process's environment.

use std::sync::Arc;
use std::{env, fmt};

use plugwright_manifest::network::{NetworkSettings, PROXY_VARIABLES, STANDARD_CA_VARIABLE};

const GIT_CA_VARIABLE: &str = "GIT_SSL_CAINFO";

type Lookup = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Asked at each fetch, and only for what the environment lacks.
#[derive(Clone, Default)]
pub(crate) struct HostVariables(pub(super) Option<Lookup>);

impl HostVariables {
    pub(crate) fn network(&self) -> NetworkSettings {
        NetworkSettings::from_variables(|name| env::var(name).ok().or_else(|| self.get(name)))
    }

    /// What to add to the environment that git inherits.
    pub(crate) fn for_git(&self) -> Vec<(&'static str, String)> {
        let mut added = Vec::new();
        for &name in PROXY_VARIABLES {
            let spellings = [name.to_ascii_lowercase(), name.to_ascii_uppercase()];
            if spellings.iter().all(|name| env::var_os(name).is_none())
                && let Some(value) = self.get(name)
            {
                added.push((name, value));
            }
        }
        // Git reads the standard variable only in some builds, and its own in all of them.
        if env::var_os(GIT_CA_VARIABLE).is_none()
            && let Some(file) = self.get(GIT_CA_VARIABLE).or_else(|| self.get(STANDARD_CA_VARIABLE))
        {
            added.push((GIT_CA_VARIABLE, file));
        }
        added
    }

    fn get(&self, name: &str) -> Option<String> {
        self.0.as_ref()?(name).filter(|value| !value.is_empty())
    }
}

impl fmt::Debug for HostVariables {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("HostVariables").finish_non_exhaustive()
    }
}
