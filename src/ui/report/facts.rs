//! What every format says, gathered once. Nothing is cut here, since secrets are hidden afterwards.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::contract::{Bounds, Phase};
use crate::engine::{ChangeKind, CheckResult, Citation, ClauseResult, Denial, Goal, Outcome, Round, Tokens, Verdict};
use crate::evidence::checklist_name;
use crate::referee::words;
use crate::store::{Record, RecordedRound, Worker};

#[derive(Debug, Serialize, Deserialize)]
pub struct Facts {
    pub id: String,
    pub condition: String,
    /// None while the goal is active or waiting.
    pub ending: Option<Outcome>,
    pub state: String,
    pub reason: String,
    pub next: Option<String>,
    pub created: Timestamp,
    pub agent: Option<String>,
    pub spent: Spent,
    pub tokens_are_lower_bound: bool,
    pub judge_calls: u32,
    pub bounds: Bounds,
    pub steps: Vec<Step>,
    pub findings: Vec<Flagged>,
    pub denied: Vec<Denial>,
    pub changed: Vec<Changed>,
    pub changed_total: usize,
    pub history: Vec<Turn>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Spent {
    pub turns: u32,
    pub elapsed_s: f64,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

/// A phase; a plain goal has one, without a title.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub title: Option<String>,
    pub clauses: Vec<Clause>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Clause {
    pub text: String,
    pub how: How,
    /// None where it has not been run or judged.
    pub met: Option<bool>,
    pub status: String,
    pub took_s: Option<f64>,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    Checked,
    Judged,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Flagged {
    pub path: String,
    pub message: String,
    /// `user` or `judge`; None while it stands in the way.
    pub let_through_by: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Changed {
    pub kind: ChangeKind,
    pub path: String,
}

/// How things stood after a turn. Turn 0 is before the agent's first.
#[derive(Debug, Serialize, Deserialize)]
pub struct Turn {
    pub so_far: Spent,
    pub checks: Vec<Ran>,
    pub findings: usize,
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ran {
    pub command: String,
    pub passed: bool,
}

impl Facts {
    pub fn gather(record: &Record, rounds: &[RecordedRound], now: Timestamp) -> Self {
        let goal = &record.goal;
        let latest = goal.last_round.as_ref().or(rounds.last().map(|recorded| &recorded.round));
        let changes = latest.map(|round| round.changes.clone()).unwrap_or_default();
        Self {
            id: record.id.clone(),
            condition: goal.contract.condition.clone(),
            ending: goal.outcome,
            state: goal.state_name().to_owned(),
            reason: goal.reason.clone(),
            next: words::next_step(record, now),
            created: record.created,
            agent: match &record.setup.worker {
                Worker::Named(agent) | Worker::Command(agent) | Worker::Acp(agent) => Some(agent.clone()),
                Worker::Nobody => None,
            },
            spent: Spent {
                turns: goal.turns,
                elapsed_s: goal.elapsed(now).as_secs_f64(),
                tokens: goal.ledger.tokens(),
                cost_usd: goal.ledger.cost_usd(),
            },
            tokens_are_lower_bound: goal.ledger.is_lower_bound,
            judge_calls: goal.judge_calls,
            bounds: goal.contract.bounds.or_defaults(),
            steps: steps(goal, rounds),
            findings: findings(goal),
            denied: goal.denied.clone(),
            changed: changes.files.into_iter().map(|(kind, path)| Changed { kind, path }).collect(),
            changed_total: changes.total,
            history: rounds.chunk_by(|a, b| a.turn == b.turn).filter_map(<[_]>::last).map(turn).collect(),
        }
    }
}

fn steps(goal: &Goal, rounds: &[RecordedRound]) -> Vec<Step> {
    let phases = &goal.contract.phases;
    let step = |(at, phase): (usize, &Phase)| {
        let closing = || rounds.iter().rfind(|recorded| recorded.phase == at).map(|recorded| &recorded.round);
        let round = match at.cmp(&goal.phase) {
            std::cmp::Ordering::Less => closing(),
            std::cmp::Ordering::Equal => goal.last_round.as_ref(),
            std::cmp::Ordering::Greater => None,
        };
        let title = phase.title.as_deref().unwrap_or("untitled");
        let title = (phases.len() > 1).then(|| format!("Phase {} of {}: {title}", at + 1, phases.len()));
        Step { title, clauses: clauses(phase, round) }
    };
    phases.iter().enumerate().map(step).collect()
}

fn clauses(phase: &Phase, round: Option<&Round>) -> Vec<Clause> {
    let undecided = |text, how, status: &str| Clause {
        text,
        how,
        met: None,
        status: status.to_owned(),
        took_s: None,
        evidence: Vec::new(),
    };
    let results = round.map_or(&[][..], |round| &round.checks);
    let checklists = phase.checklists.iter().map(|path| checklist_name(path));
    let not_run = phase.checks.iter().cloned().chain(checklists).skip(results.len());
    let mut clauses: Vec<_> = results.iter().map(checked).collect();
    clauses.extend(not_run.map(|command| undecided(command, How::Checked, "not run")));
    match round.and_then(|round| round.judgment.as_ref()) {
        Some(judgment) => clauses.extend(judgment.clauses.iter().map(judged)),
        None => clauses.extend(phase.clauses.iter().map(|text| undecided(text.clone(), How::Judged, "not judged"))),
    }
    clauses
}

fn checked(check: &CheckResult) -> Clause {
    let output = Citation { title: "output".to_owned(), excerpt: check.output.clone() };
    Clause {
        text: check.command.clone(),
        how: How::Checked,
        met: Some(check.passed),
        status: check.status.clone(),
        took_s: Some(check.took.as_secs_f64()),
        evidence: Vec::from_iter((!check.output.trim().is_empty()).then_some(output)),
    }
}

fn judged(clause: &ClauseResult) -> Clause {
    let status = match (clause.met, clause.lacks_evidence) {
        (true, _) => "met",
        (false, true) => "no evidence that counts",
        (false, false) => "not met",
    };
    Clause {
        text: clause.text.clone(),
        how: How::Judged,
        met: Some(clause.met),
        status: status.to_owned(),
        took_s: None,
        evidence: clause.evidence.clone(),
    }
}

fn findings(goal: &Goal) -> Vec<Flagged> {
    let open = goal.last_round.iter().flat_map(Round::open_findings).map(|finding| (finding, None));
    open.chain(goal.let_through().map(|(finding, by)| (finding, Some(by))))
        .map(|(finding, by)| Flagged {
            path: finding.path.clone(),
            message: finding.message.clone(),
            let_through_by: by.map(str::to_owned),
        })
        .collect()
}

fn turn(recorded: &RecordedRound) -> Turn {
    let RecordedRound { turn, elapsed, tokens, cost_usd, round, .. } = recorded;
    Turn {
        so_far: Spent { turns: *turn, elapsed_s: elapsed.as_secs_f64(), tokens: *tokens, cost_usd: *cost_usd },
        checks: round.checks.iter().map(|check| Ran { command: check.command.clone(), passed: check.passed }).collect(),
        findings: round.open_findings().count(),
        verdict: round.verdict(),
    }
}
