//! One round and its waiting: gather, decide, record. Both entrances call it.

mod activity;
mod case;
mod control;
mod gate;
mod host;
pub mod live;
mod notify;
mod round;
mod set;
mod waiting;
mod wire;
pub mod words;

pub use control::{Control, agent_is_gone, reconcile};
pub use gate::Passage;
pub use host::{AGENT_PID, Abilities, FOR_THE_USER, Host, INERT, Workplace};
use jiff::Timestamp;
pub use set::{GoalArgs, Order, check_enforceable, choose_judge, set};
pub use waiting::Pulse;
pub use wire::{Effect, HookCall, HookEvent, HookReply};

use crate::contract::ContractError;
use crate::engine::{Decision, Event};
use crate::evidence::{TreeError, WorkTree};
pub use crate::store::Session;
use crate::store::{Record, Store, StoreError};
use crate::text::Secrets;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user asked for something that cannot be done. It names cause and remedy.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Tree(#[from] TreeError),
}

impl From<ContractError> for Error {
    fn from(error: ContractError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// What all goals of this user share.
pub struct Office<'a> {
    pub store: Store,
    pub secrets: Secrets,
    /// The agents whose login can serve as a judge, in order of preference.
    pub logins: Vec<&'a dyn Host>,
}

/// The referee of one goal.
pub struct Referee<'a> {
    pub office: &'a Office<'a>,
    pub id: String,
    pub host: &'a dyn Host,
    /// Told of each round's decision, as it is recorded.
    pub on_round: &'a dyn Fn(&Record, &Decision),
}

impl<'a> Referee<'a> {
    pub fn new(office: &'a Office<'a>, id: &str, host: &'a dyn Host) -> Self {
        Self { office, id: id.to_owned(), host, on_round: &|_, _| {} }
    }

    pub fn record(&self) -> Result<Record, Error> {
        Ok(self.office.store.get(&self.id)?)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Result<(Record, T), Error> {
        self.office.store.update(&self.id, |record| Ok(change(record)))
    }

    pub fn apply(&self, mut event: Event) -> Result<Decision, Error> {
        match &mut event {
            Event::Failed(words) => *words = self.office.secrets.scrub(words),
            Event::Trouble(trouble) => trouble.message = self.office.secrets.scrub(&trouble.message),
            _ => {}
        }
        Ok(self.update(|record| record.goal.apply(event, Timestamp::now()))?.1)
    }

    fn tree(&self, record: &Record) -> Result<WorkTree, TreeError> {
        WorkTree::at(&record.setup.root, &record.setup.folder, &self.office.store.folders.goal(&self.id)).load()
    }
}

fn workplace(record: &Record) -> Workplace<'_> {
    let setup = &record.setup;
    Workplace {
        folder: &setup.folder,
        session: &record.session,
        is_live: setup.is_live,
        agent_args: &setup.agent_args,
        no_sandbox: setup.no_sandbox,
    }
}
