//! One run of the exec-server command, and the requests that go to it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright_manifest::text;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::inbox::{Inbox, Refusal, Reply, Sharing, quote};
use super::{ExecServer, uri};
use crate::process::{GRACE, start_local};
use crate::{
    EnvironmentCommand, EnvironmentError, EnvironmentPath, EnvironmentProcess, PathStyle,
    ProcessInput, ProcessOutput, lock,
};

/// How much of the command's error output is kept, to explain its death.
const LAST_WORDS_BYTES: usize = 2048;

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
struct Greeting {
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
        let process = start_local(request).await?;
        let (inbox, (outbox, lines)) = (Arc::new(Inbox::new(sharing)), mpsc::unbounded_channel());
        tokio::spawn(drive(process, inbox.clone(), lines));
        let connection = Connection { inbox, outbox, timeout: server.timeout };

        let greeting = connection.send("initialize", json!({"clientName": "plugwright"}));
        let info = connection.receive::<Greeting>(greeting).await?.map_err(|refusal| {
            EnvironmentError::Protocol(format!("refused the handshake: {}", refusal.reason()))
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
        self.outbox.send(format!(r#"{{"id":{id},"method":"{method}","params":{params}}}"#)).ok();
        reply
    }

    /// Waits for an answer. The server takes requests in turn, so one stall holds up all the rest.
    pub(super) async fn receive<T: DeserializeOwned>(
        &self,
        reply: oneshot::Receiver<Reply>,
    ) -> Result<Result<T, Refusal>, EnvironmentError> {
        let answer = timeout(self.timeout, self.receive_whenever(reply)).await;
        answer.map_err(|_| self.inbox.close(EnvironmentError::Stalled(self.timeout)))?
    }

    pub(super) async fn receive_whenever<T: DeserializeOwned>(
        &self,
        reply: oneshot::Receiver<Reply>,
    ) -> Result<Result<T, Refusal>, EnvironmentError> {
        match reply.await.map_err(|_| self.inbox.failure())? {
            Ok(result) => serde_json::from_str(result.get()).map(Ok).map_err(|_| self.malformed()),
            Err(refusal) => Ok(Err(refusal)),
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
    let last_words = Arc::new(Mutex::new(Vec::new()));
    let listener = tokio::spawn(keep_last_words(stderr, last_words.clone()));
    let writer = tokio::spawn(write_lines(stdin, lines));
    match inbox.closed.run_until_cancelled(inbox.read_from(stdout)).await {
        Some(Ok(())) => {
            let ended = timeout(GRACE, async { tokio::join!(process.wait(), listener).0 }).await;
            let exit = ended.ok().and_then(Result::ok).map(|exit| format!(" ({exit})"));
            let said = std::mem::take(&mut *lock(&last_words));
            let said = text::decode(&said).0;
            let said = said.lines().rfind(|line| !line.trim().is_empty());
            let said = said.map(|line| format!(": {}", quote(line)));
            inbox.close(EnvironmentError::Disconnected(exit.into_iter().chain(said).collect()));
        }
        Some(Err(error)) => drop(inbox.close(error)),
        None => {}
    }
    // The end of its input tells the server to end its processes and itself.
    writer.abort();
    timeout(GRACE, process.wait()).await.ok();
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

async fn keep_last_words(mut stderr: ProcessOutput, kept: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; LAST_WORDS_BYTES];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        let mut kept = lock(&kept);
        kept.extend(&buffer[..count]);
        let excess = kept.len().saturating_sub(LAST_WORDS_BYTES);
        kept.drain(..excess);
    }
}
