//! Handlers that run a program.

mod launch;
mod program;

use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt};
use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, ExtensionContext, Origin, Process};

pub(crate) use self::launch::Launch;
use crate::answer::{MOST_REPLY_BYTES, Reply};
use crate::codes;
use crate::event::Payload;

const MOST_ERROR_BYTES: usize = 64 << 10;
/// How long output may still arrive after the exit. Only a child that holds the pipes makes us wait.
const LOCAL_DRAIN: Duration = Duration::from_millis(200);
const REMOTE_DRAIN: Duration = Duration::from_secs(1);

/// Runs the program to its exit. Dropping the future ends all that it started.
pub(crate) async fn run(
    context: &ExtensionContext,
    origin: &Origin,
    launch: &Launch,
    payload: &Payload,
) -> Result<Reply, Diagnostic> {
    let mut request = launch.request(context, origin, payload).await?;
    let mut input = serde_json::to_vec(payload).map_err(failed)?;
    // `read` in a script fails on a line that does not end.
    input.push(b'\n');
    request.input = Some(input);
    let started = origin.start(request).await;
    let Process { stdout, stderr, mut control, .. } =
        started.map_err(|failure| launch.obstacle(context, origin).unwrap_or(failure))?;

    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let code = {
        let mut reading = std::pin::pin!(futures::future::join(
            keep_start(stdout, &mut output, MOST_REPLY_BYTES + 1),
            keep_start(stderr, &mut errors, MOST_ERROR_BYTES),
        ));
        let exited = tokio::select! {
            code = control.wait() => Some(code),
            _ = &mut reading => None,
        };
        match exited {
            Some(code) => {
                let _ = tokio::time::timeout(
                    if origin.is_local() { LOCAL_DRAIN } else { REMOTE_DRAIN },
                    reading,
                )
                .await;
                code
            }
            None => control.wait().await,
        }
    };
    let code = code.map_err(failed)?;
    // Python exits with 2 when its script is missing, which must not pass for a verdict.
    if code != 0
        && let Some(obstacle) = launch.obstacle(context, origin)
    {
        return Err(obstacle);
    }
    Ok(Reply { code, output, errors: text::decode(&errors).0.into_owned() })
}

/// Reads to the end, so that the writer never blocks, and keeps the first `most` bytes.
async fn keep_start(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>, most: usize) {
    let mut buffer = vec![0; 32 << 10];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        kept.extend_from_slice(&buffer[..length.min(most - kept.len())]);
        if kept.len() == most {
            // A flood is always ready, and would keep the time-out from being seen.
            tokio::task::yield_now().await;
        }
    }
}

fn failed(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(codes::HOOK_FAILED, error.to_string())
}
