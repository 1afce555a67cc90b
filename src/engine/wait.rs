//! When to look again while the agent waits.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Pending, later};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_POLL_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PROVIDER_PAUSE: Duration = Duration::from_secs(300);
const CHECK_IN: Duration = Duration::from_secs(600);
const CHECK_IN_WITHOUT_FAILING_CHECK: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub what: String,
    pub kind: WaitKind,
    /// When the agent is woken whatever happens.
    pub check_in: Timestamp,
    /// When the checks run next; None where none fails.
    pub next_poll: Option<Timestamp>,
    pub polls: u32,
    /// The background tasks that are still running.
    pub tasks: Vec<Pending>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Work,
    /// The agent has scheduled its own wake-up, so we call no check-in.
    WakeUp,
    Provider,
}

impl Wait {
    /// The next time that anything is due.
    pub fn next_try(&self) -> Timestamp {
        self.next_poll.map_or(self.check_in, |poll| poll.min(self.check_in))
    }
}

pub(super) fn next_poll(now: Timestamp, polls: u32, fixed: Option<Duration>) -> Timestamp {
    later(now, fixed.unwrap_or_else(|| doubled(FIRST_PAUSE, polls).min(LONGEST_POLL_PAUSE)))
}

pub(super) fn check_in(now: Timestamp, check_ins: u32, a_check_fails: bool) -> Timestamp {
    later(now, doubled(if a_check_fails { CHECK_IN } else { CHECK_IN_WITHOUT_FAILING_CHECK }, check_ins))
}

pub(super) fn provider_retry(now: Timestamp, troubles: u32) -> Timestamp {
    later(now, doubled(FIRST_PAUSE, troubles).min(LONGEST_PROVIDER_PAUSE))
}

fn doubled(first: Duration, times: u32) -> Duration {
    first * 2u32.pow(times.min(12))
}
