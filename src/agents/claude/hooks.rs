//! Claude Code's command hooks, and the two events of our mod.

use serde_json::{Value, json};

use super::messages::{self, TASK_NOTIFICATION};
use super::text;
use crate::engine::Activity;
use crate::referee::{Effect, HookCall, HookEvent, HookReply};

/// Longer context reaches the model only as a preview. A block's reason does whole, but is drawn as a fault.
const LONGEST_CONTEXT: usize = 9900;

pub fn read(payload: &Value) -> Result<Option<HookCall>, String> {
    let field = |name: &str| payload[name].as_str().ok_or_else(|| format!("it has no {name}"));
    let event = match field("hook_event_name")? {
        "PreToolUse" => HookEvent::BeforeTool {
            id: field("tool_use_id").ok().map(str::to_owned),
            action: messages::action(field("tool_name")?, &payload["tool_input"]),
        },
        "Stop" => HookEvent::Stop(messages::turn_end(payload)),
        "StopFailure" => HookEvent::Failed(messages::trouble(
            &text(&payload["error"]),
            None,
            text(&payload["last_assistant_message"]),
        )),
        "UserPromptSubmit" if is_generated(payload) => HookEvent::Progress,
        // Where the mod is off, `/goal` is Claude Code's own, and has run by now.
        "UserPromptSubmit" => HookEvent::typed(field("prompt")?, &["/finishline:goal"]),
        "SessionStart" if payload["source"] == "resume" || payload["source"] == "compact" => HookEvent::Restored,
        "SessionEnd" if payload["reason"] == "clear" => HookEvent::Wiped,
        "SessionEnd" => HookEvent::Closed,
        // The agent can schedule prompts, and those must not pass for the user's commands.
        "FinishlineCommand" if !["composer", "bridge", "sdk"].contains(&field("origin")?) => {
            HookEvent::Command("status".to_owned())
        }
        "FinishlineCommand" => HookEvent::Command(text(&payload["args"])),
        "FinishlinePoll" => HookEvent::Poll { is_idle: payload["is_idle"] == true },
        _ => return Ok(None),
    };
    Ok(Some(HookCall {
        session: text(&payload["session_id"]),
        cwd: field("cwd")?.into(),
        transcript: field("transcript_path").ok().filter(|path| !path.is_empty()).map(Into::into),
        model: field("model").ok().map(str::to_owned),
        in_subagent: payload["agent_id"].is_string(),
        in_plan_mode: payload["permission_mode"] == "plan",
        activity: session_cost(payload).map(Activity::SessionCost).into_iter().collect(),
        event,
    }))
}

/// Our mod tells it: in its own events, and to command hooks through the environment.
fn session_cost(payload: &Value) -> Option<f64> {
    payload["cost_usd"].as_f64().or_else(|| std::env::var("FINISHLINE_SESSION_COST").ok()?.parse().ok())
}

/// A notification or a scheduled prompt, which the user did not type.
fn is_generated(prompt: &Value) -> bool {
    let source = prompt["source"].as_str();
    text(&prompt["prompt"]).starts_with(TASK_NOTIFICATION)
        || source.is_some_and(|source| source.contains("wakeup") || source == "system")
}

pub fn write(payload: &Value, reply: &HookReply) -> Option<Value> {
    let event = text(&payload["hook_event_name"]);
    if event.starts_with("Finishline") {
        let prompt = if let Effect::StartTurn(prompt) = &reply.effect { Some(prompt) } else { None };
        let halts = matches!(reply.effect, Effect::Halt(_));
        return Some(json!({"notice": reply.notice, "indicator": reply.indicator, "prompt": prompt, "halts": halts}));
    }
    let mut output = match &reply.effect {
        Effect::Proceed => json!({}),
        Effect::Handled => {
            let quiet = json!({"hookEventName": event, "suppressOriginalPrompt": true});
            return Some(json!({"decision": "block", "reason": reply.notice, "hookSpecificOutput": quiet}));
        }
        Effect::Continue(feedback) if feedback.len() > LONGEST_CONTEXT => {
            json!({"decision": "block", "reason": feedback})
        }
        Effect::StartTurn(context) | Effect::Context(context) | Effect::Continue(context) => {
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}})
        }
        Effect::Deny(reason) => permission("deny", reason),
        Effect::Ask(reason) => permission("ask", reason),
        Effect::Halt(reason) => {
            let mut output = if event == "PreToolUse" { permission("deny", reason) } else { json!({}) };
            (output["continue"], output["stopReason"]) = (json!(false), json!(reason));
            output
        }
    };
    if let Some(notice) = &reply.notice {
        output["systemMessage"] = json!(notice);
    }
    Some(output).filter(|output| *output != json!({}))
}

pub fn permission(decision: &str, reason: &str) -> Value {
    let output =
        json!({"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason});
    json!({"hookSpecificOutput": output})
}
