//! What happened to a goal, as Markdown, a page, JUnit or JSON.

mod facts;
mod junit;
mod markup;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde_json::Value;

use self::facts::Facts;
use crate::referee::words;
use crate::store::{Record, RecordedRound};
use crate::text::Secrets;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Markdown, fit for a pull request
    #[value(alias = "markdown")]
    Md,
    /// One self-contained page
    Html,
    /// JUnit XML, for a CI system's test view
    Junit,
    /// What `goal status --json` gives, and the rest under `report`
    Json,
}

/// The whole report, ending with a newline. `rounds` are oldest first.
pub fn render(record: &Record, rounds: &[RecordedRound], format: Format, secrets: &Secrets, now: Timestamp) -> String {
    let mut all = words::summary(record, now);
    all["report"] = serde_json::json!(Facts::gather(record, rounds, now));
    // Every format is made from the scrubbed value, so that no field can be forgotten.
    scrub(&mut all, secrets);
    let facts = || serde::Deserialize::deserialize(&all["report"]).expect("facts read back as they were written");
    match format {
        Format::Md => markup::markdown(&facts()),
        Format::Html => markup::page(&facts()),
        Format::Junit => junit::render(&facts()),
        Format::Json => format!("{all:#}\n"),
    }
}

fn scrub(value: &mut Value, secrets: &Secrets) {
    match value {
        // XML forbids these two even as entities.
        Value::String(text) => *text = secrets.scrub(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, secrets)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub(field, secrets)),
        _ => {}
    }
}
