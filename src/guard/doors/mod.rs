//! Actions to stop before.

mod branches;
mod kinds;
mod place;
mod tampering;
#[cfg(test)]
mod tests;

use std::path::Path;

use kinds::Action;
pub use place::{Place, normal};

use super::shell::{self, Command};
use crate::contract::{DoorKind, Doors};

/// Why a call must not simply go ahead.
#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    /// The entry of `stop_before` that matched.
    Stated(String),
    Default(DoorKind),
    /// It would change the goal, its store or our configuration.
    Tampering,
}

/// The firmest stop that any command of the line meets.
pub fn before_command(line: &str, doors: &Doors, place: &Place) -> Option<Stop> {
    let commands = shell::parse(line).commands;
    let before = |at: usize| commands.get(at.checked_sub(1)?);
    if commands.iter().enumerate().any(|(at, command)| tampering::tampers(command, before(at), place)) {
        return Some(Stop::Tampering);
    }
    let stops = commands.iter().enumerate().filter(|(_, command)| !kinds::is_dry_run(command));
    let stops = stops.filter_map(|(at, command)| {
        let deletes = || place.deletes_outside(command).then_some(Action::of(DoorKind::DeleteOutside));
        let action = kinds::of_command(command).or_else(deletes);
        let opens = |entry: &str| {
            let mut start = start_of(entry);
            shell::unwrap(&mut start);
            begins(command, &start) && (!is_force_push(command) || is_force_push(&start))
        };
        let stops = |entry: &str| {
            let start = start_of(entry);
            is_called(command, &start)
                || branches::guarded_by(&start)
                    .is_some_and(|branch| branches::may_push_to(branch, command, &commands[..at], place))
        };
        decide(action, doors, stops, opens)
    });
    // A default door may be opened by a question, which must not let a stated one through with it.
    stops.min_by_key(|stop| matches!(stop, Stop::Default(_)))
}

/// The stop before a tool of an MCP server. An entry names it, or a command that does the same.
pub fn before_tool(name: &str, doors: &Doors) -> Option<Stop> {
    let action = kinds::of_tool(name);
    let is_named = |entry: &str| entry == name || name.rsplit_once("__").is_some_and(|(_, tool)| tool == entry);
    let kind_of = |entry: &str| kinds::of_command(&start_of(entry)).map(|action| action.kind);
    let stops =
        |entry: &str| is_named(entry) || action.zip(kind_of(entry)).is_some_and(|(action, kind)| action.is(kind));
    // A tool's arguments are not seen, so an entry that narrows a command down does not open it.
    let is_general =
        |entry: &str| start_of(entry).words.iter().all(|word| shell::among(word, "git gh pr push merge create commit"));
    let does_the_same =
        |entry: &str| action.is_some_and(|action| kind_of(entry) == Some(action.kind)) && entry != "git merge";
    decide(action, doors, stops, |entry| is_named(entry) || is_general(entry) && does_the_same(entry))
}

/// The stop before an edit to a file.
pub fn before_edit(path: &Path, place: &Place) -> Option<Stop> {
    let from_home = path.strip_prefix("~").ok().zip(place.home).map(|(rest, home)| home.join(rest));
    let path = place::normal(&from_home.unwrap_or_else(|| place.cwd.join(path)));
    (path.starts_with(place.state) || path.starts_with(place.config)).then_some(Stop::Tampering)
}

/// `stops` and `opens` tell whether an entry that is not a kind's name applies to the call.
fn decide(
    action: Option<Action>,
    doors: &Doors,
    stops: impl Fn(&str) -> bool,
    opens: impl Fn(&str) -> bool,
) -> Option<Stop> {
    let stated = doors.stop_before.iter().filter(|entry| !doors.allow.contains(entry)).find(|entry| {
        DoorKind::named(entry).map_or_else(|| stops(entry), |kind| action.is_some_and(|action| action.is(kind)))
    });
    let by_default = action.filter(|action| action.is_default).map(|action| Stop::Default(action.kind));
    let stop = stated.cloned().map(Stop::Stated).or(by_default)?;
    let is_open = doors.allow.iter().any(|entry| {
        DoorKind::named(entry).map_or_else(|| opens(entry), |kind| action.is_some_and(|action| action.kind == kind))
    });
    (!is_open).then_some(stop)
}

fn start_of(entry: &str) -> Command {
    Command::of(shlex::split(entry).unwrap_or_else(|| entry.split_whitespace().map(str::to_owned).collect()))
}

/// Whether the command, or one of its wrappers, begins so.
fn is_called(command: &Command, start: &Command) -> bool {
    begins(command, start) || command.wrappers.iter().any(|words| begins(&Command::of(words.clone()), start))
}

fn begins(command: &Command, start: &Command) -> bool {
    // There are many ways to spell force.
    let forces = is_force_push(command) && is_force_push(start);
    let words = || start.words.iter().map(String::as_str).filter(|word| !(forces && shell::among(word, "-f --force")));
    let script = command.script().and_then(|script| command.words.iter().position(|word| word == script));
    command.starts_with(words())
        || script.is_some_and(|at| Command::of(command.words[at..].to_vec()).starts_with(words()))
}

fn is_force_push(command: &Command) -> bool {
    command.name() == "git" && kinds::of_command(command).is_some_and(|action| action.kind == DoorKind::ForcePush)
}
