//! Runs one check.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::engine::CheckResult;
use crate::guard::weakened::{is_hollow_pass, is_idle_make};
use crate::process::{Ending, Run};
use crate::text::{self, Secrets};

const KEPT_OUTPUT: usize = 3000;

pub struct Checker<'a> {
    pub timeout: Duration,
    pub cancel: &'a dyn Fn() -> bool,
    pub secrets: &'a Secrets,
    pub root: &'a std::path::Path,
}

impl Checker<'_> {
    /// Runs `script` through `command`. None if it was cancelled.
    pub fn run(&self, script: &str, command: Command) -> Option<CheckResult> {
        let start = Instant::now();
        let (ending, output) =
            match (Run { cancel: self.cancel, merge: true, ..Run::within(self.timeout) }).run(command) {
                Ok(output) => (output.ending, output.stdout.text()),
                Err(error) => (Ending::Exit(127), error.to_string()),
            };
        let mut output = self.secrets.scrub(&output);
        let (passed, status) = match ending {
            Ending::Cancelled => return None,
            Ending::TimedOut => (false, format!("timed out after {}", text::duration(self.timeout))),
            Ending::Exit(0) if is_hollow_pass(script, &output) => (false, "ran no test".to_owned()),
            Ending::Exit(code) => (code == 0, format!("exit {code}")),
        };
        if !passed && output.lines().any(is_idle_make) {
            output.push_str(
                "Make ran no recipe. If a file or folder has the target's name, list the target under .PHONY.",
            );
        }
        Some(CheckResult { took: start.elapsed(), ..self.result(script, passed, status, &output) })
    }

    /// A checklist as a check, given its text when the goal was set and now.
    pub fn review(&self, name: &str, at_start: Option<&str>, now: Option<&str>) -> CheckResult {
        let review = crate::contract::checklist::review(at_start, now);
        let status = if review.passed { "all ticked" } else { "not all ticked" };
        self.result(name, review.passed, status.to_owned(), &self.secrets.scrub(&review.report))
    }

    fn result(&self, command: &str, passed: bool, status: String, output: &str) -> CheckResult {
        // The work tree may itself lie in a temporary folder.
        let without_root = || output.replace(&*self.root.to_string_lossy(), "");
        CheckResult {
            command: command.to_owned(),
            passed,
            status,
            output: text::deciding_lines(output, KEPT_OUTPUT),
            fingerprint: if passed { String::new() } else { text::fingerprint(&without_root()) },
            took: Duration::ZERO,
        }
    }
}

/// How a checklist is listed among the checks.
pub fn checklist_name(path: &str) -> String {
    format!("checklist {path}")
}
