//! The events of OpenCode's bus, as the plugin passes them on.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;

use crate::engine::{Action, Activity, Tokens, ToolResult, Trouble, TroubleKind, Usage};

const PATCHED: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn activity(event: &Value) -> Vec<Activity> {
    let Value::Object(properties) = &event["properties"] else { return Vec::new() };
    match (text(&event["type"]), properties.get("info"), properties.get("part")) {
        ("message.updated", Some(message), _) => vec![Activity::Usage(usage(message))],
        ("message.part.updated", _, Some(part)) => tool_call(part),
        _ => Vec::new(),
    }
}

/// Of an assistant message or a finished step, each of which is one request.
pub fn usage(request: &Value) -> Usage {
    let count = |kind: &str| request["tokens"].pointer(kind).and_then(Value::as_u64).unwrap_or(0);
    let cache_written = count("/cache/write");
    Usage {
        id: text(&request["id"]).into(),
        model: text(&request["modelID"]).into(),
        tokens: Tokens {
            input: count("/input").saturating_add(cache_written),
            cached: count("/cache/read"),
            output: count("/output").saturating_add(count("/reasoning")),
        },
        cache_written,
        // A model without a price is reported as free.
        cost_usd: request["cost"].as_f64().filter(|cost| *cost > 0.0),
        is_lower_bound: false,
    }
}

fn tool_call(part: &Value) -> Vec<Activity> {
    let (id, state) = (text(&part["callID"]), &part["state"]);
    let call = Activity::Call { id: id.into(), action: action(text(&part["tool"]), &state["input"]) };
    let (output, has_failed) = match text(&state["status"]) {
        "completed" => (&state["output"], false),
        "error" => (&state["error"], true),
        _ => return vec![call],
    };
    let exit = state["metadata"]["exit"].as_i64().and_then(|code| i32::try_from(code).ok());
    // A command that timed out has a null for its exit code.
    let failed = has_failed || state["metadata"].get("exit").is_some_and(|code| code != 0);
    let result = ToolResult { output: text(output).into(), exit, failed, at: time(&state["time"]["end"]) };
    vec![call, Activity::Result { id: id.into(), result }]
}

fn time(milliseconds: &Value) -> Option<Timestamp> {
    Timestamp::from_millisecond(milliseconds.as_i64()?).ok()
}

pub fn action(tool: &str, args: &Value) -> Action {
    match (tool, args["filePath"].as_str().map(PathBuf::from)) {
        ("bash", _) => Action::Shell(text(&args["command"]).into()),
        ("write" | "edit" | "multiedit", Some(path)) => Action::Edit(vec![path]),
        ("apply_patch" | "patch", _) => {
            let named = |line: &str| PATCHED.iter().find_map(|mark| Some(line.strip_prefix(mark)?.trim().into()));
            Action::Edit(text(&args["patchText"]).lines().filter_map(named).collect())
        }
        ("read", Some(path)) => Action::Read(path),
        ("glob" | "grep" | "list", _) => Action::Search(format!("{tool} {args}")),
        ("task" | "todowrite" | "todoread" | "skill" | "plan_exit" | "invalid", _) => Action::Talk(tool.into()),
        _ => Action::Tool { name: tool.into(), input: args.to_string() },
    }
}

/// None where the user or we aborted the turn.
pub fn trouble(error: &Value) -> Option<Trouble> {
    let (name, data) = (text(&error["name"]), &error["data"]);
    let status = data["statusCode"].as_u64().and_then(|status| u16::try_from(status).ok());
    let message = data["message"].as_str().unwrap_or(name);
    let mut trouble = Trouble::from_provider(status, message);
    match name {
        "MessageAbortedError" => return None,
        "ProviderAuthError" => trouble.kind = TroubleKind::Credentials,
        _ if Trouble::from_provider(None, text(&data["responseBody"])).kind == TroubleKind::Credit => {
            trouble.kind = TroubleKind::Credit;
        }
        _ if trouble.kind == TroubleKind::Other && data["isRetryable"] == true => {
            trouble.kind = TroubleKind::Passing { resets: None };
        }
        _ => {}
    }
    Some(trouble)
}

/// OpenCode recovers from this one by compacting the conversation.
pub fn is_overflow(error: &Value) -> bool {
    error["name"] == "ContextOverflowError"
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_edits_every_file_that_it_names() {
        let patch =
            "*** Begin Patch\r\n*** Update File: a b.rs\r\n*** Move to: c.rs\r\n+*** Add File: no\r\n*** End Patch";
        assert_eq!(
            action("apply_patch", &json!({"patchText": patch})),
            Action::Edit(vec!["a b.rs".into(), "c.rs".into()])
        );
    }

    #[test]
    fn a_command_that_timed_out_has_failed() {
        let state =
            json!({"status": "completed", "input": {"command": "make"}, "output": "", "metadata": {"exit": null}});
        let activity = tool_call(&json!({"callID": "a", "tool": "bash", "state": state}));
        assert!(matches!(&activity[1], Activity::Result { result, .. } if result.failed && result.exit.is_none()));
    }
}
