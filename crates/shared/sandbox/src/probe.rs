//! Trying one of the machine's own tools. No plugin has a say in what runs here.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plugwright_manifest::text;

const TIMEOUT: Duration = Duration::from_secs(20);
/// Short, because a start may be waiting for the probe.
const POLL_INTERVAL: Duration = Duration::from_micros(500);

/// What has been found to work. A failure is not kept, so a tool that is installed later is found.
pub struct ProbeCache<T>(Mutex<BTreeMap<Vec<String>, T>>);

impl<T: Clone> ProbeCache<T> {
    /// An empty cache, for a `static`.
    #[expect(clippy::new_without_default, reason = "a `static` needs a `const` function")]
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// What is known for `key`, or else what `find` gives.
    pub fn get_or_try(
        &self,
        key: Vec<String>,
        find: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, String> {
        let mut cache = self.0.lock();
        if let Some(found) = cache.get(&key) {
            return Ok(found.clone());
        }
        let found = find()?;
        cache.insert(key, found.clone());
        Ok(found)
    }
}

/// Finds a program on the host's `PATH`.
pub fn find_program(name: &str) -> Result<PathBuf, String> {
    which::which(name).map_err(|_| format!("`{name}` is not installed"))
}

/// The output of a command that succeeds, else the start of its stderr.
pub fn output(command: &mut Command) -> Result<String, String> {
    let (succeeded, text) = run(command).map_err(|error| error.to_string())?;
    if succeeded {
        Ok(text)
    } else {
        Err(text::printable(&text::shorten(&text::one_line(&text), 300)).into_owned())
    }
}

fn run(command: &mut Command) -> io::Result<(bool, String)> {
    // Files never fill up as pipes do, so nothing has to read while this waits.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let started_at = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started_at.elapsed() < TIMEOUT => std::thread::sleep(POLL_INTERVAL),
            None => {
                child.kill()?;
                child.wait()?;
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    };
    tracing::debug!(program = ?command.get_program(), %status, elapsed = ?started_at.elapsed(), "probed");
    let (mut file, mut bytes) = (if status.success() { stdout } else { stderr }, Vec::new());
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok((status.success(), text::decode(&bytes).0.into_owned()))
}
