//! `goal hook`. Whatever goes wrong here, the agent goes on and the user is told.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use super::office_with;
use crate::agents::{self, Agent};
use crate::referee::{Effect, Error, HookCall, HookEvent, HookReply, INERT, Passage, Referee, live};
use crate::store::{Folders, Store};
use crate::text;
use crate::ui::Stream;

/// `args` is `AGENT`, or `AGENT --gate GOAL` in a driven run.
pub fn answer(args: &[String]) {
    let Some(agent) = args.first().and_then(|name| agents::named(name)) else {
        return Stream::Err.say("goal: `goal hook` needs the name of an agent; run `goal install` again");
    };
    let gate = args.get(2).filter(|_| args[1] == "--gate");
    let mut input = Vec::new();
    let _ = std::io::stdin().read_to_end(&mut input);
    if gate.is_none() && std::env::var_os(INERT).is_some() {
        return;
    }
    let (payload, reply) = match serde_json::from_str(&as_unicode(&input)) {
        Err(error) => (Value::Null, failure(&format!("its input is unreadable ({error})"), None)),
        Ok(payload) => {
            let reply = catch_unwind(AssertUnwindSafe(|| reply_to(agent, &payload, gate)));
            (payload, reply.unwrap_or_else(|_| failure("it crashed, which is a bug", None)))
        }
    };
    if let Some(output) = agent.write_hook(&payload, &reply) {
        Stream::Out.json(&output);
    }
}

fn reply_to(agent: &dyn Agent, payload: &Value, gate: Option<&String>) -> HookReply {
    let call = match agent.read_hook(payload) {
        Ok(Some(call)) => call,
        Ok(None) => return HookReply::default(),
        Err(cause) => return failure(&format!("its input is unreadable ({cause})"), None),
    };
    let reply = || {
        let folders = Folders::of_user()?;
        match gate {
            Some(goal) => guard_driven_call(&folders, agent, goal, &call),
            None if live::concerns_us(&folders, agent, &call) => {
                live::answer(&office_with(Store::open(&folders)?), agent, &call)
            }
            None => Ok(HookReply::default()),
        }
    };
    reply().unwrap_or_else(|error| match gate {
        // Nobody watches a driven run, so a call that could not be looked at does not run.
        Some(_) => HookReply::new(Effect::Deny(error.to_string())),
        None => failure(&error.to_string(), Some(&call)),
    })
}

fn guard_driven_call(folders: &Folders, agent: &dyn Agent, goal: &str, call: &HookCall) -> Result<HookReply, Error> {
    let HookEvent::BeforeTool { action, .. } = &call.event else { return Ok(HookReply::default()) };
    let office = office_with(Store::open(folders)?);
    let referee = Referee::new(&office, goal, agent);
    Ok(HookReply::new(match referee.passage(&referee.record()?, action, &call.cwd, false)? {
        Passage::Open => Effect::Proceed,
        Passage::Ask(reason) | Passage::Deny(reason) => Effect::Deny(reason),
    }))
}

fn failure(cause: &str, call: Option<&HookCall>) -> HookReply {
    // A command that failed must not reach the model as a prompt.
    let is_command = call.is_some_and(|call| matches!(call.event, HookEvent::Command(_)));
    let notice =
        format!("The Finishline hook failed, so no goal is enforced: {}. Run: goal doctor", text::one_line(cause, 500));
    HookReply::new(if is_command { Effect::Handled } else { Effect::Proceed }).with_notice(notice)
}

/// Agents cut strings in the middle of a character, which leaves bytes and escapes that are no Unicode.
fn as_unicode(input: &[u8]) -> String {
    let mut json = text::decode(input);
    let half = |json: &str, at: usize| {
        let unit = json.get(at..at + 6)?.strip_prefix("\\u").and_then(|hex| u16::from_str_radix(hex, 16).ok())?;
        (0xd800..0xe000).contains(&unit).then_some(unit < 0xdc00)
    };
    let mut next = 0;
    while let Some(at) = json.as_bytes().get(next..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|at| at + next) {
        next = at + 2;
        match half(&json, at) {
            Some(true) if half(&json, at + 6) == Some(false) => next = at + 12,
            Some(_) => json.replace_range(at..at + 6, "\\ufffd"),
            None => {}
        }
    }
    json
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_character_does_not_void_a_payload() {
        let text: String =
            serde_json::from_str(&super::as_unicode(b"\"\\ud83d \\ud83d\\ude00 \\\\ud83d \xff\"")).unwrap();
        assert_eq!(text, "\u{fffd} 😀 \\ud83d \u{fffd}");
    }
}
