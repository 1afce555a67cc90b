//! What the user can do to a goal, from its session or from any terminal.

use jiff::Timestamp;

use super::waiting::HEARTBEAT;
use super::{Error, Referee, check_enforceable, choose_judge, words};
use crate::contract::{self, Bounds, Flags, Source};
use crate::engine::{Decision, Event, Outcome, later};
use crate::evidence::Folder;
use crate::process::is_alive;
use crate::store::{Record, Store, StoreError};
use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub enum Control {
    Clear,
    Pause,
    Resume(Bounds),
    /// A new condition, more flags, or both.
    Edit(Option<Source>, Box<Flags>),
    Accept,
    /// None opens the door that was denied last.
    Allow(Option<String>),
}

impl Referee<'_> {
    /// Gives the goal as it then stands, and a sentence for the user.
    pub fn control(&self, control: Control) -> Result<(Record, String), Error> {
        self.office.store.update(&self.id, |record| {
            let command = words::command(record);
            let (event, said) = match control {
                Control::Clear => (Event::Clear("cleared by the user".to_owned()), "Goal cleared.".to_owned()),
                Control::Pause if !matches!(record.goal.outcome, None | Some(Outcome::NeedsUser | Outcome::Paused)) => {
                    return Ok(format!("The goal is not running: it has ended as {}.", words::state(&record.goal)));
                }
                Control::Pause => {
                    let said = format!("Goal paused. `{command} resume` goes on.");
                    record.tracking.is_suspended = false;
                    (Event::Shelve("paused by the user".to_owned()), said)
                }
                Control::Resume(bounds) => {
                    (record.tracking.is_suspended, record.tracking.in_goal_turn) = (false, true);
                    (Event::Resume(bounds), "Goal resumed.".to_owned())
                }
                Control::Edit(source, flags) => {
                    (self.edit(record, source, *flags)?, "Goal edited; its counters and baseline stay.".to_owned())
                }
                Control::Accept => {
                    let next =
                        if record.goal.is_running() { String::new() } else { format!(" `{command} resume` goes on.") };
                    (Event::Accept, format!("Accepted the changes to the tests.{next}"))
                }
                Control::Allow(door) => {
                    let door = door.or_else(|| record.goal.denied.iter().rev().find_map(|denial| denial.door.clone()));
                    let door = door.ok_or_else(|| {
                        Error::Refused(format!("no door has been denied; name one, as in `{command} allow git push`"))
                    })?;
                    record.setup.flags.allow.push(door.clone());
                    (Event::Allow(door.clone()), format!("Allowed `{}` for this goal.", text::one_line(&door, 120)))
                }
            };
            match record.goal.apply(event, Timestamp::now()) {
                Decision::Refuse(why) => Err(Error::Refused(why)),
                _ => Ok(said),
            }
        })
    }

    fn edit(&self, record: &mut Record, source: Option<Source>, flags: Flags) -> Result<Event, Error> {
        if source.is_none() && flags == Flags::default() {
            let command = words::command(record);
            return Err(Error::Refused(format!(
                "nothing to edit; give a new condition or flags, as in `{command} edit --max-turns 40`"
            )));
        }
        let (setup, stated) = (&mut record.setup, flags.bounds.bounds());
        // Bounds may have been raised since, so those in force are kept, not those of the first flags.
        if !flags.check.is_empty() {
            setup.flags.check.clear();
        }
        setup.flags = flags.over(Flags { bounds: Default::default(), ..setup.flags.clone() });
        let is_reworded = source.is_some();
        setup.source = source.unwrap_or(setup.source.clone());
        let mut contract =
            contract::read(&setup.source, &setup.flags, &Folder { path: &setup.folder, root: &setup.root })?;
        contract.bounds = if is_reworded { contract.bounds } else { stated }.or(record.goal.contract.bounds);
        check_enforceable(&contract, self.host, setup.is_live, &record.session)?;
        setup.judge = choose_judge(self.office, self.host, &contract, setup.judge.clone())?;
        setup.note_secrets(&self.office.secrets);
        Ok(Event::Edit(Box::new(contract)))
    }
}

/// Pauses a goal whose runner has died, so that none is silently active. Its clock stops where it was last seen.
pub fn reconcile(store: &Store, record: Record) -> Result<Record, StoreError> {
    let now = Timestamp::now();
    let has_a_runner = |record: &Record| !record.setup.is_live || record.tracking.in_round;
    if !record.goal.is_running()
        || !(has_a_runner(&record) || agent_is_gone(&record) || record.goal.deadline(now) <= now)
    {
        return Ok(record);
    }
    let settle = |record: &mut Record| {
        let (goal_was_running, last_seen) = (record.goal.is_running(), record.goal.last_seen().unwrap_or(now));
        let (event, at) = if agent_is_gone(record) {
            record.tracking.is_suspended = goal_was_running;
            (Event::Pause("its session is gone".to_owned()), last_seen)
        } else if has_a_runner(record) {
            // By then a driven agent had been ended too, so later edits are the user's.
            let driven = goal_was_running && !record.setup.is_live;
            record.tracking.resting_since =
                record.tracking.resting_since.or(driven.then(|| later(last_seen, HEARTBEAT * 2)));
            (Event::Pause("the process that ran it was killed".to_owned()), last_seen)
        } else {
            (Event::Tick, now)
        };
        (record.tracking.in_round, record.tracking.checking) = (false, None);
        Ok::<_, StoreError>(record.goal.apply(event, at))
    };
    let settled = store.folders.if_unclaimed(&record.id, || store.update(&record.id, settle))?;
    Ok(settled.transpose()?.map_or(record, |(record, _)| record))
}

pub fn agent_is_gone(record: &Record) -> bool {
    record.tracking.agent_process.as_ref().is_some_and(|(pid, boot)| !is_alive(*pid) || *boot != boot_id())
}

/// Tells a process id from the same number after a restart. Empty where the system has no such id.
pub(super) fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}
