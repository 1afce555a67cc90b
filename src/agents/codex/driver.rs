//! Drives Codex as one long-lived app server with one thread.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::gate::Gate;
use super::items::{self, string};
use super::options::Options;
use super::server::{self, Server};
use crate::driver::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Action, Activity, Pending, Tokens, Trouble, TurnEnd};
use crate::process::Heard;
use crate::store::Session;

/// How often the gate is looked at while Codex says that a hook is running, and otherwise.
const GATE_TICKS: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(100));

pub struct CodexDriver {
    server: Server,
    gate: Gate,
    events: VecDeque<AgentEvent>,
    folder: PathBuf,
    resume: Option<String>,
    auto: bool,
    /// The user chose the sandbox for this run, so that a read-only one stays so.
    keeps_sandbox: bool,
    /// What the thread is started or resumed with.
    thread_settings: Value,
    /// Known once the thread is ready.
    thread: Option<Thread>,
    unsent_prompt: Option<String>,
    /// From our prompt until the end of its turn.
    is_working: bool,
    is_interrupting: bool,
    /// Codex says that the thread is idle just before it says how the turn ended.
    is_ending: bool,
    /// The worker has stopped. That is reported once its subagents have too, since they still change files.
    is_over: bool,
    has_exited: bool,
    hooks_running: u32,
    reply: String,
    /// The turn under way in each thread, a subagent's included.
    turns: HashMap<String, String>,
    /// The running total of each thread.
    totals: HashMap<String, Tokens>,
    subagent_models: HashMap<String, String>,
    /// Tool calls that have begun and not ended.
    running: BTreeMap<String, Action>,
    /// Codex's requests for approval, by our id for them.
    approvals: HashMap<String, Value>,
    /// When the account's used-up limit ends.
    resets: Option<Timestamp>,
}

struct Thread {
    id: String,
    model: String,
    is_sandboxed: bool,
    /// A sandbox for our turns, in place of the thread's own.
    sandbox: Option<Value>,
}

impl CodexDriver {
    pub fn start(launch: &Launch) -> Result<Self, Trouble> {
        let options = Options::read(launch.args)?;
        let gate =
            Gate::open().map_err(|error| Trouble::other(format!("cannot open a socket for Codex's hook: {error}")))?;
        // With a goal of its own, Codex would start turns that nobody referees.
        let flags = [options.flags(launch.folder), vec![gate.flag(), "--disable=goals".to_owned()]].concat();
        let mut server = Server::start(launch.folder, &flags)?;
        server.send("hooks/list", json!({"cwds": [launch.folder]}));
        Ok(Self {
            server,
            gate,
            events: VecDeque::new(),
            folder: launch.folder.to_owned(),
            resume: launch.resume.map(str::to_owned),
            auto: launch.auto,
            keeps_sandbox: options.names_a_sandbox(),
            thread_settings: Value::Null,
            thread: None,
            unsent_prompt: None,
            is_working: false,
            is_interrupting: false,
            is_ending: false,
            is_over: false,
            has_exited: false,
            hooks_running: 0,
            reply: String::new(),
            turns: HashMap::new(),
            totals: HashMap::new(),
            subagent_models: HashMap::new(),
            running: BTreeMap::new(),
            approvals: HashMap::new(),
            resets: None,
        })
    }

    fn take(&mut self, message: &Value) {
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => self.take_request(method, id, &message["params"]),
            (Some(method), None) => self.take_notification(method, &message["params"]),
            (None, id) => {
                let method = id.map_or("", string);
                if let Some(Err(trouble)) =
                    server::outcome(method, message).map(|outcome| self.take_answer(method, outcome))
                {
                    self.end_turn(AgentEvent::Failed(trouble));
                }
            }
        }
    }

    fn take_answer(&mut self, method: &str, outcome: Result<Value, Trouble>) -> Result<(), Trouble> {
        match (method, outcome) {
            ("hooks/list", listed) => {
                self.thread_settings = self.gate.trust(&listed?)?;
                self.open_thread();
            }
            // A run that was killed before its first turn has left Codex nothing to resume.
            ("thread/resume", Err(trouble)) if trouble.message.contains("no rollout found") => {
                self.events.push_back(AgentEvent::StartedAfresh("Codex no longer has it".into()));
                self.resume = None;
                self.open_thread();
            }
            ("thread/start" | "thread/resume", opened) => self.take_thread(&opened?),
            // The turn may have ended by itself meanwhile.
            ("turn/interrupt", _) => {}
            (_, outcome) => drop(outcome?),
        }
        Ok(())
    }

    fn open_thread(&mut self) {
        let mut params =
            json!({"config": self.thread_settings, "approvalsReviewer": self.auto.then_some("auto_review")});
        let Some(id) = &self.resume else {
            // Given a folder, Codex may record it as trusted. Given none, it takes the one that it runs in.
            return self.server.send("thread/start", params);
        };
        params["threadId"] = json!(id);
        params["excludeTurns"] = json!(true);
        self.server.send("thread/resume", params);
    }

    fn take_thread(&mut self, opened: &Value) {
        let (id, model) = (string(&opened["thread"]["id"]).to_owned(), string(&opened["model"]).to_owned());
        let transcript = opened["thread"]["path"].as_str().map(PathBuf::from);
        self.events.push_back(AgentEvent::Session(Session {
            id: Some(id.clone()),
            transcript,
            model: Some(model.clone()),
        }));
        // A profile of the user's own may hide files, which replacing it would reveal.
        let is_stock = matches!(opened["activePermissionProfile"]["id"].as_str(), None | Some(":read-only"));
        let sandbox = (opened["sandbox"]["type"] == "readOnly" && is_stock && !self.keeps_sandbox).then(|| {
            json!({"type": "workspaceWrite", "writableRoots": [], "networkAccess": opened["sandbox"]["networkAccess"]})
        });
        self.thread =
            Some(Thread { id, model, is_sandboxed: opened["sandbox"]["type"] != "dangerFullAccess", sandbox });
        self.send_prompt();
    }

    fn send_prompt(&mut self) {
        if let Some(thread) = &self.thread
            && let Some(text) = self.unsent_prompt.take()
        {
            let input = json!([{"type": "text", "text": text}]);
            self.server
                .send("turn/start", json!({"threadId": thread.id, "input": input, "sandboxPolicy": thread.sandbox}));
        }
    }

    fn take_request(&mut self, method: &str, id: &Value, params: &Value) {
        let action = match method {
            "item/commandExecution/requestApproval" => {
                let command = items::command_line(&params["command"]);
                // An approved command may leave the sandbox, so it must not pass as one of the goal's checks.
                match self.thread.as_ref().is_some_and(|thread| !thread.is_sandboxed) {
                    true => Action::Shell(command),
                    false => Action::Tool { name: "outside the sandbox:".to_owned(), input: command },
                }
            }
            "item/fileChange/requestApproval" => match self.running.get(string(&params["itemId"])) {
                Some(Action::Edit(files)) => Action::Edit(files.iter().map(|file| self.folder.join(file)).collect()),
                _ => Action::Tool { name: "apply_patch".to_owned(), input: string(&params["reason"]).to_owned() },
            },
            "mcpServer/elicitation/request" if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
                Action::Tool {
                    name: string(&params["serverName"]).to_owned(),
                    input: string(&params["message"]).to_owned(),
                }
            }
            _ => return self.server.peer.send(&unattended(method, id)),
        };
        let key = format!("approval {id}");
        self.approvals.insert(key.clone(), id.clone());
        self.events.push_back(AgentEvent::Permission { id: key, action });
    }

    fn take_notification(&mut self, method: &str, params: &Value) {
        let thread = string(&params["threadId"]);
        let is_worker = self.thread.as_ref().is_some_and(|own| own.id == thread);
        match method {
            "hook/started" => self.hooks_running += 1,
            "hook/completed" => self.hooks_running = self.hooks_running.saturating_sub(1),
            "item/started" => self.take_begun(&params["item"]),
            "item/completed" => self.take_ended(&params["item"], is_worker),
            "thread/tokenUsage/updated" => self.take_usage(thread, params),
            "thread/status/changed" if is_worker => self.is_ending = params["status"]["type"] != "active",
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|window| &params["rateLimits"][window]);
                let used_up = windows.into_iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
                self.resets =
                    used_up.filter_map(|window| Timestamp::from_second(window["resetsAt"].as_i64()?).ok()).max();
            }
            "error" if params["willRetry"] == true => {
                let [what, why] = ["message", "additionalDetails"].map(|key| string(&params["error"][key]));
                self.events.push_back(AgentEvent::Notice(format!("{what} {why}")));
            }
            "turn/started" => {
                self.turns.insert(thread.to_owned(), string(&params["turn"]["id"]).to_owned());
                if self.is_interrupting {
                    self.interrupt();
                }
            }
            "turn/completed" => {
                self.turns.remove(thread);
                if is_worker && self.is_working {
                    self.take_turn(&params["turn"]);
                }
                if self.is_over && self.turns.is_empty() {
                    self.report_turn();
                }
            }
            _ => {}
        }
    }

    fn take_begun(&mut self, item: &Value) {
        let Some(action) = items::action(item) else { return };
        if matches!(action, Action::Shell(_)) && !self.gate.is_used() {
            self.interrupt();
            let cause = "Codex ran a command without showing it to goal's hook, so doors would not hold; report this";
            self.end_turn(AgentEvent::Failed(Trouble::other(format!("{cause}, with the output of `codex --version`"))));
        }
        let id = string(&item["id"]).to_owned();
        self.running.insert(id.clone(), action.clone());
        self.events.push_back(AgentEvent::Activity(Activity::Call { id, action }));
    }

    fn take_ended(&mut self, item: &Value, is_worker: bool) {
        let id = string(&item["id"]);
        let mut activity = Vec::new();
        if let Some(action) = items::action(item) {
            // Between turns, a call that was reported anew would be taken for the start of one.
            activity.extend(self.running.remove(id).is_none().then(|| Activity::Call { id: id.to_owned(), action }));
            activity.push(Activity::Result { id: id.to_owned(), result: items::result(item, None) });
            activity.extend((!self.is_working).then(|| Activity::TaskEnded(id.to_owned())));
        } else if items::is(item, "agent_message") && is_worker {
            self.reply = items::text(item);
            activity.push(Activity::Reply(self.reply.clone()));
        } else if let (Some(subagent), Some(model)) = (item["agentThreadId"].as_str(), item["model"].as_str()) {
            self.subagent_models.insert(subagent.to_owned(), model.to_owned());
        }
        self.events.extend(activity.into_iter().map(AgentEvent::Activity));
    }

    /// Codex repeats the last request's usage when a request fails and when a thread is resumed.
    fn take_usage(&mut self, thread: &str, params: &Value) {
        let total = items::usage("", "", &params["tokenUsage"]["total"]).tokens;
        let is_new = self.totals.insert(thread.to_owned(), total).unwrap_or_default() != total;
        if is_new && self.turns.get(thread).is_some_and(|turn| turn == string(&params["turnId"])) {
            let model = self.subagent_models.get(thread).or(self.thread.as_ref().map(|own| &own.model));
            let usage = items::usage("", model.map_or("", String::as_str), &params["tokenUsage"]["last"]);
            self.events.push_back(AgentEvent::Activity(Activity::Usage(usage)));
        }
    }

    fn take_turn(&mut self, turn: &Value) {
        if turn["status"] != "completed" && !self.is_interrupting {
            return self.end_turn(AgentEvent::Failed(server::trouble(&turn["error"], self.resets)));
        }
        self.is_over = true;
    }

    fn report_turn(&mut self) {
        let background = |(id, action): (&String, &Action)| Pending {
            id: id.clone(),
            description: action.to_string(),
            is_wake_up: false,
        };
        let pending = self.running.iter().map(background).collect();
        let reply = std::mem::take(&mut self.reply);
        self.end_turn(AgentEvent::TurnEnded(TurnEnd { reply, pending }));
    }

    fn end_turn(&mut self, ending: AgentEvent) {
        (self.is_working, self.is_interrupting, self.is_over, self.hooks_running) = (false, false, false, 0);
        self.events.push_back(ending);
    }

    /// A lost line is passed over, unless it was the one that ends the turn.
    fn miss_line(&mut self) {
        if self.is_working && self.is_ending && !self.is_over {
            self.end_turn(AgentEvent::Failed(Trouble::other(
                "Codex's report of its turn was garbled or too large to read",
            )));
        }
    }
}

/// The answer to a request that only a person at Codex's own terminal could deal with.
fn unattended(method: &str, id: &Value) -> Value {
    let result = match method {
        "item/tool/requestUserInput" => json!({"answers": {}}),
        "item/permissions/requestApproval" => json!({"permissions": {}, "scope": "turn"}),
        "mcpServer/elicitation/request" => json!({"action": "decline"}),
        _ => return json!({"id": id, "error": {"code": -32601, "message": format!("{method} is not supported")}}),
    };
    json!({"id": id, "result": result})
}

impl Driver for CodexDriver {
    fn prompt(&mut self, text: &str) {
        (self.is_working, self.is_ending) = (true, false);
        self.reply.clear();
        self.unsent_prompt = Some(text.to_owned());
        self.send_prompt();
    }

    fn next(&mut self, patience: Duration) -> Option<AgentEvent> {
        let start = Instant::now();
        while self.events.is_empty() {
            let left = patience.saturating_sub(start.elapsed());
            match self.server.peer.listen(left.min(if self.hooks_running > 0 { GATE_TICKS.0 } else { GATE_TICKS.1 })) {
                Heard::Line(line) => match serde_json::from_slice(&line) {
                    Ok(message) => self.take(&message),
                    Err(_) => self.miss_line(),
                },
                Heard::Oversized => self.miss_line(),
                Heard::Exited(how) if self.is_working || !self.has_exited => {
                    self.has_exited = true;
                    self.end_turn(AgentEvent::Failed(server::exited(&how)));
                }
                Heard::Exited(_) => std::thread::sleep(left),
                Heard::Silence => {}
            }
            self.events.extend(self.gate.arrival().map(|(id, action)| AgentEvent::Gate { id, action }));
            if start.elapsed() >= patience {
                break;
            }
        }
        self.events.pop_front()
    }

    fn answer(&mut self, id: &str, ruling: Ruling) {
        self.gate.answer(id, &ruling);
        if let Some(request) = self.approvals.remove(id) {
            // Approvals read the first field, and the forms of MCP servers the second.
            let verdict = if ruling == Ruling::Allow { "accept" } else { "decline" };
            self.server.peer.send(&json!({"id": request, "result": {"decision": verdict, "action": verdict}}));
        }
    }

    fn interrupt(&mut self) {
        if self.unsent_prompt.take().is_some() {
            return self.end_turn(AgentEvent::TurnEnded(TurnEnd::default()));
        }
        self.is_interrupting = self.is_working;
        for (thread, turn) in &self.turns {
            let params = json!({"threadId": thread, "turnId": turn});
            self.server.send("turn/interrupt", params);
        }
    }

    /// Even where Codex's reviewer is not available: approving everything would let any command leave the sandbox.
    fn has_auto_mode(&self) -> bool {
        self.auto
    }
}
