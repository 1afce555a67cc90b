//! The rules of a goal: state, an event and the time go in, a decision comes out. Pure.

mod activity;
mod conclude;
mod events;
mod feedback;
mod goal;
mod ledger;
mod round;
mod stall;
#[cfg(test)]
mod tests;
mod wait;

use std::time::Duration;

pub use activity::*;
pub use events::{Decision, Event};
pub use feedback::{MARK, is_ours};
pub use goal::{Denial, Goal, Outcome, Reached, Used};
use jiff::Timestamp;
pub use ledger::{Ledger, Rates, Tokens, Usage};
pub use round::*;
pub use wait::{Wait, WaitKind};

/// The time from `earlier` to `later`, or zero if the clock went back.
pub fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

pub fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
