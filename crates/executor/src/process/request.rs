//! What to start.

use std::collections::BTreeMap;
use std::fmt;

use crate::{EnvironmentError, InheritedVariables};

pub(crate) type KeepAlive = Box<dyn Send + Sync>;

pub(crate) enum Stdin {
    Empty,
    Piped,
    Whole(Vec<u8>),
}

/// A process to start. By default it inherits every variable and its input is empty.
pub struct EnvironmentCommand {
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) inherit: InheritedVariables,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) stdin: Stdin,
    pub(crate) keep_alive: Vec<KeepAlive>,
    pub(crate) leaves_descendants: bool,
}

impl EnvironmentCommand {
    /// Runs `program`, which is a path or a name on the process's `PATH`. No shell reads it.
    pub fn new(program: impl Into<String>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            cwd: None,
            inherit: InheritedVariables::All,
            variables: BTreeMap::new(),
            stdin: Stdin::Empty,
            keep_alive: Vec::new(),
            leaves_descendants: false,
        }
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets the working folder, by the environment's convention.
    #[must_use]
    pub fn cwd(self, cwd: impl Into<String>) -> Self {
        Self { cwd: Some(cwd.into()), ..self }
    }

    /// Chooses the variables that it inherits.
    #[must_use]
    pub fn inherit(self, inherit: InheritedVariables) -> Self {
        Self { inherit, ..self }
    }

    /// Sets a variable, over any that is inherited.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Gives it a pipe to read from. Through an exec-server that pipe cannot be closed.
    #[must_use]
    pub fn piped_stdin(self) -> Self {
        Self { stdin: Stdin::Piped, ..self }
    }

    /// Gives it these bytes and then the end of its input. It need not read them.
    #[must_use]
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { stdin: if bytes.is_empty() { Stdin::Empty } else { Stdin::Whole(bytes) }, ..self }
    }

    /// Holds `value` until the process has exited, such as a lease on its files.
    #[must_use]
    pub fn keep_alive(mut self, value: impl Send + Sync + 'static) -> Self {
        self.keep_alive.push(Box::new(value));
        self
    }

    /// Lets its descendants live on if it exits by itself, as after `nohup … &`. If it is ended,
    /// they are too. An exec-server decides this by its own rules.
    #[must_use]
    pub fn leave_descendants(self) -> Self {
        Self { leaves_descendants: true, ..self }
    }

    pub(crate) fn failure(&self, reason: impl fmt::Display) -> EnvironmentError {
        EnvironmentError::Start { program: self.program.clone(), reason: reason.to_string() }
    }
}

/// Arguments, values and input may be secret, so they are left out.
impl fmt::Debug for EnvironmentCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("EnvironmentCommand")
            .field("program", &self.program)
            .field("cwd", &self.cwd)
            .finish_non_exhaustive()
    }
}
