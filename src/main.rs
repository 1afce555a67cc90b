//! The `goal` command.

fn main() -> std::process::ExitCode {
    finishline::cli::main()
}
