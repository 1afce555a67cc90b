//! Gathers one round, cheapest first, and records what the engine makes of it.

use jiff::Timestamp;

use super::{Error, INERT, Referee, workplace};
use crate::engine::{Cause, CheckResult, Decision, Event, Finding, FindingKind, Round, Signal, TurnEnd, Work};
use crate::evidence::{Change, Checker, Delta, Snapshot, WorkTree, checklist_name};
use crate::guard::scope::Fence;
use crate::judge::Unheard;
use crate::process::is_interrupted;
use crate::store::{Record, RecordedRound};
use crate::text;

/// Why a round gave no result.
pub(super) enum Unfinished {
    Cancelled,
    Failed(String),
}

impl<E: Into<Error>> From<E> for Unfinished {
    fn from(error: E) -> Self {
        Self::Failed(error.into().to_string())
    }
}

pub(super) const INTERRUPTED: &str = "interrupted";

/// The work tree as a round found it.
pub(super) struct Scene {
    pub tree: WorkTree,
    /// The agent's changes.
    pub delta: Delta,
}

impl Referee<'_> {
    /// Holds a round. `end` is the agent's attempt to stop, for [`Cause::Turn`].
    pub fn round(&self, cause: Cause, end: &TurnEnd) -> Result<Decision, Error> {
        loop {
            let record = self.record()?;
            if let Some(outcome) = record.goal.outcome {
                return Ok(Decision::End(outcome));
            }
            let (epoch, deadline) = (record.goal.epoch, record.goal.deadline(Timestamp::now()));
            let cancel = || {
                is_interrupted()
                    || Timestamp::now() >= deadline
                    || self.office.store.epoch(&self.id).is_ok_and(|now| now != Some(epoch))
            };
            let decision = match self.gather(&record, cause, end, &cancel) {
                Ok((round, scene)) => self.conclude(epoch, round, scene, end)?,
                Err(_) if is_interrupted() => self.apply(Event::Pause(INTERRUPTED.to_owned()))?,
                Err(Unfinished::Failed(cause)) => self.apply(Event::Failed(cause))?,
                Err(Unfinished::Cancelled) => self.apply(Event::Spending)?,
            };
            if !matches!(decision, Decision::Discard | Decision::Carry) {
                return Ok(decision);
            }
        }
    }

    fn gather(
        &self,
        record: &Record,
        cause: Cause,
        end: &TurnEnd,
        cancel: &dyn Fn() -> bool,
    ) -> Result<(Round, Scene), Unfinished> {
        let terms = record.goal.terms();
        let fence = Fence::new(&terms.scope)?;
        let mut tree = self.tree(record)?;
        let snapshot = |tree: &mut WorkTree| tree.snapshot(&terms.scope.protect, &fence.protect);
        let mut before = snapshot(&mut tree)?;
        // Guards read the files before a check can rewrite them.
        let mut findings = tree.findings(&before.delta, &before.hidden, terms, &fence)?;
        if self.excuse(record, cause, &mut tree, &before.delta, &findings)? {
            before = snapshot(&mut tree)?;
            findings = tree.findings(&before.delta, &before.hidden, terms, &fence)?;
        }
        let checks = self.run_checks(record, &tree, &before.delta, cancel)?;
        let Snapshot { delta: after, .. } = if terms.checks.is_empty() { before.clone() } else { snapshot(&mut tree)? };
        let guarded = findings
            .iter()
            .filter(|(_, found)| found.kind == FindingKind::Weakened || fence.protect.matches(&found.path));
        let is_guarded = |path: &str| guarded.clone().any(|(guarded, _)| guarded == path);
        let delta = tree.without_check_output(before.delta.clone(), &after, is_guarded)?;
        let is_the_agents = |path: &String| delta.contains_key(path) || !before.delta.contains_key(path);
        let findings = findings.into_iter().filter(|(path, _)| is_the_agents(path)).map(|(_, mut finding)| {
            finding.message = self.office.secrets.scrub(&finding.message);
            finding
        });
        let is_new = |task: &&crate::engine::Pending| !record.tracking.known_pending.contains(&task.id);
        let signal = Signal::ending(&self.office.secrets.scrub(&end.reply));
        let awaits_all = matches!(signal, Some(Signal::Waiting(_)));
        let mut round = Round {
            cause,
            checks,
            findings: findings.filter(|finding| !record.goal.accepted.contains(finding)).collect(),
            judgment: None,
            tree: text::digest(
                delta
                    .iter()
                    .flat_map(|(path, change)| [path, "\0", change.digest(), "\0"])
                    .collect::<String>()
                    .as_bytes(),
            ),
            changes: tree.listed(delta.iter().map(|(path, change)| (path, change.kind))),
            recent_changes: tree.listed(tree.since_last_round(&delta)),
            work: record.tracking.work,
            signal,
            pending: end.pending.iter().filter(|task| awaits_all || is_new(task)).cloned().collect(),
        };
        round.pending.iter_mut().for_each(|task| task.description = self.office.secrets.scrub(&task.description));
        let scene = Scene { tree, delta };
        if record.goal.wants_judge(&round) {
            // A judge that is only asked about a blocker cannot end the goal by failing.
            let is_needed = round.blocker().is_none();
            round.judgment = match self.hear(record, &round, &scene, &end.reply, cancel)? {
                Ok(judgment) => Some(judgment),
                Err(Unheard::Failed(_)) if !is_needed => None,
                Err(Unheard::Failed(cause)) => return Err(Unfinished::Failed(cause)),
                Err(Unheard::Cancelled) => return Err(Unfinished::Cancelled),
            };
        }
        Ok((round, scene))
    }

    /// Takes the files of `findings` that others changed into the baseline, and says whether there were any.
    fn excuse(
        &self,
        record: &Record,
        cause: Cause,
        tree: &mut WorkTree,
        delta: &Delta,
        findings: &[(String, Finding)],
    ) -> Result<bool, Error> {
        // `goal check` reviews commits, wherever they came from.
        if findings.is_empty() || cause == Cause::Once {
            return Ok(false);
        }
        let resting_since = record.tracking.resting_since.filter(|_| matches!(cause, Cause::Poll | Cause::CheckIn));
        let is_the_users = |(path, _): &&(String, Finding)| {
            let change = resting_since.zip(delta.get(path));
            change.is_some_and(|(since, change)| is_users_edit(record, tree, path, change, since))
        };
        let edited: Vec<_> = findings.iter().filter(is_the_users).collect();
        let let_through = edited.iter().map(|(_, found)| {
            let message = self.office.secrets.scrub(&found.message) + " (during a wait, so it is taken as your edit)";
            Finding { message, ..found.clone() }
        });
        self.update(|record| record.goal.accepted.extend(let_through))?;
        let adopted = tree.adopt(delta, |_, path, _| edited.iter().any(|(edited, _)| edited == path))?;
        let suspects: Vec<String> = findings.iter().map(|(path, _)| path.clone()).collect();
        Ok(tree.follow_upstream(&suspects)? || adopted)
    }

    fn run_checks(
        &self,
        record: &Record,
        tree: &WorkTree,
        delta: &Delta,
        cancel: &dyn Fn() -> bool,
    ) -> Result<Vec<CheckResult>, Unfinished> {
        let checker = Checker {
            timeout: record.goal.contract.check_timeout,
            cancel,
            secrets: &self.office.secrets,
            root: &record.setup.root,
        };
        let terms = record.goal.terms();
        let mut results = Vec::new();
        for script in &terms.checks {
            self.update(|record| record.tracking.checking = Some(script.clone()))?;
            let mut command = self.host.check(script, &workplace(record));
            command.current_dir(&record.setup.folder).env(INERT, "1");
            results.push(checker.run(script, command).ok_or(Unfinished::Cancelled)?);
        }
        for path in &terms.checklists {
            let from_root = tree.rooted(path);
            let at_start =
                tree.before([from_root.as_str()], delta)?.remove(&from_root).or_else(|| tree.copy_of(&from_root));
            let [at_start, now] = [at_start, tree.now(&from_root)].map(|text| Some(self.office.secrets.scrub(&text?)));
            results.push(checker.review(&checklist_name(path), at_start.as_deref(), now.as_deref()));
        }
        Ok(results)
    }

    fn conclude(
        &self,
        epoch: u64,
        round: Round,
        Scene { mut tree, delta }: Scene,
        end: &TurnEnd,
    ) -> Result<Decision, Error> {
        let store = &self.office.store;
        let (record, (decision, closed_a_phase)) = store.update(&self.id, |record| {
            let (now, phase, was_current) = (Timestamp::now(), record.goal.phase, record.goal.epoch == epoch);
            let decision = record.goal.apply(Event::Round { epoch, round: Box::new(round.clone()) }, now);
            record.tracking.checking = None;
            record.tracking.doing.clear();
            if round.cause == Cause::Turn && was_current {
                record.tracking.work = Work::Nothing;
                record.tracking.known_pending = end.pending.iter().map(|task| task.id.clone()).collect();
            }
            for task in std::mem::take(&mut record.tracking.ended_tasks) {
                let _ = record.goal.apply(Event::TaskEnded(task), now);
            }
            // While nothing of the agent's runs, edits are the user's.
            let awaits_no_task = record.goal.wait.as_ref().is_some_and(|wait| wait.tasks.is_empty());
            let rests = awaits_no_task && !record.tracking.has_detached && !store.has_open_call(&self.id)?;
            record.tracking.resting_since = rests.then(|| record.tracking.resting_since.unwrap_or(now));
            let goal = &record.goal;
            // A poll that changes nothing is not history.
            if was_current && !(round.cause == Cause::Poll && decision == Decision::Wait) {
                let (tokens, cost_usd) = (goal.ledger.tokens(), goal.ledger.cost_usd());
                store.add_round(
                    &self.id,
                    &RecordedRound {
                        at: now,
                        turn: goal.turns,
                        phase,
                        elapsed: goal.elapsed(now),
                        tokens,
                        cost_usd,
                        round,
                    },
                )?;
            }
            Ok::<_, Error>((decision, goal.phase != phase))
        })?;
        if closed_a_phase {
            // Each phase has its own scope, so it starts from what the one before left.
            tree.adopt(&delta, |_, _, _| true)?;
        } else if decision != Decision::Discard && !record.goal.is_final() {
            tree.remember(&delta)?;
        }
        (self.on_round)(&record, &decision);
        Ok(decision)
    }

    /// Takes the files that changed while the agent was still as the user's. Call it before the agent works again.
    pub fn adopt_users_edits(&self) -> Result<(), Error> {
        let record = self.record()?;
        let Some(since) = record.tracking.resting_since else { return Ok(()) };
        let scope = &record.goal.terms().scope;
        let mut tree = self.tree(&record)?;
        let delta = tree.snapshot(&scope.protect, &Fence::new(scope)?.protect)?.delta;
        tree.adopt(&delta, |tree, path, change| is_users_edit(&record, tree, path, change, since))?;
        tree.copy_checklists(&record.goal.contract, since, &self.office.secrets)?;
        self.update(|record| record.tracking.resting_since = None).map(drop)
    }
}

/// A file that the agent has been told to restore stays the agent's, whoever else touches it.
fn is_users_edit(record: &Record, tree: &WorkTree, path: &str, change: &Change, resting_since: Timestamp) -> bool {
    let is_new = tree.last().get(path).is_none_or(|last| last.digest() != change.digest());
    let mut findings = record.goal.last_round.iter().flat_map(|round| &round.findings);
    is_new && tree.touched(path, Some(change)) > resting_since && !findings.any(|found| found.path == tree.local(path))
}
