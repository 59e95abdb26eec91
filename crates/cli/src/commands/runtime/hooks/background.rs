//! The processes that go on after `hooks run` has answered its host.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use plugwright::hooks::HandlerKind;
use serde_json::Value;

/// Repeats this command for the background handlers alone, and does not wait for it.
///
/// The new process shares no output with this one, since a host waits for those to close. It reads
/// the event from stdin, unless the command line gives it.
pub(super) fn start(members: &Value) -> io::Result<()> {
    let mut arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let kinds = [HandlerKind::Async, HandlerKind::Rewake].map(HandlerKind::key).join(",");
    let options_end = arguments.iter().position(|argument| argument == "--");
    arguments.insert(options_end.unwrap_or(arguments.len()), format!("--handlers={kinds}").into());
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    detach(&mut command);
    let Some(mut stdin) = command.spawn()?.stdin else { return Ok(()) };
    match stdin.write_all(members.to_string().as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Makes the vectors of the skills in `list`, so that later prompts are matched by meaning too.
pub(super) fn index_skills(home: &Path, list: &Path) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--home").arg(home).args(["model", "index", "--skill-list"]).arg(list);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    detach(&mut command);
    command.spawn().map(drop)
}

/// A host may end its hook's process group.
#[cfg(unix)]
fn detach(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    std::os::windows::process::CommandExt::creation_flags(command, flags);
}
