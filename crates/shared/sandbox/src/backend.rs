//! Finding what can confine a process on this machine.

use std::fmt;
use std::path::{Path, PathBuf};

use plugwright_registry::ExtensionContext;
use serde::{Deserialize, Serialize};

use crate::bubblewrap::Bubblewrap;
use crate::{SandboxError, helper, probe, seatbelt};

/// A way to confine a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// Linux namespaces, built by the program `bwrap`.
    Bubblewrap,
    /// Linux's Landlock with seccomp, which need neither root nor namespaces.
    Landlock,
    /// The sandbox of macOS. It is untested.
    Seatbelt,
}

/// The settings that choose a backend.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SandboxSettings {
    /// The only backend to try: `sandbox.backend`. `None` takes the first that works.
    pub backend: Option<Backend>,
    /// The bubblewrap program: `services.bubblewrap`.
    pub bubblewrap: String,
    /// A program that calls [`run_helper_if_asked`](crate::run_helper_if_asked). By default it is
    /// this one, if it has.
    pub helper: Option<PathBuf>,
}

/// A backend that has been tried, and works.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub(crate) mechanism: Mechanism,
    pub(crate) helper: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) enum Mechanism {
    Bubblewrap(Bubblewrap),
    Landlock,
    Seatbelt,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self { backend: None, bubblewrap: "bwrap".to_owned(), helper: helper::own_program() }
    }
}

impl SandboxSettings {
    /// The settings of this step. An invalid one is reported, and its default applies.
    pub fn read(context: &ExtensionContext) -> Self {
        let mut settings = Self::default();
        let key = ["sandbox", "backend"];
        if context.setting::<String>(&key).is_some_and(|name| name != "auto") {
            settings.backend = context.setting(&key);
        }
        if let Some(program) = context.setting(&["services", "bubblewrap"]) {
            settings.bubblewrap = program;
        }
        settings
    }
}

impl Sandbox {
    /// The first backend that works. It blocks while it tries them, and runs nothing of a plugin.
    pub fn find(settings: &SandboxSettings) -> Result<Self, SandboxError> {
        let candidates = match &settings.backend {
            Some(chosen) => std::slice::from_ref(chosen),
            None if cfg!(target_os = "linux") => &[Backend::Bubblewrap, Backend::Landlock],
            None if cfg!(target_os = "macos") => &[Backend::Seatbelt],
            None => return Err(SandboxError::Unavailable("this system has none".to_owned())),
        };
        let mut causes = Vec::new();
        for &backend in candidates {
            match Mechanism::find(backend, settings) {
                Ok(mechanism) => return Ok(Self { mechanism, helper: settings.helper.clone() }),
                Err(cause) => causes.push(cause),
            }
        }
        Err(SandboxError::Unavailable(causes.join(", and ")))
    }

    /// bubblewrap, if it is the first choice and is installed. It has not been tried, since that
    /// costs as much as a start, and a start that fails tells the same.
    pub(crate) fn untried(settings: &SandboxSettings) -> Option<Self> {
        if !cfg!(target_os = "linux")
            || settings.backend.is_some_and(|one| one != Backend::Bubblewrap)
        {
            return None;
        }
        let program = probe::find_program(&settings.bubblewrap).ok()?;
        let mechanism = Mechanism::Bubblewrap(Bubblewrap { program, can_limit_tmp: false });
        Some(Self { mechanism, helper: settings.helper.clone() })
    }

    /// Which backend it is.
    pub fn backend(&self) -> Backend {
        match self.mechanism {
            Mechanism::Bubblewrap(_) => Backend::Bubblewrap,
            Mechanism::Landlock => Backend::Landlock,
            Mechanism::Seatbelt => Backend::Seatbelt,
        }
    }

    /// Whether it can limit the size of a process's temporary folder.
    pub fn limits_tmp(&self) -> bool {
        matches!(&self.mechanism, Mechanism::Bubblewrap(found) if found.can_limit_tmp)
    }
}

impl Mechanism {
    fn find(backend: Backend, settings: &SandboxSettings) -> Result<Self, String> {
        match backend {
            Backend::Bubblewrap => Bubblewrap::find(&settings.bubblewrap).map(Self::Bubblewrap),
            _ if settings.helper.is_none() => {
                Err(format!("{backend} needs the sandbox helper, which this host lacks"))
            }
            #[cfg(target_os = "linux")]
            Backend::Landlock => crate::linux::check_landlock().map(|()| Self::Landlock),
            Backend::Seatbelt if Path::new(seatbelt::PROGRAM).is_file() => Ok(Self::Seatbelt),
            _ => Err(format!("this system has no {backend}")),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt (untested)",
        })
    }
}
