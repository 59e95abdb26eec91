//! Development tasks, run as `cargo xtask TASK`.
//!
//! Invariant: no task links a Plugwright crate, so the tasks run while the product does not build.

mod boundaries;
mod demo;
mod interop;
mod process;
mod test;

use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask TASK

  test [ARGS]     run every test that needs no peer, then the doctests; ARGS go to nextest
  interop [ARGS]  install real peers under target/peers, and run the tests that need them
  demo            install the sample marketplace into a throw-away home
  boundaries      check which crate depends on which";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let result = match arguments.split_first().map(|(task, rest)| (task.to_str(), rest)) {
        Some((Some("test"), rest)) => test::run(rest),
        Some((Some("interop"), rest)) => interop::run(rest),
        Some((Some("demo"), [])) => demo::run(),
        Some((Some("boundaries"), [])) => boundaries::run(),
        Some((Some("help" | "--help" | "-h"), _)) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
