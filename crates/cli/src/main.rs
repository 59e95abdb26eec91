//! The `plugwright` program.

fn main() -> std::process::ExitCode {
    plugwright_cli::main()
}
