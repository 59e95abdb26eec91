//! One run of the exec-server command, and the requests that go to it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use plugwright_manifest::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::inbox::{Inbox, Reply, RpcError, Sharing, quote};
use super::{ExecServer, uri};
use crate::process::{GRACE_PERIOD, start_local};
use crate::{
    EnvironmentCommand, EnvironmentError, EnvironmentPath, EnvironmentProcess, PathStyle,
    ProcessInput, ProcessOutput,
};

/// How much of the command's error output is kept, to explain its death.
const MAX_STDERR_BYTES: usize = 2048;

/// A connection. Dropping it ends the command.
pub(super) struct Connection {
    pub(super) inbox: Arc<Inbox>,
    outbox: mpsc::UnboundedSender<String>,
    timeout: Duration,
}

/// A connection whose handshake is done.
pub(super) struct Session {
    pub(super) connection: Connection,
    pub(super) cwd: EnvironmentPath,
    pub(super) has_metadata_batch: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InitializeResult {
    environment_info: EnvironmentInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EnvironmentInfo {
    cwd: Option<String>,
    platform_os: Option<String>,
    #[serde(default)]
    capabilities: Value,
}

impl Session {
    pub(super) async fn open(
        server: &ExecServer,
        sharing: Sharing,
    ) -> Result<Arc<Self>, EnvironmentError> {
        let request = EnvironmentCommand::new(&server.program).args(&server.args).piped_stdin();
        tracing::info!(program = ?server.program, "connecting to an exec-server");
        let variables = server.variables.lock().clone();
        let process = start_local(request, &variables).await?;
        let inbox = Arc::new(Inbox::new(sharing));
        let (outbox, lines) = mpsc::unbounded_channel();
        tokio::spawn(drive(process, inbox.clone(), lines));
        let connection = Connection { inbox, outbox, timeout: server.timeout };

        let reply = connection.send("initialize", json!({"clientName": "plugwright"}));
        let info = connection.receive::<InitializeResult>(reply).await?.map_err(|error| {
            EnvironmentError::Protocol(format!("refused the handshake: {}", error.reason()))
        })?;
        let info = info.environment_info;
        connection.outbox.send(json!({"method": "initialized"}).to_string()).ok();
        let is_windows = info.platform_os.as_deref() == Some("windows");
        let style = if is_windows { PathStyle::Windows } else { PathStyle::Posix };
        let cwd = info.cwd.and_then(|cwd| uri::decode(style, &cwd));
        Ok(Arc::new(Self {
            connection,
            cwd: cwd.ok_or_else(|| EnvironmentError::Protocol("named no working folder".into()))?,
            has_metadata_batch: info.capabilities["fsMetadataBatch"] == true,
        }))
    }

    pub(super) fn is_open(&self) -> bool {
        !self.connection.outbox.is_closed() && !self.connection.inbox.closed.is_cancelled()
    }
}

impl Connection {
    /// Queues a request at once, so that many can be on their way together.
    pub(super) fn send(&self, method: &str, params: Value) -> oneshot::Receiver<Reply> {
        let (id, reply) = self.inbox.expect_reply();
        tracing::debug!(id, method, "exec-server request");
        self.outbox.send(format!(r#"{{"id":{id},"method":"{method}","params":{params}}}"#)).ok();
        reply
    }

    /// Waits for an answer. The server takes requests in turn, so one stall holds up all the rest.
    pub(super) async fn receive<T: DeserializeOwned>(
        &self,
        reply: oneshot::Receiver<Reply>,
    ) -> Result<Result<T, RpcError>, EnvironmentError> {
        let answer = timeout(self.timeout, self.receive_without_timeout(reply)).await;
        answer.map_err(|_| self.inbox.close(EnvironmentError::Stalled(self.timeout)))?
    }

    pub(super) async fn receive_without_timeout<T: DeserializeOwned>(
        &self,
        reply: oneshot::Receiver<Reply>,
    ) -> Result<Result<T, RpcError>, EnvironmentError> {
        match reply.await.map_err(|_| self.inbox.failure())? {
            Ok(result) => serde_json::from_str(result.get()).map(Ok).map_err(|_| self.malformed()),
            Err(error) => Ok(Err(error)),
        }
    }

    /// The answer is not quoted, since it may hold a file's contents.
    pub(super) fn malformed(&self) -> EnvironmentError {
        self.inbox.close(EnvironmentError::Protocol("sent an answer of the wrong shape".into()))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.inbox.close(EnvironmentError::Disconnected(String::new()));
    }
}

/// Moves lines both ways until either side is done, and then ends the command.
async fn drive(
    mut process: EnvironmentProcess,
    inbox: Arc<Inbox>,
    lines: mpsc::UnboundedReceiver<String>,
) {
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (process.stdin.take(), process.stdout.take(), process.stderr.take())
    else {
        return;
    };
    let stderr_tail = Arc::new(Mutex::new(Vec::new()));
    let stderr_reader = tokio::spawn(keep_stderr_tail(stderr, stderr_tail.clone()));
    let writer = tokio::spawn(write_lines(stdin, lines));
    match inbox.closed.run_until_cancelled(inbox.read_from(stdout)).await {
        Some(Ok(())) => {
            let ended =
                timeout(GRACE_PERIOD, async { tokio::join!(process.wait(), stderr_reader).0 })
                    .await;
            let exit = ended.ok().and_then(Result::ok).map(|exit| format!(" ({exit})"));
            let mut detail = exit.unwrap_or_default();
            let stderr = std::mem::take(&mut *stderr_tail.lock());
            if let Some(line) =
                text::decode(&stderr).0.lines().rfind(|line| !line.trim().is_empty())
            {
                detail += &format!(": {}", quote(line));
            }
            tracing::info!("exec-server disconnected");
            inbox.close(EnvironmentError::Disconnected(detail));
        }
        Some(Err(error)) => drop(inbox.close(error)),
        None => {}
    }
    // The end of its input tells the server to end its processes and itself.
    writer.abort();
    timeout(GRACE_PERIOD, process.wait()).await.ok();
}

async fn write_lines(
    stdin: ProcessInput,
    mut lines: mpsc::UnboundedReceiver<String>,
) -> std::io::Result<()> {
    let mut stdin = BufWriter::new(stdin);
    while let Some(line) = lines.recv().await {
        stdin.write_all((line + "\n").as_bytes()).await?;
        if lines.is_empty() {
            stdin.flush().await?;
        }
    }
    Ok(())
}

async fn keep_stderr_tail(mut stderr: ProcessOutput, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; MAX_STDERR_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend(&buffer[..count]);
        let excess = tail.len().saturating_sub(MAX_STDERR_BYTES);
        tail.drain(..excess);
    }
}
