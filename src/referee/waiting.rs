//! Waits at no cost in tokens.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::round::INTERRUPTED;
use super::{Error, Referee};
use crate::engine::{Cause, Decision, Event, TurnEnd, WaitKind, between};
use crate::process::is_interrupted;

const TICK: Duration = Duration::from_millis(100);
/// At most this much of the clock is lost to a `kill -9`.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(2);

impl Referee<'_> {
    /// Polls the checks until the wait is over. `idle` passes some time, and says whether the agent is wanted
    /// or working again, which gives [`Decision::Carry`].
    pub fn wait(&self, idle: &mut dyn FnMut(Duration) -> Result<bool, Error>) -> Result<Decision, Error> {
        let mut pulse = Pulse::default();
        loop {
            if let Some(ending) = self.keep_time(&mut pulse)? {
                return Ok(ending);
            }
            let Some(wait) = self.record()?.goal.wait else { return Ok(Decision::Continue) };
            let left = between(Timestamp::now(), wait.next_try());
            let decision = if !left.is_zero() {
                if idle(left.min(TICK))? { self.apply(Event::Woke)? } else { Decision::Wait }
            } else if wait.kind == WaitKind::Provider {
                self.apply(Event::Woke).map(|woke| if woke == Decision::Carry { Decision::Continue } else { woke })?
            } else {
                self.round(
                    if wait.check_in <= Timestamp::now() { Cause::CheckIn } else { Cause::Poll },
                    &TurnEnd::default(),
                )?
            };
            if decision != Decision::Wait {
                return Ok(decision);
            }
        }
    }

    /// Call it many times a second. Gives the ending once the user, a signal or the clock has ended the goal.
    pub fn keep_time(&self, pulse: &mut Pulse) -> Result<Option<Decision>, Error> {
        if is_interrupted() {
            return self.apply(Event::Pause(INTERRUPTED.to_owned())).map(Some);
        }
        let epoch = self.office.store.epoch(&self.id)?;
        if pulse.due.is_some_and(|due| Instant::now() < due) && epoch == pulse.epoch {
            return Ok(None);
        }
        let now = Timestamp::now();
        let (record, decision) = self.update(|record| record.goal.apply(Event::Tick, now))?;
        *pulse = Pulse { epoch, due: Some(Instant::now() + between(now, record.goal.deadline(now)).min(HEARTBEAT)) };
        Ok(Some(decision).filter(|decision| matches!(decision, Decision::End(_))))
    }
}

/// When [`Referee::keep_time`] must next write, and the epoch that it last saw.
#[derive(Debug, Default)]
pub struct Pulse {
    epoch: Option<u64>,
    due: Option<Instant>,
}
