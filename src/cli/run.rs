//! `goal run`, `goal resume` and `goal check`.

use jiff::Timestamp;

use super::args::{CheckArgs, Output, ResumeArgs, RunArgs, WorkerArgs};
use super::{Done, here, host_of, manage, office};
use crate::agents::acp::AcpCommand;
use crate::agents::command::CommandDriver;
use crate::agents::{self};
use crate::driver::{Driver, Launch, drive};
use crate::engine::{Cause, Outcome, Trouble, TurnEnd};
use crate::evidence::Folder;
use crate::process::catch_interrupts;
use crate::referee::{
    Control, Error, Office, Order, Referee, agent_is_gone, check_enforceable, choose_judge, set, words,
};
use crate::store::{Record, Session, Worker};
use crate::ui::{self, Screen, Stream};

pub fn run(args: RunArgs) -> Done {
    let folder = here()?;
    let source = args.goal.stated_source(&folder)?;
    // A fault in the goal itself is reported before a missing agent, and before any state exists.
    let root = crate::evidence::root_of(&folder);
    let worker = chosen(&args.worker).and_then(|worker| worker.map_or_else(first_installed, Ok));
    let worker = worker.or_else(|missing| {
        crate::contract::read(&source, &args.goal.flags, &Folder { path: &folder, root: &root })?;
        Err(missing)
    })?;
    let WorkerArgs { auto, no_sandbox, agent_args, .. } = args.worker;
    let office = office()?;
    catch_interrupts();
    let host = host_of(&worker);
    let order = Order {
        source,
        flags: args.goal.flags,
        judge: args.judge,
        folder: &folder,
        worker,
        session: None,
        auto,
        no_sandbox,
        agent_args,
        since: None,
    };
    let (record, _claim) = set(&office, host, order)?;
    work(&office, &record, args.output, None)
}

pub fn check(args: CheckArgs) -> Done {
    let (folder, office) = (here()?, office()?);
    let order = Order {
        source: args.goal.stated_source(&folder)?,
        flags: args.goal.flags,
        judge: args.judge,
        folder: &folder,
        worker: Worker::Nobody,
        session: None,
        auto: false,
        no_sandbox: true,
        agent_args: Vec::new(),
        since: Some(&args.since),
    };
    catch_interrupts();
    let (record, _claim) = set(&office, host_of(&Worker::Nobody), order)?;
    let referee = Referee::new(&office, &record.id, host_of(&Worker::Nobody));
    let screen = Screen::open(progress(args.output), &office.store.folders, &record.id);
    while referee.record()?.goal.is_running() {
        let _ = referee.round(Cause::Once, &TurnEnd::default())?;
    }
    drop(screen);
    let _ = std::fs::remove_dir_all(office.store.folders.goal(&record.id));
    Ok(close(&referee.record()?, args.output))
}

pub fn resume(args: ResumeArgs) -> Done {
    let (office, record) = manage::find(args.target.id, false)?;
    manage::require_the_user(&record)?;
    let other = chosen(&args.worker)?;
    let stays_live = record.setup.is_live && other.is_none();
    if record.setup.worker == Worker::Nobody {
        return Err(Error::Refused("that was a `goal check`, which has no agent; run it again".to_owned()));
    }
    if stays_live && (record.tracking.is_suspended || agent_is_gone(&record)) {
        let (agent, id) = (&record.setup.worker, &record.id);
        return Err(Error::Refused(format!(
            "its session is closed; resume that in {agent}, or adopt the goal with `goal resume {id} --agent {agent}`"
        )));
    }
    let taken = || Error::Refused(format!("goal {} is already running; `goal status --watch` follows it", record.id));
    if record.setup.is_live && record.goal.is_running() && other.is_some() {
        return Err(taken());
    }
    let _claim = if stays_live { None } else { Some(office.store.folders.claim(&record.id)?.ok_or_else(taken)?) };
    let worker = other.unwrap_or(record.setup.worker.clone());
    let host = host_of(&worker);
    let referee = Referee::new(&office, &record.id, host);
    let session = if worker == record.setup.worker { record.session.clone() } else { Session::default() };
    let mut contract = record.goal.contract.clone();
    contract.bounds = args.bounds.bounds().or(contract.bounds);
    check_enforceable(&contract, host, stays_live, &session)?;
    // A judge on the old agent's login follows the goal to the new one.
    let kept = record
        .setup
        .judge
        .clone()
        .filter(|judge| worker == record.setup.worker || !matches!(judge, crate::judge::JudgeChoice::Login(_)));
    let judge = choose_judge(&office, host, &contract, args.judge.choice().or(kept))?;
    if !stays_live {
        require_installed(&worker)?;
        catch_interrupts();
    }
    let (_, said) = referee.control(Control::Resume(args.bounds.bounds()))?;
    let (record, ()) = referee.update(|record| {
        let setup = &mut record.setup;
        if worker != setup.worker || !args.worker.agent_args.is_empty() {
            setup.agent_args = args.worker.agent_args;
        }
        (setup.worker, setup.is_live, setup.judge) = (worker, stays_live, judge);
        setup.judge_timeout = args.judge.judge_timeout.or(setup.judge_timeout);
        setup.auto |= args.worker.auto;
        setup.no_sandbox |= args.worker.no_sandbox;
        (record.session, record.tracking.wants_turn) = (session, stays_live);
        if !stays_live {
            (record.tracking.agent_process, record.goal.ledger.session_cost) = (None, None);
        }
    })?;
    if !stays_live {
        return work(&office, &record, args.output, args.message);
    }
    match args.output.json {
        true => Stream::Out.json(&words::summary(&record, Timestamp::now())),
        false if record.tracking.has_shim => {
            Stream::Out.say(&format!("{said} It goes on in its {} session.", record.setup.worker))
        }
        false => {
            Stream::Out.say(&format!("{said} It goes on with the next message in its {} session.", record.setup.worker))
        }
    }
    Ok(0)
}

fn work(office: &Office, record: &Record, output: Output, message: Option<String>) -> Done {
    let (stream, setup) = (progress(output), &record.setup);
    stream.say(&ui::opening(record, &words::contract(record, &Folder { path: &setup.folder, root: &setup.root })));
    let screen = Screen::open(stream, &office.store.folders, &record.id);
    let on_round = |record: &Record, decision: &_| screen.tell_round(record, decision);
    let referee = Referee { on_round: &on_round, ..Referee::new(office, &record.id, host_of(&setup.worker)) };
    let driven = drive(&referee, &|launch| start(&setup.worker, launch), &screen, message);
    screen.close();
    driven?;
    let record = referee.record()?;
    let code = close(&record, output);
    referee.notify(&record).iter().for_each(|warning| Stream::Err.say(&format!("goal: {warning}")));
    Ok(code)
}

fn progress(output: Output) -> Stream {
    if output.json { Stream::Err } else { Stream::Out }
}

fn close(record: &Record, output: Output) -> u8 {
    progress(output).say(&ui::closing(record, Timestamp::now()));
    if output.json {
        Stream::Out.json(&words::summary(record, Timestamp::now()));
    }
    // A goal that runs again by now was paused here, and resumed elsewhere.
    record.goal.outcome.unwrap_or(Outcome::Paused).exit_code()
}

fn start(worker: &Worker, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
    match worker {
        Worker::Command(script) => Ok(Box::new(CommandDriver::new(script, launch))),
        Worker::Acp(script) => AcpCommand(script.clone()).start(launch),
        _ => agents::named(&worker.to_string())
            .ok_or_else(|| Trouble::other(format!("{worker} is no agent")))?
            .start(launch),
    }
}

fn chosen(args: &WorkerArgs) -> Result<Option<Worker>, Error> {
    let named = args.agent.clone().map(Worker::Named);
    let worker = named.or(args.acp_cmd.clone().map(Worker::Acp)).or(args.agent_cmd.clone().map(Worker::Command));
    worker.iter().try_for_each(require_installed)?;
    Ok(worker)
}

fn require_installed(worker: &Worker) -> Result<(), Error> {
    match agents::named(&worker.to_string()).filter(|agent| !agent.is_installed()) {
        Some(agent) => Err(Error::Refused(format!(
            "{} is not installed; install it with `npm install -g {}`",
            agent.title(),
            agent.package()
        ))),
        None => Ok(()),
    }
}

fn first_installed() -> Result<Worker, Error> {
    let installed = agents::ALL.iter().find(|agent| agent.is_installed());
    installed.map(|agent| Worker::Named(agent.name().to_owned())).ok_or_else(|| {
        Error::Refused(format!(
            "{}\nor name a command with --agent-cmd or --acp-cmd",
            super::setup::nothing_installed()
        ))
    })
}
