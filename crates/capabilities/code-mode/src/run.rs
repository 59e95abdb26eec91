//! Takes turns with a script: it computes until it waits, and then gets one answer.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use plugwright_registry::{ScriptRouter, ToolOutput};
use tokio::time::{Instant, sleep, timeout};

use crate::calls::Calls;
use crate::engine::{Engine, Pause};
use crate::failure::Failure;
use crate::limits::Limits;
use crate::output;

/// Further calls wait their turn, so that one script cannot flood a server or its user.
const MAX_CONCURRENT_CALLS: usize = 8;

/// Dropping the future ends the script and its calls.
pub(crate) async fn script(
    code: String,
    router: &dyn ScriptRouter,
    limits: Limits,
) -> io::Result<ToolOutput> {
    let calls = Calls::new(router);
    let mut engine = Engine::start(code, calls.names.clone(), limits)?;
    let ending = timeout(limits.timeout, drive(&mut engine, &calls, limits)).await;
    let ending = ending.unwrap_or(Err(Failure::TimedOut(limits.timeout)));
    Ok(output::render(&engine.take_log(), ending, calls.summary(), limits.max_output_chars))
}

/// The calls run in the caller's own task, where a gateway finds the client to ask for approval.
async fn drive(
    engine: &mut Engine,
    calls: &Calls<'_>,
    limits: Limits,
) -> Result<Option<String>, Failure> {
    let mut queued = VecDeque::new();
    let mut running = FuturesUnordered::new();
    let mut answers = VecDeque::new();
    let mut compute_time_left = limits.compute_time;
    loop {
        let resumed = Instant::now();
        let mut out_of_time = pin!(sleep(compute_time_left));
        let pause = loop {
            tokio::select! {
                biased;
                pause = engine.next_pause() => break pause,
                Some(answer) = running.next() => answers.push_back(answer?),
                () = &mut out_of_time => return Err(Failure::TooSlow(limits.compute_time)),
            }
        };
        compute_time_left = compute_time_left.saturating_sub(resumed.elapsed());
        match pause {
            Pause::Ended(ending) => return ending,
            Pause::Waiting(requests) => queued.extend(requests),
        }

        while running.len() < MAX_CONCURRENT_CALLS
            && let Some(request) = queued.pop_front()
        {
            running.push(calls.answer(request));
        }
        let answer = match answers.pop_front() {
            Some(answer) => answer,
            None => running.next().await.ok_or(Failure::Stuck)??,
        };
        engine.resume(answer);
    }
}
