//! Claude Code as one long-lived stream-json process.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{hooks, items, messages, text};
use crate::agents::setup::STOP_TIMEOUT_SECONDS;
use crate::driver::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Activity, Tokens, Trouble, TroubleKind, TurnEnd, Usage};
use crate::process::{Heard, Peer};
use crate::referee::{INERT, Session};

/// One retry may refresh an expired login. Claude Code itself would go on for minutes.
const RETRIES_ON_BAD_CREDENTIALS: u64 = 2;

pub struct StreamJson {
    peer: Peer,
    folder: PathBuf,
    args: Vec<String>,
    is_resuming: bool,
    /// The prompt that waits for the answer to `initialize`; None once that has come.
    held: Option<Option<String>>,
    events: VecDeque<AgentEvent>,
    /// The tool input of each open permission request, which an approval must repeat.
    inputs: HashMap<String, Value>,
    /// The message that the worker and each subagent is receiving.
    streaming: HashMap<String, Usage>,
    session: Session,
    permission_mode: String,
    end: TurnEnd,
    error: String,
    resets: Option<Timestamp>,
}

impl StreamJson {
    pub fn start(launch: &Launch) -> Result<Self, Trouble> {
        let auto = launch.auto.then_some(["--permission-mode", "auto"]).into_iter().flatten();
        let budget = launch.budget_usd.map(|usd| format!("--max-budget-usd={usd:.6}"));
        let args: Vec<String> = auto.map(str::to_owned).chain(budget).chain(launch.args.iter().cloned()).collect();
        Ok(Self {
            peer: spawn(launch.folder, &args, launch.resume)?,
            folder: launch.folder.to_owned(),
            args,
            is_resuming: launch.resume.is_some(),
            held: Some(None),
            // What a killed process had used is not in this one's account.
            events: [AgentEvent::Activity(Activity::Settled { tokens: Tokens::default(), cost_usd: None })].into(),
            inputs: HashMap::new(),
            streaming: HashMap::new(),
            session: Session::default(),
            permission_mode: String::new(),
            end: TurnEnd::default(),
            error: String::new(),
            resets: None,
        })
    }

    fn respond(&mut self, id: &str, response: Value) {
        let response = json!({"subtype": "success", "request_id": id, "response": response});
        self.peer.send(&json!({"type": "control_response", "response": response}));
    }

    fn read(&mut self, event: &Value) {
        let mut activity = Vec::new();
        match (event["type"].as_str().unwrap_or_default(), event["subtype"].as_str().unwrap_or_default()) {
            ("control_response", _) if event["response"]["request_id"] == "initialize" => {
                self.begin(&event["response"]["response"])
            }
            ("control_request", _) => self.read_request(&text(&event["request_id"]), &event["request"]),
            ("system", "init") => {
                self.permission_mode = text(&event["permissionMode"]);
                let session = Session {
                    id: Some(text(&event["session_id"])),
                    model: Some(text(&event["model"])),
                    transcript: None,
                };
                if std::mem::replace(&mut self.session, session.clone()) != session {
                    self.events.push_back(AgentEvent::Session(session));
                }
            }
            // Behind a gateway that drops its safety check, auto mode refuses every command.
            ("system", "permission_denied")
                if event["decision_reason_code"] == "auto_mode_no_check_in_session" && self.has_auto_mode() =>
            {
                self.accept_edits();
                self.events.push_back(AgentEvent::Notice("Claude Code has no auto mode on this connection".to_owned()));
            }
            ("system", "api_retry") => self.read_retry(event),
            ("rate_limit_event", _) => {
                let limit = Some(&event["rate_limit_info"]).filter(|limit| limit["status"] == "rejected");
                self.resets = limit.and_then(|limit| Timestamp::from_second(limit["resetsAt"].as_i64()?).ok());
            }
            ("stream_event", _) => activity.extend(self.read_partial(event).map(Activity::Usage)),
            ("assistant", _) => {
                self.error = text(&event["error"]);
                messages::read_assistant(event, &mut activity);
            }
            ("user", _) => messages::read_results(event, &mut activity),
            ("result", _) if self.held.is_none() => self.read_result(event),
            _ => {}
        }
        self.events.extend(activity.into_iter().map(AgentEvent::Activity));
    }

    fn begin(&mut self, greeting: &Value) {
        // Edits in the work tree are added to what the user's own mode allows.
        if greeting["current_permission_mode"] == "default" {
            self.accept_edits();
        }
        self.is_resuming = false;
        self.held.take().flatten().iter().for_each(|prompt| self.prompt(prompt));
    }

    fn accept_edits(&mut self) {
        self.permission_mode = "acceptEdits".to_owned();
        self.peer.send(&request("mode", json!({"subtype": "set_permission_mode", "mode": self.permission_mode})));
    }

    fn read_request(&mut self, id: &str, request: &Value) {
        let (id, input) = (id.to_owned(), &request["input"]);
        match (request["subtype"].as_str(), request["callback_id"].as_str()) {
            (Some("hook_callback"), Some("gate")) => {
                self.events.push_back(AgentEvent::Gate {
                    id,
                    action: messages::action(&text(&input["tool_name"]), &input["tool_input"]),
                });
            }
            (Some("hook_callback"), _) => {
                self.end = messages::turn_end(input);
                self.respond(&id, json!({}));
            }
            (Some("can_use_tool"), _) => {
                self.inputs.insert(id.clone(), input.clone());
                self.events.push_back(AgentEvent::Permission {
                    id,
                    action: messages::action(&text(&request["tool_name"]), input),
                });
            }
            _ => {
                let response = json!({"subtype": "error", "request_id": id, "error": "not supported"});
                self.peer.send(&json!({"type": "control_response", "response": response}));
            }
        }
    }

    /// Only the end of a streamed message has its true output count.
    fn read_partial(&mut self, event: &Value) -> Option<Usage> {
        let (speaker, part) = (text(&event["parent_tool_use_id"]), &event["event"]);
        if part["type"] == "message_start" {
            let message = &part["message"];
            self.streaming
                .insert(speaker, messages::usage(&text(&message["id"]), &text(&message["model"]), &message["usage"]));
            return None;
        }
        let output = part["usage"]["output_tokens"].as_u64()?;
        self.streaming.remove(&speaker).map(|usage| Usage { tokens: Tokens { output, ..usage.tokens }, ..usage })
    }

    fn read_retry(&mut self, retry: &Value) {
        let status = retry["error_status"].as_u64();
        let message = status.map_or("the provider cannot be reached".to_owned(), |status| format!("HTTP {status}"));
        let trouble = messages::trouble(&text(&retry["error"]), status, message);
        let is_lasting = matches!(trouble.kind, TroubleKind::Credentials | TroubleKind::Credit);
        self.events.push_back(match is_lasting && retry["attempt"].as_u64() >= Some(RETRIES_ON_BAD_CREDENTIALS) {
            true => AgentEvent::Failed(trouble),
            false => AgentEvent::Notice(format!("Claude Code tries again: {trouble}")),
        });
    }

    fn read_result(&mut self, result: &Value) {
        let (tokens, cost_usd) = messages::totals(&result["model_usage_since_last_result"]);
        self.events.push_back(AgentEvent::Activity(Activity::Settled { tokens, cost_usd }));
        let end = TurnEnd { reply: text(&result["result"]), ..std::mem::take(&mut self.end) };
        let only_lacked_auto_mode =
            items(&result["errors"]).any(|error| text(error).ends_with("[auto_mode_unchecked]"));
        if result["is_error"] != true || only_lacked_auto_mode {
            return self.events.push_back(AgentEvent::TurnEnded(end));
        }
        let said =
            [end.reply, items(&result["errors"]).map(text).collect::<Vec<_>>().join("; "), text(&result["subtype"])];
        let said = said.into_iter().find(|said| !said.is_empty()).unwrap_or_default();
        let mut trouble = messages::trouble(&self.error, result["api_error_status"].as_u64(), said);
        if let TroubleKind::Passing { resets } = &mut trouble.kind {
            *resets = self.resets.take();
        }
        self.events.push_back(AgentEvent::Failed(trouble));
    }

    /// A run that was killed early may have left no conversation to resume.
    fn exited(&mut self, how: &str) -> AgentEvent {
        if !std::mem::take(&mut self.is_resuming) {
            return AgentEvent::Failed(Trouble::other(format!("Claude Code ended early ({how})")));
        }
        match spawn(&self.folder, &self.args, None) {
            Ok(peer) => self.peer = peer,
            Err(trouble) => return AgentEvent::Failed(trouble),
        }
        AgentEvent::StartedAfresh(how.to_owned())
    }
}

impl Driver for StreamJson {
    fn prompt(&mut self, text: &str) {
        match &mut self.held {
            Some(held) => *held = Some(text.to_owned()),
            None => self.peer.send(&json!({"type": "user", "message": {"role": "user", "content": text}})),
        }
    }

    fn next(&mut self, patience: Duration) -> Option<AgentEvent> {
        let start = Instant::now();
        while self.events.is_empty() {
            match self.peer.listen(patience.checked_sub(start.elapsed())?) {
                Heard::Line(line) => serde_json::from_slice(&line).iter().for_each(|event| self.read(event)),
                Heard::Oversized => {}
                Heard::Silence => return None,
                Heard::Exited(how) => return Some(self.exited(&how)),
            }
        }
        self.events.pop_front()
    }

    fn answer(&mut self, id: &str, ruling: Ruling) {
        let response = match (self.inputs.remove(id), ruling) {
            (Some(input), Ruling::Allow) => json!({"behavior": "allow", "updatedInput": input}),
            (Some(_), Ruling::Deny(reason)) => json!({"behavior": "deny", "message": reason}),
            (None, Ruling::Allow) => json!({}),
            (None, Ruling::Deny(reason)) => hooks::permission("deny", &reason),
        };
        self.respond(id, response);
    }

    fn interrupt(&mut self) {
        self.peer.send(&request("interrupt", json!({"subtype": "interrupt"})));
    }

    fn has_auto_mode(&self) -> bool {
        self.permission_mode == "auto"
    }
}

fn request(id: &str, request: Value) -> Value {
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn spawn(folder: &std::path::Path, args: &[String], resume: Option<&str>) -> Result<Peer, Trouble> {
    let mut claude = Command::new("claude");
    claude.args(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
    claude.args(["--include-partial-messages", "--permission-prompt-tool", "stdio"]);
    claude.args(resume.into_iter().flat_map(|session| ["--resume", session])).args(args);
    claude.current_dir(folder).env(INERT, "1").env_remove("CLAUDECODE");
    let mut peer = Peer::start(claude).map_err(|error| Trouble::other(error.to_string()))?;
    // A hook that times out lets the call run, and the gate may be waiting for the user.
    let callback = |id: &str| json!([{"hookCallbackIds": [id], "timeout": STOP_TIMEOUT_SECONDS}]);
    peer.send(&request(
        "initialize",
        json!({"subtype": "initialize", "hooks": {"PreToolUse": callback("gate"), "Stop": callback("stop")}}),
    ));
    Ok(peer)
}
