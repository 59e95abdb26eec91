//! The host's end of a start.
//!
//! The host sends the plan. The helper applies it and answers with one zero byte, which carries the
//! proxy's listener and the broker's descriptor. It then becomes the plugin's program, which closes
//! the socket. Any other text from the helper says why it failed.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::AsyncReadExt;
use plugwright_manifest::{Permissions, text};
use plugwright_registry::{Process, unblock};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::plan::Plan;
use crate::proxy::Proxy;
use crate::view::View;
use crate::{Network, Refusals, SandboxError, Supervision};

pub(crate) const READY: u8 = 0;
const START_TIMEOUT: Duration = Duration::from_secs(20);
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_CAUSE_BYTES: u64 = 1000;

pub(crate) struct Handshake {
    control: PathBuf,
    listener: UnixListener,
    plan: Plan,
    view: View,
    permissions: Permissions,
    network: Network,
}

impl Handshake {
    pub(crate) fn new(
        control: PathBuf,
        plan: Plan,
        view: View,
        permissions: Permissions,
        network: Network,
    ) -> io::Result<Self> {
        // A service whose port was taken is started again in the same folder.
        let _ = std::fs::remove_file(&control);
        let listener = UnixListener::bind(&control)?;
        listener.set_nonblocking(true)?;
        Ok(Self { control, listener, plan, view, permissions, network })
    }

    pub(crate) async fn complete(
        self,
        process: &mut Process,
        refusals: &Arc<Refusals>,
    ) -> Result<Supervision, SandboxError> {
        let Self { control, listener, plan, view, permissions, network } = self;
        let listener = tokio::net::UnixListener::from_std(listener)?;
        let accepted = tokio::select! {
            biased;
            accepted = timeout(START_TIMEOUT, listener.accept()) => accepted.ok(),
            _ = process.control.wait() => None,
        };
        // Only the helper gets an answer. The plugin's code finds nobody listening.
        drop(listener);
        let Some(accepted) = accepted else {
            return Err(SandboxError::Start(last_output(process).await));
        };
        let stream = accepted?.0.into_std()?;
        let message = serde_json::to_vec(&plan).map_err(io::Error::from)?;
        let descriptors = unblock(move || {
            let _ = std::fs::remove_file(control);
            exchange(stream, &message)
        });
        let mut descriptors = descriptors.await?.into_iter();
        let mut next = || {
            descriptors
                .next()
                .ok_or_else(|| SandboxError::Start("a descriptor was lost".to_owned()))
        };
        let mut supervision = Supervision::default();
        if let Network::Proxy(settings) = network {
            let listener = std::net::TcpListener::from(next()?);
            listener.set_nonblocking(true)?;
            let proxy = Proxy::new(permissions, &settings, refusals.clone());
            let serving = tokio::spawn(proxy.serve(tokio::net::TcpListener::from_std(listener)?));
            supervision._proxy = Some(AbortOnDropHandle::new(serving));
        }
        #[cfg(target_os = "linux")]
        if plan.has_broker() {
            crate::linux::start_broker(next()?, view, plan.is_landlock(), refusals.clone())?;
        }
        #[cfg(not(target_os = "linux"))]
        drop(view);
        Ok(supervision)
    }
}

fn exchange(mut stream: UnixStream, plan: &[u8]) -> Result<Vec<OwnedFd>, SandboxError> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(START_TIMEOUT))?;
    stream.set_write_timeout(Some(START_TIMEOUT))?;
    stream.write_all(plan)?;
    stream.shutdown(Shutdown::Write)?;

    let mut first = [0];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let received = rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(&stream, &mut [IoSliceMut::new(&mut first)], &mut ancillary, flags)
    });
    let mut answer = first[..received.map_err(io::Error::from)?.bytes].to_vec();
    let mut descriptors = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            descriptors.extend(sent);
        }
    }
    stream.take(MAX_CAUSE_BYTES).read_to_end(&mut answer)?;
    match answer.as_slice() {
        [READY] => Ok(descriptors),
        [] => Err(SandboxError::Start("its helper ended without an answer".to_owned())),
        [READY, cause @ ..] | cause => Err(SandboxError::Start(shown(cause))),
    }
}

/// What bubblewrap or the helper wrote before it gave up.
async fn last_output(process: &mut Process) -> String {
    let mut output = Vec::new();
    let mut stderr = (&mut process.stderr).take(MAX_CAUSE_BYTES);
    let _ = timeout(OUTPUT_TIMEOUT, stderr.read_to_end(&mut output)).await;
    if output.is_empty() { "its helper did not answer".to_owned() } else { shown(&output) }
}

fn shown(bytes: &[u8]) -> String {
    text::printable(&text::one_line(&String::from_utf8_lossy(bytes))).into_owned()
}
