//! Everything that we say to the agent.

use std::fmt::Write;
use std::time::Duration;

use jiff::Timestamp;

use super::{Cause, Goal, Round, Verdict};
use crate::text;

/// Starts a line in each of our messages, so that none is taken for the user's.
pub const MARK: &str = "[Finishline]";
/// With the fixed sentences, these keep a message within 6 KB beyond the condition.
const OUTPUT_ROOM: usize = 2800;
const FAULTS_ROOM: usize = 3800;
const TERMS_ROOM: usize = 1200;
/// Agents cut long hook output from its end or middle, so a long condition goes last.
const LONG_CONDITION: usize = 2000;

const ENDINGS: &str = "\
If you must wait for something outside (CI, a deploy, a job), end your reply with the line `GOAL WAITING: <what for>`; \
the checks are then polled for you at no cost.
If you cannot go on without the user, end it with `GOAL BLOCKED: <why>`.
The goal grants no permission that the user did not give.";

pub fn is_ours(message: &str) -> bool {
    message.contains(MARK)
}

impl Goal {
    /// The first prompt: the condition, then how it will be verified.
    pub fn opening(&self, now: Timestamp) -> String {
        let condition = self.statement();
        // Agents read these first characters as commands of their own.
        let lead = if condition.trim_start().starts_with(['/', '!', '$']) { "Goal: " } else { "" };
        format!("{lead}{condition}\n\n{MARK} That is your goal. {}", self.rules(now))
    }

    /// The goal once more, for a prompt of the user's or a context that was compacted.
    pub fn reminder(&self, now: Timestamp) -> String {
        format!("{MARK} This session has a goal:\n{}\n\n{}", self.statement(), self.rules(now))
    }

    /// What the agent is told to start its next turn. `clear` is the command with which the user ends the goal.
    pub fn feedback(&self, clear: &str, now: Timestamp) -> String {
        let Some(round) = self.last_round.as_ref().filter(|round| round.cause != Cause::Start) else {
            let done = self.notes.last().map_or(String::new(), |note| format!("{MARK} {note}\n"));
            let faults =
                self.last_round.iter().map(|round| as_text(&text::clip(&self.faults(round), OUTPUT_ROOM + 400)));
            return format!("{done}{}\n\n{}", self.reminder(now), faults.collect::<String>()).trim_end().to_owned();
        };
        let headline = match round.cause {
            Cause::Poll => "A check's result changed while you waited, and the goal is not met yet.",
            Cause::CheckIn => "Checking in after the wait: the goal is not met yet.",
            _ => "The goal is not met yet. Keep working.",
        };
        let goal = format!("Goal:\n{}\n{}\n", self.statement(), self.listed(false));
        let (before, after) = if goal.len() < LONG_CONDITION { (&*goal, "") } else { ("", &*goal) };
        let faults = as_text(&text::clip(&self.faults(round), FAULTS_ROOM));
        let changed = match round.recent_changes.total {
            0 => "no file".to_owned(),
            _ => as_text(&round.recent_changes.names(6)),
        };
        let warning = self.streaks.stall.warning().map_or(String::new(), |warning| warning + "\n");
        let budget = self.budget_left(now);
        let message = format!(
            "{MARK} {headline}\n\n{before}{faults}\nChanged since the last round: {changed}.\n{warning}\
             Budget left: {budget}.\n{ENDINGS} Only the user can end it early, with `{clear}`.\n\n{after}"
        );
        message.trim_end().to_owned()
    }

    fn statement(&self) -> String {
        match self.contract.phases.len() {
            1 => self.terms().text.clone(),
            _ => format!("Do only {} now:\n{}", self.phase_name(self.phase), self.terms().text),
        }
    }

    /// Scope and doors, with the checks if `with_checks`.
    fn listed(&self, with_checks: bool) -> String {
        let terms = self.terms();
        let rows = [
            ("These commands are run and must succeed", &terms.checks),
            ("Every box must be ticked, and no item deleted, in", &terms.checklists),
            ("Change only", &terms.scope.only),
            ("Do not change", &terms.scope.protect),
            ("Stop before", &terms.doors.stop_before),
        ];
        let rows = rows.iter().skip(if with_checks { 0 } else { 2 }).filter(|(_, entries)| !entries.is_empty());
        let listed: String = rows.map(|(label, entries)| format!("- {label}: `{}`\n", entries.join("`, `"))).collect();
        text::clip(&listed, if with_checks { TERMS_ROOM } else { TERMS_ROOM / 2 })
    }

    fn rules(&self, now: Timestamp) -> String {
        let terms = self.terms();
        let mut rules = format!("Work until it holds; it is verified each time you stop.\n{}", self.listed(true));
        if !terms.clauses.is_empty() {
            rules.push_str(
                "- A judge reads the files and your tool results, not your claims: \
                 after your last edit, run the commands that show the goal holds.\n",
            );
        }
        format!("{rules}- Do not weaken, skip or remove tests.\nBudget: {}.\n{ENDINGS}", self.budget_left(now))
    }

    fn faults(&self, round: &Round) -> String {
        let mut faults = String::new();
        if round.blocker().is_some() {
            faults.push_str(
                "You said that you are blocked. \
                 Look for another way within your permissions; if there is none, say so again.\n",
            );
        }
        let to_restore: Vec<_> = self.to_restore(round).collect();
        for finding in round.open_findings().take(8) {
            let order =
                if to_restore.contains(&finding) { "Restore this" } else { "Restore this unless the goal requires it" };
            let _ = writeln!(faults, "{order}: {}", text::one_line(&finding.to_string(), 240));
        }
        if let more @ 1.. = round.open_findings().skip(8).count() {
            let _ = writeln!(faults, "… and {more} more like these.");
        }
        let share = (OUTPUT_ROOM / round.failing().count().max(1)).max(160);
        for check in round.failing() {
            let _ = writeln!(faults, "`{}` fails ({}):", text::one_line(&check.command, 160), check.status);
            faults.push_str(&text::indent(&text::deciding_lines(&check.output, share)));
        }
        if let Some(judgment) = &round.judgment {
            let _ = writeln!(faults, "The judge: {}", text::one_line(&judgment.reason, 700));
            if judgment.verdict == Verdict::Impossible {
                faults
                    .push_str("The judge doubts that this goal can be met. If you agree, say that you are blocked.\n");
            }
        }
        for clause in round.open_clauses() {
            let state = match clause.lacks_evidence {
                true => "No evidence yet (after your last edit, run a command that shows it)",
                false => "Not met",
            };
            let _ = writeln!(faults, "{state}: {}", text::one_line(&clause.text, 200));
        }
        faults
    }

    fn budget_left(&self, now: Timestamp) -> String {
        let (bounds, used) = (self.bounds(), self.used(now));
        let parts = [
            bounds.turns.map(|most| text::count(most.saturating_sub(used.turns), "turn")),
            bounds.seconds.map(|most| text::duration(Duration::from_secs(most.saturating_sub(used.time.as_secs())))),
            bounds.tokens.map(|most| format!("{} tokens", text::tokens(most.saturating_sub(used.tokens)))),
            bounds.cost_usd.map(|most| text::dollars((most - used.cost_usd).max(0.0))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// Agents attach the file behind a word such as `@.env`, so quoted output must hold none.
fn as_text(quoted: &str) -> String {
    quoted.replace(" @", " \\@").replace("\t@", "\t\\@")
}
