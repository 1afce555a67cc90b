//! Hook calls and replies, in words that are the same for every agent.

use std::path::PathBuf;

use crate::engine::{Action, Activity, Trouble, TurnEnd};

#[derive(Debug, Clone, PartialEq)]
pub struct HookCall {
    pub session: String,
    pub cwd: PathBuf,
    /// Read incrementally, with [`super::Host::read_line`].
    pub transcript: Option<PathBuf>,
    pub model: Option<String>,
    pub in_subagent: bool,
    pub in_plan_mode: bool,
    /// What happened, for an agent whose session file does not tell.
    pub activity: Vec<Activity>,
    pub event: HookEvent,
}

#[derive(Debug, Clone, PartialEq)]
pub enum HookEvent {
    /// The session was resumed or its context compacted.
    Restored,
    /// The session is closing, and may be resumed later.
    Closed,
    /// The user wiped the conversation (`/clear`).
    Wiped,
    /// The user typed our command; this is the text after it.
    Command(String),
    /// Any other prompt, ours included where the agent echoes them.
    Prompt(String),
    BeforeTool {
        id: Option<String>,
        action: Action,
    },
    /// Only carries activity. A bound that it shows to be reached halts the agent.
    Progress,
    Stop(TurnEnd),
    /// The worker declares the agent's own kind of goal, with this objective, complete.
    /// The reply is `Deny` until a round holds.
    DeclaresDone {
        objective: String,
        /// Where in the session file that goal began.
        offset: u64,
    },
    /// The turn broke off.
    Failed(Trouble),
    /// The user pressed Esc or Ctrl+C.
    Interrupted,
    /// A shim that can draw and start turns asks, about once a second, how the goal stands.
    Poll {
        is_idle: bool,
    },
}

/// `notice` is for the user and goes with any effect.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookReply {
    pub effect: Effect,
    pub notice: Option<String>,
    /// For a `Command` or `Poll`: the one-line indicator, while the session has a goal that is not over.
    pub indicator: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Effect {
    /// The agent does what it was about to do.
    #[default]
    Proceed,
    /// The command is dealt with: show the notice, and call no model.
    Handled,
    /// Start a turn with this prompt. Where the user's own text starts the turn, add it as context.
    StartTurn(String),
    /// Proceed, and give the model this too.
    Context(String),
    /// Refuse the stop, and give the model this.
    Continue(String),
    /// Refuse the tool call, and give the model this.
    Deny(String),
    /// Have the user decide on the tool call. Only where [`super::Abilities::can_ask`].
    Ask(String),
    /// Refuse the tool call and end the turn now, for this reason.
    Halt(String),
}

impl HookReply {
    pub fn new(effect: Effect) -> Self {
        Self { effect, ..Self::default() }
    }

    #[must_use]
    pub fn with_notice(self, notice: impl Into<String>) -> Self {
        Self { notice: Some(notice.into()), ..self }
    }
}

impl HookEvent {
    /// A prompt as the user typed it: our command if it starts with one of `names`.
    pub fn typed(prompt: &str, names: &[&str]) -> Self {
        let after = |name: &&str| {
            prompt
                .trim_start()
                .strip_prefix(name)
                .filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
        };
        names
            .iter()
            .find_map(after)
            .map_or_else(|| Self::Prompt(prompt.into()), |rest| Self::Command(rest.trim().into()))
    }
}
