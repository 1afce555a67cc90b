//! Counts tokens and cost, each model request once.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// Agents repeat a request's usage on neighbouring lines only, so a short memory is enough.
const REMEMBERED_REQUESTS: usize = 64;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// All input that was not read from cache, so with cache writes.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    /// What `--max-tokens` counts.
    pub fn counted(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    fn zip(self, other: Self, join: fn(u64, u64) -> u64) -> Self {
        Self {
            input: join(self.input, other.input),
            cached: join(self.cached, other.cached),
            output: join(self.output, other.output),
        }
    }
}

impl Add for Tokens {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }
}

/// Stops at zero.
impl Sub for Tokens {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }
}

/// What one model request used.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage {
    /// Reports with the same id are one request; the largest figures count. Empty where each report is new.
    pub id: String,
    pub model: String,
    pub tokens: Tokens,
    /// The part of `tokens.input` that was written to the cache, which costs more.
    pub cache_written: u64,
    /// Where the agent reports it.
    pub cost_usd: Option<f64>,
    /// The agent does not report all that it used.
    pub is_lower_bound: bool,
}

/// A model's list prices, in dollars a token.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub cache_write: f64,
    pub cached: f64,
    pub output: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    closed: Account,
    /// Requests that the agent's own account has not settled yet.
    open: Account,
    pub is_lower_bound: bool,
    /// The largest request so far, in counted tokens and in dollars.
    pub largest: (u64, f64),
    /// Looked up once a model; None where no price is known.
    pub rates: BTreeMap<String, Option<Rates>>,
    /// The highest [`super::Activity::SessionCost`]. While there is one, requests carry no cost of their own.
    pub session_cost: Option<f64>,
    recent: VecDeque<(String, Tokens, Option<f64>)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Account {
    tokens: Tokens,
    cost_usd: Option<f64>,
    has_unpriced: bool,
}

impl Account {
    fn book(&mut self, tokens: Tokens, cost_usd: Option<f64>) {
        self.tokens = self.tokens + tokens;
        match cost_usd {
            Some(cost) => self.cost_usd = Some(self.cost_usd.unwrap_or(0.0) + cost.max(0.0)),
            None => self.has_unpriced |= tokens != Tokens::default(),
        }
    }
}

impl Ledger {
    pub fn tokens(&self) -> Tokens {
        self.closed.tokens + self.open.tokens
    }

    /// None until something was priced, and while any request has no price.
    pub fn cost_usd(&self) -> Option<f64> {
        let is_known = self.closed.cost_usd.or(self.open.cost_usd).is_some() && !self.has_unpriced();
        is_known.then(|| self.priced_usd())
    }

    /// The cost of the requests that have a price.
    pub fn priced_usd(&self) -> f64 {
        self.closed.cost_usd.unwrap_or(0.0) + self.open.cost_usd.unwrap_or(0.0)
    }

    pub fn has_unpriced(&self) -> bool {
        self.closed.has_unpriced || self.open.has_unpriced
    }

    /// Books a request of the worker or a subagent.
    pub fn record(&mut self, usage: &Usage) {
        let cost = self.session_cost.map_or_else(|| self.price(usage), |_| Some(0.0));
        let seen = self.recent.iter().position(|(id, ..)| !id.is_empty() && *id == usage.id);
        let (_, tokens_before, cost_before) = seen.and_then(|at| self.recent.remove(at)).unwrap_or_default();
        let more = usage.tokens - tokens_before;
        let more_cost = cost.map(|cost| (cost - cost_before.unwrap_or(0.0)).max(0.0));
        self.open.book(more, more_cost);
        self.is_lower_bound |= usage.is_lower_bound;
        self.largest = (self.largest.0.max(usage.tokens.counted()), self.largest.1.max(cost.unwrap_or(0.0)));
        let cost_now = more_cost.map(|more| more + cost_before.unwrap_or(0.0));
        self.recent.push_back((usage.id.clone(), tokens_before + more, cost_now));
        if self.recent.len() > REMEMBERED_REQUESTS {
            self.recent.pop_front();
        }
    }

    /// Books what the session's cost has risen by, if that `is_for_the_goal`. The first figure is only a start.
    pub fn follow_session_cost(&mut self, total: f64, is_for_the_goal: bool) {
        let before = self.session_cost.unwrap_or(total);
        self.session_cost = Some(total.max(before));
        if is_for_the_goal && total > before {
            self.closed.book(Tokens::default(), Some(total - before));
        }
    }

    /// Books a request that the agent's own account does not cover.
    pub fn record_judge(&mut self, usage: &Usage) {
        self.closed.book(usage.tokens, self.price(usage));
    }

    /// Takes the agent's own account of the open requests. Its cost replaces our estimate.
    pub fn settle(&mut self, tokens: Tokens, cost_usd: Option<f64>) {
        let open = std::mem::take(&mut self.open);
        let estimate = open.cost_usd.filter(|_| !open.has_unpriced);
        self.closed.book(tokens.zip(open.tokens, u64::max), cost_usd.or(estimate));
    }

    fn price(&self, usage: &Usage) -> Option<f64> {
        usage.cost_usd.or_else(|| {
            let rates = (*self.rates.get(&usage.model)?)?;
            let parts = [
                (usage.tokens.input.saturating_sub(usage.cache_written), rates.input),
                (usage.cache_written, rates.cache_write),
                (usage.tokens.cached, rates.cached),
                (usage.tokens.output, rates.output),
            ];
            Some(parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(id: &str, output: u64) -> Usage {
        Usage {
            id: id.into(),
            model: "m".into(),
            tokens: Tokens { input: 100, cached: 40, output },
            ..Usage::default()
        }
    }

    #[test]
    fn a_repeated_request_counts_once_at_its_largest() {
        let mut ledger = Ledger::default();
        for usage in [request("a", 1), request("b", 5), request("a", 9), request("a", 9)] {
            ledger.record(&usage);
        }
        assert_eq!(ledger.tokens(), Tokens { input: 200, cached: 80, output: 14 });
        assert_eq!(ledger.cost_usd(), None, "an unknown cost is not zero");
    }

    #[test]
    fn the_reported_cost_replaces_the_estimate() {
        let mut ledger = Ledger::default();
        ledger.rates.insert("m".into(), Some(Rates { input: 1.0, cache_write: 2.0, cached: 0.5, output: 4.0 }));
        ledger.record(&request("a", 10));
        assert_eq!(ledger.cost_usd(), Some(160.0));
        ledger.settle(Tokens { input: 100, cached: 40, output: 50 }, Some(3.0));
        assert_eq!((ledger.tokens().output, ledger.cost_usd()), (50, Some(3.0)));
    }
}
