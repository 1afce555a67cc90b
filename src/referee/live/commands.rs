//! Carries out what the user typed after `/goal`.

use jiff::Timestamp;

use super::Hook;
use super::command::{self, Statement, Typed};
use crate::engine::{Activity, Event};
use crate::evidence::Folder;
use crate::referee::{Control, Effect, Error, GoalArgs, HookCall, HookReply, Host, Office, Order, Referee, set, words};
use crate::store::{Record, Session, Worker};
use crate::text;

pub(super) fn obey(
    office: &Office,
    host: &dyn Host,
    call: &HookCall,
    line: &str,
    latest: Option<Record>,
) -> Result<HookReply, Error> {
    let name = host.command();
    let current = latest.as_ref().filter(|record| !record.goal.is_final());
    let hook = |record: &Record| Hook { referee: Referee::new(office, &record.id, host), call };
    if let Some(hook) = current.map(hook) {
        hook.attach()?;
        hook.observe(|_| {})?;
    }
    let handled = |notice: String| HookReply::new(Effect::Handled).with_notice(notice);
    let change = |control: Control| {
        let Some(hook) = current.map(hook) else {
            return Ok(handled(format!("This session has no goal. Set one with `{name} CONDITION`.")));
        };
        let (resumes, edits) = (matches!(control, Control::Resume(_)), matches!(control, Control::Edit(..)));
        let (record, said) = hook.referee.control(control)?;
        hook.referee.update(|record| record.tracking.announced = record.goal.epoch)?;
        if resumes {
            hook.referee.adopt_users_edits()?;
            return Ok(HookReply::new(Effect::StartTurn(hook.feedback(&record))).with_notice(said));
        }
        Ok::<_, Error>(handled(if edits { format!("{said}\n{}", shown(&record)) } else { said }))
    };
    let reply = command::parse(line).map_err(Error::Refused).and_then(|typed| match typed {
        Typed::Help => Ok(handled(command::help(name))),
        Typed::Status => match &latest {
            Some(record) => Ok(handled(words::status(&office.store.get(&record.id)?, Timestamp::now()))),
            None => Ok(handled(format!(
                "This session has no goal. Set one with `{name} CONDITION`; `{name} help` tells more."
            ))),
        },
        Typed::Clear => change(Control::Clear),
        Typed::Pause => change(Control::Pause),
        Typed::Accept => change(Control::Accept),
        Typed::Resume(bounds) => change(Control::Resume(bounds)),
        Typed::Allow(door) => change(Control::Allow(door)),
        Typed::Edit(statement) => {
            change(Control::Edit(statement.goal.source(&call.cwd)?, Box::new(statement.goal.flags)))
        }
        Typed::Set(statement) => replace(office, host, call, *statement, current),
    });
    let reply = match reply {
        Err(Error::Refused(why)) => handled(format!("Refused: {why}")),
        reply => reply?,
    };
    let now_current = office.store.latest_of_session(&crate::store::session_key(host.name(), &call.session))?;
    let indicator =
        now_current.filter(|record| !record.goal.is_final()).map(|record| words::headline(&record, Timestamp::now()));
    Ok(HookReply { indicator, ..reply })
}

/// The old goal goes only once the new one stands.
fn replace(
    office: &Office,
    host: &dyn Host,
    call: &HookCall,
    statement: Statement,
    old: Option<&Record>,
) -> Result<HookReply, Error> {
    let record = set_live(office, host, call, statement, None)?;
    let mut notice = format!("◎ {} set\n{}", host.command(), shown(&record));
    if let Some(old) = old {
        let _ = Referee::new(office, &old.id, host).apply(Event::Clear("replaced by a new goal".to_owned()))?;
        office.store.mark_session(&record)?;
        notice += &format!("\nIt replaces: {}", text::one_line(&old.goal.contract.condition, 120));
    }
    if call.in_plan_mode {
        notice += "\nIt is not enforced until you leave plan mode.";
    }
    Ok(HookReply::new(Effect::StartTurn(record.goal.opening(Timestamp::now()))).with_notice(notice))
}

/// The agent's own kind of goal is first seen when it is declared done, so the last commit stands in for its start.
pub(super) fn adopt_native_goal(
    office: &Office,
    host: &dyn Host,
    call: &HookCall,
    objective: &str,
) -> Result<HookReply, Error> {
    let statement = Statement {
        goal: GoalArgs { words: vec![objective.to_owned()], ..GoalArgs::default() },
        ..Statement::default()
    };
    let record = set_live(office, host, call, statement, Some("HEAD"))?;
    Hook { referee: Referee::new(office, &record.id, host), call }.answer()
}

fn set_live(
    office: &Office,
    host: &dyn Host,
    call: &HookCall,
    statement: Statement,
    since: Option<&str>,
) -> Result<Record, Error> {
    let order = Order {
        source: statement.goal.stated_source(&call.cwd)?,
        flags: statement.goal.flags,
        judge: statement.judge,
        folder: &call.cwd,
        worker: Worker::Named(host.name().to_owned()),
        session: Some(Session { id: Some(call.session.clone()), transcript: None, model: call.model.clone() }),
        auto: false,
        no_sandbox: statement.no_sandbox,
        agent_args: Vec::new(),
        since,
    };
    let (record, _claim) = set(office, host, order)?;
    let hook = Hook { referee: Referee::new(office, &record.id, host), call };
    hook.attach()?;
    // What the session has done so far is not the goal's.
    let start: Vec<_> =
        call.activity.iter().filter(|activity| matches!(activity, Activity::SessionCost(_))).cloned().collect();
    Ok(hook.referee.observe(&start, |_| {})?.0)
}

fn shown(record: &Record) -> String {
    words::contract(record, &Folder { path: &record.setup.folder, root: &record.setup.root })
}
