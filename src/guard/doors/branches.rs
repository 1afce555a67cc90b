//! Which branch a `git push` writes to.

use super::Place;
use crate::guard::shell::Command;

const VALUED: &str = "-C -c -o --push-option --repo --receive-pack --exec";

/// The branch of a door such as `git push origin main`.
pub fn guarded_by(door: &Command) -> Option<&str> {
    match &door.words[..] {
        [git, push, remote, branch] if git == "git" && push == "push" && !remote.starts_with('-') => {
            Some(branch.as_str()).filter(|branch| !branch.starts_with('-'))
        }
        _ => None,
    }
}

/// Whether `command`, after the line's `earlier` commands, may write `branch` on any remote.
pub fn may_push_to(branch: &str, command: &Command, earlier: &[Command], place: &Place) -> bool {
    if !command.is_any("git push") {
        return false;
    }
    let is_checked_out = || checked_out(command, earlier, place).is_none_or(|current| current == branch);
    let operands = command.operands_besides(VALUED);
    let forced = command.args().iter().filter_map(|word| word.strip_prefix('+'));
    let refspecs: Vec<&str> = operands.into_iter().skip(2).chain(forced).collect();
    let reaches = |refspec: &&str| {
        let destination = refspec.rsplit(':').next().unwrap_or_default().trim_start_matches("refs/heads/");
        let is_current = ["HEAD", "@"].contains(&destination) || destination.contains("--show-current");
        match is_current || destination.contains("--abbrev-ref HEAD") {
            true => is_checked_out(),
            false => destination == branch || destination.is_empty() || destination.contains(['$', '`', '*']),
        }
    };
    command.has("--all --branches --mirror")
        || refspecs.iter().any(reaches)
        || refspecs.is_empty() && !command.has("--tags") && is_checked_out()
}

/// None where the line leaves it open.
fn checked_out(command: &Command, earlier: &[Command], place: &Place) -> Option<String> {
    let folder = place.resolve(&command.folder, ".")?;
    match earlier.iter().rfind(|earlier| earlier.is_any("git checkout, git switch, gh pr checkout")) {
        Some(switch) => {
            // What follows `git checkout` may be a file.
            let named = || switch.operands_besides(VALUED).get(1).copied().filter(|_| switch.is_any("git switch"));
            let name = switch.value_of("-b -B -c --create").or_else(named);
            name.filter(|name| *name != "-" && !name.contains(['$', '=']) && !switch.has("-t --track"))
                .map(str::to_owned)
        }
        None => (place.branch_in)(&folder),
    }
}
