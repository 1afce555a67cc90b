//! Notices when rounds stop getting anywhere.

use serde::{Deserialize, Serialize};

use super::{Round, Work};

const IDLE_ROUNDS: u32 = 3;
const RETURNS: u32 = 3;
const SAME_FAILURES: u32 = 8;
const WARN_AT: u32 = 4;
const REMEMBERED_TREES: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StallWatch {
    /// The tree and the results of each recent round, oldest first.
    seen: Vec<(String, String)>,
    idle: u32,
    returns: u32,
    same_failures: u32,
}

impl StallWatch {
    /// Takes a round that did not hold, and says why the goal has stalled if it has.
    pub fn observe(&mut self, round: &Round) -> Option<String> {
        let now = (round.tree.clone(), results(round));
        let last = self.seen.last();
        let same_tree = last.is_some_and(|last| last.0 == now.0);
        let same_results = last.is_some_and(|last| last.1 == now.1);
        self.idle = match round.work {
            Work::Nothing if same_tree && same_results => self.idle + 1,
            Work::Nothing => 1,
            Work::Looked | Work::Acted => 0,
        };
        self.returns += u32::from(!same_tree && self.seen.contains(&now));
        let worked_outside_the_tree = same_tree && round.work == Work::Acted;
        self.same_failures = match round.checks_pass() {
            true => 0,
            false if same_results && !worked_outside_the_tree => self.same_failures + 1,
            false => 1,
        };
        self.seen.push(now);
        if self.seen.len() > REMEMBERED_TREES {
            self.seen.remove(0);
        }
        let how = if self.idle >= IDLE_ROUNDS {
            format!("idle: {IDLE_ROUNDS} rounds in a row changed no file and brought no new result")
        } else if self.returns >= RETURNS {
            format!("oscillating: the work tree went back to an earlier failing state {RETURNS} times")
        } else if self.same_failures >= SAME_FAILURES {
            let is_silent = round.failing().any(|check| check.output.trim().is_empty());
            let hint =
                if is_silent { " (it prints nothing; let it print what is left, and progress shows)" } else { "" };
            format!("busy: a check failed in the same way for {SAME_FAILURES} rounds{hint}")
        } else {
            return None;
        };
        let tried = match (&round.changes, &round.recent_changes) {
            (changes, _) | (_, changes) if changes.total > 0 => format!("changes to {}", changes.names(5)),
            _ => "no change to any file".to_owned(),
        };
        Some(format!("{how}. Tried: {tried}. Still open: {}", round.obstacle()))
    }

    /// What the agent is told once the same failure has come back several times.
    pub fn warning(&self) -> Option<String> {
        (self.same_failures >= WARN_AT).then(|| {
            format!(
                "The checks have failed in the same way for {} rounds; at {SAME_FAILURES} the goal ends as stalled. \
                 Try a different approach.",
                self.same_failures
            )
        })
    }
}

/// The judge's wording varies from call to call, so only its answers and the counts that it gives are compared.
pub(super) fn results(round: &Round) -> String {
    let checks = round.failing().map(|check| format!("{}{}{}", check.command, check.status, check.fingerprint));
    let findings = round.open_findings().map(ToString::to_string);
    let clauses = round.open_clauses().map(|clause| clause.text.clone());
    let words = round.judgment.iter().flat_map(|judgment| judgment.reason.split(|c: char| !c.is_alphanumeric()));
    let counts = words.filter(|word| word.parse::<u64>().is_ok()).map(str::to_owned);
    crate::text::digest(checks.chain(findings).chain(clauses).chain(counts).collect::<Vec<_>>().join("\n").as_bytes())
}
