//! How a goal is put to the user, in both entrances.

use std::fmt::Write;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::contract::{self, Contract, Project};
use crate::engine::{FindingKind, Goal, Outcome, between};
use crate::evidence::checklist_name;
use crate::store::{Record, Worker};
use crate::text::{self, one_line};

const MOST_FINDINGS_SHOWN: usize = 3;

/// How the user types our command where this goal runs.
pub fn command(record: &Record) -> &str {
    record.tracking.command.as_deref().filter(|_| record.setup.is_live).unwrap_or("goal")
}

pub fn state(goal: &Goal) -> String {
    goal.state_name().replace('_', " ").replace("needs user", "needs you")
}

/// `3m 20s · 2/25 turns · 12.4k tokens · $0.31`.
pub fn counters(Record { goal, setup, .. }: &Record, now: Timestamp) -> String {
    let (bounds, tokens) = (goal.bounds(), goal.ledger.tokens());
    let mut parts = vec![text::duration(goal.elapsed(now))];
    parts.extend(
        (setup.worker != Worker::Nobody).then(|| format!("{}/{} turns", goal.turns, bounds.turns.unwrap_or_default())),
    );
    if tokens.counted() > 0 || bounds.tokens.is_some() {
        let at_least = if goal.ledger.is_lower_bound { "≥" } else { "" };
        let most = bounds.tokens.map_or(String::new(), |most| format!("/{}", text::tokens(most)));
        let cached =
            if tokens.cached > 0 { format!(" (+{} cached)", text::tokens(tokens.cached)) } else { String::new() };
        parts.push(format!("{at_least}{}{most} tokens{cached}", text::tokens(tokens.counted())));
    }
    parts.extend(goal.ledger.cost_usd().map(text::dollars));
    parts.join(" · ")
}

/// `◎ /goal active · 3m 20s · …`.
pub fn headline(record: &Record, now: Timestamp) -> String {
    let goal = &record.goal;
    let mark = match goal.outcome {
        None => '◎',
        Some(Outcome::Met) => '✓',
        Some(Outcome::Paused | Outcome::Cleared | Outcome::NeedsUser) => '‖',
        Some(_) => '✗',
    };
    let phase =
        if goal.contract.phases.len() > 1 { format!(" · {}", goal.phase_name(goal.phase)) } else { String::new() };
    format!("{mark} {} {}{phase} · {}", command(record), state(goal), counters(record, now))
}

/// What is awaited, and when it is next tried.
pub fn awaited(goal: &Goal, now: Timestamp) -> Option<String> {
    let wait = goal.wait.as_ref().filter(|_| goal.is_running())?;
    let when = match (wait.next_poll, wait.kind) {
        (None, crate::engine::WaitKind::WakeUp) => "the agent wakes itself".to_owned(),
        _ => format!("next try in {}", text::duration(between(now, wait.next_try()))),
    };
    Some(format!("waiting for {}; {when}", wait.what))
}

/// The command that continues the goal, with what to do first.
pub fn next_step(record: &Record, now: Timestamp) -> Option<String> {
    let goal = &record.goal;
    let outcome = goal.outcome.filter(|_| !goal.is_final() && record.setup.worker != Worker::Nobody)?;
    let with_id = |verb: &str| match record.setup.is_live {
        true => format!("{} {verb}", command(record)),
        false => format!("goal {verb} {}", record.id),
    };
    let raise = goal.exhausted(now).map_or(String::new(), |reached| format!(" {}", reached.remedy));
    let resume = format!("`{}{raise}`", with_id("resume"));
    let weakens =
        goal.last_round.iter().flat_map(|round| round.open_findings()).any(|found| found.kind == FindingKind::Weakened);
    Some(match outcome {
        _ if record.tracking.is_suspended => format!(
            "Resume its {} session to go on, or adopt it with `goal resume {} --agent {0}`.",
            record.setup.worker, record.id
        ),
        Outcome::NeedsUser if weakens => {
            format!("Restore the tests or keep the change with `{}`, then {resume}.", with_id("accept"))
        }
        Outcome::NeedsUser if record.setup.is_live && raise.is_empty() => {
            format!("Answer here to go on, or `{}`.", with_id("clear"))
        }
        Outcome::NeedsUser if !record.setup.is_live => {
            format!("Go on with {resume}, and answer with `--message TEXT`.")
        }
        Outcome::Stalled | Outcome::Impossible => {
            format!("Change the goal with `{}`, or try again with {resume}.", with_id("edit"))
        }
        _ => format!("Go on with {resume}."),
    })
}

/// How the goal ended, and what to do about it.
pub fn ending(record: &Record, now: Timestamp) -> String {
    let let_through = match record.goal.let_through().count() {
        0 => String::new(),
        count => format!("; {} to the tests let through (`goal report {}`)", text::count(count, "change"), record.id),
    };
    let next = next_step(record, now).map_or(String::new(), |step| format!("\n{step}"));
    format!("{} · {}{let_through}{next}", headline(record, now), one_line(&record.goal.reason, 900))
}

/// One row of what is verified. `holds` is None until a round has told.
pub struct Item {
    pub holds: Option<bool>,
    /// `checked`, `judged` or `guard`.
    pub how: &'static str,
    pub text: String,
    pub detail: String,
}

pub fn items(goal: &Goal) -> Vec<Item> {
    let (terms, round) = (goal.terms(), goal.last_round.as_ref());
    let names = terms.checks.iter().cloned().chain(terms.checklists.iter().map(|path| checklist_name(path)));
    let checks = names.map(|text| {
        let result = round.and_then(|round| round.checks.iter().find(|check| check.command == text));
        Item {
            holds: result.map(|check| check.passed),
            how: "checked",
            detail: result.map(|check| check.status.clone()).unwrap_or_default(),
            text,
        }
    });
    let judged = round.and_then(|round| round.judgment.as_ref()).map_or(&[][..], |judgment| &judgment.clauses);
    let clauses = terms.clauses.iter().enumerate().map(|(at, text)| {
        let cited = judged.get(at).and_then(|clause| clause.evidence.first()).map(|citation| citation.title.clone());
        Item {
            holds: judged.get(at).map(|clause| clause.met),
            how: "judged",
            text: text.clone(),
            detail: cited.unwrap_or_default(),
        }
    });
    let guard = |holds, text: String, detail: String| Item { holds: Some(holds), how: "guard", text, detail };
    let open = round
        .into_iter()
        .flat_map(|round| round.open_findings())
        .map(|found| guard(false, found.to_string(), String::new()));
    let let_through =
        goal.let_through().map(|(found, by)| guard(true, found.to_string(), format!("let through by the {by}")));
    checks.chain(clauses).chain(open).chain(let_through).collect()
}

impl Item {
    pub fn mark(&self) -> char {
        self.holds.map_or('·', |holds| if holds { '✓' } else { '✗' })
    }

    pub fn line(&self) -> String {
        let detail =
            if self.detail.is_empty() { String::new() } else { format!("  ({})", one_line(&self.detail, 100)) };
        format!("{:<7}  {}{detail}", self.how, one_line(&self.text, 200))
    }
}

/// The last reason, unless the rows say it already.
pub fn last_reason(goal: &Goal, now: Timestamp) -> Option<String> {
    awaited(goal, now).or_else(|| Some(one_line(&goal.reason, 900)).filter(|reason| !reason.is_empty()))
}

/// Bare `/goal`.
pub fn status(record: &Record, now: Timestamp) -> String {
    let mut status = format!("{}\n  {}\n", headline(record, now), one_line(&record.goal.contract.condition, 600));
    for item in items(&record.goal) {
        let _ = writeln!(status, "  {} {}", item.mark(), item.line());
    }
    for line in last_reason(&record.goal, now).into_iter().chain(next_step(record, now)) {
        let _ = writeln!(status, "  {line}");
    }
    status.trim_end().to_owned()
}

pub fn terms(contract: &Contract) -> String {
    contract::describe(contract).iter().map(|(label, text)| format!("  {label:<9}{text}\n")).collect()
}

/// What is shown before the first turn: the terms, who judges, and what lint objects to.
pub fn contract(record: &Record, project: &dyn Project) -> String {
    let contract = &record.goal.contract;
    let mut shown = terms(contract);
    if let Some(judge) = record.setup.judge.as_ref().filter(|_| contract.needs_judge()) {
        let _ = writeln!(shown, "  {:<9}{}", "by", one_line(&judge.to_string(), 200));
    }
    // The bounds row says already that defaults apply.
    for finding in
        contract::lint(contract, project).iter().filter(|found| found.rule != "no-bound").take(MOST_FINDINGS_SHOWN)
    {
        let _ = writeln!(shown, "  {:<9}{}", "note", one_line(&finding.message, 240));
    }
    shown.trim_end().to_owned()
}

/// The value of `--json`.
pub fn summary(record: &Record, now: Timestamp) -> Value {
    let goal = &record.goal;
    let items = items(goal);
    let of = |how: &'static str| items.iter().filter(move |item| item.how == how);
    let round = goal.last_round.as_ref();
    let check = |item: &Item| json!({"command": item.text, "passed": item.holds == Some(true), "status": item.holds.map(|_| &item.detail)});
    let let_through =
        goal.let_through().map(|(found, by)| json!({"path": found.path, "message": found.message, "by": by}));
    let wait = goal.wait.as_ref().filter(|_| goal.is_running());
    json!({
        "id": record.id,
        "condition": goal.contract.condition,
        "outcome": goal.state_name(),
        "reason": goal.reason,
        "turns": goal.turns,
        "elapsed_s": goal.elapsed(now).as_millis() as f64 / 1000.0,
        "tokens": goal.ledger.tokens(),
        "tokens_are_lower_bound": goal.ledger.is_lower_bound,
        "cost_usd": goal.ledger.cost_usd(),
        "judge_calls": goal.judge_calls,
        "checks": of("checked").map(check).collect::<Vec<_>>(),
        "clauses": of("judged").map(|item| json!({"text": item.text, "met": item.holds})).collect::<Vec<_>>(),
        "findings": round.into_iter().flat_map(|round| round.open_findings()).collect::<Vec<_>>(),
        "let_through": let_through.collect::<Vec<_>>(),
        "denied": goal.denied,
        "waiting": wait.map(|wait| json!({"for": wait.what, "next_try": wait.next_try()})),
        "bounds": goal.bounds(),
        "phase": goal.phase + 1,
        "phases": goal.contract.phases.len(),
        "notes": goal.notes,
        "agent": record.setup.worker.to_string(),
        "live": record.setup.is_live,
        "folder": record.setup.folder,
        "created": record.created,
        "next": next_step(record, now),
    })
}
