//! A goal as lines for a terminal. Colours are dropped where they are not wanted.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use serde_json::Value;

use crate::engine::Outcome;
use crate::referee::words;
use crate::store::Record;
use crate::text::{self, one_line};

const DIM: Style = Style::new().dimmed();
const SHOWN_OUTPUT: usize = 900;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    /// Output that cannot be written must not end a goal.
    pub fn say(self, lines: &str) {
        let _ = self.try_say(lines);
    }

    /// For output that is the command's whole job. A reader that has gone, such as `head`, is no failure.
    pub fn try_say(self, lines: &str) -> std::io::Result<()> {
        let written = match self {
            Self::Out => writeln!(anstream::stdout(), "{lines}"),
            Self::Err => writeln!(anstream::stderr(), "{lines}"),
        };
        written.or_else(|error| if error.kind() == std::io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
    }

    pub fn json(self, value: &Value) {
        self.say(&json_text(value));
    }

    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => std::io::stdout().is_terminal(),
            Self::Err => std::io::stderr().is_terminal(),
        }
    }

    pub(super) fn has_colour(self) -> bool {
        let choice = match self {
            Self::Out => anstream::AutoStream::choice(&std::io::stdout()),
            Self::Err => anstream::AutoStream::choice(&std::io::stderr()),
        };
        choice != anstream::ColorChoice::Never
    }
}

/// JSON leaves DEL and the C1 controls as they are, and a terminal would act on them.
pub fn json_text(value: &Value) -> String {
    let json = value.to_string();
    match json.contains(char::is_control) {
        true => {
            json.chars().map(|c| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
        }
        false => json,
    }
}

fn painted(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn mark(holds: bool) -> String {
    if holds { painted(AnsiColor::Green.on_default(), '✓') } else { painted(AnsiColor::Red.on_default(), '✗') }
}

fn colour(record: &Record) -> Style {
    match record.goal.outcome {
        None => AnsiColor::Cyan,
        Some(Outcome::Met) => AnsiColor::Green,
        Some(Outcome::Paused | Outcome::Cleared | Outcome::NeedsUser) => AnsiColor::Yellow,
        Some(_) => AnsiColor::Red,
    }
    .on_default()
}

fn headline(record: &Record, now: Timestamp) -> String {
    let headline = words::headline(record, now);
    let (state, counters) = headline.split_once(" · ").unwrap_or((&headline, ""));
    format!("{} · {counters}", painted(colour(record).bold(), state))
}

fn items(record: &Record) -> impl Iterator<Item = String> {
    words::items(&record.goal).into_iter().map(|item| {
        let is_running = record.goal.is_running() && record.tracking.checking.as_ref() == Some(&item.text);
        match item.holds {
            _ if is_running => format!(
                "  {} {}",
                painted(AnsiColor::Cyan.on_default(), '…'),
                words::Item { detail: "running".to_owned(), ..item }.line()
            ),
            Some(holds) => format!("  {} {}", mark(holds), item.line()),
            None => format!("  {} {}", painted(DIM, item.mark()), item.line()),
        }
    })
}

/// The goal and its `contract`, before the first turn.
pub fn opening(record: &Record, contract: &str) -> String {
    let title = painted(Style::new().bold(), one_line(&record.goal.contract.condition, 300));
    format!(
        "{} {title}\n{contract}\n  {:<9}{}\n  {:<9}{}\n",
        painted(colour(record).bold(), "◎"),
        "agent",
        record.setup.worker,
        "id",
        record.id
    )
}

/// The live overlay.
pub(super) fn frame(record: &Record, now: Timestamp) -> Vec<String> {
    const MOST_ITEMS: usize = 12;
    let reason = words::last_reason(&record.goal, now).map(|reason| format!("  {} {reason}", painted(DIM, "last:")));
    let is_busy = !record.tracking.doing.is_empty() && record.tracking.checking.is_none();
    let doing = is_busy.then(|| format!("  {}  {}", painted(DIM, "now:"), record.tracking.doing));
    [headline(record, now)].into_iter().chain(items(record).take(MOST_ITEMS)).chain(reason).chain(doing).collect()
}

/// What was verified and how, or what is left and the command that goes on.
pub fn closing(record: &Record, now: Timestamp) -> String {
    let goal = &record.goal;
    let mut lines = vec![headline(record, now)];
    lines.extend(goal.notes.iter().map(|note| format!("  {} {}", mark(true), one_line(note, 300))));
    let first_item = lines.len();
    lines.extend(items(record));
    let checks = goal.last_round.iter().flat_map(|round| round.checks.iter().enumerate());
    let mut failing = checks.filter(|(_, check)| !check.passed && goal.outcome != Some(Outcome::Cleared));
    if let Some((at, check)) = failing.next() {
        let (output, below) = (text::deciding_lines(&check.output, SHOWN_OUTPUT), lines.len().min(first_item + at + 1));
        lines.splice(below..below, output.lines().map(|line| format!("      {}", painted(DIM, line))));
    }
    if !goal.denied.is_empty() {
        lines.push(format!(
            "  {} stopped at a door; `goal report {}` lists them",
            text::count(goal.denied.len(), "call"),
            record.id
        ));
    }
    let reason = words::last_reason(goal, now).filter(|_| goal.outcome != Some(Outcome::Met));
    lines.extend(reason.into_iter().chain(words::next_step(record, now)).map(|line| format!("  {line}")));
    lines.join("\n")
}

pub fn status(record: &Record, now: Timestamp) -> String {
    let about =
        format!("{} · {} · {}", record.id, record.setup.worker, one_line(&record.setup.folder.to_string_lossy(), 200));
    let condition = painted(Style::new().bold(), one_line(&record.goal.contract.condition, 600));
    let state = if record.goal.is_running() { frame(record, now).join("\n") } else { closing(record, now) };
    format!("{condition}\n{}\n{state}", painted(DIM, about))
}

/// One line of `goal list`.
pub fn row(record: &Record, now: Timestamp) -> String {
    let folder = record.setup.root.file_name().unwrap_or_default().to_string_lossy();
    format!(
        "{}  {}  {:>7} ago  {:<16}  {}",
        record.id,
        painted(colour(record), format!("{:<11}", words::state(&record.goal))),
        age(crate::engine::between(record.created, now)),
        one_line(&folder, 16),
        one_line(&record.goal.contract.condition, 60)
    )
}

fn age(age: std::time::Duration) -> String {
    match age.as_secs() / 86_400 {
        0 => text::duration(age),
        days => format!("{days}d"),
    }
}
