//! What a known agent tells beside ACP, which carries neither exit codes nor the usage of each request.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;

use crate::driver::AgentEvent;
use crate::engine::{Action, Activity, Trouble};

pub trait Dialect {
    /// The files in which the agent records this session's tool calls and requests, a line each.
    /// Where there are any, they replace what ACP says of both.
    fn logs(&mut self, _session: &str) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Translates a line of a log. `Failed` breaks the turn off.
    fn read_line(&self, _line: &[u8], _events: &mut Vec<AgentEvent>) {}

    /// This call has passed the doors and is about to be permitted.
    fn permitting(&self, _action: &Action) {}

    /// Asked once the session is open, before its first prompt.
    fn check_ready(&self) -> Result<(), Trouble> {
        Ok(())
    }
}

/// The tool calls and usage among what a log tells. Its "user" messages are our own prompts.
pub fn work_among(activity: Vec<Activity>) -> impl Iterator<Item = AgentEvent> {
    let is_work =
        |done: &Activity| matches!(done, Activity::Call { .. } | Activity::Result { .. } | Activity::Usage(_));
    activity.into_iter().filter(is_work).map(AgentEvent::Activity)
}

/// An agent of which we know only the protocol.
pub struct Plain;

impl Dialect for Plain {}

/// Follows a dialect's logs as they grow.
pub struct Follower {
    pub dialect: Box<dyn Dialect>,
    offsets: BTreeMap<PathBuf, u64>,
}

impl Follower {
    pub fn new(dialect: Box<dyn Dialect>) -> Self {
        Self { dialect, offsets: BTreeMap::new() }
    }

    pub fn has_logs(&self) -> bool {
        !self.offsets.is_empty()
    }

    /// What the logs hold when a session opens is history, and neither evidence nor usage.
    pub fn skip_history(&mut self, session: &str) {
        for path in self.dialect.logs(session) {
            let length = path.metadata().map_or(0, |file| file.len());
            self.offsets.insert(path, length);
        }
    }

    pub fn read_on(&mut self, session: &str) -> Vec<AgentEvent> {
        let mut events = Vec::new();
        for path in self.dialect.logs(session) {
            let Ok(mut file) = File::open(&path) else { continue };
            let offset = self.offsets.entry(path).or_default();
            let mut take = |line: &[u8]| self.dialect.read_line(line, &mut events);
            let used = file.seek(SeekFrom::Start(*offset));
            *offset += used.and_then(|_| crate::evidence::for_each_line(&mut file, false, &mut take)).unwrap_or(0);
        }
        events
    }
}
