//! One folder an agent. Each translates its wire formats and holds no policy.

pub mod acp;
pub mod claude;
pub mod codex;
pub mod command;
pub mod gemini;
pub mod opencode;
pub mod setup;

use std::io::Read;

use serde_json::Value;
use setup::{Diagnosis, Installation, SetupError};

use crate::driver::{Driver, Launch};
use crate::engine::{Activity, Trouble};
use crate::referee::{HookCall, HookReply, Host};

/// Every agent that we know, in the order in which `goal run` looks for an installed one.
pub const ALL: &[&dyn Agent] = &[&claude::Claude, &codex::Codex, &gemini::Gemini, &opencode::OpenCode];

pub fn named(name: &str) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.name() == name)
}

/// An agent with a name of its own. Its program is called as [`Host::name`] says.
pub trait Agent: Host {
    /// As its makers write it.
    fn title(&self) -> &'static str;

    /// The npm package that installs it.
    fn package(&self) -> &'static str;

    fn is_installed(&self) -> bool {
        which::which(self.name()).is_ok()
    }

    fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble>;

    /// Reads what a hook was given. None for an event that does not concern us; an error for one that cannot be read.
    /// It runs in sessions without a goal too, so it must be cheap.
    fn read_hook(&self, payload: &Value) -> Result<Option<HookCall>, String>;

    /// What the hook prints. `payload` is null where it could not be read, and then only a notice is given.
    fn write_hook(&self, payload: &Value, reply: &HookReply) -> Option<Value>;

    /// Runs `goal assist AGENT ARGS`: a process of its own that this agent's integration has started.
    fn assist(&self, _args: &[String]) -> Result<(), Trouble> {
        Err(Trouble::other("this command is for goal's own use"))
    }

    /// Whether a session file that starts with these bytes is this agent's.
    fn wrote(&self, _start: &[u8]) -> bool {
        false
    }

    /// Reads a whole session file, for `goal usage`.
    fn read_transcript(&self, file: &mut dyn Read, sink: &mut dyn FnMut(Activity)) -> std::io::Result<()> {
        let (mut memo, mut activity) = (String::new(), Vec::new());
        crate::evidence::for_each_line(file, true, &mut |line| {
            self.read_line(line, &mut memo, &mut activity);
            activity.drain(..).for_each(&mut *sink);
        })
        .map(drop)
    }

    /// Idempotent. Returns what the user should be told, such as a step that is theirs to take.
    fn install(&self, installation: &Installation) -> Result<Vec<String>, SetupError>;

    /// Takes back exactly what `install` added.
    fn uninstall(&self, installation: &Installation) -> Result<(), SetupError>;

    /// Whether a live goal would really be enforced.
    fn diagnose(&self, installation: &Installation) -> Vec<Diagnosis>;
}
