//! Drives any agent that speaks the Agent Client Protocol, as one long-lived process.

mod calls;
mod connection;
mod dialect;
mod driver;
mod spending;

use std::process::Command;

use dialect::Plain;
pub use dialect::{Dialect, work_among};

use crate::driver::{Driver, Launch};
use crate::engine::Trouble;
use crate::referee::{Abilities, Host, INERT};

/// Starts `command` in the goal's folder, unless it has a folder of its own. The caller adds the user's arguments.
pub fn start(
    mut command: Command,
    dialect: impl Dialect + 'static,
    launch: &Launch,
) -> Result<Box<dyn Driver>, Trouble> {
    if command.get_current_dir().is_none() {
        command.current_dir(launch.folder);
    }
    command.env(INERT, "1");
    Ok(Box::new(driver::AcpDriver::start(command, Box::new(dialect), launch)?))
}

/// The shell command of `--acp-cmd`.
#[derive(Debug, Clone)]
pub struct AcpCommand(pub String);

impl AcpCommand {
    pub fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
        let args = shlex::try_join(launch.args.iter().map(String::as_str))
            .map_err(|error| Trouble::other(format!("cannot pass the arguments after `--` on: {error}")))?;
        start(crate::process::shell(&format!("{} {args}", self.0.trim_end())), Plain, launch)
    }
}

impl Host for AcpCommand {
    fn name(&self) -> &'static str {
        "acp"
    }

    /// ACP shows a command beforehand only where the agent's own settings make it ask.
    fn abilities(&self, _is_live: bool) -> Abilities {
        Abilities { doors: false, tokens: true, reports_cost: false, can_ask: false }
    }
}
