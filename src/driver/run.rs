//! Keeps one agent working until its goal ends.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Action, Activity, Cause, Decision, Event, Trouble, TurnEnd};
use crate::referee::{Error, Passage, Pulse, Referee};
use crate::text;

const TICK: Duration = Duration::from_millis(50);
/// How long an interrupted agent has to report its last usage.
const PARTING: Duration = Duration::from_millis(250);

/// The user's end of a headless run.
pub trait Console {
    fn is_attended(&self) -> bool;
    /// A yes-or-no question. `cancel` is asked meanwhile, and true is a no.
    fn confirm(&self, question: &str, cancel: &mut dyn FnMut() -> bool) -> bool;
    fn note(&self, line: &str);
}

pub type Starter<'a> = &'a dyn Fn(&Launch) -> Result<Box<dyn Driver>, Trouble>;

struct Run<'a> {
    referee: &'a Referee<'a>,
    start: Starter<'a>,
    console: &'a dyn Console,
    /// Started at the first turn, so that a goal which already holds starts none.
    agent: Option<Box<dyn Driver>>,
    is_in_turn: bool,
    pulse: Pulse,
    /// What the user has to say to the agent.
    message: Option<String>,
    last_request: String,
    /// The door that the user has just opened, so that they are not asked again for permission.
    approved: Option<Action>,
}

/// Returns once the goal has ended and the agent's processes are gone. The caller holds the goal's claim.
pub fn drive(referee: &Referee, start: Starter, console: &dyn Console, message: Option<String>) -> Result<(), Error> {
    let mut run = Run {
        referee,
        start,
        console,
        agent: None,
        is_in_turn: false,
        pulse: Pulse::default(),
        message,
        last_request: String::new(),
        approved: None,
    };
    let outcome = run.until_it_ends();
    if let Err(error) = &outcome {
        // The store itself may be what failed.
        let _ = referee.apply(Event::Failed(error.to_string()));
    }
    let parting = run.part();
    drop(run);
    outcome.and(parting)?;
    let rest = |record: &mut crate::store::Record| {
        (record.tracking.resting_since, record.tracking.checking) = (Some(Timestamp::now()), None);
        record.tracking.doing.clear();
    };
    referee.update(rest).map(drop)
}

impl Run<'_> {
    fn until_it_ends(&mut self) -> Result<(), Error> {
        let referee = self.referee;
        referee.adopt_users_edits()?;
        let mut decision = Decision::NextPhase;
        loop {
            decision = match decision {
                Decision::End(_) => return Ok(()),
                Decision::NextPhase => referee.round(Cause::Start, &TurnEnd::default())?,
                Decision::Wait if self.message.is_none() => referee.wait(&mut |pause| self.idle(pause))?,
                Decision::Carry => self.follow_turn()?,
                _ => match self.prompt()? {
                    Ok(()) => self.follow_turn()?,
                    Err(trouble) => referee.apply(Event::Trouble(trouble))?,
                },
            };
        }
    }

    fn prompt(&mut self) -> Result<Result<(), Trouble>, Error> {
        let now = Timestamp::now();
        let message = self.message.take();
        let (record, ()) = self.referee.update(|record| {
            let _ = record.goal.apply(Event::Woke, now);
            (record.tracking.doing, record.tracking.resting_since) = ("thinking".to_owned(), None);
            message.iter().for_each(|message| self.referee.hear_user(record, message));
        })?;
        let (goal, setup) = (&record.goal, &record.setup);
        let is_first = goal.turns == 0 && goal.phase == 0;
        let mut prompt = if is_first { goal.opening(now) } else { goal.feedback("goal clear", now) };
        prompt.extend(message.map(|message| format!("\n\nThe user says:\n{message}")));
        let agent = match &mut self.agent {
            Some(agent) => agent,
            none => {
                let checks: Vec<String> = goal.contract.phases.iter().flat_map(|phase| phase.checks.clone()).collect();
                let scratch = self.referee.office.store.folders.goal(&record.id);
                let resume = record.session.id.as_deref();
                match (self.start)(&Launch {
                    goal_id: &record.id,
                    folder: &setup.folder,
                    resume,
                    auto: setup.auto,
                    args: &setup.agent_args,
                    checks: &checks,
                    budget_usd: goal.contract.bounds.cost_usd.map(|most| most - goal.ledger.priced_usd()),
                    scratch: &scratch,
                }) {
                    Ok(agent) => none.insert(agent),
                    Err(trouble) => return Ok(Err(trouble)),
                }
            }
        };
        agent.prompt(&prompt);
        Ok(Ok(()))
    }

    fn follow_turn(&mut self) -> Result<Decision, Error> {
        self.is_in_turn = true;
        loop {
            if let Some(ending) = self.referee.keep_time(&mut self.pulse)? {
                return Ok(ending);
            }
            match self.agent.as_mut().and_then(|agent| agent.next(TICK)) {
                Some(AgentEvent::TurnEnded(end)) => {
                    self.is_in_turn = false;
                    return self.referee.round(Cause::Turn, &end);
                }
                Some(AgentEvent::Failed(trouble)) => {
                    self.is_in_turn = false;
                    return self.referee.apply(Event::Trouble(trouble));
                }
                Some(event) => self.handle(event)?,
                None => {}
            }
        }
    }

    /// Passes time between turns, and says whether the agent has started one by itself.
    fn idle(&mut self, pause: Duration) -> Result<bool, Error> {
        let Some(agent) = &mut self.agent else {
            std::thread::sleep(pause);
            return Ok(false);
        };
        match agent.next(pause) {
            None | Some(AgentEvent::TurnEnded(_)) => Ok(false),
            // The next turn starts it anew, in the same conversation.
            Some(AgentEvent::Failed(_)) => Ok(self.agent.take().is_none()),
            Some(event) => {
                let works = matches!(
                    event,
                    AgentEvent::Activity(Activity::Call { .. } | Activity::Reply(_))
                        | AgentEvent::Gate { .. }
                        | AgentEvent::Permission { .. }
                );
                self.handle(event).map(|()| works)
            }
        }
    }

    fn handle(&mut self, event: AgentEvent) -> Result<(), Error> {
        let referee = self.referee;
        match event {
            AgentEvent::Session(session) => referee.update(|record| record.session = session).map(drop),
            AgentEvent::StartedAfresh(why) => self.handle(AgentEvent::Notice(format!(
                "The agent cannot continue its conversation ({why}), so a new one starts."
            ))),
            AgentEvent::Notice(notice) => {
                self.console.note(&text::one_line(&referee.office.secrets.scrub(&notice), 300));
                Ok(())
            }
            AgentEvent::Activity(activity) => {
                // The request that crosses a bound may be the last reply, whose round is still to come.
                // Whatever follows it is over the bound.
                if let Activity::Usage(usage) = &activity
                    && (usage.id.is_empty() || usage.id != self.last_request)
                {
                    self.last_request.clone_from(&usage.id);
                    let _ = referee.apply(Event::Spending)?;
                }
                let is_call = matches!(activity, Activity::Call { .. });
                referee
                    .observe(&[activity], |record| {
                        is_call.then(|| record.goal.apply(Event::Spending, Timestamp::now()))
                    })
                    .map(drop)
            }
            AgentEvent::Gate { id, action } => self.rule(&id, &action, false),
            AgentEvent::Permission { id, action } => self.rule(&id, &action, true),
            AgentEvent::TurnEnded(_) | AgentEvent::Failed(_) => Ok(()),
        }
    }

    fn rule(&mut self, id: &str, action: &Action, needs_permission: bool) -> Result<(), Error> {
        let referee = self.referee;
        let (record, _) = referee.update(|record| record.goal.apply(Event::Spending, Timestamp::now()))?;
        let was_approved = self.approved.take().as_ref() == Some(action);
        let approves_all = record.setup.auto && !self.agent.as_ref().is_some_and(|agent| agent.has_auto_mode());
        let call = text::one_line(&referee.office.secrets.scrub(&action.to_string()), 2000);
        let ruling = match record
            .goal
            .is_running()
            .then(|| referee.passage(&record, action, &record.setup.folder, self.console.is_attended()))
            .transpose()?
        {
            None => Ruling::Deny("The goal has ended. Stop now.".to_owned()),
            Some(Passage::Deny(reason)) => {
                self.console.note(&format!("stopped at a door: {}", text::clip(&call, 200)));
                Ruling::Deny(reason)
            }
            Some(_) if was_approved && needs_permission => Ruling::Allow,
            Some(Passage::Ask(question)) => {
                let ruling = self.ask(&question);
                self.approved = (ruling == Ruling::Allow && !needs_permission).then(|| action.clone());
                ruling
            }
            Some(Passage::Open) if !needs_permission || approves_all || referee.grants(&record, action) => {
                Ruling::Allow
            }
            Some(Passage::Open) if self.console.is_attended() => self.ask(&format!("The agent asks to run: {call}")),
            Some(Passage::Open) => {
                self.console.note(&format!(
                    "denied, as your agent settings do not allow it (see --auto): {}",
                    text::clip(&call, 200)
                ));
                Ruling::Deny(
                    "Denied: the user's settings do not allow this, and nobody is there to ask. \
                     Editing files in the work tree and running the goal's checks are allowed."
                        .to_owned(),
                )
            }
        };
        self.agent.iter_mut().for_each(|agent| agent.answer(id, ruling.clone()));
        Ok(())
    }

    fn ask(&mut self, question: &str) -> Ruling {
        let mut cancel = || self.referee.keep_time(&mut self.pulse).map_or(true, |ending| ending.is_some());
        match self.console.confirm(question, &mut cancel) {
            true => Ruling::Allow,
            false => Ruling::Deny("Denied by the user.".to_owned()),
        }
    }

    /// Breaks off a turn that the goal's end has overtaken, and books what it still used.
    fn part(&mut self) -> Result<(), Error> {
        let Some(agent) = self.agent.as_mut().filter(|_| self.is_in_turn) else { return Ok(()) };
        agent.interrupt();
        let start = Instant::now();
        while start.elapsed() < PARTING {
            match self.agent.as_mut().and_then(|agent| agent.next(TICK)) {
                Some(AgentEvent::TurnEnded(_) | AgentEvent::Failed(_)) => break,
                Some(event) => self.handle(event)?,
                None => {}
            }
        }
        Ok(())
    }
}
