//! Development tasks, run as `cargo xtask TASK`.
//!
//! Invariant: no task links a Plugwright crate, so the tasks run while the product does not build.

mod bench;
mod boundaries;
mod demo;
mod dist;
mod features;
mod interop;
mod new_capability;
mod notices;
mod packages;
mod peers;
mod process;
mod ship;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Development tasks")]
enum Task {
    /// Run every test that needs no peer, then the doctests
    Test(Nextest),
    /// Install real peers under target/peers, and run the tests that need them
    Interop(Nextest),
    /// Install the sample marketplace into a throw-away home
    Demo,
    /// Check which crate depends on which
    Boundaries,
    /// Check that the facade builds with each feature alone
    Features,
    /// Write a capability crate that builds and tests alone
    NewCapability {
        /// Lower-case letters, digits and hyphens
        name: String,
    },
    /// Measure every figure of docs/performance.md
    Bench(bench::Args),
    /// Build an archive, a wheel and npm packages for this system, under target/packages
    Dist,
    /// Check that the program installs and works from git, from crates and from each package
    Ship(ship::Args),
}

#[derive(clap::Args)]
struct Nextest {
    /// Arguments for `cargo nextest run`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(nextest) => test::run(&nextest.arguments),
        Task::Interop(nextest) => interop::run(&nextest.arguments),
        Task::Demo => demo::run(),
        Task::Boundaries => boundaries::run(),
        Task::Features => features::run(),
        Task::NewCapability { name } => new_capability::run(&name),
        Task::Bench(args) => bench::run(&args),
        Task::Dist => dist::run(),
        Task::Ship(args) => ship::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
