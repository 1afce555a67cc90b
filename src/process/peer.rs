//! A long-lived process that speaks in lines.

use std::collections::VecDeque;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Capture, Job, SpawnError};

/// A longer line is passed over, so that no agent can exhaust our memory.
const LONGEST_LINE: usize = 8 * 1024 * 1024;
const STDERR_KEPT: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Line(Vec<u8>),
    /// A line was too long, and is lost.
    Oversized,
    Silence,
    /// The process is gone: its exit code and the end of its stderr, in words.
    Exited(String),
}

/// Dropping it ends the process and all that it started.
#[derive(Debug)]
pub struct Peer {
    job: Job,
    partial: Option<Vec<u8>>,
    heard: VecDeque<Heard>,
}

impl Peer {
    pub fn start(command: Command) -> Result<Self, SpawnError> {
        let mut job = Job::start(command, false)?;
        job.stderr = Capture::keeping(STDERR_KEPT);
        Ok(Self { job, partial: Some(Vec::new()), heard: VecDeque::new() })
    }

    /// Never blocks: what the pipe does not take now is sent while we listen.
    pub fn send(&mut self, line: &impl std::fmt::Display) {
        self.job.give(format!("{line}\n").as_bytes());
    }

    /// The next line, waiting at most `patience` for it.
    pub fn listen(&mut self, patience: Duration) -> Heard {
        let start = Instant::now();
        loop {
            if let Some(heard) = self.heard.pop_front() {
                return heard;
            }
            let (partial, heard) = (&mut self.partial, &mut self.heard);
            let left = patience.saturating_sub(start.elapsed());
            let exit = self.job.pump(left, &mut |bytes| split_lines(bytes, partial, heard));
            match exit {
                _ if !self.heard.is_empty() => {}
                Some(code) => {
                    let said = super::last_words(&self.job.stderr.text());
                    return Heard::Exited(format!("exit {code}{}{said}", if said.is_empty() { "" } else { ": " }));
                }
                None if start.elapsed() >= patience => return Heard::Silence,
                None => {}
            }
        }
    }

    /// Closes its input, and gives it `patience` to save its state and leave.
    pub fn hang_up(&mut self, patience: Duration) {
        self.job.give_all(&[]);
        let start = Instant::now();
        while start.elapsed() < patience
            && self.job.pump(patience - start.elapsed().min(patience), &mut |_| {}).is_none()
        {}
    }
}

/// `partial` is None while the rest of an oversized line is skipped.
fn split_lines(bytes: &[u8], partial: &mut Option<Vec<u8>>, heard: &mut VecDeque<Heard>) {
    for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
        partial.take_if(|line| line.len() + piece.len() > LONGEST_LINE);
        if let Some(line) = partial {
            line.extend_from_slice(piece);
        }
        if piece.ends_with(b"\n") {
            heard.push_back(partial.replace(Vec::new()).map_or(Heard::Oversized, Heard::Line));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::shell;

    #[test]
    fn an_oversized_line_and_a_flood_on_stderr_are_survived() {
        let script =
            "head -c 20000000 /dev/zero >&2; head -c 9000000 /dev/zero; echo; read -r a; echo $a; echo bye >&2; exit 4";
        let mut peer = Peer::start(shell(script)).unwrap();
        peer.send(&"hello");
        let mut listen = || peer.listen(Duration::from_secs(60));
        assert_eq!([listen(), listen()], [Heard::Oversized, Heard::Line(b"hello\n".to_vec())]);
        assert!(matches!(listen(), Heard::Exited(how) if how.starts_with("exit 4") && how.ends_with("bye")));
    }
}
