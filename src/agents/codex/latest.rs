//! What a hook is not told, read from the end of the session's rollout.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

/// The size of the first look back. Each further one is twice as large, up to `LARGEST_STEP`.
const FIRST_STEP: u64 = 16 * 1024;
const LARGEST_STEP: u64 = 1024 * 1024;
/// Hooks ask about the turn in sessions without a goal too, so that search gives up early.
const TURN_REACH: u64 = 2 * 1024 * 1024;
/// A line's type is within this many bytes of its start.
const LINE_HEAD: usize = 160;

/// The turn that is under way.
#[derive(Debug, Default, PartialEq)]
pub struct Turn {
    pub is_planning: bool,
    /// The model has been asked already, so a prompt now is one that was typed during the turn.
    pub has_begun: bool,
}

pub fn turn(rollout: &Path) -> Turn {
    let mut turn = Turn::default();
    search(rollout, TURN_REACH, &mut |line| {
        turn.has_begun |= has_type(line, "token_usage_record");
        let started = payload(line, "task_started")?;
        turn.is_planning = started["collaboration_mode_kind"] == "plan";
        Some(())
    });
    turn
}

/// The sandbox of the latest turn, as `codex sandbox` takes it.
pub fn permission_profile(rollout: &Path) -> Option<Value> {
    search(rollout, u64::MAX, &mut |line| payload(line, "turn_context"))?.0.get("permission_profile").cloned()
}

/// The provider that the session's requests go to.
pub fn provider(rollout: &Path) -> Option<String> {
    let mut named = |line: &[u8]| {
        let applied =
            payload(line, "thread_settings_applied").map(|event| event["thread_settings"]["model_provider_id"].clone());
        applied.or_else(|| Some(payload(line, "session_meta")?["model_provider"].clone()))?.as_str().map(str::to_owned)
    };
    search(rollout, u64::MAX, &mut named).map(|(provider, _)| provider)
}

/// The objective of Codex's own goal, if the user set it and has not paused it, and where in the file they did.
pub fn objective(rollout: &Path) -> Option<(String, u64)> {
    // What the worker does to the goal is part of a turn. It must not choose the commands that we run.
    let by_user = |update: &Value| update["turnId"].is_null();
    let (update, offset) = search(rollout, u64::MAX, &mut |line| payload(line, "thread_goal_updated").filter(by_user))?;
    update["goal"]["objective"]
        .as_str()
        .filter(|_| update["goal"]["status"] == "active")
        .map(|text| (text.to_owned(), offset))
}

/// Inside a string the quotes would be escaped, so no message or output can pass for a record.
fn has_type(line: &[u8], kind: &str) -> bool {
    memmem::find(&line[..line.len().min(LINE_HEAD)], format!(r#""type":"{kind}""#).as_bytes()).is_some()
}

fn payload(line: &[u8], kind: &str) -> Option<Value> {
    has_type(line, kind).then(|| serde_json::from_slice::<Value>(line).ok()?.get_mut("payload").map(Value::take))?
}

/// Offers lines to `take`, last first, until it gives a value; that comes with the offset of its line.
/// A line longer than `LARGEST_STEP` may be passed over.
fn search<T>(path: &Path, reach: u64, take: &mut dyn FnMut(&[u8]) -> Option<T>) -> Option<(T, u64)> {
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let (mut end, mut step) = (length, FIRST_STEP);
    while end > 0 && length - end < reach {
        let start = end.saturating_sub(step);
        let mut bytes = vec![0; usize::try_from(end - start).ok()?];
        file.read_exact_at(&mut bytes, start).ok()?;
        let mut rest = bytes.len();
        for newline in memchr::memrchr_iter(b'\n', &bytes) {
            if let Some(found) = take(&bytes[newline + 1..rest]) {
                return Some((found, start + newline as u64 + 1));
            }
            rest = newline;
        }
        if start == 0 {
            return take(&bytes[..rest]).map(|found| (found, 0));
        }
        end = if rest == bytes.len() && step == LARGEST_STEP { start } else { start + rest as u64 };
        step = (step * 2).min(LARGEST_STEP);
    }
    None
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn file(lines: &[String]) -> tempfile::NamedTempFile {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
        file
    }

    #[test]
    fn a_record_is_found_behind_a_huge_line_that_quotes_another() {
        let context = |sandbox| format!(r#"{{"type":"turn_context","payload":{{"permission_profile":"{sandbox}"}}}}"#);
        let quoted = Value::from(context("forged") + &"x".repeat(3_000_000)).to_string();
        let rollout = file(&[context("old"), context("new"), quoted]);
        assert_eq!(permission_profile(rollout.path()), Some("new".into()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_line_is_offered_whole_and_once(lengths in prop::collection::vec(1..40_000usize, 0..8)) {
            let rollout = file(&lengths.iter().map(|length| "x".repeat(*length)).collect::<Vec<_>>());
            let mut offered = Vec::new();
            search::<()>(rollout.path(), u64::MAX, &mut |line| {
                offered.extend(Some(line.len()).filter(|length| *length > 0));
                None
            });
            offered.reverse();
            prop_assert_eq!(offered, lengths);
        }
    }
}
