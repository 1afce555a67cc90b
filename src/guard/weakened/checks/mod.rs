//! What the checks run: whether each command that could fail one still can.

pub mod arguments;
mod makefile;
mod steps;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use steps::{Follower, JUSTFILES, MAKEFILES, Step, fails, is_shell_script, normal};

use super::{Change, Context, Weakening, is_test_path, quote};
use crate::guard::shell::{Command, among, base_name, join};

/// Gives the text of a file.
type Read<'r> = &'r dyn Fn(&str) -> Option<String>;

/// Whether a check may be followed through this file.
pub fn may_hold_steps(path: &str) -> bool {
    let name = base_name(path);
    let is_script = name.rsplit_once('.').is_none_or(|(_, extension)| among(extension, "sh bash mk"));
    is_script || name == "package.json"
}

pub struct Checks<'c> {
    changes: &'c [Change],
    context: &'c Context<'c>,
    unchanged: RefCell<HashMap<String, Option<String>>>,
    /// Each line to follow and its folder, with the steps that it had.
    before: OnceCell<Vec<(String, String, Vec<Step>)>>,
}

impl<'c> Checks<'c> {
    pub fn new(changes: &'c [Change], context: &'c Context<'c>) -> Self {
        Self { changes, context, unchanged: RefCell::default(), before: OnceCell::new() }
    }

    fn read(&self, path: &str, side: fn(&Change) -> &Option<String>) -> Option<String> {
        let text = match self.changes.iter().find(|change| change.path == path) {
            Some(change) => side(change).clone(),
            None => self
                .unchanged
                .borrow_mut()
                .entry(path.to_owned())
                .or_insert_with(|| (self.context.read_before)(path))
                .clone(),
        };
        text.map(|text| text.trim_start_matches('\u{feff}').to_owned())
    }

    /// The checks; without any, the usual test targets. Tests that are shell scripts count either way.
    fn lines(&self) -> Vec<(String, String)> {
        let mut lines: Vec<_> =
            self.context.checks.iter().map(|check| (check.clone(), self.context.folder.to_owned())).collect();
        for change in self.changes {
            let (folder, name) = change.path.rsplit_once('/').unwrap_or(("", &change.path));
            let Some(text) = &change.before else { continue };
            let usual: &[&str] = match name {
                _ if !self.context.checks.is_empty() => &[],
                _ if MAKEFILES.contains(&name) => &["make test", "make check"],
                _ if JUSTFILES.contains(&name) => &["just test"],
                "package.json" => &["npm test"],
                _ => &[],
            };
            lines.extend(usual.iter().map(|&line| (line.to_owned(), folder.to_owned())));
            let is_usual = self.context.checks.is_empty() && among(name, "check check.sh");
            let is_moved = change.after.is_none() && self.changes.iter().any(|other| other.after == change.before);
            if (is_test_path(&change.path) || is_usual) && is_shell_script(&change.path, text) && !is_moved {
                lines.extend(shlex::try_join(["sh", &change.path]).map(|line| (line, String::new())));
            }
        }
        lines
    }

    fn before(&self) -> &[(String, String, Vec<Step>)] {
        self.before.get_or_init(|| {
            let steps = |line: &str, folder: &str| {
                Follower::steps(line, folder, &|path| self.read(path, |change| &change.before))
            };
            self.lines()
                .into_iter()
                .map(|(line, folder)| (line.clone(), folder.clone(), steps(&line, &folder)))
                .collect()
        })
    }

    fn commands(&self) -> impl Iterator<Item = &Command> {
        self.before().iter().flat_map(|(_, _, steps)| steps).map(|step| &step.command)
    }

    /// Whether a check runs this file as a script.
    pub fn runs_file(&self, path: &str) -> bool {
        let is_module =
            |command: &Command| command.foreign && format!("{}.py", command.name().replace('.', "/")) == path;
        self.commands().any(|command| {
            is_module(command) || command.script().is_some_and(|script| normal(&join(&command.folder, script)) == path)
        })
    }

    pub fn runs_program(&self, names: &str) -> bool {
        self.commands().any(|command| among(command.name(), names))
    }

    /// Whether a check compares something with this file.
    pub fn compares_with(&self, path: &str) -> bool {
        let names = |command: &Command| command.operands().any(|word| normal(&join(&command.folder, word)) == path);
        self.commands().any(|command| among(command.name(), "diff cmp") && names(command))
    }

    /// Whether files at or below the path were deleted, as in a move.
    pub fn is_gone(&self, path: &str) -> bool {
        let mut below = self
            .changes
            .iter()
            .filter(|change| change.before.is_some() && arguments::covers(path, &change.path))
            .peekable();
        below.peek().is_some() && below.all(|change| change.after.is_none())
    }

    pub fn weakenings(&self) -> Vec<Weakening> {
        let is_changed = |path: &&String| self.changes.iter().any(|change| change.path == **path);
        let Some(any) = self.changes.iter().find(|change| may_hold_steps(&change.path)) else { return Vec::new() };
        let mut found = Vec::new();
        for (line, folder, before) in self.before() {
            let mut after = Follower::steps(line, folder, &|path| self.read(path, |change| &change.after));
            let mut lost: Vec<_> = before.iter().filter(|step| !step.trail.is_empty() && verifies(step)).collect();
            lost.retain(|old| {
                take(&mut after, |new| new.command.words == old.command.words && self.fault(old, new).is_none())
                    .is_none()
            });
            for old in lost {
                let kin = |new: &Step| {
                    !before
                        .iter()
                        .any(|step| step.command.words == new.command.words && step.command.words != old.command.words)
                        && is_kin(&old.command, &new.command)
                };
                if after.iter().any(|new| kin(new) && self.fault(old, new).is_none()) {
                    continue;
                }
                let new = take(&mut after, kin);
                let was = quote(&old.command.words.join(" "));
                let fault =
                    new.as_ref().and_then(|new| self.fault(old, new)).unwrap_or(format!("no longer runs {was}"));
                let mut trail = old.trail.iter().chain(new.iter().flat_map(|new| &new.trail));
                let path = trail.rfind(is_changed).unwrap_or(&any.path);
                let subject =
                    if self.context.checks.contains(line) { format!("the check {}", quote(line)) } else { quote(line) };
                if !found.iter().any(|(other, known, _)| other == path && *known == fault) {
                    found.push((path.clone(), fault, subject));
                }
            }
        }
        found.iter().map(|(path, fault, subject)| Weakening::new(path, &format!("{subject} {fault}"))).collect()
    }

    fn fault(&self, old: &Step, new: &Step) -> Option<String> {
        let (was, now) = (quote(&old.command.words.join(" ")), quote(&new.command.words.join(" ")));
        let differs = match () {
            () if compares(&old.command) => comparands(&old.command) != comparands(&new.command),
            () if fails(&old.command) => !fails(&new.command),
            () if is_compiler(&old.command) => false,
            () => {
                arguments::narrows(&old.command, &new.command, &|path| self.is_gone(&join(&old.command.folder, path)))
            }
        };
        match () {
            () if differs || old.command.negated != new.command.negated => Some(if was == now {
                format!("runs {was} with other settings")
            } else {
                format!("runs {now} instead of {was}")
            }),
            () if old.decides && !new.decides && !fails(&old.command) => Some(format!("ignores the failure of {was}")),
            () if new.escapes > old.escapes => Some(format!("can now pass without running {was}")),
            () => None,
        }
    }
}

fn take(steps: &mut Vec<Step>, test: impl Fn(&Step) -> bool) -> Option<Step> {
    steps.iter().position(test).map(|at| steps.remove(at))
}

/// Whether the step is there to find faults, as opposed to preparing or tidying up.
fn verifies(step: &Step) -> bool {
    let command = &step.command;
    let is_own = command.script().is_some() && !among(command.name(), "source .")
        || command.inline_code().is_some_and(|code| code.contains("assert"));
    let is_helper = ["assert", "check", "expect"].iter().any(|start| command.name().starts_with(start));
    // The failure that a condition leads to is compared with that condition.
    fails(command) && step.escapes > 0 && !command.dynamic
        || step.decides
            && !command.has("--help --version")
            && (command.is_runner() && !is_compiler(command)
                || command.is_checking_task()
                || compares(command) && !command.substituted
                || is_own
                || is_helper)
}

fn is_compiler(command: &Command) -> bool {
    among(command.name(), "gcc g++ cc clang clang++ javac rustc")
}

fn compares(command: &Command) -> bool {
    among(command.name(), "test [ [[ grep diff cmp")
        || command.inline_code().is_some()
        || ["assert", "check", "expect"].iter().any(|start| command.name().starts_with(start))
            && command.script().is_none()
}

fn comparands(command: &Command) -> Vec<String> {
    let words = command.args().iter().chain(&command.input).filter(|word| !among(word, "] ]] -q -u --quiet"));
    words.map(|word| word.replace(['"', '\'', '{', '}', ' '], "").replace("==", "=")).collect()
}

/// Whether the new command does the old one's job.
fn is_kin(old: &Command, new: &Command) -> bool {
    let verb = |command: &Command| {
        command.operands().next().filter(|_| among(command.name(), "cargo go ruff npm pnpm yarn")).map(str::to_owned)
    };
    match (old.script(), new.script()) {
        _ if old.runs_tests() && new.runs_tests() => true,
        (Some(old), Some(new)) => base_name(old) == base_name(new),
        _ => {
            old.name() == new.name() && verb(old) == verb(new)
                || among(old.name(), "test [ [[") && among(new.name(), "test [ [[")
        }
    }
}
