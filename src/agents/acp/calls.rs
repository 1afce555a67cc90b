//! Tool calls, which ACP reports in pieces.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentBlock, ToolCall, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use serde_json::Value;

use crate::engine::{Action, Activity, ToolResult};
use crate::process::Capture;

struct OpenCall {
    call: ToolCall,
    is_announced: bool,
    /// Codex's adapter tells output and exit code in `_meta` alone.
    streamed: Capture,
    exit: Option<i64>,
}

#[derive(Default)]
pub struct Calls {
    open: HashMap<String, OpenCall>,
}

impl Calls {
    /// What a call that asks for permission would do.
    pub fn asking(&mut self, update: ToolCallUpdate) -> Action {
        action(&self.merge(update).call)
    }

    pub fn update(&mut self, update: ToolCallUpdate) -> Vec<Activity> {
        let id = update.tool_call_id.to_string();
        let open = self.merge(update);
        let mut activity = Vec::new();
        // A pending call's input may not be complete yet.
        if open.call.status != ToolCallStatus::Pending && !std::mem::replace(&mut open.is_announced, true) {
            activity.push(Activity::Call { id: id.clone(), action: action(&open.call) });
        }
        if matches!(open.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            let result = result(open);
            self.open.remove(&id);
            activity.push(Activity::Result { id, result });
        }
        activity
    }

    fn merge(&mut self, update: ToolCallUpdate) -> &mut OpenCall {
        let open = self.open.entry(update.tool_call_id.to_string()).or_insert_with(|| OpenCall {
            call: ToolCall::new(update.tool_call_id, ""),
            is_announced: false,
            streamed: Capture::default(),
            exit: None,
        });
        open.call.update(update.fields);
        let meta = Value::from(update.meta.unwrap_or_default());
        open.streamed.push(meta["terminal_output_delta"]["data"].as_str().unwrap_or_default().as_bytes());
        open.exit = meta["terminal_exit"]["exit_code"].as_i64().or(open.exit);
        open
    }
}

fn action(call: &ToolCall) -> Action {
    let input = call.raw_input.as_ref().unwrap_or(&Value::Null);
    let diffs = call.content.iter().filter_map(|content| match content {
        ToolCallContent::Diff(diff) => Some(diff.path.clone()),
        _ => None,
    });
    let mut paths: Vec<PathBuf> = call.locations.iter().map(|place| place.path.clone()).chain(diffs).collect();
    paths.sort();
    paths.dedup();
    match call.kind {
        ToolKind::Execute => Action::Shell(command_line(&input["command"]).unwrap_or_else(|| call.title.clone())),
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move if !paths.is_empty() => Action::Edit(paths),
        ToolKind::Read if paths.len() == 1 => Action::Read(paths.remove(0)),
        ToolKind::Search => Action::Search(call.title.clone()),
        ToolKind::Think | ToolKind::SwitchMode => Action::Talk(call.title.clone()),
        _ => Action::Tool {
            name: call.title.clone(),
            input: call.raw_input.as_ref().map(Value::to_string).unwrap_or_default(),
        },
    }
}

fn command_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(str::to_owned) };
    match words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        ref words => shlex::try_join(words.iter().copied()).ok(),
    }
}

fn result(open: &OpenCall) -> ToolResult {
    let raw = open.call.raw_output.as_ref().unwrap_or(&Value::Null);
    let shown = open.call.content.iter().filter_map(|content| match content {
        ToolCallContent::Content(content) => text_of(&content.content),
        _ => None,
    });
    let outputs = [open.streamed.text(), raw.as_str().unwrap_or_default().into(), shown.collect::<Vec<_>>().join("\n")];
    let output = outputs.into_iter().find(|output| !output.is_empty());
    let output = output.unwrap_or_else(|| if raw.is_object() { raw.to_string() } else { String::new() });
    let has_failed = open.call.status == ToolCallStatus::Failed;
    // Claude's adapter puts the code in front of a failed command's output.
    let in_words = || output.strip_prefix("Exit code ").filter(|_| has_failed)?.lines().next()?.parse().ok();
    let in_fields = ["/metadata/exit", "/exit_code", "/exitCode"].iter().find_map(|at| raw.pointer(at)?.as_i64());
    let exit = open.exit.or(in_fields).or_else(in_words).and_then(|code| i32::try_from(code).ok());
    ToolResult { failed: has_failed || exit.is_some_and(|code| code != 0), output, exit, at: None }
}

pub fn text_of(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(text) => Some(&text.text),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_adapters_way_to_tell_an_exit_code_is_read() {
        let endings = [
            json!({"status": "failed", "rawOutput": "Exit code 3\nboom"}),
            json!({"status": "completed", "rawOutput": {"output": "boom", "metadata": {"exit": 3}}}),
            json!({"status": "failed", "_meta": {"terminal_output_delta": {"data": "boom"}, "terminal_exit": {"exit_code": 3}}}),
        ];
        for ending in endings {
            let mut calls = Calls::default();
            let pieces =
                [json!({"kind": "execute"}), json!({"rawInput": {"command": ["bash", "-lc", "make"]}}), ending];
            let activity: Vec<_> = pieces
                .into_iter()
                .flat_map(|mut piece| {
                    piece["toolCallId"] = "a".into();
                    calls.update(serde_json::from_value(piece).unwrap())
                })
                .collect();
            let [Activity::Call { action, .. }, Activity::Result { result, .. }] = &activity[..] else {
                panic!("{activity:?}")
            };
            assert_eq!(*action, Action::Shell("make".into()));
            assert!(result.exit == Some(3) && result.failed && result.output.contains("boom"), "{result:?}");
        }
    }
}
