//! The helper: the host's own program, started again to apply the limits to itself and then become
//! the plugin's process.

use std::path::PathBuf;
use std::sync::OnceLock;

static OWN_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Call this first in `main`. If the sandbox has started this process, the call does not return.
/// Otherwise it notes that this program can serve as the helper.
pub fn run_helper_if_asked() {
    #[cfg(unix)]
    unix::run_if_asked();
    if let Ok(program) = std::env::current_exe() {
        OWN_PROGRAM.get_or_init(|| program);
    }
}

pub(crate) fn own_program() -> Option<PathBuf> {
    OWN_PROGRAM.get().cloned()
}

#[cfg(unix)]
mod unix {
    use std::convert::Infallible;
    use std::error::Error;
    use std::io::{self, IoSlice, Read, Write};
    use std::mem::MaybeUninit;
    use std::net::{Ipv4Addr, TcpListener};
    use std::os::fd::{AsFd, OwnedFd};
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use plugwright_manifest::network::PROXY_VARIABLES;
    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

    use crate::handshake::READY;
    use crate::plan::{HELPER_FLAG, NetworkMode, Plan, Rules};
    use crate::seatbelt;

    const EXIT_FAILED: i32 = 125;

    pub(super) fn run_if_asked() {
        let mut arguments = std::env::args_os().skip(1);
        if arguments.next().is_none_or(|first| first != HELPER_FLAG) {
            return;
        }
        // A failure to report the failure shows as a helper that gave no answer.
        let _ = match UnixStream::connect(arguments.next().unwrap_or_default()) {
            Ok(mut host) => {
                let Err(cause) = confine_and_exec(&mut host);
                write!(host, "{cause}")
            }
            Err(cause) => writeln!(io::stderr(), "the helper cannot reach its host: {cause}"),
        };
        std::process::exit(EXIT_FAILED);
    }

    fn confine_and_exec(host: &mut UnixStream) -> Result<Infallible, Box<dyn Error>> {
        let mut message = Vec::new();
        host.read_to_end(&mut message)?;
        let mut plan: Plan = serde_json::from_slice(&message)?;
        close_inherited_on_exec()?;
        std::env::set_current_dir(&plan.working_folder)?;

        let mut descriptors = Vec::<OwnedFd>::new();
        let mut proxy_port = None;
        if plan.network == NetworkMode::Proxy {
            // Made here, the listener lies in the process's own network, if it has one.
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let port = listener.local_addr()?.port();
            point_at_proxy(&mut plan, port);
            proxy_port = Some(port);
            descriptors.push(listener.into());
        }
        #[cfg(target_os = "linux")]
        descriptors.extend(crate::linux::confine(&plan, proxy_port)?);
        report_ready(host, &descriptors)?;

        let mut command = Command::new(&plan.program);
        if let Rules::Seatbelt(profile) = &plan.rules {
            let proxy_rule = proxy_port.map(seatbelt::proxy_rule).unwrap_or_default();
            command = Command::new(seatbelt::PROGRAM);
            command.args(["-p", &format!("{profile}{proxy_rule}"), "--"]).arg(&plan.program);
        }
        let cause = command.args(&plan.arguments).env_clear().envs(&plan.variables).exec();
        Err(format!("`{}` cannot be run in it: {cause}", plan.program.display()).into())
    }

    /// The host may itself have inherited an open file or socket, which no rule on paths would cover.
    #[expect(unsafe_code, reason = "no safe call takes a descriptor by its number")]
    fn close_inherited_on_exec() -> io::Result<()> {
        let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
        for entry in std::fs::read_dir(folder)? {
            let number = entry?.file_name().to_str().and_then(|name| name.parse().ok());
            if let Some(descriptor @ 3..) = number {
                // SAFETY: the call only sets a flag, and fails harmlessly on a closed descriptor.
                unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
            }
        }
        Ok(())
    }

    fn point_at_proxy(plan: &mut Plan, port: u16) {
        let address = format!("http://127.0.0.1:{port}");
        for &name in PROXY_VARIABLES {
            let value = if name.eq_ignore_ascii_case("NO_PROXY") { "" } else { &address };
            plan.variables.insert(name.to_owned(), value.to_owned());
        }
        // Without this, Node's own `fetch` ignores the variables above.
        plan.variables.insert("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned());
    }

    fn report_ready(host: &UnixStream, descriptors: &[OwnedFd]) -> io::Result<()> {
        let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
        }
        rustix::net::sendmsg(host, &[IoSlice::new(&[READY])], &mut ancillary, SendFlags::empty())?;
        Ok(())
    }
}
