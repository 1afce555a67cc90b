//! Tokens and cost from ACP alone, which tells the context's size during a turn and the usage at its end.

use agent_client_protocol::v1::schema::UsageUpdate;
use serde::Deserialize;
use serde_with::{DefaultOnError, serde_as};

use crate::engine::{Activity, Tokens, Usage};

/// What agents add to a prompt's answer as `usage`. The protocol's own answer has no such field.
#[serde_as]
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnUsage {
    total_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    thought_tokens: Option<u64>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    cached_read_tokens: Option<u64>,
    #[serde_as(as = "DefaultOnError")]
    #[serde(default)]
    cached_write_tokens: Option<u64>,
}

#[derive(Default)]
pub struct Spending {
    /// As the agent calls itself.
    pub agent: String,
    pub model: String,
    context: Option<u64>,
    /// The session's running cost, as last told. None in a resumed session, until the agent tells where it stands.
    pub total_usd: Option<f64>,
    /// What that has risen by since the last account.
    turn_usd: Option<f64>,
    /// Reported since the last account.
    seen: Tokens,
    has_told: bool,
}

impl Spending {
    /// What joined the context was not read from cache, so its growth is a lower bound on what was used.
    pub fn update(&mut self, update: &UsageUpdate) -> Option<Activity> {
        // A model without a price is reported as free.
        let cost = update.cost.as_ref().filter(|cost| cost.currency.eq_ignore_ascii_case("USD") && cost.amount > 0.0);
        let cost_usd = cost.map(|cost| cost.amount - self.total_usd.replace(cost.amount).unwrap_or(cost.amount));
        self.turn_usd = cost_usd.map(|more| more + self.turn_usd.unwrap_or(0.0)).or(self.turn_usd);
        let grown = update.used.saturating_sub(self.context.replace(update.used).unwrap_or(update.used));
        let tokens = Tokens { input: grown, ..Tokens::default() };
        self.seen = self.seen + tokens;
        let usage = self.usage(tokens, cost_usd);
        (grown > 0 || cost_usd.is_some_and(|cost| cost > 0.0)).then_some(Activity::Usage(usage))
    }

    /// What was told while the session opened is history.
    pub fn skip_history(&mut self) {
        (self.turn_usd, self.seen) = (None, Tokens::default());
    }

    /// Where the agent tells its cost, list prices add nothing to it.
    fn usage(&self, tokens: Tokens, cost_usd: Option<f64>) -> Usage {
        Usage {
            model: self.model.clone(),
            tokens,
            cost_usd: cost_usd.or(self.turn_usd.map(|_| 0.0)),
            ..Usage::default()
        }
    }

    /// The account of a turn.
    pub fn settle(&mut self, reported: Option<&TurnUsage>) -> [Activity; 2] {
        let seen = std::mem::take(&mut self.seen);
        self.has_told |= reported.is_some();
        let told = reported.map(|usage| self.normalise(usage)).unwrap_or_default();
        // OpenCode tells the last request of a turn only.
        let is_lower_bound = reported.is_none() || self.agent == "OpenCode";
        let rest = Usage { is_lower_bound, ..self.usage(told - seen, None) };
        [Activity::Usage(rest), Activity::Settled { tokens: told, cost_usd: self.turn_usd.take() }]
    }

    /// True once, for an agent that has told nothing of its usage so far.
    pub fn is_first_silent_turn(&mut self) -> bool {
        !std::mem::replace(&mut self.has_told, true) && self.context.is_none()
    }

    /// Agents differ on whether input includes the cache and output the thoughts. Their total tells which.
    fn normalise(&self, usage: &TurnUsage) -> Tokens {
        let cached = usage.cached_read_tokens.unwrap_or(0);
        let input = usage.input_tokens.saturating_add(usage.cached_write_tokens.unwrap_or(0));
        let beside_input = usage.total_tokens.saturating_sub(input).saturating_sub(cached);
        if beside_input >= usage.output_tokens && self.agent != "gemini-cli" {
            Tokens { input, cached, output: beside_input }
        } else {
            let output = usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0));
            Tokens { input: usage.input_tokens.saturating_sub(cached), cached, output }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn input_is_what_was_not_read_from_cache_however_it_is_told() {
        for input in [2000, 1200] {
            let told = json!({"inputTokens": input, "outputTokens": 100, "cachedReadTokens": 800, "totalTokens": 2100});
            let tokens = Spending::default().normalise(&from_value(told).unwrap());
            assert_eq!(tokens, Tokens { input: 1200, cached: 800, output: 100 });
        }
    }

    #[test]
    fn a_malformed_detail_does_not_lose_the_turns_usage() {
        for detail in ["thoughtTokens", "cachedReadTokens", "cachedWriteTokens"] {
            let told = json!({"inputTokens": 2000, "outputTokens": 100, "totalTokens": 2100, detail: -1});
            let tokens = Spending::default().normalise(&from_value(told).unwrap());
            assert_eq!(tokens, Tokens { input: 2000, cached: 0, output: 100 }, "{detail}");
        }
    }

    #[test]
    fn a_resumed_sessions_earlier_cost_is_not_counted_again() {
        let mut spending = Spending::default();
        let costs = [5.0, 7.0].map(|amount| {
            let update = json!({"used": 1, "size": 9, "cost": {"amount": amount, "currency": "USD"}});
            match spending.update(&from_value(update).unwrap()) {
                Some(Activity::Usage(usage)) => usage.cost_usd,
                _ => None,
            }
        });
        assert_eq!(costs, [None, Some(2.0)], "and it is told during the turn");
    }
}
