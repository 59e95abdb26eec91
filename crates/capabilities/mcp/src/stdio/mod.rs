//! A server that is a child process.

mod calls;
mod lines;
mod pipes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::AsyncReadExt;
use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, Origin, ProcessControl, ProcessRequest};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::calls::Calls;
pub(crate) use self::pipes::Pipes;
use crate::progress::Listeners;
use crate::reporter::Reporter;
use crate::{codes, lock};

/// Far more is kept than shown, so that a secret which the limit cuts in two is out of sight.
const KEPT_ERROR_BYTES: usize = 32 << 10;
const SHOWN_ERROR_CHARACTERS: usize = 1000;
/// How long a process has to leave by itself once its input or output is closed.
const EXIT_GRACE: Duration = Duration::from_millis(500);
/// How long output may go on arriving after the process has gone.
const OUTPUT_GRACE: Duration = Duration::from_millis(100);

pub(crate) struct Child {
    pub(crate) calls: Arc<Calls>,
    control: Box<dyn ProcessControl>,
    errors: Arc<Mutex<Vec<u8>>>,
    reading_errors: AbortOnDropHandle<()>,
    /// Why its output was given up on, if it was.
    breach: Arc<Mutex<Option<String>>>,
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
                .says(plugwright_registry::codes::PROCESS_FAILED, &cause)
                .with_optional_hint(failure.hint().map(str::to_owned))
        })?;
        let (errors, breach) = (Arc::<Mutex<Vec<u8>>>::default(), Arc::<Mutex<_>>::default());
        let (mut stderr, tail) = (process.stderr, errors.clone());
        let reading_errors = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut chunk = vec![0; KEPT_ERROR_BYTES];
            while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
                keep_tail(&mut lock(&tail), &chunk[..length]);
                tokio::task::yield_now().await;
            }
        }));
        let pipes =
            Pipes::new(process.stdin, process.stdout, reporter.clone(), breach.clone(), listeners);
        Ok((
            Self {
                calls: pipes.calls.clone(),
                control: process.control,
                errors,
                reading_errors,
                breach,
            },
            pipes,
        ))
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
        self.calls.close();
        if !self.reading_errors.is_finished() {
            let _ = timeout(OUTPUT_GRACE, &mut self.reading_errors).await;
        }
        let how = match (lock(&self.breach).take(), code) {
            (Some(breach), _) => breach,
            (None, Ok(Ok(code))) => format!("exited with code {code}"),
            (None, Ok(Err(error))) => format!("was lost: {error}"),
            (None, Err(_)) => "closed its output".to_owned(),
        };
        reporter.says(codes::SERVER_FAILED, &format!("{how}{}", self.last_words(reporter)))
    }

    /// The end of its error output, as the end of a sentence.
    pub(crate) fn last_words(&self, reporter: &Reporter) -> String {
        let words = reporter.quote(&text::decode(&lock(&self.errors)).0);
        match words.char_indices().rev().nth(SHOWN_ERROR_CHARACTERS) {
            _ if words.is_empty() => words,
            Some((start, _)) => format!("; it last wrote: …{}", &words[start..]),
            None => format!("; it wrote: {words}"),
        }
    }
}

fn keep_tail(tail: &mut Vec<u8>, chunk: &[u8]) {
    tail.extend_from_slice(chunk);
    if tail.len() > 2 * KEPT_ERROR_BYTES {
        tail.drain(..tail.len() - KEPT_ERROR_BYTES);
    }
}
