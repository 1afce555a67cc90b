//! Fills the Markdown and HTML templates. In both, a value is escaped unless a filter here has made it safe.

use std::time::Duration;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value, context};

use super::facts::{Facts, Turn};
use crate::engine::Outcome;
use crate::text;

/// More would fit neither a chart nor a pull request. JSON has them all.
const SHOWN_TURNS: usize = 40;

pub fn markdown(facts: &Facts) -> String {
    let mut templates = templates();
    templates.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
    templates.set_formatter(|out, _, value| {
        let text = value.to_string();
        Ok(out.write_str(&if value.is_safe() { text } else { prose(&text) })?)
    });
    templates.add_filter("code", |text: &str| Value::from_safe_string(code_span(text)));
    templates.add_filter("block", |text: &str| Value::from_safe_string(code_block(text)));
    fill(&templates, "report.md", include_str!("report.md"), facts)
}

pub fn page(facts: &Facts) -> String {
    let mut templates = templates();
    templates.add_global("style", Value::from_safe_string(include_str!("report.css").to_owned()));
    templates.add_filter("pieces", |text: &str| Value::from_iter(pieces(text)));
    fill(&templates, "report.html", include_str!("report.html"), facts)
}

fn templates() -> Environment<'static> {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the delimiters are the default ones"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("count", |number: u64, noun: &str| text::count(number, noun));
    templates.add_filter("tokens", text::tokens);
    templates.add_filter("dollars", |usd: Option<f64>| usd.map_or("unknown".to_owned(), text::dollars));
    templates.add_filter("duration", |seconds: f64| match seconds {
        ..10.0 => format!("{seconds:.1}s"),
        _ => text::duration(Duration::from_secs_f64(seconds)),
    });
    templates
}

fn fill(templates: &Environment, name: &str, source: &str, facts: &Facts) -> String {
    let (headline, tone) = match facts.ending {
        None if facts.state == "waiting" => ("Goal waiting", "open"),
        None => ("Goal active", "open"),
        Some(Outcome::Met) => ("Goal met", "good"),
        Some(Outcome::NotMet) => ("Goal not met", "bad"),
        Some(Outcome::Error) => ("Goal not met: error", "bad"),
        Some(Outcome::OverBudget) => ("Goal not met: over budget", "bad"),
        Some(Outcome::Stalled) => ("Goal not met: stalled", "bad"),
        Some(Outcome::Impossible) => ("Goal not met: impossible", "bad"),
        Some(Outcome::NeedsUser) => ("Goal not met: it needs you", "open"),
        Some(Outcome::Paused) => ("Goal paused", "open"),
        Some(Outcome::Cleared) => ("Goal cleared", "open"),
    };
    let hidden = facts.history.len().saturating_sub(SHOWN_TURNS);
    let turns = &facts.history[hidden..];
    let created = facts.created.strftime("%Y-%m-%d %H:%M UTC").to_string();
    let values = context! {
        goal => Serde(facts), turns => Serde(turns), chart => Serde(Chart::of(&facts.history, hidden)),
        headline, tone, hidden, created,
    };
    templates.render_named_str(name, source, values).expect("the report's template fits its facts")
}

/// A row of results for each check, under a bar for each turn's spending.
#[derive(serde::Serialize)]
struct Chart<'a> {
    rows: Vec<(&'a str, Vec<Option<bool>>)>,
    /// Tokens where the agent reports them, else seconds.
    counts_tokens: bool,
    spent: Vec<f64>,
}

impl<'a> Chart<'a> {
    fn of(history: &'a [Turn], hidden: usize) -> Self {
        let mut rows: Vec<(&str, Vec<Option<bool>>)> = Vec::new();
        let shown = &history[hidden..];
        for check in shown.iter().flat_map(|turn| &turn.checks) {
            if rows.iter().all(|(command, _)| *command != check.command) {
                let result = |turn: &Turn| Some(turn.checks.iter().find(|ran| ran.command == check.command)?.passed);
                rows.push((&check.command, shown.iter().map(result).collect()));
            }
        }
        let counts_tokens = history.iter().any(|turn| turn.so_far.tokens.counted() > 0);
        let total =
            |turn: &Turn| if counts_tokens { turn.so_far.tokens.counted() as f64 } else { turn.so_far.elapsed_s };
        let before = std::iter::once(0.0).chain(history.iter().map(total));
        let spent = history.iter().zip(before).map(|(turn, before)| (total(turn) - before).max(0.0));
        Self { rows, counts_tokens, spent: spent.skip(hidden).collect() }
    }
}

/// Splits at backticks where they pair up, so that every second piece is a command or a name.
fn pieces(text: &str) -> Vec<&str> {
    let pieces: Vec<_> = text.split('`').collect();
    let pairs_up = pieces.len() % 2 == 1 && !text.contains("``");
    if pairs_up { pieces } else { vec![text] }
}

/// One line of Markdown that shows `text` as it is. It must not start a line, where more characters have a meaning.
fn prose(text: &str) -> String {
    let line = text::one_line(text, usize::MAX);
    let piece = |(at, piece): (usize, &str)| if at % 2 == 1 { code_span(piece) } else { escape(piece) };
    pieces(&line).into_iter().enumerate().map(piece).collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let would_link = (c == ':' && after.starts_with("//")) || (c == '.' && before.ends_with("www"));
        let would_be_maths = c == '$' && after.contains('$');
        if "\\`*_[]<>&|~".contains(c) || would_link || would_be_maths {
            escaped.push('\\');
        }
        escaped.push(c);
        // No escape stops GitHub from notifying `@name` or acting on `fixes #1`; a zero-width space does.
        if "@#".contains(c) && after.starts_with(char::is_alphanumeric) {
            escaped.push_str("&#8203;");
        }
    }
    escaped
}

/// More backticks than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code_span(text: &str) -> String {
    let (text, fence) = (text.replace('\n', " ⏎ "), fence(text, 1));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn code_block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}
