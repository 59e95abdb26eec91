//! One script on a thread of its own, so that it blocks no async task and has a known stack.

mod interpreter;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::failure::Failure;
use crate::limits::Limits;
use crate::output::BoundedText;

/// QuickJS throws a `RangeError` at this depth.
const SCRIPT_STACK_BYTES: usize = 4 << 20;
/// The rest is for native code that runs at that depth.
const THREAD_STACK_BYTES: usize = 2 * SCRIPT_STACK_BYTES;

/// The host's end of a script. Dropping it ends the script.
pub(crate) struct Engine {
    shared: Arc<Shared>,
    pauses: UnboundedReceiver<Pause>,
    answers: mpsc::Sender<Answer>,
}

/// The script's end.
struct Link {
    shared: Arc<Shared>,
    pauses: UnboundedSender<Pause>,
    answers: mpsc::Receiver<Answer>,
}

#[derive(Default)]
struct Shared {
    must_stop: AtomicBool,
    /// Kept here, so that it outlives a script that has to be stopped.
    log: Mutex<BoundedText>,
}

/// Why a script is not computing.
pub(crate) enum Pause {
    /// It needs an answer. These are its requests since the last pause.
    Waiting(Vec<Request>),
    /// It is over, with what it returned as text, unless that is `undefined`.
    Ended(Result<Option<String>, Failure>),
}

pub(crate) struct Request {
    pub(crate) id: usize,
    pub(crate) question: Question,
}

pub(crate) enum Question {
    /// A call of a tool, with its arguments as JSON.
    Call {
        name: String,
        input: String,
    },
    Declarations {
        query: String,
    },
}

pub(crate) struct Answer {
    pub(crate) id: usize,
    /// A value as JSON, or the message of an error to throw.
    pub(crate) result: Result<String, String>,
}

impl Engine {
    pub(crate) fn start(code: String, tool_names: Vec<String>, limits: Limits) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let (pause_sender, pauses) = unbounded_channel();
        let (answers, answer_receiver) = mpsc::channel();
        let link = Link { shared: shared.clone(), pauses: pause_sender, answers: answer_receiver };
        let thread = std::thread::Builder::new().name("script".to_owned());
        thread.stack_size(THREAD_STACK_BYTES).spawn(move || {
            let ending = interpreter::run(&code, tool_names, limits, &link);
            // Nobody listens if the call has been cancelled.
            let _ = link.pauses.send(Pause::Ended(ending));
        })?;
        Ok(Self { shared, pauses, answers })
    }

    pub(crate) async fn next_pause(&mut self) -> Pause {
        let lost = || Pause::Ended(Err(Failure::Engine("its thread has ended".to_owned())));
        self.pauses.recv().await.unwrap_or_else(lost)
    }

    pub(crate) fn resume(&self, answer: Answer) {
        // If the thread has ended, the next pause says so.
        let _ = self.answers.send(answer);
    }

    pub(crate) fn take_log(&self) -> BoundedText {
        std::mem::take(&mut self.shared.log.lock())
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The script's thread holds the only sender, so a pause proves that it has stopped computing.
    #[tokio::test]
    async fn no_script_can_outlive_its_stop() {
        let limits = Limits {
            timeout: Duration::MAX,
            compute_time: Duration::MAX,
            memory_mb: 64,
            max_calls: 1,
            max_output_chars: 10,
        };
        for code in [
            "for (;;) {}",
            "for (;;) try { for (;;) {} } catch {} finally { continue }",
            "for (;;) await 0",
            "for (;;) try { new Promise(() => { for (;;) {} }) } catch {}",
            "for (;;) try { Promise.all({ [Symbol.iterator]() { for (;;) {} } }) } catch {}",
            "const spin = async () => { for (;;) {} }; for (;;) try { spin() } catch {}",
            "/(a+)+$/.test('a'.repeat(99) + 'b')",
        ] {
            let mut engine =
                Engine::start(format!("console.log(1); {code}"), Vec::new(), limits).unwrap();
            while engine.shared.log.lock().is_empty() {
                tokio::task::yield_now().await;
            }
            engine.shared.must_stop.store(true, Ordering::Relaxed);
            assert!(matches!(engine.next_pause().await, Pause::Ended(Err(_))), "{code}");
        }
    }
}
