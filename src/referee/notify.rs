//! Tells the user that a goal has ended or needs them.

use std::io::Write;
use std::time::Duration;

use jiff::Timestamp;

use super::{INERT, Referee, words};
use crate::engine::Outcome;
use crate::process::{Run, shell};
use crate::store::{Config, Record};

const TIMEOUT: Duration = Duration::from_secs(15);

impl Referee<'_> {
    /// Rings the bell and runs the user's notify command. Gives a warning if that failed.
    pub fn notify(&self, record: &Record) -> Option<String> {
        // The user did that, so they know.
        let outcome = record.goal.outcome.filter(|outcome| !matches!(outcome, Outcome::Paused | Outcome::Cleared))?;
        // A hook's own streams are pipes, so the bell goes to the terminal itself.
        let _ =
            std::fs::File::options().write(true).open("/dev/tty").and_then(|mut terminal| terminal.write_all(b"\x07"));
        let script = match Config::load(&self.office.store.folders) {
            Ok(config) => config.notify?,
            Err(error) => return Some(error.to_string()),
        };
        let (secrets, now) = (&self.office.secrets, Timestamp::now());
        let mut command = shell(&script);
        command.current_dir(&self.office.store.folders.home).env(INERT, super::FOR_THE_USER).envs([
            ("GOAL_ID", record.id.clone()),
            ("GOAL_OUTCOME", outcome.name().to_owned()),
            ("GOAL_REASON", record.goal.reason.replace('\0', "")),
            ("GOAL_CONDITION", crate::text::one_line(&secrets.scrub(&record.goal.contract.condition), 1000)),
            ("GOAL_FOLDER", record.setup.folder.display().to_string()),
        ]);
        let summary = words::summary(record, now).to_string();
        let failure = match (Run { input: summary.as_bytes(), ..Run::within(TIMEOUT) }).run(command) {
            Ok(output) if output.succeeded() => return None,
            Ok(output) => output.complaint(),
            Err(error) => error.to_string(),
        };
        Some(format!("the notify command failed ({})", secrets.scrub(&failure)))
    }
}
