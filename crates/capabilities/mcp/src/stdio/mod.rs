//! A server that is a child process.

mod lines;
mod pipes;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plugwright_registry::{Confinement, Diagnostic, Origin, ProcessControl, ProcessRequest};
use plugwright_support::OutputTail;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::pipes::Pipes;
use crate::connection::Inbox;
use crate::reporter::Reporter;
use crate::{codes, refusal};

const MAX_STDERR_CHARACTERS: usize = 1000;
/// How long a process has to leave by itself once its input or output is closed.
const EXIT_GRACE: Duration = Duration::from_millis(500);
/// How long output may go on arriving after the process has gone.
const OUTPUT_GRACE: Duration = Duration::from_millis(100);

pub(crate) struct Child {
    control: Box<dyn ProcessControl>,
    stderr: OutputTail,
    reading_stderr: AbortOnDropHandle<()>,
    /// The limit that the process's output has passed, if it has.
    protocol_error: Arc<Mutex<Option<String>>>,
    sandbox: Option<Arc<dyn Confinement>>,
    started_at: Instant,
}

impl Child {
    pub(crate) async fn start(
        origin: &Origin,
        request: ProcessRequest,
        inbox: &Arc<Inbox>,
    ) -> Result<(Self, Pipes), Diagnostic> {
        let sandbox = request.confinement.clone();
        let started_at = Instant::now();
        let process = origin.start(request).await.map_err(|failure| {
            let cause = format!("did not start: {}", failure.message());
            let diagnostic =
                inbox.reporter.diagnostic(plugwright_registry::codes::PROCESS_FAILED, &cause);
            diagnostic.with_optional_hint(failure.to_hint())
        })?;
        let stderr = OutputTail::default();
        let child = Self {
            control: process.control,
            reading_stderr: AbortOnDropHandle::new(tokio::spawn(
                stderr.clone().read_from(process.stderr),
            )),
            stderr,
            protocol_error: Arc::default(),
            sandbox,
            started_at,
        };
        let pipes =
            Pipes::new(process.stdin, process.stdout, inbox.clone(), child.protocol_error.clone());
        Ok((child, pipes))
    }

    /// Returns soon after the process exits, even if a descendant holds its output open.
    pub(crate) async fn exited(&mut self) {
        let _ = self.control.wait().await;
        tokio::time::sleep(OUTPUT_GRACE).await;
    }

    /// Ends the process with its descendants, and says how it went.
    pub(crate) async fn end(&mut self, reporter: &Reporter) -> Diagnostic {
        let code = timeout(EXIT_GRACE, self.control.wait()).await;
        self.control.kill().await;
        if !self.reading_stderr.is_finished() {
            let _ = timeout(OUTPUT_GRACE, &mut self.reading_stderr).await;
        }
        let how = match (self.protocol_error.lock().take(), code) {
            (Some(protocol_error), _) => protocol_error,
            (None, Ok(Ok(code))) => format!("exited with code {code}"),
            (None, Ok(Err(error))) => format!("was lost: {error}"),
            (None, Err(_)) => "closed its output".to_owned(),
        };
        let exit = reporter
            .diagnostic(codes::SERVER_FAILED, &format!("{how}{}", self.stderr_tail(reporter)));
        tracing::debug!("{}", exit.message());
        exit
    }

    /// Adds to the failure of a run what the sandbox has refused the process.
    pub(crate) async fn explain(&mut self, failure: Diagnostic, reporter: &Reporter) -> Diagnostic {
        let Some(sandbox) = &self.sandbox else { return failure };
        let output = reporter.redactor().redact(&self.stderr.unredacted());
        refusal::explain_failure(&**sandbox, failure, &output, self.started_at).await
    }

    /// The redacted end of the process's stderr, as the end of a sentence.
    pub(crate) fn stderr_tail(&self, reporter: &Reporter) -> String {
        match self.stderr.excerpt(&reporter.redactor(), MAX_STDERR_CHARACTERS) {
            tail if tail.is_empty() => tail,
            tail if tail.starts_with('…') => format!("; it last wrote: {tail}"),
            tail => format!("; it wrote: {tail}"),
        }
    }
}
