//! The one place that starts processes. Each runs in a group of its own, which ends with it.

mod capture;
mod group;
mod job;
mod peer;
mod signals;

use std::process::Command;

pub use capture::Capture;
pub use group::{Group, is_alive};
pub use job::{Ending, Job, Output, Run};
pub use peer::{Heard, Peer};
pub use signals::{catch_interrupts, is_interrupted};

/// A program that could not be started.
#[derive(Debug, thiserror::Error)]
#[error("cannot start `{program}`: {cause}")]
pub struct SpawnError {
    pub program: String,
    pub cause: std::io::Error,
}

/// The shell for checks and user commands: bash, as in the agents' own tools, where it exists.
pub fn shell_program() -> &'static str {
    if std::path::Path::new("/bin/bash").exists() { "/bin/bash" } else { "sh" }
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new(shell_program());
    command.args(["-c", script]);
    command
}

/// Starts a process that outlives us. Its input closes when we end, which is how it can wait for that.
pub fn start_successor(mut command: Command) -> std::io::Result<()> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(std::mem::forget)
}

/// The secrets that our children inherit, and so may print.
pub fn secrets() -> crate::text::Secrets {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    crate::text::Secrets::among(variables)
}

/// What a process said last, for an error message.
fn last_words(said: &str) -> String {
    crate::text::deciding_lines(secrets().scrub(said).trim(), 500)
}
