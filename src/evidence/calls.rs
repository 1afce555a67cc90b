//! Decides which of the agent's tool results the judge sees, and which of those count.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Exhibit, Weight};
use crate::engine::{Action, ToolResult, Work};
use crate::guard::shell;
use crate::text;

/// How much of a result is stored.
pub const KEPT_OUTPUT: usize = 3000;
const MOST_SHOWN: usize = 20;
const MOST_STALE_SHOWN: usize = 4;
const MOST_RUNNERS: usize = 4;
const PROSE: [&str; 4] = ["md", "rst", "adoc", "mdx"];

/// A tool call that has ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// How many turns were over when it ended.
    pub turn: u32,
    pub action: Action,
    pub result: ToolResult,
}

/// What decides whether a result still holds.
pub struct Since<'a> {
    /// How many turns were over when the turn under review began.
    pub turn: u32,
    pub folder: &'a Path,
    pub root: &'a Path,
    /// The files that changed in this turn, by their full paths, and when.
    pub edits: &'a [(PathBuf, Timestamp)],
}

/// What a call's result adds to the turn, given that of its previous run.
pub fn work_shown(action: &Action, result: &ToolResult, previous: Option<&ToolResult>) -> Work {
    let is_repeat = previous.is_some_and(|previous| {
        previous.failed == result.failed && text::fingerprint(&previous.output) == text::fingerprint(&result.output)
    });
    match action {
        _ if is_repeat => Work::Nothing,
        // Edits show in the work tree, if they changed anything.
        Action::Edit(_) | Action::Talk(_) => Work::Nothing,
        Action::Shell(command) if shell::prints_only(command) => Work::Nothing,
        Action::Shell(command)
            if result.failed || shell::reads_only(command) || shell::runs_tests_or_build(command) =>
        {
            Work::Looked
        }
        Action::Shell(_) => Work::Acted,
        Action::Tool { .. } if !result.failed => Work::Acted,
        Action::Read(_) | Action::Search(_) | Action::Tool { .. } => Work::Looked,
    }
}

/// The latest test and build runs, then the latest other calls, each group newest first.
pub fn exhibits(calls: &[Call], since: &Since) -> Vec<Exhibit> {
    let (mut runners, mut others, mut stale) = (Vec::new(), Vec::new(), 0);
    for (at, call) in calls.iter().enumerate().rev() {
        let is_runner = runners.len() < MOST_RUNNERS
            && matches!(&call.action, Action::Shell(command) if shell::runs_tests_or_build(command));
        let has_room = others.len() < MOST_SHOWN && (call.turn >= since.turn || stale < MOST_STALE_SHOWN);
        if matches!(call.action, Action::Edit(_) | Action::Talk(_)) || !(is_runner || has_room) {
            continue;
        }
        let weight = weigh(call, &calls[at + 1..], since);
        let status = match (call.result.exit, call.result.failed) {
            (Some(code), _) => format!("exit {code}"),
            (None, true) => "failed".to_owned(),
            (None, false) => "no error reported".to_owned(),
        };
        let title = format!("tool call ({status}): {}", text::one_line(&call.action.to_string(), 200));
        let body = if call.result.output.is_empty() { "(no output)" } else { &call.result.output };
        let share = if is_runner { 4 } else { 1 + usize::from(weight == Weight::Counts) };
        let exhibit = Exhibit { is_output: true, ..Exhibit::new(title, body) }.weighing(weight).sharing(share);
        stale += usize::from(call.turn < since.turn && !is_runner);
        if is_runner { &mut runners } else { &mut others }.push(exhibit);
    }
    runners.append(&mut others);
    runners
}

fn weigh(call: &Call, later: &[Call], since: &Since) -> Weight {
    if matches!(&call.action, Action::Shell(command) if shell::prints_only(command)) {
        Weight::None("the command only prints its own text")
    } else if call.turn < since.turn {
        Weight::None("stale, from an earlier turn")
    } else if is_overtaken(call, later, since) {
        Weight::None("stale, files were edited after it")
    } else if call.result.failed && call.result.exit.is_none() {
        // It was denied or found nothing to read, so it may never have run.
        Weight::Supports
    } else {
        Weight::Counts
    }
}

/// Edit tools name their files. What a command wrote shows only in the files' times.
fn is_overtaken(call: &Call, later: &[Call], since: &Since) -> bool {
    let (viewed, is_runner) = match &call.action {
        Action::Read(path) => (Some(vec![since.folder.join(path)]), false),
        Action::Shell(command) => {
            let viewed =
                shell::viewed_files(command).map(|paths| paths.iter().map(|path| since.folder.join(path)).collect());
            (viewed, shell::runs_tests_or_build(command) && !command.contains("doc"))
        }
        _ => (None, false),
    };
    let could_change_it = |file: &Path| match &viewed {
        Some(viewed) => {
            viewed.iter().any(|path: &PathBuf| file.starts_with(path) || file.file_name() == path.file_name())
        }
        None => {
            file.starts_with(since.root)
                && !(is_runner && file.extension().is_some_and(|kind| PROSE.iter().any(|prose| kind == *prose)))
        }
    };
    let written_after =
        since.edits.iter().any(|(file, at)| call.result.at.is_none_or(|ended| *at > ended) && could_change_it(file));
    later.iter().any(|next| match &next.action {
        Action::Edit(files) => {
            !next.result.failed && files.iter().any(|file| could_change_it(&since.folder.join(file)))
        }
        Action::Shell(command) => written_after && !shell::reads_only(command),
        Action::Tool { .. } | Action::Talk(_) => written_after,
        Action::Read(_) | Action::Search(_) => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(turn: u32, action: Action, second: i64) -> Call {
        Call { turn, action, result: ToolResult { at: Timestamp::from_second(second).ok(), ..ToolResult::default() } }
    }

    fn shell(command: &str) -> Action {
        Action::Shell(command.into())
    }

    fn first_counts(calls: &[Call], edited: &str) -> bool {
        let edits = [(Path::new("/w").join(edited), Timestamp::from_second(15).unwrap())];
        weigh(&calls[0], &calls[1..], &Since { turn: 1, folder: Path::new("/w"), root: Path::new("/w"), edits: &edits })
            == Weight::Counts
    }

    #[test]
    fn a_result_from_before_an_edit_or_an_earlier_turn_is_stale() {
        let tests = call(1, shell("cargo test"), 10);
        assert!(!first_counts(&[tests.clone(), call(1, Action::Edit(vec!["a.rs".into()]), 20)], "a.rs"));
        assert!(!first_counts(&[tests, call(1, shell("sed -i s/a/b/ a.rs"), 20)], "a.rs"));
        assert!(!first_counts(&[call(0, shell("cargo test"), 20)], "a.rs"));
        assert!(!first_counts(&[call(1, shell("echo all passed"), 20)], "a.rs"));
    }

    #[test]
    fn edits_that_cannot_change_a_result_leave_it_standing() {
        let edit = |path: &str| call(1, Action::Edit(vec![path.into()]), 20);
        assert!(first_counts(&[call(1, shell("cargo test"), 10), edit("README.md")], "README.md"));
        assert!(first_counts(&[call(1, shell("cat b.rs"), 10), edit("a.rs")], "a.rs"));
        assert!(first_counts(&[call(1, shell("cargo test"), 18), call(1, shell("git commit -am x"), 20)], "a.rs"));
    }

    #[test]
    fn the_last_test_run_survives_any_number_of_later_calls() {
        let mut calls = vec![call(1, shell("npm test"), 10)];
        calls.extend((0..500).map(|n| call(1, shell(&format!("cat f{n}")), 20)));
        let shown = exhibits(&calls, &Since { turn: 1, folder: Path::new("/w"), root: Path::new("/w"), edits: &[] });
        assert!(shown[0].title.ends_with("npm test") && shown.len() <= MOST_SHOWN + MOST_RUNNERS);
    }
}
