//! The end of a live turn.

use jiff::Timestamp;

use super::Hook;
use crate::engine::{Cause, Decision, Event, Outcome, Trouble, TurnEnd, WaitKind};
use crate::process::catch_interrupts;
use crate::referee::activity::reply_digest;
use crate::referee::{Effect, Error, HookReply, words};

impl Hook<'_> {
    pub(super) fn stop(&self, end: &TurnEnd) -> Result<HookReply, Error> {
        let expected = reply_digest(&end.reply);
        let record =
            self.await_flush(|record| end.reply.trim().is_empty() || record.tracking.last_reply == expected)?;
        if record.goal.is_running() && self.call.in_plan_mode {
            return Ok(HookReply::default()
                .with_notice(format!("{} · not enforced in plan mode", words::headline(&record, Timestamp::now()))));
        }
        let decision = self.hold(|| self.referee.round(Cause::Turn, end))?;
        let now = Timestamp::now();
        let (record, blocks) = self.referee.update(|record| {
            let mut blocks = matches!(decision, Decision::Continue | Decision::NextPhase);
            let tracking = &mut record.tracking;
            if let Some(cap) = self.referee.host.block_cap().filter(|cap| blocks && tracking.blocks_in_a_row >= *cap) {
                let reason = format!(
                    "the agent stopped {cap} times without a tool call, and it will not be sent back again. \
                     Still open: {}",
                    record.goal.reason
                );
                let _ = record.goal.apply(Event::Pause(reason), now);
                blocks = false;
            }
            tracking.blocks_in_a_row = if blocks { tracking.blocks_in_a_row + 1 } else { 0 };
            tracking.resting_since = (!blocks).then(|| tracking.resting_since.unwrap_or(now));
            tracking.wants_turn &= !blocks;
            tracking.last_reply.clear();
            // Nothing of ours runs until the agent wakes itself.
            record
                .goal
                .wait
                .iter_mut()
                .filter(|wait| wait.kind == WaitKind::WakeUp)
                .for_each(|wait| wait.next_poll = None);
            blocks
        })?;
        let effect = if blocks { Effect::Continue(self.feedback(&record)) } else { Effect::Proceed };
        let reason = words::last_reason(&record.goal, now).unwrap_or_default();
        let notice = record.goal.is_running().then(|| format!("{} · {reason}", words::headline(&record, now)));
        Ok(HookReply { effect, notice, indicator: None })
    }

    /// Makes a decision, and sits out the wait that may follow it. The agent is held meanwhile, so it spends nothing.
    fn hold(&self, decide: impl FnOnce() -> Result<Decision, Error>) -> Result<Decision, Error> {
        let referee = &self.referee;
        // With our hooks installed twice, the other one is at it.
        let Some(_claim) = referee.office.store.folders.claim(&referee.id)? else { return Ok(Decision::Carry) };
        catch_interrupts();
        referee.update(|record| record.tracking.in_round = true)?;
        let mut decision = decide()?;
        if decision == Decision::Wait && referee.record()?.goal.wait.is_some_and(|wait| wait.kind != WaitKind::WakeUp) {
            decision = referee.wait(&mut |pause| {
                std::thread::sleep(pause);
                Ok(referee.observe(&[], |record| std::mem::take(&mut record.tracking.user_is_waiting))?.1)
            })?;
        }
        referee.update(|record| (record.tracking.in_round, record.tracking.checking) = (false, None))?;
        Ok(decision)
    }

    pub(super) fn declares_done(&self) -> Result<HookReply, Error> {
        self.observe(|_| {})?;
        let decision = self.hold(|| self.referee.round(Cause::Turn, &TurnEnd::default()))?;
        let record = self.referee.record()?;
        Ok(HookReply::new(match decision {
            Decision::End(Outcome::Met) => Effect::Proceed,
            Decision::End(_) => {
                Effect::Halt(format!("The goal is not verified, and it has ended: {}. Stop now.", record.goal.reason))
            }
            _ => Effect::Deny(self.feedback(&record)),
        }))
    }

    /// Once the provider's trouble has passed, this hook or a shim starts the next turn. Without either, the user must.
    pub(super) fn failed(&self, trouble: &Trouble) -> Result<HookReply, Error> {
        let (record, ()) = self.observe(|record| record.tracking.resting_since = Some(Timestamp::now()))?;
        let weather = || self.referee.apply(Event::Trouble(trouble.clone()));
        let decision = if self.referee.host.continues_after_failure() { self.hold(weather)? } else { weather()? };
        if decision == Decision::Continue {
            return Ok(HookReply::new(Effect::Continue(self.feedback(&self.referee.record()?))));
        }
        if decision == Decision::Wait && !record.tracking.has_shim {
            self.referee.update(|record| {
                let _ = record.goal.apply(Event::Woke, Timestamp::now());
                let _ = record.goal.apply(Event::Pause(record.goal.reason.clone()), Timestamp::now());
            })?;
        }
        let waiting = words::awaited(&self.referee.record()?.goal, Timestamp::now());
        Ok(HookReply {
            notice: waiting.map(|waiting| format!("◎ {} is {waiting}", self.referee.host.command())),
            ..HookReply::default()
        })
    }
}
