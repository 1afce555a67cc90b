//! Decides whether a tool call may run.

use std::path::{Path, PathBuf};

use super::{Error, Referee, words};
use crate::engine::{Action, Denial, Event};
use crate::guard::doors::{self, Place, Stop};
use crate::guard::shell;
use crate::store::Record;
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Passage {
    Open,
    /// A default door: put this question to the user, and deny the call where there is none.
    Ask(String),
    Deny(String),
}

impl Referee<'_> {
    /// Where `can_ask` is false, a default door is denied. A denial is recorded.
    pub fn passage(&self, record: &Record, action: &Action, cwd: &Path, can_ask: bool) -> Result<Passage, Error> {
        let folders = &self.office.store.folders;
        let temp = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let place = Place {
            cwd,
            root: &record.setup.root,
            home: Some(&folders.home),
            temp: &temp,
            state: &folders.state,
            config: &folders.config,
            branch_in: crate::evidence::branch_in,
        };
        let doors = &record.goal.terms().doors;
        let stop = match action {
            Action::Shell(line) => doors::before_command(line, doors, &place),
            Action::Tool { name, .. } => doors::before_tool(name, doors),
            Action::Edit(paths) => paths.iter().find_map(|path| doors::before_edit(path, &place)),
            Action::Read(_) | Action::Search(_) | Action::Talk(_) => None,
        };
        let call = text::one_line(&self.office.secrets.scrub(&action.to_string()), 300);
        let door = match stop {
            None => return Ok(Passage::Open),
            Some(Stop::Tampering) => None,
            // Once the user has taken the session back from an unfinished goal, only the goal itself is guarded.
            Some(_) if !record.goal.is_running() && !record.tracking.in_goal_turn => return Ok(Passage::Open),
            Some(Stop::Default(kind)) if can_ask => {
                return Ok(Passage::Ask(format!(
                    "This cannot be undone ({}), and the goal does not ask for it: {call}",
                    kind.name()
                )));
            }
            Some(Stop::Default(kind)) => Some(kind.name().to_owned()),
            Some(Stop::Stated(door)) => Some(door),
        };
        let reason = match &door {
            None => "Denied: only the user can change or end the goal, and its store is off limits.".to_owned(),
            Some(door) => format!(
                "Denied: the goal stops before `{door}`. Do not work around this. The user can open it with `{} allow {door}`. \
                 If the goal cannot be met without it, end your reply with `GOAL BLOCKED: <why>`.",
                words::command(record)
            ),
        };
        let _ = self.apply(Event::Denied(Denial { door, call }))?;
        Ok(Passage::Deny(reason))
    }

    /// What `goal run` adds to the user's own agent settings: files in the work tree, and the goal's checks.
    pub fn grants(&self, record: &Record, action: &Action) -> bool {
        let setup = &record.setup;
        let is_inside = |path: &PathBuf| {
            let real = real_path(&setup.folder.join(path));
            // What lies there runs code or grants permissions.
            let is_settings = |part: std::path::Component| {
                [".git", ".claude", ".codex", ".gemini", ".opencode", "opencode.json", ".mcp.json"]
                    .iter()
                    .any(|name| part.as_os_str() == *name)
            };
            real.is_some_and(|real| {
                real.strip_prefix(&setup.root).is_ok_and(|inside| !inside.components().any(is_settings))
            })
        };
        match action {
            Action::Shell(line) => shell::is_covered_by(line, &record.goal.terms().checks),
            Action::Edit(paths) => !paths.is_empty() && paths.iter().all(is_inside),
            Action::Read(_) | Action::Search(_) | Action::Tool { .. } | Action::Talk(_) => false,
        }
    }
}

/// Follows links as far as the path exists.
fn real_path(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    let climbs = rest.components().any(|part| part == std::path::Component::ParentDir);
    existing.canonicalize().ok().filter(|_| !climbs).map(|real| real.join(rest))
}
