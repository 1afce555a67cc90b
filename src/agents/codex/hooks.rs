//! Codex's hook payloads and replies. It voids a reply with any key that it does not know, without a word.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::items::{self, string};
use super::latest;
use crate::engine::{Action, Trouble, TurnEnd};
use crate::referee::{Effect, HookCall, HookEvent, HookReply};

pub const COMMAND: &str = "$goal";
/// With its default settings, Codex tries a request this often before it gives up the turn.
const ATTEMPTS: u64 = 6;

pub fn read(payload: &Value) -> Result<Option<HookCall>, String> {
    let required = |key: &str| payload[key].as_str().ok_or_else(|| format!("Codex's hook payload has no `{key}`"));
    let in_subagent = payload["agent_id"].is_string();
    let name = required("hook_event_name")?;
    let event = match name {
        "SessionStart" if matches!(string(&payload["source"]), "resume" | "compact") => Some(HookEvent::Restored),
        "SessionEnd" => Some(HookEvent::Closed),
        "Interrupt" => Some(HookEvent::Interrupted),
        "UserPromptSubmit" if !in_subagent => Some(HookEvent::typed(required("prompt")?, &[COMMAND])),
        "PreToolUse" => Some(declares_done(payload).unwrap_or_else(|| HookEvent::BeforeTool {
            id: payload["tool_use_id"].as_str().map(str::to_owned),
            action: action(payload),
        })),
        "PostModelRequest" if !in_subagent => final_failure(payload).map(HookEvent::Failed),
        "Stop" => {
            Some(HookEvent::Stop(TurnEnd { reply: string(&payload["last_assistant_message"]).into(), pending: vec![] }))
        }
        _ => None,
    };
    let Some(event) = event else { return Ok(None) };
    Ok(Some(HookCall {
        session: required("session_id")?.to_owned(),
        cwd: required("cwd")?.into(),
        transcript: rollout(payload).map(PathBuf::from),
        model: payload["model"].as_str().filter(|_| !in_subagent).map(str::to_owned),
        in_subagent,
        // The payload's `permission_mode` stays "default" in plan mode.
        in_plan_mode: name == "Stop" && turn(payload).is_planning,
        activity: Vec::new(),
        event,
    }))
}

/// The worker's own rollout. A subagent's payload names the subagent's.
fn rollout(payload: &Value) -> Option<&Path> {
    payload["transcript_path"].as_str().filter(|_| payload["agent_id"].is_null()).map(Path::new)
}

fn turn(payload: &Value) -> latest::Turn {
    rollout(payload).map(latest::turn).unwrap_or_default()
}

/// What the call in a `PreToolUse` payload does.
pub fn action(payload: &Value) -> Action {
    let (name, input) = (string(&payload["tool_name"]), &payload["tool_input"]);
    match name {
        "Bash" => Action::Shell(string(&input["command"]).to_owned()),
        "apply_patch" => {
            Action::Edit(items::patched_files(string(&input["command"]), Path::new(string(&payload["cwd"]))))
        }
        _ if name.starts_with("mcp__") => Action::Tool { name: name.to_owned(), input: input.to_string() },
        _ => Action::Talk(name.to_owned()),
    }
}

fn declares_done(payload: &Value) -> Option<HookEvent> {
    let is_declared = payload["tool_name"] == "update_goal" && payload["tool_input"]["status"] == "complete";
    let (objective, offset) = latest::objective(rollout(payload).filter(|_| is_declared)?)?;
    Some(HookEvent::DeclaresDone { objective, offset })
}

/// A failed request after which Codex gives up the turn. No `Stop` follows it.
fn final_failure(payload: &Value) -> Option<Trouble> {
    let message =
        payload["error"].as_str().filter(|_| payload["status"] == "failed" && payload["kind"] == "sampling")?;
    // Codex passes on the body of a 400 as it is.
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let is_never_retried =
        message.starts_with('{') || says(&["usage limit", "Quota exceeded", "exceeded retry limit", "at capacity"]);
    // A lost connection is tried again without end.
    let is_last_try = payload["attempt_number"].as_u64() == Some(ATTEMPTS) && says(&["status", "high demand"]);
    (is_never_retried || is_last_try).then(|| Trouble::from_provider(None, message))
}

pub fn denial(reason: &str) -> Value {
    let decision =
        json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
    json!({"hookSpecificOutput": decision})
}

pub fn write(payload: &Value, reply: &HookReply) -> Option<Value> {
    let name = string(&payload["hook_event_name"]);
    let context = |text: &str| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}});
    let notice = reply.notice.as_deref();
    let mut output = match &reply.effect {
        // Refusing a prompt that was typed during a turn would end that turn with no `Stop`, so with no round.
        Effect::Handled if name == "UserPromptSubmit" && turn(payload).has_begun => {
            context(&format!("The user's {COMMAND} command has been carried out and needs no reply:\n{}", notice?))
        }
        Effect::Handled if name == "UserPromptSubmit" => return Some(json!({"continue": false, "stopReason": notice})),
        Effect::StartTurn(text) | Effect::Context(text) => context(text),
        Effect::Continue(feedback) => json!({"decision": "block", "reason": feedback}),
        // Codex lets a call run when a hook answers "ask".
        Effect::Deny(reason) | Effect::Ask(reason) | Effect::Halt(reason) if name == "PreToolUse" => denial(reason),
        _ => return notice.map(|notice| json!({"systemMessage": notice})),
    };
    if let Some(notice) = notice {
        output["systemMessage"] = notice.into();
    }
    Some(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::TroubleKind;

    fn event(name: &str, mut payload: Value) -> Option<HookEvent> {
        for (key, value) in [("hook_event_name", name), ("session_id", "s"), ("cwd", "/w")] {
            payload[key] = value.into();
        }
        read(&payload).unwrap().map(|call| call.event)
    }

    #[test]
    fn only_the_user_gives_commands() {
        assert_eq!(
            event("UserPromptSubmit", json!({"prompt": "$goal clear"})),
            Some(HookEvent::Command("clear".into()))
        );
        assert_eq!(event("UserPromptSubmit", json!({"prompt": "$goal clear", "agent_id": "a"})), None);
        assert_eq!(event("UserPromptSubmit", json!({"prompt": "$goals"})), Some(HookEvent::Prompt("$goals".into())));
    }

    #[test]
    fn a_failure_that_codex_will_retry_does_not_end_the_goal() {
        let failed = |attempt: u64| {
            let error = "unexpected status 401 Unauthorized";
            event(
                "PostModelRequest",
                json!({"kind": "sampling", "status": "failed", "error": error, "attempt_number": attempt}),
            )
        };
        assert_eq!(failed(1), None);
        assert!(matches!(failed(ATTEMPTS), Some(HookEvent::Failed(Trouble { kind: TroubleKind::Credentials, .. }))));
    }

    #[test]
    fn a_payload_without_a_session_is_an_error() {
        assert!(read(&json!({"hook_event_name": "Stop"})).unwrap_err().contains("session_id"));
    }
}
