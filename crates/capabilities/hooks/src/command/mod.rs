//! Handlers that run a program.

mod launch;
mod program;

use std::time::{Duration, Instant};

use futures::{AsyncRead, AsyncReadExt};
use plugwright_manifest::text;
use plugwright_registry::{Diagnostic, ExtensionContext, Origin, Process};

pub(crate) use self::launch::Launch;
use crate::answer::{MAX_REPLY_BYTES, Reply};
use crate::codes;
use crate::event::{Hook, Payload};
use crate::failure::{self, HookError, RESOURCES_HINT};

const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long output may still arrive after the exit. Only a child that holds the pipes makes us wait.
const LOCAL_DRAIN_TIMEOUT: Duration = Duration::from_millis(200);
const REMOTE_DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Starts the program with the payload as its input. Dropping the process before its exit ends all
/// that it started.
pub(crate) async fn start(
    context: &ExtensionContext,
    hook: &Hook,
    launch: &Launch,
    payload: &Payload,
) -> Result<Process, HookError> {
    let origin = &*hook.origin;
    let mut request = launch.request(context, hook, payload).await?;
    let mut input = serde_json::to_vec(payload).map_err(internal_failure)?;
    // `read` in a script fails on a line that does not end.
    input.push(b'\n');
    request.input = Some(input);
    request.leaves_descendants = true;
    request.confinement = context.confinement(origin);
    origin.start(request).await.map_err(|cause| match (launch, launch.obstacle(context, origin)) {
        (Launch::Exec { .. }, Some(obstacle)) => HookError::Handler(obstacle),
        _ if cause.hint().is_some() => HookError::Internal(cause),
        _ => HookError::Internal(cause.with_hint(RESOURCES_HINT)),
    })
}

/// Waits for the program's exit and its output.
pub(crate) async fn finish(
    context: &ExtensionContext,
    origin: &Origin,
    launch: &Launch,
    process: Process,
    started_at: Instant,
) -> Result<Reply, HookError> {
    let Process { stdout, stderr, mut control, .. } = process;
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let mut output_end = None;
    let code = {
        let mut reading = std::pin::pin!(futures::future::join(
            async { output_end = Some(read_head(stdout, &mut output, MAX_REPLY_BYTES + 1).await) },
            read_head(stderr, &mut errors, MAX_ERROR_BYTES),
        ));
        let exited = tokio::select! {
            code = control.wait() => Some(code),
            _ = &mut reading => None,
        };
        match exited {
            Some(code) => {
                let drain =
                    if origin.is_local() { LOCAL_DRAIN_TIMEOUT } else { REMOTE_DRAIN_TIMEOUT };
                let _ = tokio::time::timeout(drain, reading).await;
                code
            }
            None => control.wait().await,
        }
    };
    let code = code.map_err(internal_failure)?;
    // Python exits with 2 when its script is missing, which must not pass for a verdict.
    if code != 0
        && let Some(obstacle) = launch.obstacle(context, origin)
    {
        return Err(HookError::Handler(obstacle));
    }
    let loss = match output_end {
        Some(Ok(())) => None,
        Some(Err(error)) => Some(error.to_string()),
        // All that a local process wrote before its exit is in the pipe, and has been read.
        None if origin.is_local() && !output.trim_ascii_start().starts_with(b"{") => None,
        None => Some("its output did not end when it exited".to_owned()),
    };
    let mut errors = text::decode(&errors).0.into_owned();
    if let Some(sandbox) = context.confinement(origin)
        && let Some(refusal) = sandbox.explain(&errors, started_at).await
    {
        if code != 0 {
            errors = format!("{}\n{}", errors.trim_end(), failure::reason(&refusal));
        }
        context.report(refusal);
    }
    Ok(Reply { code, output, errors, loss })
}

/// Reads to the end, so that the writer never blocks, and keeps the first `max_bytes`.
async fn read_head(
    mut stream: impl AsyncRead + Unpin,
    kept: &mut Vec<u8>,
    max_bytes: usize,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 32 << 10];
    while let length @ 1.. = stream.read(&mut buffer).await? {
        kept.extend_from_slice(&buffer[..length.min(max_bytes - kept.len())]);
        if kept.len() == max_bytes {
            // A flood is always ready, and would keep the time-out from being seen.
            tokio::task::yield_now().await;
        }
    }
    Ok(())
}

fn internal_failure(error: impl std::fmt::Display) -> HookError {
    let cause = Diagnostic::new(codes::HOOK_FAILED, error.to_string());
    HookError::Internal(
        cause.with_hint("check that the plugin's environment is running, and try again"),
    )
}
