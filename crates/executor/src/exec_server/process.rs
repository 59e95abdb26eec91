//! The `process/` methods.
//!
//! The protocol has no flow control, and a write to a process that does not read stalls the whole
//! connection once 128 are queued. So a process with a piped input gets a connection of its own,
//! and a whole input goes in fewer writes than that.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::connection::Session;
use super::inbox::{Sharing, Subscription};
use super::{ExecServer, uri};
use crate::process::{GRACE_PERIOD, Stdin, Supervisor};
use crate::{
    EnvironmentCommand, EnvironmentError, EnvironmentProcess, InheritedVariables, PathStyle,
    ProcessExit, ProcessInput,
};

const CHUNK_BYTES: usize = 256 << 10;
const MAX_INPUT_WRITES: usize = 100;
const MAX_INPUT_BYTES: usize = 256 << 20;

/// Runs a command and then ends its descendants, which the server does only while it runs.
///
/// The protocol cannot close an input, so `head` passes on `$1` bytes and then closes a pipe.
const WRAPPER: &str = r#"
count=$1; shift
if [ "$count" = 0 ]; then (exec "$@" </dev/null)
else { command -p head -c "$count" <&3 2>/dev/null & } 3<&0 | (exec "$@")
fi
code=$?
trap '' TERM
kill -s TERM -- -$$ 2>/dev/null
{ command -p sleep 2; kill -s KILL -- -$$; } >/dev/null 2>&1 &
exit $code
"#;

#[derive(Deserialize)]
struct WriteResult {
    status: String,
}

/// What to write to a process, and how much at a time.
struct Input {
    source: Box<dyn AsyncRead + Send + Unpin>,
    chunk_bytes: usize,
}

impl ExecServer {
    pub(crate) async fn start(
        &self,
        mut request: EnvironmentCommand,
    ) -> Result<EnvironmentProcess, EnvironmentError> {
        let session = match request.stdin {
            Stdin::Piped => Session::open(self, Sharing::Exclusive).await?,
            _ => self.session().await?,
        };
        let mut params = start_params(&session, &request)?;
        let (subscription, stdout, stderr) = session.connection.inbox.expect_process();
        params["processId"] = subscription.id.clone().into();
        let (mut process, supervisor) =
            EnvironmentProcess::new(std::mem::take(&mut request.keep_alive));
        process.stdout = Some(stdout);
        process.stderr = Some(stderr);
        let input: Option<Input> = match std::mem::replace(&mut request.stdin, Stdin::Empty) {
            Stdin::Empty => None,
            Stdin::Whole(bytes) => {
                let chunk_bytes = CHUNK_BYTES.max(bytes.len().div_ceil(MAX_INPUT_WRITES));
                Some(Input { source: Box::new(std::io::Cursor::new(bytes)), chunk_bytes })
            }
            Stdin::Piped => {
                let (writer, reader) = tokio::io::duplex(CHUNK_BYTES);
                process.stdin = Some(ProcessInput::new(writer));
                Some(Input { source: Box::new(reader), chunk_bytes: CHUNK_BYTES })
            }
        };
        // A task makes the request, so that a caller who gives up leaves no process behind.
        let (report, started) = oneshot::channel();
        tokio::spawn(async move {
            let result = launch(&session, &request, params).await;
            let id = subscription.id.clone();
            let is_running = result.is_ok();
            report.send(result).ok();
            if is_running {
                supervise(&session, subscription, supervisor, input).await;
            }
            session.connection.inbox.forget_process(&id);
        });
        started.await.map_err(|_| EnvironmentError::Disconnected(String::new()))??;
        Ok(process)
    }
}

fn start_params(
    session: &Session,
    request: &EnvironmentCommand,
) -> Result<Value, EnvironmentError> {
    let cwd = session.cwd.resolve(request.cwd.as_deref().unwrap_or("."))?;
    let wrapped = |count: usize| {
        ["/bin/sh", "-c", WRAPPER, "sh", &count.to_string()].map(str::to_owned).to_vec()
    };
    let mut argv = match (&request.stdin, cwd.style()) {
        (Stdin::Whole(bytes), _) if bytes.len() > MAX_INPUT_BYTES => {
            return Err(request.failure(format!("its input is over {} MiB", MAX_INPUT_BYTES >> 20)));
        }
        (Stdin::Whole(_), PathStyle::Windows) => {
            return Err(request.failure("an exec-server on Windows cannot end a process's input"));
        }
        (Stdin::Whole(bytes), _) => wrapped(bytes.len()),
        (Stdin::Empty, PathStyle::Posix) => wrapped(0),
        _ => Vec::new(),
    };
    argv.push(request.program.clone());
    argv.extend(request.args.iter().cloned());
    let mut params = json!({
        "argv": argv,
        "cwd": uri::encode(&cwd),
        "env": request.variables,
        "tty": false,
        "pipeStdin": !matches!(request.stdin, Stdin::Empty),
    });
    // The server reads names as patterns. An empty list passes every variable, and no policy none.
    let names: Vec<_> = match &request.inherit {
        InheritedVariables::Only(names) => {
            names.iter().filter(|name| !name.contains(['*', '?'])).collect()
        }
        _ => Vec::new(),
    };
    if names.is_empty() && request.inherit != InheritedVariables::All {
        return Ok(params);
    }
    params["envPolicy"] = json!({
        "inherit": "all",
        "ignoreDefaultExcludes": true,
        "exclude": [],
        "set": {},
        "includeOnly": names,
    });
    Ok(params)
}

async fn launch(
    session: &Session,
    request: &EnvironmentCommand,
    params: Value,
) -> Result<(), EnvironmentError> {
    // The server gives one error for a missing folder and a missing program.
    let folder = session.connection.send("fs/getMetadata", json!({"path": params["cwd"]}));
    let started = session.connection.send("process/start", params);
    let has_folder = session.connection.receive::<IgnoredAny>(folder).await?.is_ok();
    match (session.connection.receive::<IgnoredAny>(started).await?, &request.cwd) {
        (Ok(_), _) => Ok(()),
        (Err(_), Some(cwd)) if !has_folder => {
            Err(request.failure(format!("its working folder `{cwd}` does not exist")))
        }
        (Err(error), _) if error.data["kind"] == "spawnNotFound" => {
            Err(EnvironmentError::ProgramNotFound(request.program.clone()))
        }
        (Err(error), _) => Err(request.failure(error.reason())),
    }
}

async fn supervise(
    session: &Arc<Session>,
    Subscription { id, mut exit, done }: Subscription,
    mut supervisor: Supervisor,
    input: Option<Input>,
) {
    let input_writer =
        input.map(|input| tokio::spawn(write_input(session.clone(), id.clone(), input)));
    let exited = supervisor.stop.run_until_cancelled(&mut exit).await;
    if let Some(input_writer) = input_writer {
        input_writer.abort();
    }
    if !matches!(exited, Some(Ok(Ok(_)))) {
        drop(session.connection.send("process/terminate", json!({"processId": id})));
    }
    let exited = match exited {
        Some(exited) => exited,
        // If its own connection is too clogged to answer, closing that ends it.
        None => timeout(GRACE_PERIOD, exit).await.unwrap_or(Ok(Ok(ProcessExit::KILLED))),
    };
    supervisor.report(exited.unwrap_or_else(|_| Err(session.connection.inbox.failure())));
    // Output may follow the exit.
    let stopped = async {
        supervisor.stop.cancelled().await;
        tokio::time::sleep(GRACE_PERIOD).await;
    };
    tokio::select! {
        _ = done => {}
        () = stopped => {}
    }
}

/// Each write waits for the one before, which keeps them in order and passes on back-pressure.
async fn write_input(session: Arc<Session>, id: String, mut input: Input) {
    let mut buffer = vec![0; input.chunk_bytes];
    for number in 0_u64.. {
        let Ok(count @ 1..) = input.source.read(&mut buffer).await else { return };
        let chunk = BASE64_STANDARD.encode(&buffer[..count]);
        let params = json!({"processId": id, "chunk": chunk, "writeId": number.to_string()});
        let reply = session.connection.send("process/write", params);
        let written = session.connection.receive_without_timeout::<WriteResult>(reply).await;
        if !matches!(written, Ok(Ok(written)) if written.status == "accepted") {
            return;
        }
    }
}
