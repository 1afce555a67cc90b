//! Puts a round's clauses and evidence before the judge.

use std::process::Command;

use jiff::Timestamp;

use super::round::Scene;
use super::{Error, INERT, Referee, workplace};
use crate::engine::{Cause, FindingKind, Judgment, Round, Usage, between};
use crate::evidence::calls::{self, Since};
use crate::evidence::{Exhibit, Viewer, Weight};
use crate::judge::{ApiJudge, Case, CommandJudge, DEFAULT_TIMEOUT, Hearing, Judge, JudgeChoice, Unheard};
use crate::store::Record;
use crate::text;

const MOST_CHECKS_SHOWN: usize = 12;

impl Referee<'_> {
    pub(super) fn hear(
        &self,
        record: &Record,
        round: &Round,
        scene: &Scene,
        reply: &str,
        cancel: &dyn Fn() -> bool,
    ) -> Result<Result<Judgment, Unheard>, Error> {
        let judge = match self.judge(record) {
            Ok(judge) => judge,
            Err(cause) => return Ok(Err(Unheard::Failed(cause))),
        };
        self.update(|record| {
            (record.tracking.checking, record.tracking.doing) = (None, "asking the judge".to_owned())
        })?;
        let (terms, secrets) = (record.goal.terms(), &self.office.secrets);
        let weakened: Vec<_> = round
            .findings
            .iter()
            .filter(|found| found.kind == FindingKind::Weakened && !terms.clauses.is_empty())
            .collect();
        let (questions, groups): (Vec<_>, Vec<_>) = crate::judge::questions_about(&weakened).into_iter().unzip();
        let own_clauses = if terms.clauses.is_empty() { vec![terms.text.clone()] } else { terms.clauses.clone() };
        let viewer = Viewer::new(&scene.tree, secrets, cancel)?;
        let (named, missing) = viewer.named_in(&terms.text);

        let mut exhibits: Vec<Exhibit> = round.checks.iter().take(MOST_CHECKS_SHOWN).map(check_exhibit).collect();
        let disputed: Vec<String> = weakened.iter().map(|found| found.path.clone()).collect();
        let (changes, calls) =
            (scene.tree.exhibits(&scene.delta, &disputed, secrets)?, self.call_exhibits(record, round, scene)?);
        exhibits.extend(calls.into_iter().chain(changes).chain(named));
        if !missing.is_empty() {
            let title = format!("named in the goal, but no such file exists: {}", missing.join(", "));
            exhibits.push(Exhibit::new(title, "").weighing(Weight::Supports));
        }
        let said = |title: &str, messages: &[String]| {
            (!messages.is_empty()).then(|| Exhibit::new(title, messages.join("\n---\n")).sharing(4))
        };
        let earlier = said("the user's messages before the goal was set", &record.tracking.earlier_messages);
        exhibits.extend(earlier.map(|exhibit| exhibit.weighing(Weight::None("it only explains the goal"))));
        exhibits.extend(said("the user's messages since the goal was set, newest first", &record.tracking.messages));

        exhibits.sort_by_key(|exhibit| exhibit.weight != Weight::Counts);
        let case = Case {
            condition: terms.text.clone(),
            clauses: own_clauses.iter().cloned().chain(questions).collect(),
            exhibits,
            claim: reply.to_owned(),
        };
        let deadline = self.record()?.goal.deadline(Timestamp::now());
        let hearing = Hearing {
            judge: &*judge,
            timeout: record.setup.judge_timeout.unwrap_or(DEFAULT_TIMEOUT),
            secrets,
            cancel,
            look: &|look| viewer.look(look),
            book: &|usage| self.book_judge_call(usage).unwrap_or(true),
            may_wait: &|trouble, pause| {
                let doing = format!("asking the judge again after {}: {trouble}", text::duration(pause));
                let _ = self.update(|record| record.tracking.doing = text::one_line(&doing, 160));
                pause < between(Timestamp::now(), deadline)
            },
        };
        Ok(hearing.hold(case).map(|mut judgment| {
            let answers = judgment.clauses.split_off(own_clauses.len());
            let agreed = groups.iter().zip(answers).filter(|(_, answer)| answer.met);
            judgment.required = agreed.flat_map(|(group, _)| group.iter().map(|found| (*found).clone())).collect();
            crate::judge::absent::refute(&mut judgment, &missing);
            judgment
        }))
    }

    fn call_exhibits(
        &self,
        record: &Record,
        round: &Round,
        Scene { tree, delta }: &Scene,
    ) -> Result<Vec<Exhibit>, Error> {
        let edited = tree.since_last_round(delta);
        // While the agent waits, its last turn is still the one under review, unless files have changed since.
        let reviews_last_turn = matches!(round.cause, Cause::Poll | Cause::CheckIn) && edited.is_empty();
        let edits: Vec<_> =
            edited.into_iter().map(|(path, _)| (tree.root().join(path), tree.touched(path, delta.get(path)))).collect();
        let turn = record.goal.turns.saturating_sub(reviews_last_turn.into());
        let since = Since { turn, folder: &record.setup.folder, root: tree.root(), edits: &edits };
        Ok(calls::exhibits(&self.office.store.calls(&self.id)?, &since))
    }

    fn book_judge_call(&self, usage: Option<&Usage>) -> Result<bool, Error> {
        let (record, ()) = self.update(|record| {
            record.goal.judge_calls += 1;
            if let Some(usage) = usage {
                crate::evidence::prices::learn(&mut record.goal.ledger, usage);
                record.goal.ledger.record_judge(usage);
            }
        })?;
        Ok(record.goal.overspent(Timestamp::now()).is_none())
    }

    fn judge(&self, record: &Record) -> Result<Box<dyn Judge>, String> {
        match record.setup.judge.clone().ok_or("this goal has no judge; set it again with --judge or --judge-cmd")? {
            JudgeChoice::Api { model, url } => Ok(Box::new(ApiJudge::new(&model, url.as_deref())?)),
            JudgeChoice::Command(script) => {
                let folder = record.setup.folder.clone();
                Ok(Box::new(CommandJudge(move || -> Command {
                    let mut command = crate::process::shell(&script);
                    command.current_dir(&folder).env(INERT, super::FOR_THE_USER);
                    command
                })))
            }
            JudgeChoice::Login(agent) => {
                let login = self.office.logins.iter().find(|login| login.name() == agent);
                let judge = login.and_then(|login| login.judge(&workplace(record)));
                judge
                    .ok_or_else(|| format!("{agent} cannot judge here; set the goal again with --judge or --judge-cmd"))
            }
        }
    }
}

fn check_exhibit(check: &crate::engine::CheckResult) -> Exhibit {
    let state = if check.passed { "passed" } else { "FAILED" };
    let title = format!("check run just now, {state} ({}): {}", check.status, text::one_line(&check.command, 200));
    Exhibit { is_output: true, ..Exhibit::new(title, &check.output) }.sharing(3)
}
