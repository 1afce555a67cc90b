//! The contract as it is shown before the first turn.

use std::time::Duration;

use super::{Bounds, Contract, DEFAULT_CHECK_TIMEOUT, DoorKind, Phase};
use crate::text;

const LONGEST_CLAUSE: usize = 300;

type Row = (&'static str, String);

/// Rows of a label and one printable line.
pub fn describe(contract: &Contract) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    let limits: Vec<Vec<Row>> = contract.phases.iter().map(limits).collect();
    let shared = |row: &&Row| limits.iter().all(|of_phase| of_phase.contains(row));
    for (at, phase) in contract.phases.iter().enumerate() {
        if contract.phases.len() > 1 {
            let mut notes = bounds(phase.bounds, phase.bounds);
            notes.extend(phase.review.then(|| "then your review".to_owned()));
            let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
            let title = phase.title.as_deref().unwrap_or_default();
            rows.push(("phase", format!("{} of {}: {title}{notes}", at + 1, contract.phases.len())));
        }
        rows.extend(phase.checks.iter().map(|command| ("check", command.clone())));
        rows.extend(phase.checklists.iter().map(|path| ("check", format!("every box in {path} is ticked"))));
        rows.extend(phase.clauses.iter().map(|clause| ("judge", text::one_line(clause, LONGEST_CLAUSE))));
        rows.extend(limits[at].iter().filter(|row| !shared(row)).cloned());
    }
    rows.push(("bounds", bounds(contract.bounds.or_defaults(), contract.bounds).join(", ")));
    if contract.check_timeout != DEFAULT_CHECK_TIMEOUT {
        rows.push(("time-out", format!("{} a check", text::duration(contract.check_timeout))));
    }
    rows.extend(contract.poll.map(|pause| ("poll", format!("every {}", text::duration(pause)))));
    rows.extend(limits.iter().take(1).flatten().filter(shared).cloned());
    // A command is shown whole: its end matters as much as its start.
    rows.into_iter().map(|(label, row)| (label, text::printable(&row).replace('\n', " ⏎ "))).collect()
}

fn limits(phase: &Phase) -> Vec<Row> {
    let Phase { scope, doors, .. } = phase;
    let is_named = |name: &String| doors.stop_before.contains(name) || doors.allow.contains(name);
    let defaults = DoorKind::ALL.into_iter().filter(|kind| kind.is_default()).map(|kind| kind.name().to_owned());
    let defaults: Vec<String> = defaults.filter(|name| !is_named(name)).collect();
    [
        ("only", &scope.only, ""),
        ("protect", &scope.protect, ""),
        ("may edit", &scope.may_edit, ""),
        ("never", &doors.stop_before, ""),
        ("allow", &doors.allow, ""),
        ("doors", &defaults, " (default)"),
    ]
    .into_iter()
    .filter(|(_, entries, _)| !entries.is_empty())
    .map(|(label, entries, note)| (label, entries.join(", ") + note))
    .collect()
}

fn bounds(in_force: Bounds, stated: Bounds) -> Vec<String> {
    let note = |is_stated: bool| if is_stated { "" } else { " (default)" };
    [
        in_force.turns.map(|turns| text::count(turns, "turn") + note(stated.turns.is_some())),
        in_force.seconds.map(|seconds| text::duration(Duration::from_secs(seconds)) + note(stated.seconds.is_some())),
        in_force.tokens.map(|tokens| text::tokens(tokens) + " tokens"),
        in_force.cost_usd.map(text::dollars),
    ]
    .into_iter()
    .flatten()
    .collect()
}
