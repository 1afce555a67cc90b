//! What the referee needs from the agent whose work it verifies.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::engine::Activity;
use crate::judge::Judge;
use crate::store::Session;

/// Set for every agent, judge and check that we start. Our installed hooks do nothing where it is set.
pub const INERT: &str = "FINISHLINE_INERT";
/// The value of [`INERT`] for the user's own programs. Under any other, no goal can be changed.
pub const FOR_THE_USER: &str = "user";
/// A hook's installed command sets it to the agent's process id, so that an agent that died is noticed.
pub const AGENT_PID: &str = "FINISHLINE_AGENT_PID";

/// Where and for whom a check or a judge runs.
#[derive(Debug, Clone, Copy)]
pub struct Workplace<'a> {
    /// Where the goal was set.
    pub folder: &'a Path,
    pub session: &'a Session,
    /// Inside the agent's own session, as opposed to `goal run`.
    pub is_live: bool,
    /// What followed `--` in `goal run`.
    pub agent_args: &'a [String],
    /// The user said `--no-sandbox`.
    pub no_sandbox: bool,
}

/// What can be enforced for an agent in one entrance. A goal that states more is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Abilities {
    /// Every command is shown to us before it runs.
    pub doors: bool,
    pub tokens: bool,
    /// The agent reports its cost, so that a model without a list price can be bounded too.
    pub reports_cost: bool,
    /// A hook can have the agent ask the user about a tool call.
    pub can_ask: bool,
}

pub trait Host: Sync {
    /// As typed after `--agent` and `goal hook`.
    fn name(&self) -> &'static str;

    /// How the user types our command in this agent.
    fn command(&self) -> &'static str {
        "/goal"
    }

    fn abilities(&self, is_live: bool) -> Abilities;

    /// A small model on this agent's own login, with tools, hooks and attachments off.
    fn judge(&self, _workplace: &Workplace) -> Option<Box<dyn Judge>> {
        None
    }

    /// The command that runs a check with this agent's sandbox and environment. The caller sets the folder.
    fn check(&self, script: &str, _workplace: &Workplace) -> Command {
        crate::process::shell(script)
    }

    /// Translates one line of a session file, passing over what it does not know.
    /// `memo` is kept from line to line and from hook to hook, for what later lines need of earlier ones.
    fn read_line(&self, _line: &[u8], _memo: &mut String, _activity: &mut Vec<Activity>) {}

    /// The session files of the subagents that belong to this one.
    fn subagent_transcripts(&self, _transcript: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the session file may lag behind the hooks, so that a stop must wait for the last reply.
    fn flushes_late(&self) -> bool {
        false
    }

    /// Whether the hook that reports a broken-off turn can send the agent back, as a stop hook can.
    fn continues_after_failure(&self) -> bool {
        false
    }

    /// How many stops in a row, without a tool call between them, the agent lets a hook refuse.
    fn block_cap(&self) -> Option<u32> {
        None
    }
}
