//! All that is kept about one goal. These types are stored as JSON: a new field needs a default.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::contract::{Flags, Source};
use crate::engine::{Goal, Round, Tokens, Work};
use crate::judge::JudgeChoice;
use crate::text::Secrets;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub created: Timestamp,
    pub goal: Goal,
    pub setup: Setup,
    pub session: Session,
    pub tracking: Tracking,
}

/// How the user set the goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub source: Source,
    pub flags: Flags,
    /// Where checks run.
    pub folder: PathBuf,
    /// The top of the work tree.
    pub root: PathBuf,
    pub worker: Worker,
    /// Set inside the agent's own session, as opposed to `goal run`.
    pub is_live: bool,
    pub auto: bool,
    pub no_sandbox: bool,
    pub agent_args: Vec<String>,
    pub judge: Option<JudgeChoice>,
    pub judge_timeout: Option<Duration>,
    /// Secret values that stand in the user's own words above, for reports that are made without their variables.
    #[serde(default)]
    pub secrets: Vec<String>,
}

impl Setup {
    pub fn note_secrets(&mut self, known: &Secrets) {
        let given = serde_json::to_string(self).unwrap_or_default();
        self.secrets = known.and(&self.secrets).values_in(&given);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worker {
    Named(String),
    /// `--agent-cmd`.
    Command(String),
    /// `--acp-cmd`.
    Acp(String),
    /// `goal check`.
    Nobody,
}

impl std::fmt::Display for Worker {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(name) => write!(out, "{name}"),
            Self::Command(command) | Self::Acp(command) => write!(out, "`{}`", crate::text::one_line(command, 60)),
            Self::Nobody => write!(out, "none"),
        }
    }
}

/// The conversation that a goal belongs to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// The agent's own id for it; None until a driven agent tells.
    pub id: Option<String>,
    pub transcript: Option<PathBuf>,
    /// The worker's model, where known.
    pub model: Option<String>,
}

/// What the referee remembers from one hook or event to the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracking {
    /// How the user types our command in the live session.
    pub command: Option<String>,
    /// What the agent or the referee is doing, in a few words.
    pub doing: String,
    /// The check that is running now.
    pub checking: Option<String>,
    /// How far each session file has been read.
    pub cursors: BTreeMap<PathBuf, Cursor>,
    /// The user's latest messages from before the goal was set, and since.
    pub earlier_messages: Vec<String>,
    pub messages: Vec<String>,
    /// What this turn's tool results show.
    pub work: Work,
    /// A digest of the agent's last reply, as its session file has it.
    pub last_reply: String,
    /// The background tasks and wake-ups that earlier turns started.
    pub known_pending: Vec<String>,
    /// Background tasks that ended while their turn's round was still being held.
    pub ended_tasks: Vec<String>,
    pub user_is_waiting: bool,
    /// The agent has started a process that it does not track, which may edit files while it waits.
    pub has_detached: bool,
    /// Since when the agent has been still, so that later edits are the user's.
    pub resting_since: Option<Timestamp>,
    /// The live agent's process, and the boot in which that id was its.
    pub agent_process: Option<(u32, String)>,
    /// A hook is holding a round or a wait.
    pub in_round: bool,
    /// The agent's present turn belongs to the goal, even if the goal has just ended.
    pub in_goal_turn: bool,
    /// When the user last sent a message in the live session.
    pub prompted_at: Option<Timestamp>,
    pub blocks_in_a_row: u32,
    /// Paused only because its session closed, so it goes on when that is resumed.
    pub is_suspended: bool,
    /// The session has a shim that can start turns.
    pub has_shim: bool,
    /// The goal was resumed from outside its session, and nothing has started a turn yet.
    pub wants_turn: bool,
    /// The last epoch whose ending the live session was told of.
    pub announced: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub offset: u64,
    pub memo: String,
}

/// A round, with the goal's counters as they stood after it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedRound {
    pub at: Timestamp,
    pub turn: u32,
    pub phase: usize,
    pub elapsed: Duration,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub round: Round,
}
