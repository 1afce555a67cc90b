//! Everything that can happen to a goal, and what follows from it.

use jiff::Timestamp;

use super::goal::Streaks;
use super::{Denial, FindingKind, Goal, Outcome, Round, Trouble, TroubleKind, Wait, WaitKind, wait};
use crate::contract::{Bounds, Contract};

const REMEMBERED_DENIALS: usize = 50;

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A round that began in `epoch` is complete.
    Round {
        epoch: u64,
        round: Box<Round>,
    },
    /// Time passes. A bound on time ends the goal.
    Tick,
    /// The agent is about to use more: a tool call, or another request. Any bound on spending ends the goal.
    Spending,
    /// The agent works again without our asking.
    Woke,
    /// One of the background tasks that are awaited is over.
    TaskEnded(String),
    Trouble(Trouble),
    /// The judge or our own machinery failed.
    Failed(String),
    Denied(Denial),
    UserSpoke,
    Pause(String),
    /// The user's own pause. It also holds a goal that their next message would resume.
    Shelve(String),
    Clear(String),
    /// The user goes on, with these bounds in place of the old ones.
    Resume(Bounds),
    Edit(Box<Contract>),
    /// The user accepts the weakened tests that the last round found.
    Accept,
    Allow(String),
}

/// What the entrance does next.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Decision {
    /// Nothing changes.
    Carry,
    /// Give the agent feedback and another turn.
    Continue,
    /// A phase is over; give the agent the next.
    NextPhase,
    Wait,
    End(Outcome),
    /// The user changed the goal during the round; hold another.
    Discard,
    /// The user asked for something that cannot be done, for this reason.
    Refuse(String),
}

impl Goal {
    pub fn apply(&mut self, event: Event, now: Timestamp) -> Decision {
        if let Some(since) = self.clock.running_since {
            self.clock.banked = self.elapsed(now);
            self.clock.running_since = Some(now.max(since));
        }
        match (event, self.outcome) {
            (Event::Clear(_) | Event::Resume(_) | Event::Edit(_) | Event::Accept | Event::Allow(_), Some(_))
                if self.is_final() =>
            {
                Decision::Refuse(format!("this goal is already {}; set a new one", self.state_name().replace('_', " ")))
            }
            (Event::Clear(reason), _) => self.end(Outcome::Cleared, reason),
            (Event::Resume(bounds), _) => self.resume(bounds, now),
            (Event::Edit(contract), _) => self.edit(*contract),
            (Event::Accept, _) => self.accept(),
            (Event::Allow(door), _) => {
                self.contract.phases.iter_mut().for_each(|phase| phase.doors.allow.push(door.clone()));
                Decision::Carry
            }
            (Event::Denied(denial), _) => {
                if self.denied.len() == REMEMBERED_DENIALS {
                    self.denied.remove(0);
                }
                self.denied.push(denial);
                Decision::Carry
            }
            (Event::Shelve(_), Some(Outcome::NeedsUser)) => self.end(Outcome::Paused, self.reason.clone()),
            (_, Some(outcome)) => Decision::End(outcome),
            (Event::Round { epoch, .. }, None) if epoch != self.epoch => Decision::Discard,
            (Event::Round { round, .. }, None) => self.conclude(*round, now),
            (Event::Tick, None) if self.deadline(now) > now => Decision::Carry,
            (Event::Tick | Event::Spending, None) => self.enforce_spending(now),
            (Event::Woke, None) => {
                self.wait = None;
                Decision::Carry
            }
            (Event::TaskEnded(id), None) => {
                if let Some(wait) = self.wait.as_mut().filter(|wait| wait.tasks.iter().any(|task| task.id == id)) {
                    wait.tasks.retain(|task| task.id != id);
                    if wait.tasks.is_empty() {
                        wait.check_in = now;
                    }
                }
                Decision::Carry
            }
            // An agent that enforces our bound itself reports that as a failure.
            (Event::Trouble(_), None) if self.overspent(now).is_some() => self.enforce_spending(now),
            (Event::Trouble(trouble), None) => self.weather(&trouble, now),
            (Event::Failed(cause), None) => self.end(Outcome::Error, cause),
            (Event::UserSpoke, None) => {
                self.streaks = Streaks { user_spoke: true, ..Streaks::default() };
                self.wait = None;
                Decision::Carry
            }
            (Event::Pause(reason) | Event::Shelve(reason), None) => self.end(Outcome::Paused, reason),
        }
    }

    pub(super) fn end(&mut self, outcome: Outcome, reason: String) -> Decision {
        self.outcome = Some(outcome);
        self.reason = reason;
        self.epoch += 1;
        self.clock.running_since = None;
        if !matches!(outcome, Outcome::Paused | Outcome::OverBudget) {
            self.wait = None;
        }
        Decision::End(outcome)
    }

    fn enforce_spending(&mut self, now: Timestamp) -> Decision {
        self.overspent(now).map_or(Decision::Carry, |reached| self.end(Outcome::OverBudget, reached.message))
    }

    fn resume(&mut self, bounds: Bounds, now: Timestamp) -> Decision {
        let mut resumed = self.clone();
        resumed.contract.bounds = bounds.or(self.contract.bounds);
        // The user's new bound stands in for the phase's own bound of that kind.
        let phase = &mut resumed.contract.phases[self.phase].bounds;
        phase.turns = phase.turns.filter(|_| bounds.turns.is_none());
        phase.seconds = phase.seconds.filter(|_| bounds.seconds.is_none());
        phase.tokens = phase.tokens.filter(|_| bounds.tokens.is_none());
        phase.cost_usd = phase.cost_usd.filter(|_| bounds.cost_usd.is_none());
        if let Some(reached) = resumed.exhausted(now) {
            return Decision::Refuse(format!(
                "{}; resume with a larger one, such as {}",
                reached.message, reached.remedy
            ));
        }
        *self = resumed;
        if self.outcome.take().is_some() {
            self.clock.running_since = Some(now);
            self.streaks = Streaks::default();
            self.reason = "resumed".to_owned();
        }
        Decision::Continue
    }

    fn edit(&mut self, contract: Contract) -> Decision {
        self.phase = self.phase.min(contract.phases.len() - 1);
        self.contract = contract;
        self.epoch += 1;
        self.streaks = Streaks::default();
        self.last_round = None;
        self.wait = None;
        Decision::Carry
    }

    fn accept(&mut self) -> Decision {
        let found = self.last_round.iter().flat_map(Round::open_findings);
        let open: Vec<_> = found.filter(|finding| finding.kind == FindingKind::Weakened).cloned().collect();
        let Some(round) = self.last_round.as_mut().filter(|_| !open.is_empty()) else {
            return Decision::Refuse("there is no weakened test to accept; to widen the scope, edit the goal".into());
        };
        round.findings.retain(|finding| !open.contains(finding));
        self.accepted.extend(open);
        self.epoch += 1;
        Decision::Carry
    }

    fn weather(&mut self, trouble: &Trouble, now: Timestamp) -> Decision {
        let TroubleKind::Passing { resets } = trouble.kind else {
            return self.end(Outcome::Error, format!("the agent failed: {trouble}"));
        };
        let retry = resets.filter(|resets| *resets > now).unwrap_or(wait::provider_retry(now, self.streaks.troubles));
        if retry >= self.deadline(now) {
            return self.end(Outcome::OverBudget, format!("the time bound runs out before the next try: {trouble}"));
        }
        self.streaks.troubles += 1;
        self.reason = trouble.to_string();
        let what = "the provider's limit or outage to pass".to_owned();
        self.wait =
            Some(Wait { what, kind: WaitKind::Provider, check_in: retry, next_poll: None, polls: 0, tasks: vec![] });
        Decision::Wait
    }
}
