//! Takes in what the agent did, from a stream, a hook or its session file.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;

use super::{Error, Referee};
use crate::engine::{Action, Activity, Event, ToolResult, Usage, is_ours};
use crate::evidence::{calls, for_each_line, prices};
use crate::guard::shell;
use crate::store::{Cursor, Record};
use crate::text;

const KEPT_ACTION: usize = 4000;
const KEPT_MESSAGE: usize = 1500;
const EARLIER_MESSAGES: usize = 3;
const MESSAGES: usize = 12;
/// How far back a session file is searched for the messages before the goal.
const LOOK_BACK: u64 = 1024 * 1024;

impl Referee<'_> {
    /// Takes in `activity` and what is new in the session's files, then makes `change`, all in one step.
    pub fn observe<T>(
        &self,
        activity: &[Activity],
        change: impl FnOnce(&mut Record) -> T,
    ) -> Result<(Record, T), Error> {
        self.office.store.update(&self.id, |record| {
            for activity in activity {
                self.take_in(record, activity)?;
            }
            if let Some(transcript) = record.session.transcript.clone().filter(|_| record.setup.is_live) {
                self.read_on(record, &transcript, true)?;
                for transcript in self.host.subagent_transcripts(&transcript) {
                    self.read_on(record, &transcript, false)?;
                }
            }
            Ok(change(record))
        })
    }

    fn read_on(&self, record: &mut Record, transcript: &Path, is_main: bool) -> Result<(), Error> {
        let mut cursor = record.tracking.cursors.get(transcript).cloned().unwrap_or_default();
        let length = transcript.metadata().map_or(cursor.offset, |file| file.len());
        if length == cursor.offset {
            return Ok(());
        }
        // A file that was rewritten shorter has been counted once already.
        cursor.offset = cursor.offset.min(length);
        let mut outcome = Ok(());
        self.read_from(transcript, &mut cursor, &mut |activity| {
            let concerns_the_goal =
                is_main || matches!(activity, Activity::Usage(_) | Activity::Call { .. } | Activity::Result { .. });
            if concerns_the_goal && outcome.is_ok() {
                outcome = self.take_in(record, &activity);
            }
        });
        record.tracking.cursors.insert(transcript.to_owned(), cursor);
        outcome
    }

    /// A file that cannot be read now is tried again at the next hook.
    fn read_from(&self, transcript: &Path, cursor: &mut Cursor, take: &mut dyn FnMut(Activity)) {
        let mut activity = Vec::new();
        let read = File::open(transcript).and_then(|mut file| {
            file.seek(SeekFrom::Start(cursor.offset))?;
            for_each_line(&mut file, false, &mut |line| {
                self.host.read_line(line, &mut cursor.memo, &mut activity);
                activity.drain(..).for_each(&mut *take);
            })
        });
        cursor.offset += read.unwrap_or(0);
    }

    /// Starts reading a session at its present end, keeping only the user's last few messages from before.
    pub(super) fn skip_history(&self, record: &mut Record, transcript: &Path) {
        let length = |path: &Path| path.metadata().map_or(0, |file| file.len());
        let mut cursor = Cursor { offset: length(transcript).saturating_sub(LOOK_BACK), memo: String::new() };
        self.read_from(transcript, &mut cursor, &mut |activity| {
            if let Activity::UserMessage(message) = activity {
                self.keep_message(&mut record.tracking.earlier_messages, &message, EARLIER_MESSAGES);
            }
        });
        record.tracking.cursors.insert(transcript.to_owned(), cursor);
        for path in self.host.subagent_transcripts(transcript) {
            record.tracking.cursors.insert(path.clone(), Cursor { offset: length(&path), memo: String::new() });
        }
    }

    /// Newest first. What we said, and the user's commands to us, are no messages.
    fn keep_message(&self, messages: &mut Vec<String>, message: &str, most: usize) {
        if !is_ours(message) && !message.trim_start().starts_with(self.host.command()) {
            messages.insert(0, text::clip(&self.office.secrets.scrub(message), KEPT_MESSAGE));
            messages.truncate(most);
        }
    }

    pub fn hear_user(&self, record: &mut Record, message: &str) {
        self.keep_message(&mut record.tracking.messages, message, MESSAGES);
        let _ = record.goal.apply(Event::UserSpoke, Timestamp::now());
    }

    fn take_in(&self, record: &mut Record, activity: &Activity) -> Result<(), Error> {
        let (store, now) = (&self.office.store, Timestamp::now());
        let Record { goal, tracking, session, .. } = record;
        match activity {
            Activity::Reply(reply) => tracking.last_reply = reply_digest(reply),
            Activity::SessionCost(total) => {
                goal.ledger.follow_session_cost(*total, goal.is_running() || tracking.in_goal_turn)
            }
            Activity::UserWaiting(is_waiting) => tracking.user_is_waiting = *is_waiting,
            // Between the goal's turns the session is the user's own.
            _ if !goal.is_running() && !tracking.in_goal_turn => {}
            Activity::Call { id, action } => {
                tracking.has_detached |= matches!(action, Action::Shell(line) if shell::detaches(line));
                let action = self.scrubbed(action);
                tracking.doing = text::one_line(&action.to_string(), 160);
                tracking.blocks_in_a_row = 0;
                tracking.resting_since.take_if(|_| goal.is_running());
                store.begin_call(&self.id, id, goal.turns, &action)?;
            }
            Activity::Result { id, result } => {
                let output = text::deciding_lines(&self.office.secrets.scrub(&result.output), calls::KEPT_OUTPUT);
                let result = ToolResult { output, at: result.at.or(Some(now)), ..*result };
                if let Some((action, previous)) = store.end_call(&self.id, id, goal.turns, &result)? {
                    tracking.work = tracking.work.max(calls::work_shown(&action, &result, previous.as_ref()));
                }
            }
            Activity::Usage(usage) => {
                let usage = Usage {
                    model: Some(usage.model.clone())
                        .filter(|model| !model.is_empty())
                        .or(session.model.clone())
                        .unwrap_or_default(),
                    ..usage.clone()
                };
                prices::learn(&mut goal.ledger, &usage);
                goal.ledger.record(&usage);
                let is_final_word =
                    goal.ledger.has_unpriced() && !self.host.abilities(record.setup.is_live).reports_cost;
                if let Some(cause) = goal.unenforceable().filter(|_| is_final_word) {
                    let _ = goal.apply(Event::Failed(cause), now);
                }
            }
            Activity::Detached => tracking.has_detached = true,
            Activity::Settled { tokens, cost_usd } => goal.ledger.settle(*tokens, *cost_usd),
            Activity::TaskEnded(id) if goal.wait.is_none() => tracking.ended_tasks.push(id.clone()),
            Activity::TaskEnded(id) => drop(goal.apply(Event::TaskEnded(id.clone()), now)),

            Activity::Interrupted(at) if goal.is_running() => {
                tracking.resting_since = Some(*at);
                // A message that was queued behind the interrupt has started a turn of the user's own.
                tracking.in_goal_turn &= tracking.prompted_at.is_none_or(|prompted| prompted < *at);
                let _ = goal.apply(Event::Pause(super::round::INTERRUPTED.to_owned()), (*at).min(now));
            }
            Activity::Interrupted(_) | Activity::UserMessage(_) => {}
        }
        Ok(())
    }

    fn scrubbed(&self, action: &Action) -> Action {
        let scrub = |text: &str| text::clip(&self.office.secrets.scrub(text), KEPT_ACTION);
        match action {
            Action::Shell(command) => Action::Shell(scrub(command)),
            Action::Search(query) => Action::Search(scrub(query)),
            Action::Tool { name, input } => Action::Tool { name: name.clone(), input: scrub(input) },
            Action::Edit(_) | Action::Read(_) | Action::Talk(_) => action.clone(),
        }
    }
}

/// Of its last line, which is the same whether a reply comes whole or in blocks.
pub(super) fn reply_digest(reply: &str) -> String {
    text::digest(reply.trim_end().lines().next_back().unwrap_or_default().trim().as_bytes())
}
