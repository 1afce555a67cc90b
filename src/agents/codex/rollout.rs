//! Reads Codex's session files, which it calls rollouts, as written from version 0.47 on.
//!
//! Each version adds a better record of the same facts and keeps the old one, so the memo notes what is counted.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::items::{self, string, text};
use crate::engine::{Action, Activity, Tokens, ToolResult};

/// Calls that were interrupted never get a result, so the oldest are forgotten.
const REMEMBERED_CALLS: usize = 32;
/// The ids in a file's first line come before its long instructions.
const HEAD: u64 = 1024;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memo {
    model: String,
    /// The file has a record for each request, which makes its running totals redundant.
    has_records: bool,
    /// The last running total. It is repeated whenever the rate limits change.
    total: Tokens,
    /// The prompts of a subagent come from the worker, not from the user.
    is_subagent: bool,
    /// Calls that have no result yet.
    open: Vec<Open>,
}

#[derive(Serialize, Deserialize)]
struct Open {
    id: String,
    /// For a command that outlived its call, the terminal that it runs in.
    terminal: Option<u64>,
    /// This call only listens to that terminal.
    is_poll: bool,
}

pub fn is_rollout(start: &[u8]) -> bool {
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    memmem::find(first_line, b"\"session_meta\"").is_some() && memmem::find(first_line, b"\"payload\"").is_some()
}

pub fn read_line(line: &[u8], saved: &mut String, activity: &mut Vec<Activity>) {
    let Ok(row) = serde_json::from_slice::<Value>(line) else { return };
    let mut memo: Memo = serde_json::from_str(saved).unwrap_or_default();
    let (payload, at) = (&row["payload"], string(&row["timestamp"]).parse().ok());
    match string(&row["type"]) {
        "session_meta" => memo.is_subagent |= payload["source"].get("subagent").is_some(),
        "turn_context" => memo.model = string(&payload["model"]).to_owned(),
        "token_usage_record" => {
            memo.has_records = true;
            let model = payload["model"].as_str().unwrap_or(&memo.model);
            activity.push(Activity::Usage(items::usage(string(&payload["response_id"]), model, &payload["usage"])));
        }
        "event_msg" => memo.read_event(payload, at, activity),
        "response_item" => memo.read_exchange(payload, at, activity),
        _ => return,
    }
    *saved = serde_json::to_string(&memo).unwrap_or_default();
}

impl Memo {
    fn read_event(&mut self, event: &Value, at: Option<Timestamp>, activity: &mut Vec<Activity>) {
        let item = &event["item"];
        let (id, action, result) = match string(&event["type"]) {
            "token_count" => return activity.extend(self.read_total(&event["info"])),
            "turn_aborted" if event["reason"] == "interrupted" && !self.is_subagent => {
                return activity.extend(at.map(Activity::Interrupted));
            }
            "user_message" => return activity.extend(self.said(Activity::UserMessage, &event["message"])),
            "agent_message" => return activity.extend(self.said(Activity::Reply, &event["message"])),
            "item_completed" if items::is(item, "user_message") => {
                return activity.extend(self.said(Activity::UserMessage, &item["content"]));
            }
            "item_completed" if items::is(item, "agent_message") => {
                return activity.extend(self.said(Activity::Reply, &item["content"]));
            }
            "item_completed" => {
                let Some(action) = items::action(item) else { return };
                (&item["id"], action, items::result(item, at))
            }
            "exec_command_end" => {
                (&event["call_id"], Action::Shell(items::command_line(&event["command"])), items::result(event, at))
            }
            "patch_apply_end" => {
                (&event["call_id"], Action::Edit(items::changed_files(&event["changes"])), items::result(event, at))
            }
            "mcp_tool_call_end" => {
                let (answer, error) = (&event["result"]["Ok"], &event["result"]["Err"]);
                let output = text(answer.get("content").unwrap_or(error));
                let failed = answer.is_null() || answer["isError"] == true;
                (
                    &event["call_id"],
                    items::mcp_call(&event["invocation"]),
                    ToolResult { output, exit: None, failed, at },
                )
            }
            _ => return,
        };
        self.open.retain(|call| call.id != string(id));
        activity.extend(items::finished(string(id), action, result));
    }

    fn said(&self, by: fn(String) -> Activity, content: &Value) -> Option<Activity> {
        Some(text(content)).filter(|text| !text.is_empty() && !self.is_subagent).map(by)
    }

    fn read_total(&mut self, info: &Value) -> Option<Activity> {
        let total = items::usage("", "", &info["total_token_usage"]).tokens;
        let is_new = total != Tokens::default() && std::mem::replace(&mut self.total, total) != total;
        (is_new && !self.has_records).then(|| Activity::Usage(items::usage("", &self.model, &info["last_token_usage"])))
    }

    /// What went to and from the model. Older files have no other record of a tool call.
    fn read_exchange(&mut self, item: &Value, at: Option<Timestamp>, activity: &mut Vec<Activity>) {
        let id = string(&item["call_id"]);
        match string(&item["type"]) {
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                let raw = string(item.get("arguments").unwrap_or(&item["input"]));
                let input = serde_json::from_str(raw).unwrap_or_else(|_| item["action"].clone());
                let name = item["name"].as_str().unwrap_or("shell");
                let action = requested(name, raw, &input);
                let is_poll = name == "write_stdin";
                if action.is_some() || is_poll {
                    self.open.drain(..self.open.len().saturating_sub(REMEMBERED_CALLS));
                    self.open.push(Open { id: id.to_owned(), terminal: input["session_id"].as_u64(), is_poll });
                }
                activity.extend(action.map(|action| Activity::Call { id: id.to_owned(), action }));
            }
            "function_call_output" | "custom_tool_call_output" => {
                activity.extend(self.read_output(id, &text(&item["output"]), at));
            }
            _ => {}
        }
    }

    fn read_output(&mut self, id: &str, printed: &str, at: Option<Timestamp>) -> Option<Activity> {
        let mut call = self.open.remove(self.open.iter().position(|call| call.id == id)?);
        let (header, body) = printed.split_once("\nOutput:\n").unwrap_or(("", printed));
        let stated = |label: &str| header.lines().find_map(|line| line.strip_prefix(label));
        if let Some(terminal) = stated("Process running with session ID ") {
            self.open.extend((!call.is_poll).then(|| Open { terminal: terminal.parse().ok(), ..call }));
            return None;
        }
        if call.is_poll {
            call = self.open.remove(self.open.iter().position(|open| !open.is_poll && open.terminal == call.terminal)?);
        }
        let wrapped: Value = serde_json::from_str(printed).unwrap_or_default();
        let exit = stated("Process exited with code ").or(stated("Exit code: ")).and_then(|code| code.parse().ok());
        let exit = exit.or(wrapped["metadata"]["exit_code"].as_i64().and_then(|code| code.try_into().ok()));
        let output = wrapped["output"].as_str().unwrap_or(body).to_owned();
        // With no exit code, the call was refused or broken off.
        Some(Activity::Result { id: call.id, result: ToolResult { output, exit, failed: exit != Some(0), at } })
    }
}

/// A call of `exec` is not among these: its JavaScript can print anything, and the tools that it calls are recorded.
fn requested(name: &str, raw: &str, input: &Value) -> Option<Action> {
    match (name, input.get("cmd").unwrap_or(&input["command"])) {
        ("exec_command" | "shell_command", Value::String(line)) => Some(Action::Shell(line.clone())),
        ("shell" | "container.exec", words) => Some(Action::Shell(items::command_line(words))),
        ("apply_patch", _) => {
            let patch = input["patch"].as_str().or(input["input"].as_str()).unwrap_or(raw);
            Some(Action::Edit(items::patched_files(patch, Path::new(""))))
        }
        _ => None,
    }
}

/// The rollouts of this session's subagents. They lie in `sessions/YEAR/MONTH/DAY`, where later paths sort later.
pub fn subagents(rollout: &Path) -> Vec<PathBuf> {
    const ID_LENGTH: usize = 36;
    let name = rollout.file_stem().unwrap_or_default().as_encoded_bytes();
    let (Some(sessions), Some(id)) = (rollout.ancestors().nth(4), name.last_chunk::<ID_LENGTH>()) else {
        return Vec::new();
    };
    if !sessions.ends_with("sessions") {
        return Vec::new();
    }
    let mut later = vec![sessions.to_owned()];
    for depth in (0..4).rev() {
        let own = rollout.ancestors().nth(depth).unwrap_or(rollout);
        let entries = later.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        later = entries.map(|entry| entry.path()).filter(|path| path.as_path() >= own).collect();
    }
    later.retain(|path| {
        let mut head = Vec::new();
        let is_read =
            path != rollout && File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head)).is_ok();
        // A fork names the session too, but has no parent.
        is_read && memmem::find(&head, id).is_some() && memmem::find(&head, b"\"parent_thread_id\":\"").is_some()
    });
    later.sort();
    later
}

#[cfg(test)]
mod tests;
