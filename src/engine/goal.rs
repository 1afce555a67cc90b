//! A goal's state and counters. These types are stored.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::stall::StallWatch;
use super::{Finding, Ledger, Round, Wait, between, later};
use crate::contract::{Bounds, Contract, Phase};
use crate::text;

/// How a goal ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Met,
    Error,
    OverBudget,
    Stalled,
    NeedsUser,
    Impossible,
    NotMet,
    Paused,
    Cleared,
}

impl Outcome {
    /// The exit code of bad usage, and of a goal that was refused when set.
    pub const REFUSED: u8 = 2;

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Met => 0,
            Self::Error => 1,
            Self::OverBudget => 3,
            Self::Stalled => 4,
            Self::NeedsUser => 5,
            Self::Impossible => 6,
            Self::NotMet => 7,
            Self::Paused | Self::Cleared => 130,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Error => "error",
            Self::OverBudget => "over_budget",
            Self::Stalled => "stalled",
            Self::NeedsUser => "needs_user",
            Self::Impossible => "impossible",
            Self::NotMet => "not_met",
            Self::Paused => "paused",
            Self::Cleared => "cleared",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub contract: Contract,
    /// None while the goal is active or waiting.
    pub outcome: Option<Outcome>,
    /// Kept through a pause, so that resuming waits on instead of waking the agent.
    pub wait: Option<Wait>,
    pub reason: String,
    /// Rises whenever the goal ends or its terms change; a round from an earlier epoch is discarded.
    pub epoch: u64,
    pub phase: usize,
    pub turns: u32,
    pub ledger: Ledger,
    pub judge_calls: u32,
    pub last_round: Option<Round>,
    /// Weakened tests that the user accepted.
    pub accepted: Vec<Finding>,
    /// Weakened tests that the judge found necessary, in phases that are over.
    pub required: Vec<Finding>,
    /// Tool calls that were stopped at a door, oldest first.
    pub denied: Vec<Denial>,
    /// One sentence for each phase that is over.
    pub notes: Vec<String>,
    pub(super) clock: Clock,
    pub(super) phase_start: Used,
    pub(super) streaks: Streaks,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    /// What `goal allow` would open.
    pub door: Option<String>,
    pub call: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Clock {
    pub banked: Duration,
    /// When it was last read; None while it stands still.
    pub running_since: Option<Timestamp>,
}

/// What recent rounds had in common. The user's return wipes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Streaks {
    pub stall: StallWatch,
    pub told_to_restore: Vec<Finding>,
    pub was_blocked: bool,
    /// The tree and results at which the last reply asked a question.
    pub asked_at: Option<String>,
    pub user_spoke: bool,
    pub check_ins: u32,
    pub troubles: u32,
}

/// The counters that bounds apply to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub turns: u32,
    pub time: Duration,
    pub tokens: u64,
    pub cost_usd: f64,
}

/// A bound that has been reached.
#[derive(Debug, Clone, PartialEq)]
pub struct Reached {
    pub message: String,
    /// A flag that would raise it.
    pub remedy: String,
}

impl Goal {
    pub fn new(contract: Contract, now: Timestamp) -> Self {
        Self {
            contract,
            outcome: None,
            wait: None,
            reason: String::new(),
            epoch: 0,
            phase: 0,
            turns: 0,
            ledger: Ledger::default(),
            judge_calls: 0,
            last_round: None,
            accepted: Vec::new(),
            required: Vec::new(),
            denied: Vec::new(),
            notes: Vec::new(),
            clock: Clock { banked: Duration::ZERO, running_since: Some(now) },
            phase_start: Used::default(),
            streaks: Streaks::default(),
        }
    }

    /// What is in force now.
    pub fn terms(&self) -> &Phase {
        &self.contract.phases[self.phase]
    }

    /// Active or waiting.
    pub fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    /// Whether nothing can resume it.
    pub fn is_final(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Met | Outcome::Cleared | Outcome::NotMet))
    }

    /// The `outcome` field of `--json`.
    pub fn state_name(&self) -> &'static str {
        self.outcome.map_or(if self.wait.is_some() { "waiting" } else { "active" }, Outcome::name)
    }

    pub fn elapsed(&self, now: Timestamp) -> Duration {
        self.clock.banked + self.clock.running_since.map_or(Duration::ZERO, |since| between(since, now))
    }

    /// The last time that anything was recorded for a running goal.
    pub fn last_seen(&self) -> Option<Timestamp> {
        self.clock.running_since
    }

    pub fn used(&self, now: Timestamp) -> Used {
        Used {
            turns: self.turns,
            time: self.elapsed(now),
            tokens: self.ledger.tokens().counted(),
            cost_usd: self.ledger.priced_usd(),
        }
    }

    /// The tighter of the goal's and the phase's bounds, on the goal's own counters.
    pub fn bounds(&self) -> Bounds {
        fn tighter<T: PartialOrd>(whole: Option<T>, phase: Option<T>) -> Option<T> {
            whole.into_iter().chain(phase).reduce(|whole, phase| if phase < whole { phase } else { whole })
        }
        let (whole, phase, start) = (self.contract.bounds.or_defaults(), self.terms().bounds, self.phase_start);
        Bounds {
            turns: tighter(whole.turns, phase.turns.map(|turns| turns + start.turns)),
            seconds: tighter(whole.seconds, phase.seconds.map(|seconds| seconds + start.time.as_secs())),
            tokens: tighter(whole.tokens, phase.tokens.map(|tokens| tokens + start.tokens)),
            cost_usd: tighter(whole.cost_usd, phase.cost_usd.map(|cost| cost + start.cost_usd)),
        }
    }

    /// When `--max-time` runs out.
    pub fn deadline(&self, now: Timestamp) -> Timestamp {
        later(now, Duration::from_secs(self.bounds().seconds.unwrap_or(0)).saturating_sub(self.elapsed(now)))
    }

    /// The bound on time, tokens or cost that has been reached. These hold inside a turn too.
    pub fn overspent(&self, now: Timestamp) -> Option<Reached> {
        let (bounds, used) = (self.bounds(), self.used(now));
        let reached = |message, remedy| Some(Reached { message, remedy });
        if let Some(most) = bounds.tokens.filter(|most| used.tokens >= *most) {
            let (tokens, over) = (used.tokens, used.tokens - most);
            reached(
                format!("the bound of {most} tokens is reached: {tokens} used, {over} over"),
                format!("--max-tokens {}", tokens * 2),
            )
        } else if let Some(most) = bounds.cost_usd.filter(|most| used.cost_usd >= *most) {
            let [most, cost, over] = [most, used.cost_usd, used.cost_usd - most].map(text::dollars);
            reached(
                format!("the bound of {most} is reached: {cost} spent, {over} over"),
                format!("--max-cost {}", (used.cost_usd * 2.0).ceil()),
            )
        } else {
            let most = bounds.seconds.filter(|most| used.time.as_secs() >= *most)?;
            reached(
                format!("the time bound of {} is reached", text::duration(Duration::from_secs(most))),
                format!("--max-time {}m", (used.time.as_secs() * 2).div_ceil(60)),
            )
        }
    }

    /// Any bound that forbids another turn.
    pub fn exhausted(&self, now: Timestamp) -> Option<Reached> {
        self.overspent(now).or_else(|| {
            let most = self.bounds().turns.filter(|most| self.turns >= *most)?;
            Some(Reached {
                message: format!("the bound of {} is reached", text::count(most, "turn")),
                remedy: format!("--max-turns {}", self.turns * 2),
            })
        })
    }

    /// Why a stated bound cannot hold, given what the agent has reported by the end of a turn.
    pub fn unenforceable(&self) -> Option<String> {
        let bounds = self.bounds();
        let cause = if bounds.tokens.is_some() && self.ledger.tokens().counted() == 0 {
            "tokens cannot be enforced, because the agent reports no usage"
        } else if bounds.cost_usd.is_some() && self.ledger.cost_usd().is_none() {
            "cost cannot be enforced, because the agent reports none and its model has no known price"
        } else {
            return None;
        };
        Some(format!("the bound on {cause}; set the goal again with another bound"))
    }

    /// Whether a few more requests like those so far could reach a bound, so that each must be seen in time.
    pub fn is_near_a_bound(&self) -> bool {
        const REQUESTS: u32 = 8;
        let (bounds, (tokens, cost)) = (self.bounds(), self.ledger.largest);
        let tokens_ahead = self.ledger.tokens().counted().saturating_add(tokens.saturating_mul(REQUESTS.into()));
        let cost_ahead = self.ledger.priced_usd() + cost * f64::from(REQUESTS);
        bounds.tokens.is_some_and(|most| tokens == 0 || tokens_ahead >= most)
            || bounds.cost_usd.is_some_and(|most| tokens == 0 || cost_ahead >= most)
    }

    /// Every weakened test that was let through, and by whom.
    pub fn let_through(&self) -> impl Iterator<Item = (&Finding, &'static str)> {
        let judged =
            self.last_round.iter().filter_map(|round| round.judgment.as_ref()).flat_map(|judgment| &judgment.required);
        let by_judge = self.required.iter().chain(judged).map(|finding| (finding, "judge"));
        self.accepted.iter().map(|finding| (finding, "user")).chain(by_judge)
    }
}
