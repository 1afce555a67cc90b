//! What an agent must do to be driven by `goal run`.

use std::path::Path;
use std::time::Duration;

use crate::engine::{Action, Activity, Trouble, TurnEnd};

/// How to start an agent. Its process gets [`crate::referee::INERT`] in its environment.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    pub goal_id: &'a str,
    pub folder: &'a Path,
    /// The conversation to continue, as told by [`AgentEvent::Session`].
    pub resume: Option<&'a str>,
    /// Use the agent's own auto mode, where it has one.
    pub auto: bool,
    /// What followed `--`.
    pub args: &'a [String],
    /// The goal's checks, which the agent may run without asking.
    pub checks: &'a [String],
    /// What is left of the bound on cost, for an agent that tells its cost only when a turn ends.
    pub budget_usd: Option<f64>,
    /// A private folder for files that the agent must be started with. It lasts as long as the goal.
    pub scratch: &'a Path,
}

#[derive(Debug, Clone, PartialEq)]
pub enum AgentEvent {
    /// The conversation's id, as soon as it is known.
    Session(crate::referee::Session),
    Activity(Activity),
    /// A tool call waits for [`Driver::answer`]. Allowing it leaves it to the agent's own permissions.
    Gate {
        id: String,
        action: Action,
    },
    /// The agent's own settings do not allow this call, and it waits for [`Driver::answer`].
    Permission {
        id: String,
        action: Action,
    },
    /// Something that the user should know, such as a retry.
    Notice(String),
    /// The conversation to resume is lost, for this reason, and a new one has taken its place.
    StartedAfresh(String),
    TurnEnded(TurnEnd),
    /// The turn broke off. After passing trouble the driver takes another prompt.
    Failed(Trouble),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    /// With the reason for the model.
    Deny(String),
}

/// One running agent. No method blocks for longer than it is told; dropping it ends the agent's processes.
pub trait Driver {
    /// Starts a turn, as soon as the agent is ready for one.
    fn prompt(&mut self, text: &str);

    /// The next event, or None if there is none within `patience`. Also called between turns.
    fn next(&mut self, patience: Duration) -> Option<AgentEvent>;

    fn answer(&mut self, id: &str, ruling: Ruling);

    /// Asks the agent to break off its turn. Its last usage and a `TurnEnded` or `Failed` should follow soon.
    fn interrupt(&mut self);

    /// Whether the agent's own auto mode is deciding on permissions. If not, `--auto` approves all but doors.
    fn has_auto_mode(&self) -> bool {
        false
    }
}
