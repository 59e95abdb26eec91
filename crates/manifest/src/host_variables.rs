//! The variables that a host acts with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::{env, fmt};

/// This process's environment, which is the default, or the variables that replace it altogether.
///
/// ```
/// use plugwright_manifest::HostVariables;
///
/// let variables = HostVariables::only([("LANG", "C.UTF-8")]);
/// assert_eq!(variables.get("LANG").as_deref(), Some("C.UTF-8"));
/// assert_eq!(variables.get("PATH"), None);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct HostVariables(Option<Arc<BTreeMap<String, String>>>);

impl HostVariables {
    /// These variables, and none of this process's.
    pub fn only(
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(Some(Arc::new(variables.collect())))
    }

    /// Whether they stand in place of this process's environment.
    pub fn replaces_process(&self) -> bool {
        self.0.is_some()
    }

    /// The value of one variable, if it is set and is Unicode.
    pub fn get(&self, name: &str) -> Option<String> {
        self.get_os(name)?.into_string().ok()
    }

    /// The value of one variable. On Windows its name matches in any letter case.
    pub fn get_os(&self, name: &str) -> Option<OsString> {
        let Some(given) = &self.0 else { return env::var_os(name) };
        if cfg!(windows) {
            let found = given.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            return found.map(|(_, value)| value.into());
        }
        given.get(name).map(OsString::from)
    }

    /// Every variable.
    pub fn all(&self) -> Vec<(OsString, OsString)> {
        match &self.0 {
            Some(given) => given.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            None => env::vars_os().collect(),
        }
    }

    /// The folder that `~` stands for. Variables that replace the process's must name it themselves.
    pub fn home_folder(&self) -> Option<PathBuf> {
        if !self.replaces_process() {
            return env::home_dir();
        }
        let name = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        self.get_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    /// Has `command` inherit these variables. This undoes what was set on it, so call it first.
    pub fn pass_to(&self, command: &mut Command) {
        if let Some(given) = &self.0 {
            command.env_clear().envs(given.iter());
        }
    }
}

/// The values are left out, since they may be secrets.
impl fmt::Debug for HostVariables {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(given) => formatter.debug_set().entries(given.keys()).finish(),
            None => formatter.write_str("Process"),
        }
    }
}
