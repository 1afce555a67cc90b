//! `/goal` inside an agent's own session: what each hook call does.

mod command;
mod commands;
mod stop;

use std::time::{Duration, Instant};

pub use command::CLEAR_WORDS;
use jiff::Timestamp;

use super::{
    AGENT_PID, Control, Effect, Error, HookCall, HookEvent, HookReply, Host, Office, Passage, Referee, control,
    reconcile, words,
};
use crate::contract::Bounds;
use crate::engine::{Action, Decision, Event, Outcome, WaitKind, is_ours};
use crate::store::{Cursor, Folders, Record, session_key};

/// How long a session file may lag behind its hooks.
const FLUSH_PATIENCE: Duration = Duration::from_millis(400);

/// False where the call can be answered without opening the store, as in every session without a goal.
pub fn concerns_us(folders: &Folders, host: &dyn Host, call: &HookCall) -> bool {
    let has_id = !["", "null"].contains(&call.session.trim());
    let sets_goals = matches!(call.event, HookEvent::Command(_) | HookEvent::DeclaresDone { .. }) && !call.in_subagent;
    has_id && (sets_goals || folders.may_have_goal(&session_key(host.name(), &call.session)))
}

pub fn answer(office: &Office, host: &dyn Host, call: &HookCall) -> Result<HookReply, Error> {
    let latest = office.store.latest_of_session(&session_key(host.name(), &call.session))?;
    let latest = latest.map(|record| reconcile(&office.store, record)).transpose()?;
    let reply = match (&call.event, latest) {
        (HookEvent::Command(line), latest) => commands::obey(office, host, call, line, latest),
        // An earlier goal that ended unmet must not decide on the one that the user has set since.
        (HookEvent::DeclaresDone { objective, .. }, Some(old))
            if !old.goal.is_running() && !old.goal.is_final() && old.goal.contract.condition != *objective =>
        {
            let _ = Referee::new(office, &old.id, host).apply(Event::Clear("replaced by a new goal".to_owned()))?;
            commands::adopt_native_goal(office, host, call, objective)
        }
        (_, Some(record)) if !record.goal.is_final() => {
            Hook { referee: Referee::new(office, &record.id, host), call }.answer()
        }
        (HookEvent::DeclaresDone { objective, .. }, _) => commands::adopt_native_goal(office, host, call, objective),
        _ => Ok(HookReply::default()),
    };
    match reply {
        Err(Error::Refused(why)) => {
            Ok(HookReply::new(Effect::Handled).with_notice(format!("{}: {why}", host.command())))
        }
        reply => reply,
    }
}

/// One hook call in a session that has a goal.
struct Hook<'a> {
    referee: Referee<'a>,
    call: &'a HookCall,
}

impl Hook<'_> {
    fn answer(&self) -> Result<HookReply, Error> {
        self.attach()?;
        let reply = match &self.call.event {
            HookEvent::BeforeTool { id, action } => self.before_tool(id.as_deref(), action)?,
            HookEvent::Progress => self.spend()?.1.unwrap_or_default(),
            _ if self.call.in_subagent => self.observe(|_| HookReply::default())?.1,
            HookEvent::Prompt(prompt) => self.prompt(prompt)?,
            HookEvent::Stop(end) => self.stop(end)?,
            HookEvent::DeclaresDone { .. } => self.declares_done()?,
            HookEvent::Failed(trouble) => self.failed(trouble)?,
            HookEvent::Poll { is_idle } => self.poll(*is_idle)?,
            HookEvent::Restored => self.restored()?,
            HookEvent::Wiped => self.end(Event::Clear("the conversation was cleared".to_owned()))?,
            HookEvent::Interrupted => self.end(Event::Pause(super::round::INTERRUPTED.to_owned()))?,
            HookEvent::Closed => self.end(Event::Pause("its session was closed".to_owned()))?,
            HookEvent::Command(_) => HookReply::default(),
        };
        self.announce(reply)
    }

    /// Notes which file and process the session has now. Both change when it is resumed.
    fn attach(&self) -> Result<(), Error> {
        let (call, referee) = (self.call, &self.referee);
        let pid = std::env::var(AGENT_PID).ok().and_then(|pid| pid.parse::<u32>().ok());
        let attach = |record: &mut Record| {
            if let Some(transcript) = call
                .transcript
                .as_ref()
                .filter(|path| !call.in_subagent && !record.tracking.cursors.contains_key(*path))
            {
                // A file that is first seen at a stop holds the turn that is to be judged.
                match call.event {
                    HookEvent::Stop(_) => drop(record.tracking.cursors.insert(transcript.clone(), Cursor::default())),
                    HookEvent::DeclaresDone { offset, .. } => {
                        drop(record.tracking.cursors.insert(transcript.clone(), Cursor { offset, memo: String::new() }))
                    }
                    _ => referee.skip_history(record, transcript),
                }
            }
            // A resumed Gemini CLI names a new file at first, and then the old one again.
            record.session.transcript =
                call.transcript.clone().filter(|_| !call.in_subagent).or(record.session.transcript.take());
            if let Some(pid) =
                pid.filter(|pid| record.tracking.agent_process.as_ref().is_none_or(|(known, _)| known != pid))
            {
                // Another process may have no shim, and counts its cost from another start.
                if record.tracking.agent_process.replace((pid, control::boot_id())).is_some() {
                    (record.tracking.has_shim, record.goal.ledger.session_cost) = (false, None);
                }
            }
            record.session.model = call.model.clone().filter(|_| !call.in_subagent).or(record.session.model.take());
            record.tracking.command = Some(referee.host.command().to_owned());
        };
        referee.update(attach).map(drop)
    }

    fn observe<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Result<(Record, T), Error> {
        self.referee.observe(&self.call.activity, change)
    }

    /// Reads on until `has_arrived`, for an agent whose session file lags.
    fn await_flush(&self, has_arrived: impl Fn(&Record) -> bool) -> Result<Record, Error> {
        let start = Instant::now();
        let (mut record, ()) = self.observe(|_| {})?;
        while self.referee.host.flushes_late()
            && record.session.transcript.is_some()
            && !has_arrived(&record)
            && start.elapsed() < FLUSH_PATIENCE
        {
            std::thread::sleep(Duration::from_millis(4));
            (record, ()) = self.referee.observe(&[], |_| {})?;
        }
        Ok(record)
    }

    /// Tells the user of an ending once, whichever call brought it about or first learns of it.
    fn announce(&self, mut reply: HookReply) -> Result<HookReply, Error> {
        let now = Timestamp::now();
        let mut record = self.referee.record()?;
        let can_show = !self.call.in_subagent && self.call.event != HookEvent::Closed;
        if can_show && !record.goal.is_running() && record.tracking.announced != record.goal.epoch {
            (record, ()) = self.referee.update(|record| record.tracking.announced = record.goal.epoch)?;
            let lines = [Some(words::ending(&record, now)), self.referee.notify(&record)];
            reply.notice = Some(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"));
        }
        reply.indicator = (!record.goal.is_final()).then(|| words::headline(&record, now));
        Ok(reply)
    }

    fn end(&self, event: Event) -> Result<HookReply, Error> {
        self.observe(|record| {
            let now = Timestamp::now();
            record.tracking.is_suspended |= self.call.event == HookEvent::Closed && record.goal.is_running();
            record.tracking.resting_since.get_or_insert(now);
            let _ = record.goal.apply(event, now);
        })?;
        Ok(HookReply::default())
    }

    /// Enforces the bounds inside a turn. The reply is Some where the agent must halt.
    fn spend(&self) -> Result<(Record, Option<HookReply>), Error> {
        let (record, ()) = self.observe(|record| {
            if record.goal.outcome == Some(Outcome::Paused) {
                record.tracking.resting_since.get_or_insert_with(Timestamp::now);
            }
            // Usage alone may be that of a last reply, whose round is still to come.
            if self.call.event != HookEvent::Progress || record.goal.deadline(Timestamp::now()) <= Timestamp::now() {
                // A subagent in the background is what the wait is for.
                if !self.call.in_subagent {
                    let _ = record.goal.apply(Event::Woke, Timestamp::now());
                }
                let _ = record.goal.apply(Event::Spending, Timestamp::now());
            }
        })?;
        // A paused goal has no bounds, so its turn must not run on.
        let halts = record.tracking.in_goal_turn
            && matches!(record.goal.outcome, Some(Outcome::OverBudget | Outcome::Error | Outcome::Paused));
        let halt = halts.then(|| halt(&record));
        Ok((record, halt))
    }

    fn before_tool(&self, id: Option<&str>, action: &Action) -> Result<HookReply, Error> {
        let referee = &self.referee;
        if let Some(id) = id.filter(|_| referee.host.flushes_late()) {
            self.await_flush(|record| {
                !record.goal.is_running()
                    || !record.goal.is_near_a_bound()
                    || referee.office.store.has_call(&record.id, id).unwrap_or(true)
            })?;
        }
        let (record, halt) = self.spend()?;
        if let Some(halt) = halt {
            return Ok(halt);
        }
        Ok(HookReply::new(
            match referee.passage(&record, action, &self.call.cwd, referee.host.abilities(true).can_ask)? {
                Passage::Open => Effect::Proceed,
                Passage::Ask(question) => Effect::Ask(question),
                Passage::Deny(reason) => Effect::Deny(reason),
            },
        ))
    }

    fn prompt(&self, prompt: &str) -> Result<HookReply, Error> {
        let (record, ()) = self.observe(|_| {})?;
        if is_ours(prompt) {
            return Ok(HookReply::default());
        }
        if command::is_stop_request(prompt) {
            let was_running = record.goal.is_running();
            let _ = self.referee.apply(Event::Shelve("you asked to stop".to_owned()))?;
            let order = format!("{} The user has paused the goal. Stop working on it.", crate::engine::MARK);
            return Ok(HookReply::new(if was_running { Effect::Context(order) } else { Effect::Proceed }));
        }
        if record.goal.outcome == Some(Outcome::NeedsUser) || record.tracking.is_suspended {
            self.resume_if_possible()?;
        }
        let (record, ()) = self.referee.update(|record| {
            (record.tracking.in_goal_turn, record.tracking.wants_turn, record.tracking.blocks_in_a_row) =
                (record.goal.is_running(), false, 0);
            record.tracking.prompted_at = Some(Timestamp::now());
            self.referee.hear_user(record, prompt);
        })?;
        // What the agent does for the user while the goal lies still is the user's too, so that rest goes on.
        if record.goal.is_running() {
            self.referee.adopt_users_edits()?;
        }
        Ok(self.restate(&record))
    }

    /// A goal at its bound stays as it is, which the reply then says.
    fn resume_if_possible(&self) -> Result<(), Error> {
        match self.referee.control(Control::Resume(Bounds::default())) {
            Ok(_) | Err(Error::Refused(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn restored(&self) -> Result<HookReply, Error> {
        if self.observe(|_| {})?.0.tracking.is_suspended {
            self.resume_if_possible()?;
        }
        Ok(self.restate(&self.referee.record()?))
    }

    /// Keeps the goal before the agent, and before a user who has no indicator.
    fn restate(&self, record: &Record) -> HookReply {
        let now = Timestamp::now();
        let effect =
            if record.goal.is_running() { Effect::Context(record.goal.reminder(now)) } else { Effect::Proceed };
        let next = words::next_step(record, now).map_or(String::new(), |step| format!(" · {step}"));
        let notice = (!record.tracking.has_shim).then(|| words::headline(record, now) + &next);
        HookReply { effect, notice, indicator: None }
    }

    fn poll(&self, is_idle: bool) -> Result<HookReply, Error> {
        let now = Timestamp::now();
        let (record, starts_turn) = self.observe(|record| {
            record.tracking.has_shim = true;
            let is_due =
                record.goal.wait.as_ref().is_some_and(|wait| wait.kind == WaitKind::Provider && wait.check_in <= now);
            let is_wanted = is_idle && (std::mem::take(&mut record.tracking.wants_turn) || is_due);
            let starts_turn = is_wanted && record.goal.apply(Event::Woke, now) == Decision::Carry;
            let _ = record.goal.apply(Event::Tick, now);
            starts_turn && record.goal.is_running()
        })?;
        let Record { goal, tracking, .. } = &record;
        // No hook runs during a long command or a silent request. Later turns are the user's, so this is said once.
        let ran_out = goal.outcome == Some(Outcome::OverBudget) && goal.deadline(now) <= now;
        if ran_out && !is_idle && !tracking.in_round && tracking.announced != goal.epoch {
            return Ok(halt(&record));
        }
        if !starts_turn {
            return Ok(HookReply::default());
        }
        self.referee.adopt_users_edits()?;
        Ok(HookReply::new(Effect::StartTurn(self.feedback(&record))))
    }

    fn feedback(&self, record: &Record) -> String {
        record.goal.feedback(&format!("{} clear", self.referee.host.command()), Timestamp::now())
    }
}

fn halt(record: &Record) -> HookReply {
    HookReply::new(Effect::Halt(format!("The goal has ended: {}. Stop now.", record.goal.reason)))
}
