//! Runs a command to its end, with a time-out and capped output.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Capture, Group, SpawnError};

/// How often a running command looks whether it should stop.
const TICK: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A signal gives 128 plus its number, as in a shell.
    Exit(i32),
    TimedOut,
    Cancelled,
}

#[derive(Debug)]
pub struct Output {
    pub ending: Ending,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exit(0)
    }

    /// How it ended and its last words, for an error message.
    pub fn complaint(&self) -> String {
        let how = match self.ending {
            Ending::Exit(code) => format!("exit {code}"),
            Ending::TimedOut => "timed out".to_owned(),
            Ending::Cancelled => "cancelled".to_owned(),
        };
        let said = [self.stderr.text(), self.stdout.text()].into_iter().find(|said| !said.trim().is_empty());
        said.map_or(how.clone(), |said| format!("{how}: {}", super::last_words(&said)))
    }
}

/// How to run a command.
pub struct Run<'a> {
    pub input: &'a [u8],
    pub timeout: Duration,
    /// Asked many times a second; true ends the command.
    pub cancel: &'a dyn Fn() -> bool,
    /// Send stderr to stdout, in the order written.
    pub merge: bool,
    /// Keep all of stdout, not only its ends.
    pub whole: bool,
}

impl Run<'_> {
    pub fn within(timeout: Duration) -> Self {
        Self { input: &[], timeout, cancel: &|| false, merge: false, whole: false }
    }

    /// Runs `command`, then ends whatever it left behind.
    pub fn run(&self, command: Command) -> Result<Output, SpawnError> {
        let mut job = Job::start(command, self.merge)?;
        if self.whole {
            job.stdout = Capture::keeping(usize::MAX);
        }
        job.give_all(self.input);
        let start = Instant::now();
        let mut asked = start;
        let ending = loop {
            if let Some(code) = job.advance(TICK) {
                break Ending::Exit(code);
            }
            if start.elapsed() >= self.timeout {
                break Ending::TimedOut;
            }
            if asked.elapsed() >= TICK {
                asked = Instant::now();
                if (self.cancel)() {
                    break Ending::Cancelled;
                }
            }
        };
        Ok(job.take_output(ending))
    }
}

/// A running command, moved along by its owner, so that no thread is needed and no pipe can block us.
#[derive(Debug)]
pub struct Job {
    stdin: Option<File>,
    unsent: Vec<u8>,
    closes_input: bool,
    /// Stdout and stderr, until each closes.
    pipes: [Option<File>; 2],
    stdout: Capture,
    pub(super) stderr: Capture,
    pub(super) group: Group,
}

impl Job {
    pub fn start(mut command: Command, merge: bool) -> Result<Self, SpawnError> {
        let failed = |cause| SpawnError { program: "a pipe".to_owned(), cause };
        let (stdout, writer) = std::io::pipe().map_err(failed)?;
        let stderr = if merge { writer.try_clone().map_err(failed)?.into() } else { Stdio::piped() };
        command.stdin(Stdio::piped()).stdout(writer).stderr(stderr);
        let mut group = Group::spawn(command)?;
        let unblocked = |pipe: OwnedFd| rustix::io::ioctl_fionbio(&pipe, true).ok().map(|()| File::from(pipe));
        Ok(Self {
            stdin: group.child.stdin.take().and_then(|pipe| unblocked(pipe.into())),
            unsent: Vec::new(),
            closes_input: false,
            pipes: [unblocked(stdout.into()), group.child.stderr.take().and_then(|pipe| unblocked(pipe.into()))],
            stdout: Capture::default(),
            stderr: Capture::default(),
            group,
        })
    }

    /// Queues the last of the input; stdin closes after it.
    pub fn give_all(&mut self, input: &[u8]) {
        self.closes_input = true;
        self.give(input);
    }

    pub(super) fn give(&mut self, input: &[u8]) {
        self.unsent.extend_from_slice(input);
        self.flush();
    }

    /// Moves data for at most `patience`, and gives the exit code once the command itself has ended.
    pub fn advance(&mut self, patience: Duration) -> Option<i32> {
        let mut stdout = std::mem::take(&mut self.stdout);
        let code = self.pump(patience, &mut |bytes| stdout.push(bytes));
        self.stdout = stdout;
        code
    }

    /// Whether anything that the command started is still running.
    pub fn has_survivors(&self) -> bool {
        super::group::has_members(rustix::process::Pid::from_child(&self.group.child))
    }

    pub fn take_output(&mut self, ending: Ending) -> Output {
        Output { ending, stdout: std::mem::take(&mut self.stdout), stderr: std::mem::take(&mut self.stderr) }
    }

    pub(super) fn pump(&mut self, patience: Duration, stdout: &mut dyn FnMut(&[u8])) -> Option<i32> {
        let readable = self.pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let writable =
            self.stdin.iter().filter(|_| !self.unsent.is_empty()).map(|pipe| PollFd::new(pipe, PollFlags::OUT));
        let mut watched: Vec<_> = readable.chain(writable).collect();
        let status = if watched.is_empty() {
            self.group.wait(patience)
        } else {
            // A background process may hold the pipes open, so the exit is looked for at each tick.
            let _ = poll(&mut watched, Timespec::try_from(patience.min(TICK)).ok().as_ref());
            self.group.wait(Duration::ZERO)
        };
        self.flush();
        // Enough to empty a full pipe after the exit, yet bounded against a process that never stops writing.
        const READS: usize = 20;
        let [out, err] = &mut self.pipes;
        drain(out, READS, stdout);
        drain(err, READS, &mut |bytes| self.stderr.push(bytes));
        status.map(exit_code)
    }

    fn flush(&mut self) {
        if let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match stdin.write(&self.unsent) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if is_temporary(&error) => {}
                // The command does not read its input, which is its own affair.
                Err(_) => self.unsent.clear(),
            }
        }
        if self.closes_input && self.unsent.is_empty() {
            self.stdin = None;
        }
    }
}

fn drain(pipe: &mut Option<File>, reads: usize, sink: &mut dyn FnMut(&[u8])) {
    let mut buffer = [0; 64 * 1024];
    for _ in 0..reads {
        match pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(read)) if read > 0 => sink(&buffer[..read]),
            Some(Err(error)) if is_temporary(&error) => return,
            _ => return *pipe = None,
        }
    }
}

fn is_temporary(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::shell;

    const PATIENT: Duration = Duration::from_secs(60);

    #[test]
    fn large_input_and_output_do_not_block_each_other() {
        let input = vec![b'x'; 3_000_000];
        let output = Run { input: &input, whole: true, ..Run::within(PATIENT) }.run(shell("cat; exit 3")).unwrap();
        assert_eq!((output.ending, output.stdout.into_bytes().len()), (Ending::Exit(3), input.len()));
    }

    #[test]
    fn a_time_out_ends_the_whole_group() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = shell("exec 9>lock; flock 9; trap '' TERM; sleep 300 & echo started; wait");
        command.current_dir(&folder);
        let output = Run::within(Duration::from_secs(1)).run(command).unwrap();
        assert_eq!((output.ending, output.stdout.text().as_str()), (Ending::TimedOut, "started\n"));
        let mut free = shell("flock --timeout 20 lock true");
        free.current_dir(&folder);
        assert!(Run::within(PATIENT).run(free).unwrap().succeeded(), "the sleeping grandchild still holds the lock");
    }

    #[test]
    fn a_background_process_that_holds_the_pipe_does_not_hold_us() {
        let output = Run::within(PATIENT).run(shell("sleep 300 & echo done")).unwrap();
        assert_eq!((output.ending, output.stdout.text().as_str()), (Ending::Exit(0), "done\n"));
    }
}
