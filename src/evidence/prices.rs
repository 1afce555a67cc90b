//! List prices of models, for agents and APIs that report tokens but no cost.

use genai_prices::{PriceRequest, Usage, UsageKey};

use crate::engine::{Ledger, Rates};

/// Far below the sizes at which providers switch to their long-context prices.
const SAMPLE_TOKENS: f64 = 1000.0;

/// Gives `ledger` the rates that it needs for `usage`, looking each model up once.
pub fn learn(ledger: &mut Ledger, usage: &crate::engine::Usage) {
    if usage.cost_usd.is_none()
        && ledger.session_cost.is_none()
        && !usage.model.is_empty()
        && !ledger.rates.contains_key(&usage.model)
    {
        ledger.rates.insert(usage.model.clone(), rates(&usage.model));
    }
}

/// None for a model that the bundled table does not know. The first call decodes that table: keep it off hot paths.
pub fn rates(model: &str) -> Option<Rates> {
    // Claude Code marks a context size as in `claude-opus-4-6[1m]`; routers put the provider in front.
    let name = model.split('[').next()?.rsplit('/').next().filter(|name| !name.is_empty())?;
    let price = |keys: &[UsageKey]| {
        let usage: Usage = keys.iter().map(|key| (key.clone(), SAMPLE_TOKENS)).collect();
        Some(genai_prices::calculate(&PriceRequest::new(name, &usage)).ok()?.total_price)
    };
    // Some models have a fee for each request, which is no price of a token.
    let fee = price(&[])?;
    let rate = |keys: &[UsageKey]| Some((price(keys)? - fee) / SAMPLE_TOKENS);
    // The table counts cache reads and writes as parts of the input.
    Some(Rates {
        input: rate(&[UsageKey::INPUT_TOKENS])?,
        cache_write: rate(&[UsageKey::INPUT_TOKENS, UsageKey::CACHE_WRITE_TOKENS])?,
        cached: rate(&[UsageKey::INPUT_TOKENS, UsageKey::CACHE_READ_TOKENS])?,
        output: rate(&[UsageKey::OUTPUT_TOKENS])?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cents_a_million(model: &str) -> Option<[u32; 4]> {
        let Rates { input, cache_write, cached, output } = rates(model)?;
        Some([input, cache_write, cached, output].map(|rate| (rate * 1e8).round() as u32))
    }

    #[test]
    fn a_model_is_found_under_the_names_that_agents_give_it() {
        for name in
            ["claude-haiku-4-5", "claude-haiku-4-5-20251001", "claude-haiku-4-5[1m]", "anthropic/claude-haiku-4-5"]
        {
            assert_eq!(cents_a_million(name), Some([100, 125, 10, 500]), "{name}");
        }
        assert_eq!(cents_a_million("gpt-4o"), Some([250, 250, 125, 1000]));
        assert_eq!(cents_a_million("gemini-2.5-pro").map(|rates| [rates[0], rates[3]]), Some([125, 1000]));
    }

    #[test]
    fn an_unknown_model_has_no_price() {
        for name in ["", "mock-model", "<synthetic>", "claude-nothing"] {
            assert_eq!(rates(name), None, "{name}");
        }
    }
}
