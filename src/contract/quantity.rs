//! The values that a bound may have, the same in flags and in prose.

use std::time::Duration;

const MOST_TURNS: f64 = 10_000.0;
const MOST_SECONDS: f64 = 30.0 * 24.0 * 3600.0;
const MOST_TOKENS: f64 = 1e10;
const MOST_DOLLARS: f64 = 100_000.0;

pub(super) fn turns(number: f64) -> Result<u32, String> {
    let fits = (1.0..=MOST_TURNS).contains(&number) && number.fract() == 0.0;
    fits.then_some(number as u32).ok_or_else(|| "turns must be a whole number from 1 to 10000, such as 20".to_owned())
}

pub(super) fn time(seconds: f64) -> Result<Duration, String> {
    let fits = (0.001..=MOST_SECONDS).contains(&seconds);
    fits.then(|| Duration::from_secs_f64(seconds))
        .ok_or_else(|| "a time must be above zero and at most 30 days, such as 90s, 45m or 1h30m".to_owned())
}

/// A part of a second counts as one, so that a stated bound never becomes zero.
pub(super) fn whole_seconds(time: Duration) -> u64 {
    time.as_secs_f64().ceil() as u64
}

pub(super) fn tokens(number: f64) -> Result<u64, String> {
    let fits = (1.0..=MOST_TOKENS).contains(&number) && (number - number.round()).abs() < 1e-3;
    fits.then_some(number.round() as u64)
        .ok_or_else(|| "tokens must be a whole number from 1 to 10 billion, such as 5000, 150k or 1.5M".to_owned())
}

pub(super) fn dollars(number: f64) -> Result<f64, String> {
    let fits = number > 0.0 && number <= MOST_DOLLARS;
    fits.then_some(number).ok_or_else(|| "a cost must be above zero and at most $100000, such as 3 or 0.50".to_owned())
}

/// What is no number is outside every range, and so gets that range's message.
fn number(text: &str) -> f64 {
    text.trim().replace('_', "").parse().unwrap_or(f64::NAN)
}

pub(super) fn parse_turns(text: &str) -> Result<u32, String> {
    turns(number(text))
}

/// Reads `90s`, `1h30m` or `2 days`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let of_span = |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
    time(text.trim().parse().and_then(of_span).map_or_else(|_| number(text), |span| span.as_secs_f64()))
}

pub(super) fn parse_tokens(text: &str) -> Result<u64, String> {
    let scaled = |suffixes: [char; 2], factor: f64| text.strip_suffix(suffixes).map(|digits| number(digits) * factor);
    tokens(scaled(['k', 'K'], 1e3).or(scaled(['m', 'M'], 1e6)).unwrap_or_else(|| number(text)))
}

pub(super) fn parse_dollars(text: &str) -> Result<f64, String> {
    dollars(number(text.trim_prefix('$')))
}
