//! Starting a process in an environment.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, io};

use async_trait::async_trait;
use futures::io::{AsyncRead, AsyncWrite};

use crate::{Confinement, InheritedVariables, KeepAlive};

/// Starts processes in one environment. Extensions reach it through [`Origin::start`](crate::Origin::start).
#[async_trait]
pub trait ProcessLauncher: Send + Sync {
    /// Starts a process with all three streams piped. The error names the program.
    async fn start(&self, request: ProcessRequest) -> io::Result<Process>;
}

/// What to start. Paths follow the environment's convention.
#[derive(Clone)]
#[non_exhaustive]
pub struct ProcessRequest {
    /// A path, or a name to look up on the environment's `PATH`. No shell reads it.
    pub program: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// Its working folder; `None` means the environment's.
    pub working_folder: Option<String>,
    /// Which of the environment's variables it gets.
    pub inherited: InheritedVariables,
    /// Variables laid over those.
    pub variables: BTreeMap<String, String>,
    /// All of its input, followed by the end of file. With `None`, the caller writes to its stdin.
    pub input: Option<Vec<u8>>,
    /// To be held until it exits.
    pub keep_alive: Option<KeepAlive>,
    /// Whether its descendants live on if it exits by itself. Only a local process honours this.
    pub leaves_descendants: bool,
    /// The sandbox that it runs in. A sandboxed plugin starts nothing without one.
    pub confinement: Option<Arc<dyn Confinement>>,
}

/// A running process. Dropping its `control` ends it and all its descendants.
#[non_exhaustive]
pub struct Process {
    /// Its input. Writes are discarded if the request had an `input`.
    pub stdin: Pin<Box<dyn AsyncWrite + Send>>,
    /// Its output.
    pub stdout: Pin<Box<dyn AsyncRead + Send>>,
    /// Its error output, which must be read or the process may block.
    pub stderr: Pin<Box<dyn AsyncRead + Send>>,
    /// The way to await or end it.
    pub control: Box<dyn ProcessControl>,
}

/// Awaits or ends one process.
#[async_trait]
pub trait ProcessControl: Send {
    /// Waits for its exit code, which is 128 plus the number of a signal that ended it.
    /// The future may be dropped and asked for again.
    async fn wait(&mut self) -> io::Result<i32>;

    /// Ends it and its descendants, and returns when it has gone.
    async fn kill(&mut self);
}

impl ProcessRequest {
    /// A request with none of the environment's variables.
    pub fn new(
        program: impl Into<String>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            working_folder: None,
            inherited: InheritedVariables::Only(Vec::new()),
            variables: BTreeMap::new(),
            input: None,
            keep_alive: None,
            leaves_descendants: false,
            confinement: None,
        }
    }
}

impl Process {
    /// Joins the parts of a process that a launcher has started.
    pub fn new(
        stdin: impl AsyncWrite + Send + 'static,
        stdout: impl AsyncRead + Send + 'static,
        stderr: impl AsyncRead + Send + 'static,
        control: impl ProcessControl + 'static,
    ) -> Self {
        Self {
            stdin: Box::pin(stdin),
            stdout: Box::pin(stdout),
            stderr: Box::pin(stderr),
            control: Box::new(control),
        }
    }
}

/// Arguments and variables are left out, since they may hold secrets.
impl fmt::Debug for ProcessRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ProcessRequest")
            .field("program", &self.program)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Process").finish_non_exhaustive()
    }
}
