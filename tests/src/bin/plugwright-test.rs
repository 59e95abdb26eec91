//! The `plugwright` program, with a fault at one of its writes to the store.
//!
//! `PLUGWRIGHT_TEST_FAULT` is `fail:N` (the Nth write fails), `full:N` (so do all after it),
//! `kill:N` (the process ends there, with no clean-up) or `pause:N` (it waits there until its stdin
//! closes). Without it, this is the real program.

use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use plugwright_tests::{FAULT_MARK, FAULT_VARIABLE};

fn main() -> ExitCode {
    plugwright_store::before_each_write(fault);
    plugwright_cli::main()
}

fn fault() -> io::Result<()> {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    let write = WRITES.fetch_add(1, Ordering::Relaxed);
    let wanted = std::env::var(FAULT_VARIABLE).unwrap_or_default();
    let Some((kind, Ok(step))) =
        wanted.split_once(':').map(|(kind, step)| (kind, step.parse::<usize>()))
    else {
        return Ok(());
    };
    if write < step || (write > step && matches!(kind, "fail" | "pause")) {
        return Ok(());
    }
    eprintln!("{FAULT_MARK}");
    if kind == "pause" {
        return io::stdin().read_line(&mut String::new()).map(drop);
    }
    if kind == "kill" {
        std::process::exit(137);
    }
    Err(io::ErrorKind::StorageFull.into())
}
