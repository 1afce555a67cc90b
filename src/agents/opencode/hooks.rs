//! What the plugin sends, and what it is told to do.

use serde_json::{Value, json};

use super::events::{self, text};
use crate::engine::{Activity, TurnEnd};
use crate::referee::{Effect, HookCall, HookEvent, HookReply};

pub fn read(payload: &Value) -> Result<Option<HookCall>, String> {
    let field = |key: &str| payload[key].as_str().ok_or_else(|| format!("the payload has no `{key}`"));
    let event = match field("event")? {
        "command" => HookEvent::Command(field("text")?.trim().into()),
        "prompt" => HookEvent::Prompt(spoken(&payload["parts"])),
        "tool" => HookEvent::BeforeTool {
            id: field("callID").ok().map(str::to_owned),
            action: events::action(field("tool")?, &payload["args"]),
        },
        "progress" => HookEvent::Progress,
        "idle" => ending(&payload["last"], &payload["error"]),
        "poll" => HookEvent::Poll { is_idle: payload["idle"] == true },
        "compacted" => HookEvent::Restored,
        "closed" => HookEvent::Closed,
        "deleted" => HookEvent::Wiped,
        _ => return Ok(None),
    };
    let seen = payload["seen"].as_array().into_iter().flatten().flat_map(events::activity);
    // A command is read before OpenCode has chosen the model that will work on it.
    let model = if matches!(event, HookEvent::Command(_)) { &Value::Null } else { &payload["model"] };
    // A session goes idle only once it has answered every message.
    let user_waits = if matches!(event, HookEvent::Stop(_)) { Some(false) } else { payload["waiting"].as_bool() };
    Ok(Some(HookCall {
        session: field("session")?.into(),
        cwd: field("cwd")?.into(),
        transcript: None,
        model: model["providerID"].as_str().map(|provider| format!("{provider}/{}", text(&model["modelID"]))),
        in_subagent: payload["child"] == true,
        in_plan_mode: payload["agent"] == "plan",
        activity: seen.chain(user_waits.map(Activity::UserWaiting)).collect(),
        event,
    }))
}

/// A message's own words, without the files and reminders that OpenCode adds.
fn spoken(parts: &Value) -> String {
    let parts = parts.as_array().into_iter().flatten();
    let texts = parts.filter(|part| part["type"] == "text" && part["synthetic"] != true);
    texts.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n\n")
}

/// A session goes idle however its turn ended. Its last message and the last error tell how.
fn ending(last: &Value, error: &Value) -> HookEvent {
    let error = Some(error).filter(|error| !events::is_overflow(error)).into_iter().chain([&last["info"]["error"]]);
    match (error.into_iter().find(|error| error.is_object()), last["info"]["finish"].as_str()) {
        (Some(error), _) => events::trouble(error).map_or(HookEvent::Interrupted, HookEvent::Failed),
        // Esc before the model answered, or the user rejected a tool call.
        (None, None | Some("tool-calls")) => HookEvent::Interrupted,
        (None, Some(_)) => HookEvent::Stop(TurnEnd { reply: spoken(&last["parts"]), ..TurnEnd::default() }),
    }
}

pub fn write(reply: &HookReply) -> Value {
    let (effect, text) = match &reply.effect {
        Effect::Proceed => (None, None),
        Effect::Handled => (Some("handled"), None),
        Effect::StartTurn(text) | Effect::Continue(text) => (Some("prompt"), Some(text)),
        Effect::Context(text) => (Some("context"), Some(text)),
        Effect::Deny(text) | Effect::Ask(text) => (Some("deny"), Some(text)),
        Effect::Halt(text) => (Some("halt"), Some(text)),
    };
    json!({"effect": effect, "text": text, "notice": reply.notice, "indicator": reply.indicator})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_reply_is_a_stop() {
        let last = |finish: &str| json!({"info": {"finish": finish}, "parts": [{"type": "text", "text": "Done."}]});
        let error = |name: &str| json!({"name": name, "data": {}});
        let stop = HookEvent::Stop(TurnEnd { reply: "Done.".into(), ..TurnEnd::default() });
        assert_eq!(ending(&last("stop"), &Value::Null), stop);
        assert_eq!(ending(&last("stop"), &error("ContextOverflowError")), stop);
        assert_eq!(ending(&last("stop"), &error("MessageAbortedError")), HookEvent::Interrupted);
        assert_eq!(ending(&last("tool-calls"), &Value::Null), HookEvent::Interrupted);
        assert!(matches!(ending(&last("stop"), &error("APIError")), HookEvent::Failed(_)));
    }
}
