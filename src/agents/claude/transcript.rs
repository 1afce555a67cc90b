//! Claude Code's session files.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::messages::{self, TASK_NOTIFICATION};
use crate::engine::Activity;

#[derive(Deserialize)]
struct Kind<'a> {
    #[serde(rename = "type")]
    name: &'a str,
}

pub fn is_claudes(start: &[u8]) -> bool {
    let is_its_row = |row: Value| {
        let is_message = (row["type"] == "assistant" || row["type"] == "user") && row["message"].is_object();
        is_message || (row["type"].is_string() && row["sessionId"].is_string())
    };
    let mut lines = start.trim_prefix("\u{feff}".as_bytes()).split(|byte| *byte == b'\n');
    lines.any(|line| serde_json::from_slice(line).is_ok_and(is_its_row))
}

pub fn read_line(line: &[u8], activity: &mut Vec<Activity>) {
    // Most bytes are in bookkeeping rows, which are not worth building values for.
    let Ok(Kind { name: kind @ ("assistant" | "user" | "queue-operation") }) = serde_json::from_slice(line) else {
        return;
    };
    let Ok(row) = serde_json::from_slice::<Value>(line) else { return };
    match kind {
        "assistant" => messages::read_assistant(&row, activity),
        "user" => {
            messages::read_results(&row, activity);
            activity.extend(typed(&row));
        }
        _ if row["operation"] == "enqueue" => activity.extend(row["content"].as_str().and_then(queued)),
        _ => activity.push(Activity::UserWaiting(false)),
    }
}

fn typed(row: &Value) -> Option<Activity> {
    let said = messages::content_text(&row["message"]["content"]);
    if said.starts_with("[Request interrupted by user") {
        return row["timestamp"].as_str()?.parse().ok().map(Activity::Interrupted);
    }
    let is_generated =
        ["isMeta", "isCompactSummary", "isSidechain"].iter().any(|flag| row[flag] == true) || said.starts_with('<');
    (!is_generated && !said.is_empty()).then_some(Activity::UserMessage(said))
}

fn queued(content: &str) -> Option<Activity> {
    match content.strip_prefix(TASK_NOTIFICATION) {
        Some(notification) => {
            Some(Activity::TaskEnded(notification.split_once("<task-id>")?.1.split_once('<')?.0.to_owned()))
        }
        // A queued command starts no turn, so the goal would be left with nobody to referee it.
        None => (!content.starts_with(['/', '!'])).then_some(Activity::UserWaiting(true)),
    }
}

pub fn of_subagents(transcript: &Path) -> Vec<PathBuf> {
    let folder = transcript.with_extension("").join("subagents");
    if !folder.is_dir() {
        return Vec::new();
    }
    let files =
        ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten().map(ignore::DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|kind| kind == "jsonl")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(row: Value) -> Vec<Activity> {
        let mut activity = Vec::new();
        read_line(row.to_string().as_bytes(), &mut activity);
        activity
    }

    #[test]
    fn a_failed_command_gives_its_exit_code() {
        let block =
            json!({"type": "tool_result", "tool_use_id": "t", "is_error": true, "content": "Exit code 101\nboom"});
        let [Activity::Result { result, .. }] = &read(json!({"type": "user", "message": {"content": [block]}}))[..]
        else {
            panic!()
        };
        assert_eq!((result.exit, result.output.as_str()), (Some(101), "boom"));
    }

    #[test]
    fn words_in_tool_output_and_bookkeeping_are_not_the_users() {
        let block = json!({"type": "tool_result", "tool_use_id": "t", "content": "[Request interrupted by user]"});
        assert!(matches!(
            read(json!({"type": "user", "message": {"content": [block]}}))[..],
            [Activity::Result { .. }]
        ));
        assert_eq!(read(json!({"type": "user", "isMeta": true, "message": {"content": "stop"}})), []);
        assert_eq!(read(json!({"type": "api-request-blob", "message": {"usage": {"input_tokens": 5}}})), []);
    }
}
