//! Hook payloads and answers.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::driven;
use super::transcript::{self, LastWord};
use crate::engine::{Action, Trouble, TurnEnd};
use crate::referee::{Effect, HookCall, HookEvent, HookReply};

/// How the prompt of `goal.toml` starts. What the user typed follows it after an empty line.
const COMMAND_PROMPT: &str = "Finishline command.";
/// Not Gemini CLI's own event: `bash.sh` sends it.
const BEFORE_SHELL: &str = "BeforeShell";
/// How late an error may reach the session file.
const ERROR_DELAY: Duration = Duration::from_millis(400);

pub fn read(payload: &Value) -> Result<Option<HookCall>, String> {
    let text = |key: &str| payload[key].as_str().ok_or_else(|| format!("the payload has no `{key}`"));
    let transcript = text("transcript_path").ok().filter(|path| !path.is_empty()).map(PathBuf::from);
    let event = match text("hook_event_name")? {
        BEFORE_SHELL => {
            let Some(command) = driven::gated_command()? else { return Ok(None) };
            let event = HookEvent::BeforeTool { id: None, action: Action::Shell(command) };
            return Ok(Some(call("", std::env::current_dir().unwrap_or_default(), None, event)));
        }
        "SessionStart" if payload["source"] == "resume" => HookEvent::Restored,
        "SessionEnd" if payload["reason"] == "clear" => HookEvent::Wiped,
        "SessionEnd" => HookEvent::Closed,
        "BeforeAgent" => prompt(text("prompt")?),
        "BeforeTool" => {
            HookEvent::BeforeTool { id: None, action: transcript::action(text("tool_name")?, &payload["tool_input"]) }
        }
        "AfterAgent" => ending(text("prompt_response")?, transcript.as_deref()),
        _ => return Ok(None),
    };
    Ok(Some(call(text("session_id")?, text("cwd")?.into(), transcript, event)))
}

fn call(session: &str, cwd: PathBuf, transcript: Option<PathBuf>, event: HookEvent) -> HookCall {
    let (session, activity) = (session.to_owned(), Vec::new());
    HookCall { session, cwd, transcript, model: None, in_subagent: false, in_plan_mode: false, activity, event }
}

fn prompt(prompt: &str) -> HookEvent {
    match prompt.strip_prefix(COMMAND_PROMPT) {
        Some(rest) => HookEvent::typed(rest.split_once("\n\n").map_or("/goal", |(_, typed)| typed), &["/goal"]),
        None => HookEvent::typed(prompt, &["/goal"]),
    }
}

/// The hook also fires when a request has failed, and runs all `replies` since the user's prompt together,
/// so that an old signal would be read again. The session file tells how this turn ended.
fn ending(replies: &str, transcript: Option<&Path>) -> HookEvent {
    let start = Instant::now();
    let reply = loop {
        match transcript.and_then(transcript::last_word) {
            Some(LastWord::Reply(last)) if replies.trim_end().ends_with(last.trim()) => break last,
            Some(LastWord::Error(error)) => {
                let digits = error.split_once("\"code\":").and_then(|(_, rest)| rest.trim_start().get(..3));
                return HookEvent::Failed(Trouble::from_provider(digits.and_then(|status| status.parse().ok()), error));
            }
            Some(LastWord::Unanswered) if start.elapsed() < ERROR_DELAY => std::thread::sleep(ERROR_DELAY / 20),
            _ => break replies.into(),
        }
    };
    HookEvent::Stop(TurnEnd { reply, ..TurnEnd::default() })
}

pub fn write(payload: &Value, reply: &HookReply) -> Option<Value> {
    let event = payload["hook_event_name"].as_str().unwrap_or_default();
    let notice = reply.notice.as_deref();
    let mut answer = match &reply.effect {
        Effect::Deny(why) | Effect::Halt(why) | Effect::Ask(why) if event == BEFORE_SHELL => {
            return Some(json!({"refused": why}));
        }
        _ if event == BEFORE_SHELL => return None,
        // The reason is shown. A system message would be shown a second time.
        Effect::Handled => return Some(json!({"decision": "deny", "reason": notice.unwrap_or("Done.")})),
        // At a session's start, context would be put in front of a `-p` prompt and hide its command.
        Effect::StartTurn(text) | Effect::Context(text) if event == "BeforeAgent" => {
            json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
        }
        Effect::Proceed | Effect::StartTurn(_) | Effect::Context(_) => {
            return notice.map(|notice| json!({"systemMessage": notice}));
        }
        Effect::Continue(why) | Effect::Deny(why) => json!({"decision": "deny", "reason": why}),
        Effect::Ask(why) => json!({"decision": "ask", "reason": why, "systemMessage": why}),
        Effect::Halt(why) => json!({"continue": false, "stopReason": why}),
    };
    if let Some(notice) = notice {
        answer["systemMessage"] = notice.into();
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_known_in_its_expanded_form() {
        let file: toml::Table = super::super::install::COMMAND.parse().unwrap();
        let expanded = file["prompt"].as_str().unwrap();
        assert_eq!(prompt(expanded), HookEvent::Command(String::new()));
        assert_eq!(prompt(&format!("{expanded}\n\n/goal a\n\nb $$")), HookEvent::Command("a\n\nb $$".into()));
        assert_eq!(prompt("what is /goal clear?"), HookEvent::Prompt("what is /goal clear?".into()));
    }

    #[test]
    fn a_stop_carries_the_last_reply_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{\"type\":\"gemini\",\"content\":\"Done.\"}\n{\"$set\":{}}\n").unwrap();
        let payload = json!({
            "hook_event_name": "AfterAgent", "session_id": "s", "cwd": "/", "transcript_path": file.path(),
            "prompt_response": "GOAL WAITING: CI\nDone.",
        });
        let stop = HookEvent::Stop(TurnEnd { reply: "Done.".into(), ..TurnEnd::default() });
        assert_eq!(read(&payload).unwrap().unwrap().event, stop);
    }
}
