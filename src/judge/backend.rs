//! What a judge's back end must do: turn a prompt into text.

use std::time::Duration;

use crate::engine::{Trouble, Usage};
use crate::process::{Ending, Output, Run};

/// One question to a judge.
pub struct Question<'a> {
    /// Whole in itself, instructions included.
    pub prompt: &'a str,
    pub timeout: Duration,
    /// Asked many times a second; true gives up.
    pub cancel: &'a dyn Fn() -> bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    /// None where the back end does not tell.
    pub usage: Option<Usage>,
}

pub trait Judge {
    /// One try. Retries and back-off are the caller's.
    fn ask(&self, question: &Question) -> Result<Answer, Trouble>;
}

impl Question<'_> {
    /// Runs a program with the prompt on stdin. Any exit code comes back as output, for the caller to read.
    pub fn put_to(&self, command: std::process::Command) -> Result<Output, Trouble> {
        let run = Run { input: self.prompt.as_bytes(), cancel: self.cancel, ..Run::within(self.timeout) };
        let output = run.run(command).map_err(|error| Trouble::other(error.to_string()))?;
        match output.ending {
            Ending::Exit(_) => Ok(output),
            Ending::TimedOut | Ending::Cancelled => Err(self.unanswered()),
        }
    }

    pub fn unanswered(&self) -> Trouble {
        Trouble::other(format!("timed out: no answer within {}", crate::text::duration(self.timeout)))
    }
}
