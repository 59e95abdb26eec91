//! A server that is a child process.

mod lines;
mod pipes;

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

use plugwright_registry::{Diagnostic, Origin, ProcessControl, ProcessRequest};
use plugwright_support::OutputTail;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::pipes::Pipes;
use crate::codes;
use crate::progress::Listeners;
use crate::reporter::Reporter;

const MAX_STDERR_CHARACTERS: usize = 1000;
/// How long a process has to leave by itself once its input or output is closed.
const EXIT_GRACE: Duration = Duration::from_millis(500);
/// How long output may go on arriving after the process has gone.
const OUTPUT_GRACE: Duration = Duration::from_millis(100);

pub(crate) struct Child {
    control: Box<dyn ProcessControl>,
    errors: OutputTail,
    reading_errors: AbortOnDropHandle<()>,
    /// Why its output was given up on, if it was.
    protocol_error: Arc<Mutex<Option<String>>>,
}

impl Child {
    pub(crate) async fn start(
        origin: &Origin,
        request: ProcessRequest,
        reporter: &Arc<Reporter>,
        listeners: Arc<Listeners>,
    ) -> Result<(Self, Pipes), Diagnostic> {
        let process = origin.start(request).await.map_err(|failure| {
            let cause = format!("did not start: {}", failure.message());
            reporter
                .diagnostic(plugwright_registry::codes::PROCESS_FAILED, &cause)
                .with_optional_hint(failure.hint().map(str::to_owned))
        })?;
        let errors = OutputTail::default();
        let protocol_error = Arc::<Mutex<_>>::default();
        let reading_errors =
            AbortOnDropHandle::new(tokio::spawn(errors.clone().read_from(process.stderr)));
        let pipes = Pipes::new(
            process.stdin,
            process.stdout,
            reporter.clone(),
            protocol_error.clone(),
            listeners,
        );
        Ok((Self { control: process.control, errors, reading_errors, protocol_error }, pipes))
    }

    /// Returns soon after it exits, even if a descendant holds its output open.
    pub(crate) async fn exited(&mut self) {
        let _ = self.control.wait().await;
        tokio::time::sleep(OUTPUT_GRACE).await;
    }

    /// Ends it with its descendants, and says how it went.
    pub(crate) async fn end(&mut self, reporter: &Reporter) -> Diagnostic {
        let code = timeout(EXIT_GRACE, self.control.wait()).await;
        self.control.kill().await;

        if !self.reading_errors.is_finished() {
            let _ = timeout(OUTPUT_GRACE, &mut self.reading_errors).await;
        }
        let how = match (self.protocol_error.lock().take(), code) {
            (Some(protocol_error), _) => protocol_error,
            (None, Ok(Ok(code))) => format!("exited with code {code}"),
            (None, Ok(Err(error))) => format!("was lost: {error}"),
            (None, Err(_)) => "closed its output".to_owned(),
        };
        reporter.diagnostic(codes::SERVER_FAILED, &format!("{how}{}", self.stderr_tail(reporter)))
    }

    /// The end of its error output, as the end of a sentence.
    pub(crate) fn stderr_tail(&self, reporter: &Reporter) -> String {
        match self.errors.excerpt(&reporter.redactor(), MAX_STDERR_CHARACTERS) {
            tail if tail.is_empty() => tail,
            tail if tail.starts_with('…') => format!("; it last wrote: {tail}"),
            tail => format!("; it wrote: {tail}"),
        }
    }
}
