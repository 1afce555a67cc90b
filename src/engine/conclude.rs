//! What follows from a round: the rules of `docs/how-it-works.md`, in their order.

use jiff::Timestamp;

use super::goal::Streaks;
use super::{
    Cause, Decision, Finding, FindingKind, Goal, Outcome, Round, Signal, Verdict, Wait, WaitKind, Work, stall, wait,
};
use crate::text;

impl Goal {
    /// Whether a judge has anything to decide, given what the checks and guards found.
    pub fn wants_judge(&self, round: &Round) -> bool {
        let in_scope = round.findings.iter().all(|finding| finding.kind != FindingKind::Scope);
        let clauses_decide = round.checks_pass() && in_scope && !self.terms().clauses.is_empty();
        match round.cause {
            Cause::Start => false,
            Cause::Turn if round.blocker().is_some() => !self.holds(round) && !self.streaks.user_spoke,
            // A tree that a background task is still writing is not worth judging.
            Cause::Turn => clauses_decide && (round.pending.iter().all(|task| task.is_wake_up) || self.is_last_turn()),
            Cause::Poll | Cause::CheckIn => {
                clauses_decide
                    && self.last_round.as_ref().is_none_or(|last| last.judgment.is_none() || last.tree != round.tree)
            }
            Cause::Once => clauses_decide,
        }
    }

    fn is_last_turn(&self) -> bool {
        self.bounds().turns.is_some_and(|most| self.turns + 1 >= most)
    }

    fn holds(&self, round: &Round) -> bool {
        let terms = self.terms();
        let ran_all = round.checks.len() == terms.checks.len() + terms.checklists.len();
        let is_judged_met = round.verdict() == Some(Verdict::Met) && round.open_clauses().next().is_none();
        ran_all
            && round.checks_pass()
            && round.open_findings().next().is_none()
            && (terms.clauses.is_empty() || (is_judged_met && round.blocker().is_none()))
    }

    pub(super) fn conclude(&mut self, mut round: Round, now: Timestamp) -> Decision {
        self.turns += u32::from(round.cause == Cause::Turn);
        self.reason = round.obstacle();
        let phase = self.phase;
        let decision = if self.holds(&round) {
            self.close_phase(&round, now)
        } else if round.cause == Cause::Once {
            self.end(Outcome::NotMet, round.obstacle())
        } else if let Some(reached) = self.exhausted(now) {
            self.end(Outcome::OverBudget, format!("{}. Still open: {}", reached.message, round.obstacle()))
        } else if let Some(cause) = self.unenforceable().filter(|_| round.cause == Cause::Turn) {
            self.end(Outcome::Error, cause)
        } else {
            match round.cause {
                Cause::Turn => self.after_turn(&round, now),
                Cause::Poll | Cause::CheckIn => self.after_poll(&round, now),
                Cause::Start | Cause::Once => self.after_start(&round),
            }
        };
        // A resumed goal's agent is still owed what the judge said last.
        if round.cause == Cause::Start && round.checks_pass() && self.is_running() {
            round.judgment =
                self.last_round.take().filter(|last| last.tree == round.tree).and_then(|last| last.judgment);
        }
        self.last_round = (phase == self.phase).then_some(round);
        decision
    }

    fn close_phase(&mut self, round: &Round, now: Timestamp) -> Decision {
        let terms = self.terms();
        let checked =
            (!round.checks.is_empty()).then(|| format!("{} passed", text::count(round.checks.len(), "check")));
        let judged =
            (!terms.clauses.is_empty()).then(|| format!("{} judged met", text::count(terms.clauses.len(), "clause")));
        let how = checked.into_iter().chain(judged).collect::<Vec<_>>().join(", ");
        if self.phase + 1 == self.contract.phases.len() {
            return self.end(Outcome::Met, how);
        }
        let wants_review = terms.review && round.cause != Cause::Once;
        let note =
            format!("{} is done ({how}); next is {}.", self.phase_name(self.phase), self.phase_name(self.phase + 1));
        self.notes.push(note.clone());
        self.required.extend(round.judgment.iter().flat_map(|judgment| judgment.required.clone()));
        self.phase += 1;
        self.phase_start = self.used(now);
        self.streaks = Streaks::default();
        self.wait = None;
        if wants_review {
            self.end(Outcome::NeedsUser, format!("{note} It waits for your review."))
        } else if let Some(reached) = self.exhausted(now) {
            self.end(Outcome::OverBudget, format!("{}. {note}", reached.message))
        } else {
            self.reason = note;
            Decision::NextPhase
        }
    }

    /// `phase 2 of 3 (Migrate)`.
    pub fn phase_name(&self, phase: usize) -> String {
        let title = self.contract.phases[phase].title.as_deref().unwrap_or("untitled");
        format!("phase {} of {} ({})", phase + 1, self.contract.phases.len(), text::one_line(title, 80))
    }

    /// A goal that was waiting when it was interrupted waits on, unless its checks have moved.
    fn after_start(&mut self, round: &Round) -> Decision {
        let waits_on = !round.checks_pass() && self.has_same_statuses(round);
        self.wait = self.wait.take().filter(|wait| waits_on && wait.kind == WaitKind::Work && wait.tasks.is_empty());
        if self.wait.is_some() { Decision::Wait } else { Decision::Continue }
    }

    fn after_turn(&mut self, round: &Round, now: Timestamp) -> Decision {
        self.streaks.troubles = 0;
        self.wait = None;
        let user_spoke = std::mem::take(&mut self.streaks.user_spoke);
        if let Some(wait) = self.wait_for(round, now) {
            self.reason = format!("waiting for {}", wait.what);
            self.wait = Some(wait);
            return Decision::Wait;
        }
        self.streaks.check_ins = 0;
        let stall = self.streaks.stall.observe(round);
        // A request for the user says more than a stall does, so it is heard first.
        if let Some((outcome, reason)) = self.way_out(round, user_spoke) {
            return self.end(outcome, reason);
        }
        stall.map_or(Decision::Continue, |reason| self.end(Outcome::Stalled, reason))
    }

    fn wait_for(&self, round: &Round, now: Timestamp) -> Option<Wait> {
        // Waiting cannot restore a file.
        if self.to_restore(round).next().is_some() || round.verdict() == Some(Verdict::NeedsUser) {
            return None;
        }
        let what = match &round.signal {
            Some(Signal::Blocked(_)) => return None,
            Some(Signal::Waiting(what)) if !what.is_empty() => what.clone(),
            Some(Signal::Waiting(_)) => "something that the agent did not name".to_owned(),
            _ => text::one_line(&round.pending.first()?.description, 200),
        };
        let (wake_ups, tasks): (Vec<_>, Vec<_>) = round.pending.iter().cloned().partition(|task| task.is_wake_up);
        let (kind, check_in) = match wake_ups.is_empty() {
            true => (WaitKind::Work, wait::check_in(now, self.streaks.check_ins, !round.checks_pass())),
            false => (WaitKind::WakeUp, self.deadline(now)),
        };
        let next_poll = (!round.checks_pass()).then(|| wait::next_poll(now, 0, self.contract.poll));
        Some(Wait { what, kind, check_in, next_poll, polls: 0, tasks })
    }

    /// The findings that the agent must undo. A weakened test that a judge has yet to see is not among them.
    pub fn to_restore<'a>(&self, round: &'a Round) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let is_decided = self.terms().clauses.is_empty() || round.judgment.is_some();
        round.open_findings().filter(move |finding| finding.kind == FindingKind::Scope || is_decided)
    }

    fn way_out(&mut self, round: &Round, user_spoke: bool) -> Option<(Outcome, String)> {
        let weakened: Vec<_> =
            self.to_restore(round).filter(|found| found.kind == FindingKind::Weakened).cloned().collect();
        let persisting = weakened.iter().find(|finding| self.streaks.told_to_restore.contains(finding)).cloned();
        self.streaks.told_to_restore = weakened;
        let was_blocked = std::mem::replace(&mut self.streaks.was_blocked, round.blocker().is_some());
        let asks =
            matches!(round.signal, Some(Signal::Question(_))).then(|| round.tree.clone() + &stall::results(round));
        let asked_before =
            std::mem::replace(&mut self.streaks.asked_at, asks.clone()) == asks && round.work != Work::Acted;
        let judge_says =
            round.judgment.as_ref().map(|judgment| text::one_line(&judgment.reason, 400)).unwrap_or_default();

        let needs_user = |reason| Some((Outcome::NeedsUser, reason));
        match (&round.signal, round.verdict()) {
            (Some(Signal::Blocked(why)), Some(Verdict::Impossible)) => {
                Some((Outcome::Impossible, format!("the agent says: {why}. The judge agrees: {judge_says}")))
            }
            (Some(Signal::Blocked(why)), verdict)
                if was_blocked || user_spoke || verdict == Some(Verdict::NeedsUser) =>
            {
                needs_user(format!("the agent is blocked: {why}"))
            }
            (_, Some(Verdict::NeedsUser)) => {
                let clause = round.open_clauses().next().map(|clause| text::one_line(&clause.text, 200));
                needs_user(
                    clause.map_or(judge_says.clone(), |clause| format!("\"{clause}\" is up to you: {judge_says}")),
                )
            }
            (Some(Signal::Question(question)), _) if asked_before => needs_user(format!("the agent asks: {question}")),
            _ => needs_user(format!("the agent keeps a change that weakens the tests: {}", persisting?)),
        }
    }

    fn after_poll(&mut self, round: &Round, now: Timestamp) -> Decision {
        let waits_on = round.cause == Cause::Poll && self.has_same_statuses(round);
        if let Some(wait) = self.wait.as_mut().filter(|_| waits_on) {
            wait.polls += 1;
            wait.next_poll = Some(wait::next_poll(now, wait.polls, self.contract.poll));
            self.reason = format!("waiting for {}", wait.what);
            return Decision::Wait;
        }
        self.streaks.check_ins += u32::from(round.cause == Cause::CheckIn);
        self.wait = None;
        Decision::Continue
    }

    fn has_same_statuses(&self, round: &Round) -> bool {
        let statuses = |round: &Round| round.checks.iter().map(|check| check.status.clone()).collect::<Vec<_>>();
        self.last_round.as_ref().is_some_and(|last| statuses(last) == statuses(round))
    }
}
