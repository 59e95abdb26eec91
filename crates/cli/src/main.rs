//! The `plugwright` program.

// A short command spends much of its time on small allocations and the page faults behind them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    plugwright_cli::main()
}
