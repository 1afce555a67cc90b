//! Commands in a sealed world: with a time limit, their output kept, and nothing left running.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use crate::wait::{PATIENCE, poll};

/// A command that has not started yet. Its standard input is empty unless given.
#[must_use]
pub struct Command {
    inner: std::process::Command,
    input: Option<Vec<u8>>,
    interactive: bool,
    limit: Duration,
}

impl Command {
    pub(crate) fn new(inner: std::process::Command) -> Self {
        Self { inner, input: None, interactive: false, limit: PATIENCE }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.inner.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.inner.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.inner.env_remove(name);
        self
    }

    /// Runs it in `folder`; a relative one is in the work tree.
    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        let folder = self.inner.get_current_dir().unwrap_or(Path::new("")).join(folder);
        self.inner.current_dir(folder);
        self
    }

    /// Gives it `input`, and then the end of input.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Keeps its input open for [`Running::send`].
    pub fn interactive(mut self) -> Self {
        self.interactive = true;
        self
    }

    /// Fails the test if it takes longer than `limit`, instead of [`PATIENCE`].
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// The same program, arguments, folder and environment, for a benchmark that does its own timing.
    pub fn into_std(self) -> std::process::Command {
        self.inner
    }

    /// Runs it to its end.
    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    /// Starts it in a process group of its own.
    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.inner.get_program()].into_iter().chain(self.inner.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        // Files, not pipes: a daemon that inherits one cannot keep the test waiting for its end.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("create a file for output"));
        let share = |file: &File| file.try_clone().expect("share a file");
        let piped = self.interactive || self.input.is_some();
        self.inner.stdin(if piped { Stdio::piped() } else { Stdio::null() });
        self.inner.stdout(share(&stdout)).stderr(share(&stderr)).process_group(0);
        let started = Instant::now();
        let mut child = self.inner.spawn().unwrap_or_else(|error| panic!("cannot start `{line}`: {error}"));
        if let Some(input) = self.input {
            let mut pipe = child.stdin.take().expect("input is piped");
            std::thread::spawn(move || pipe.write_all(&input));
        }
        Running { child, line, stdout, stderr, started, limit: self.limit }
    }
}

/// A command that has started. Dropping it kills its process group.
pub struct Running {
    child: Child,
    line: String,
    stdout: File,
    stderr: File,
    started: Instant,
    limit: Duration,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.id().cast_signed())
    }

    /// Signals the process alone, as `kill` does.
    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).expect("signal the process");
    }

    /// Signals its whole group, as Ctrl+C on a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        killpg(self.pid(), signal).expect("signal the process group");
    }

    /// Writes one line to an [interactive](Command::interactive) command.
    pub fn send(&mut self, line: impl fmt::Display) {
        let pipe = self.child.stdin.as_mut().expect("the command is interactive");
        pipe.write_all(format!("{line}\n").as_bytes()).expect("write to the command");
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        contents(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        contents(&self.stderr)
    }

    /// Waits until it has printed `text` on either stream.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let seen = poll(self.limit, || {
            let running = self.is_running();
            let seen = self.stdout().contains(text) || self.stderr().contains(text);
            (seen || !running).then_some(seen)
        });
        assert!(seen == Some(true), "`{}` never printed {text:?}\n{}\n{}", self.line, self.stdout(), self.stderr());
    }

    /// Closes its input and waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        drop(self.child.stdin.take());
        let status = poll(self.limit, || self.child.try_wait().expect("wait for the command"));
        let (line, stdout, stderr) = (self.line.clone(), self.stdout(), self.stderr());
        let Some(status) = status else { panic!("`{line}` did not end within {:?}\n{stdout}\n{stderr}", self.limit) };
        Output { line, status, stdout, stderr, elapsed: self.started.elapsed() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // What an ended command left behind stays for the test to see; the world ends it.
        if self.is_running() {
            let _ = killpg(self.pid(), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

/// Reads by position, since the command shares the file's cursor.
fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().expect("measure the output").len() as usize];
    file.read_exact_at(&mut bytes, 0).expect("read the output");
    String::from_utf8_lossy_owned(bytes)
}

/// How a command ended. It displays as the command line, the status and both streams.
#[derive(Clone, Debug)]
pub struct Output {
    line: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Output {
    /// The exit code, or 128 plus the signal that ended it.
    pub fn code(&self) -> i32 {
        self.status.code().unwrap_or_else(|| 128 + self.status.signal().unwrap_or_default())
    }

    /// Fails the test, showing all output, on any other exit code.
    #[track_caller]
    pub fn expect_code(&self, code: i32) -> &Self {
        assert!(self.code() == code, "expected exit code {code}\n{self}");
        self
    }

    /// Fails the test, showing all output, unless either stream has `text`.
    #[track_caller]
    pub fn expect_text(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}\n{self}");
        self
    }

    /// Standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        self.parse(&self.stdout)
    }

    /// Standard output as one JSON value a line.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| self.parse(line)).collect()
    }

    #[track_caller]
    fn parse(&self, text: &str) -> Value {
        match serde_json::from_str(text) {
            Ok(value) => value,
            Err(error) => panic!("standard output is not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "$ {}\n{}\n--- stdout\n{}\n--- stderr\n{}", self.line, self.status, self.stdout, self.stderr)
    }
}
