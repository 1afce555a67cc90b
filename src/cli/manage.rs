//! Commands on stored goals.

use std::io::Write;

use jiff::Timestamp;
use serde_json::Value;

use super::args::{EditArgs, Output, StatusArgs};
use super::{Done, existing_office, here, host_of};
use crate::evidence::root_of;
use crate::referee::{Control, Error, FOR_THE_USER, GoalArgs, INERT, Office, Referee, reconcile, words};
use crate::store::{Record, StoreError};
use crate::ui::report::Format;
use crate::ui::{self, Screen, Stream};

const NO_GOAL: &str = "there is no goal in this work tree; start one with `goal run CONDITION`, or see `goal list`";

/// The goal with this id, else this work tree's running goal, else its latest.
/// A `goal check` is only found `with_checks`, so that it does not hide the goal that it looked at.
fn lookup(id: Option<String>, with_checks: bool) -> Result<Option<(Office<'static>, Record)>, Error> {
    let Some(office) = existing_office()? else {
        return id.map_or(Ok(None), |id| Err(StoreError::NoSuchGoal(id).into()));
    };
    let store = &office.store;
    let record = match id {
        Some(id) => Some(reconcile(store, store.get(&id)?)?),
        None => {
            let root = root_of(&here()?);
            let mut running = store
                .running_in(&root)?
                .into_iter()
                .map(|record| reconcile(store, record))
                .collect::<Result<Vec<_>, _>>()?;
            running.retain(|record| record.goal.is_running());
            if running.len() > 1 {
                let rows: Vec<_> = running.iter().map(|record| ui::row(record, Timestamp::now())).collect();
                return Err(Error::Refused(format!(
                    "several goals are active here; name one by its ID:\n{}",
                    rows.join("\n")
                )));
            }
            running.pop().map_or_else(|| store.latest_in(&root, with_checks), |record| Ok(Some(record)))?
        }
    };
    Ok(record.map(|record| (office, record)))
}

pub fn find(id: Option<String>, with_checks: bool) -> Result<(Office<'static>, Record), Error> {
    lookup(id, with_checks)?.ok_or_else(|| Error::Refused(NO_GOAL.to_owned()))
}

/// The doors see only command lines, so a script of the agent's is turned away here.
pub fn require_the_user(record: &Record) -> Result<(), Error> {
    let is_ours = std::env::var_os(INERT).is_some_and(|started_for| started_for != FOR_THE_USER);
    let is_in_its_session =
        record.session.id.as_ref().is_some_and(|id| std::env::vars_os().any(|(_, value)| value == id.as_str()));
    match is_ours || is_in_its_session {
        true => Err(Error::Refused(
            "only the user can change a goal, and this runs inside its agent or check; use /goal or another terminal"
                .to_owned(),
        )),
        false => Ok(()),
    }
}

pub fn status(args: &StatusArgs) -> Done {
    let Some((office, mut record)) = lookup(args.target.id.clone(), true)? else {
        if args.output.json {
            Stream::Out.json(&Value::Null)
        } else {
            Stream::Out.say(&format!("T{}.", &NO_GOAL[1..]))
        }
        return Ok(0);
    };
    if args.watch {
        let screen =
            Screen::open(if args.output.json { Stream::Err } else { Stream::Out }, &office.store.folders, &record.id);
        let mut told = None;
        while record.goal.is_running() {
            let state = Some((record.goal.turns, record.goal.reason.clone()));
            if std::mem::replace(&mut told, state.clone()) != state {
                screen.tell_state(&record);
            }
            std::thread::sleep(ui::FRAME);
            record = reconcile(&office.store, office.store.get(&record.id)?)?;
        }
    }
    match args.output.json {
        true => Stream::Out.json(&words::summary(&record, Timestamp::now())),
        false => Stream::Out.say(&ui::status(&record, Timestamp::now())),
    }
    Ok(record.goal.outcome.filter(|_| args.watch).map_or(0, |outcome| outcome.exit_code()))
}

pub fn report(id: Option<String>, format: Format) -> Done {
    let (Office { store, secrets, .. }, record) = find(id, true)?;
    let (rounds, secrets) = (store.rounds(&record.id)?, secrets.and(&record.setup.secrets));
    let written =
        Stream::Out.try_say(ui::report::render(&record, &rounds, format, &secrets, Timestamp::now()).trim_end());
    written.map(|()| 0).map_err(|cause| Error::Refused(format!("cannot write the report: {cause}; send it elsewhere")))
}

/// One goal at a time, so that memory does not grow with their number.
pub fn list(output: Output) -> Done {
    let (office, now) = (existing_office()?, Timestamp::now());
    let mut out = std::io::BufWriter::new(anstream::stdout());
    let mut listed = 0;
    for store in office.iter().map(|office| &office.store) {
        for id in store.ids()? {
            let record = match store.get(&id) {
                Err(StoreError::NoSuchGoal(_)) => continue,
                record => reconcile(store, record?)?,
            };
            let _ = match output.json {
                true => write!(
                    out,
                    "{}{}",
                    if listed == 0 { "[" } else { "," },
                    ui::json_text(&words::summary(&record, now))
                ),
                false => writeln!(out, "{}", ui::row(&record, now)),
            };
            listed += 1;
        }
    }
    let _ = match (output.json, listed) {
        (true, 0) => writeln!(out, "[]"),
        (true, _) => writeln!(out, "]"),
        (false, 0) => writeln!(out, "No goals yet. Start one with `goal run CONDITION`."),
        (false, _) => Ok(()),
    };
    Ok(0)
}

/// None deletes all that are not running.
pub fn forget(id: Option<String>) -> Done {
    let mut forgotten = 0;
    if let Some(Office { store, .. }) = existing_office()? {
        for one in id.clone().map_or_else(|| store.ids(), |id| Ok(vec![id]))? {
            let record = reconcile(&store, store.get(&one)?)?;
            require_the_user(&record)?;
            if !record.goal.is_running() {
                store.forget(&record)?;
                forgotten += 1;
            } else if id.is_some() {
                return Err(Error::Refused(format!("goal {one} is running; clear it first")));
            }
        }
        store.checkpoint()?;
    }
    Stream::Out.say(&format!("Deleted {}.", crate::text::count(forgotten, "goal")));
    Ok(0)
}

pub fn control(id: Option<String>, control: Control) -> Done {
    let found = lookup(id, false)?;
    // Clearing what is not there has the effect that was asked for.
    if control == Control::Clear && found.as_ref().is_none_or(|(_, record)| record.goal.is_final()) {
        Stream::Out.say("There is no goal to clear.");
        return Ok(0);
    }
    let (office, record) = found.ok_or_else(|| Error::Refused(NO_GOAL.to_owned()))?;
    require_the_user(&record)?;
    let shows_terms = matches!(control, Control::Edit(..));
    let (record, said) = Referee::new(&office, &record.id, host_of(&record.setup.worker)).control(control)?;
    let terms = if shows_terms { words::terms(&record.goal.contract) } else { String::new() };
    Stream::Out.say(format!("{said}\n{terms}").trim_end());
    Ok(0)
}

/// Takes a goal's id off the front of `words`, if one stands there.
fn take_id(words: &mut Vec<String>) -> Option<String> {
    let is_id = |word: &String| word.len() == 10 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    words.first().is_some_and(is_id).then(|| words.remove(0))
}

pub fn allow(mut words: Vec<String>) -> Done {
    let id = take_id(&mut words);
    control(id, Control::Allow(Some(words.join(" ")).filter(|door| !door.trim().is_empty())))
}

pub fn edit(mut args: EditArgs) -> Done {
    let id = take_id(&mut args.words);
    let goal = GoalArgs { words: args.words, file: args.file, template: None, flags: args.flags };
    control(id, Control::Edit(goal.source(&here()?)?, Box::new(goal.flags)))
}
