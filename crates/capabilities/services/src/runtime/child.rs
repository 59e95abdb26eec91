//! Child processes: a running service, and short commands of the container engine.

use std::time::Duration;

use futures::AsyncReadExt;
use plugwright_manifest::{Diagnostic, text};
use plugwright_registry::{InheritedVariables, Origin, Process, ProcessControl, ProcessRequest};
use plugwright_support::OutputTail;
use tokio::task::JoinSet;

use crate::isolation::engine::Engine;

const ENGINE_TIMEOUT: Duration = Duration::from_secs(15);
/// A descendant may hold the pipes open after the process has gone.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

pub(super) struct Child {
    /// Never contended: the mutex only makes a `Child` shareable across an `await`.
    control: tokio::sync::Mutex<Box<dyn ProcessControl>>,
    /// The end of stdout and stderr together.
    pub(super) output: OutputTail,
    readers: JoinSet<()>,
}

/// A request from a program and its arguments.
pub(super) fn request(command: impl IntoIterator<Item = String>) -> ProcessRequest {
    let mut words = command.into_iter();
    ProcessRequest::new(words.next().unwrap_or_default(), words)
}

/// Starts a command that this crate has put together. It confines the service by itself, so the
/// sandbox of the plugin's hooks and servers does not go around it.
pub(super) async fn start(origin: &Origin, request: ProcessRequest) -> Result<Process, Diagnostic> {
    let mut origin = origin.clone();
    origin.sandbox = None;
    origin.start(request).await
}

impl Child {
    pub(super) fn new(process: Process) -> Self {
        let output = OutputTail::default();
        let mut readers = JoinSet::new();
        for stream in [process.stdout, process.stderr] {
            readers.spawn(output.clone().read_from(stream));
        }
        Self { control: process.control.into(), output, readers }
    }

    pub(super) async fn exit(&mut self) -> i32 {
        self.control.get_mut().wait().await.unwrap_or(-1)
    }

    pub(super) async fn kill(mut self) {
        self.control.get_mut().kill().await;
    }

    pub(super) async fn finish_reading(&mut self) {
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, async {
            while self.readers.join_next().await.is_some() {}
        })
        .await;
    }
}

pub(super) fn engine_request(command: Vec<String>) -> ProcessRequest {
    let mut request = request(command);
    request.inherited = InheritedVariables::Only(Engine::variables());
    request.input = Some(Vec::new());
    request
}

/// The output of one of the engine's commands, if it succeeds.
pub(super) async fn engine_output(origin: &Origin, command: Vec<String>) -> Option<String> {
    let mut process = start(origin, engine_request(command)).await.ok()?;
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let finished = async {
        tokio::join!(
            process.stdout.read_to_end(&mut output),
            process.stderr.read_to_end(&mut errors),
            process.control.wait()
        )
    };
    let (.., code) = tokio::time::timeout(ENGINE_TIMEOUT, finished).await.ok()?;
    (code.ok()? == 0).then(|| text::decode(&output).0.trim().to_owned())
}
