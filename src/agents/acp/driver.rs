//! One ACP session, from the handshake through its turns.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use agent_client_protocol::JsonRpcMessage;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentChunk, Error, Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest,
    NewSessionRequest, PermissionOption, PermissionOptionKind, PromptRequest, PromptResponse, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, ResumeSessionRequest, SelectedPermissionOutcome,
    SessionNotification, SessionUpdate, StopReason,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::calls::{Calls, text_of};
use super::connection::{Connection, Incoming};
use super::dialect::{Dialect, Follower};
use super::spending::{Spending, TurnUsage};
use crate::driver::{AgentEvent, Driver, Launch, Ruling};
use crate::engine::{Action, Activity, Trouble, TroubleKind, TurnEnd, Usage};
use crate::referee::Session;
use crate::text;

/// Long enough for `npx` to fetch an agent.
const TIME_TO_START: Duration = Duration::from_secs(180);
/// How often logs are read during a turn, while ACP says nothing.
const LOG_INTERVAL: Duration = Duration::from_millis(25);
const LONGEST_REPLY: usize = 256 * 1024;

#[derive(Debug, Clone, PartialEq)]
enum Stage {
    Initializing,
    Opening,
    Idle,
    Turn,
    Gone(Trouble),
}

/// A request for permission that waits for a ruling.
struct Asked {
    id: Value,
    action: Action,
    options: Vec<PermissionOption>,
}

pub struct AcpDriver {
    connection: Connection,
    follower: Follower,
    stage: Stage,
    started: Instant,
    folder: PathBuf,
    /// The session to resume, and then the open one.
    session: Option<String>,
    next_prompt: Option<String>,
    events: VecDeque<AgentEvent>,
    asked: BTreeMap<String, Asked>,
    /// ACP carries no reason with a refusal, so they go with the next prompt.
    refusals: Vec<String>,
    calls: Calls,
    spending: Spending,
    reply: String,
    reply_id: Option<String>,
    /// Told beside the protocol, and more exact than the turn's answer.
    trouble: Option<Trouble>,
    is_cancelled: bool,
    has_system_error: bool,
}

impl AcpDriver {
    pub fn start(command: Command, dialect: Box<dyn Dialect>, launch: &Launch) -> Result<Self, Trouble> {
        let mut connection = Connection::open(command)?;
        let client = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        connection.request(&InitializeRequest::new(ProtocolVersion::V1).client_info(client));
        Ok(Self {
            connection,
            follower: Follower::new(dialect),
            stage: Stage::Initializing,
            started: Instant::now(),
            folder: launch.folder.to_owned(),
            session: launch.resume.map(str::to_owned),
            next_prompt: None,
            events: VecDeque::new(),
            asked: BTreeMap::new(),
            refusals: Vec::new(),
            calls: Calls::default(),
            spending: Spending::default(),
            reply: String::new(),
            reply_id: None,
            trouble: None,
            is_cancelled: false,
            has_system_error: false,
        })
    }

    /// Takes in one message, if one comes. An error ends the session.
    fn listen(&mut self, patience: Duration) -> Result<(), Trouble> {
        let is_following = self.stage == Stage::Turn && self.follower.has_logs();
        let incoming = self.connection.receive(if is_following { patience.min(LOG_INTERVAL) } else { patience });
        self.read_logs();
        match incoming? {
            Some(Incoming::Answer(answer)) => match self.stage {
                Stage::Initializing => self.open_session(&parse(answer?)?)?,
                Stage::Opening => self.opened(answer)?,
                _ => self.end_turn(answer),
            },
            Some(Incoming::Request { id, method, params }) if RequestPermissionRequest::matches_method(&method) => {
                match parse(params) {
                    Ok(request) => self.ask(id, request),
                    Err(_) => self.connection.respond(&id, Err::<(), _>(Error::invalid_params())),
                }
            }
            Some(Incoming::Request { id, .. }) => self.connection.respond(&id, Err::<(), _>(Error::method_not_found())),
            Some(Incoming::Notification { method, params }) if SessionNotification::matches_method(&method) => {
                // Codex's adapter ends a failed turn like any other, with the error as its reply.
                self.has_system_error |= params["update"]["_meta"]["codex"]["threadStatus"]["type"] == "systemError";
                if let Ok(notification) = parse(params) {
                    self.update(notification);
                }
            }
            Some(Incoming::Notification { .. }) | None => {}
        }
        if matches!(self.stage, Stage::Initializing | Stage::Opening) && self.started.elapsed() > TIME_TO_START {
            let limit = text::duration(TIME_TO_START);
            return Err(Trouble::other(format!(
                "the agent opened no session within {limit}; check that it speaks ACP"
            )));
        }
        Ok(())
    }

    fn open_session(&mut self, agent: &InitializeResponse) -> Result<(), Trouble> {
        if agent.protocol_version != ProtocolVersion::V1 {
            let version = &agent.protocol_version;
            return Err(Trouble::other(format!("the agent speaks version {version} of ACP, and we speak version 1")));
        }
        self.spending.agent = agent.agent_info.as_ref().map(|info| info.name.clone()).unwrap_or_default();
        let can = &agent.agent_capabilities;
        self.stage = Stage::Opening;
        match self.session.clone() {
            Some(id) if can.load_session => self.connection.request(&LoadSessionRequest::new(id, &self.folder)),
            Some(id) if can.session_capabilities.resume.is_some() => {
                self.connection.request(&ResumeSessionRequest::new(id, &self.folder));
            }
            Some(_) => self.start_afresh("it does not support that"),
            None => self.new_session(),
        }
        Ok(())
    }

    fn new_session(&mut self) {
        self.spending.total_usd = Some(0.0);
        self.connection.request(&NewSessionRequest::new(&self.folder));
    }

    fn start_afresh(&mut self, why: &str) {
        self.events.push_back(AgentEvent::StartedAfresh(why.to_owned()));
        self.session = None;
        self.new_session();
    }

    fn opened(&mut self, answer: Result<Value, Trouble>) -> Result<(), Trouble> {
        let opened = match answer {
            Err(trouble) if self.session.is_some() && trouble.kind == TroubleKind::Other => {
                self.start_afresh(&trouble.to_string());
                return Ok(());
            }
            answer => answer?,
        };
        let id = self.session.take().or_else(|| opened["sessionId"].as_str().map(str::to_owned));
        let id = id.ok_or_else(|| Trouble::other("the agent opened a session without an id"))?;
        self.follower.dialect.check_ready()?;
        self.follower.skip_history(&id);
        self.spending.skip_history();
        let model = current_model(&opened).map(str::to_owned);
        self.spending.model = model.clone().unwrap_or_default();
        self.events.push_back(AgentEvent::Session(Session { id: Some(id.clone()), model, ..Session::default() }));
        (self.session, self.stage) = (Some(id), Stage::Idle);
        self.begin_turn();
        Ok(())
    }

    fn begin_turn(&mut self) {
        let (Stage::Idle, Some(session)) = (&self.stage, &self.session) else { return };
        let Some(prompt) = self.next_prompt.take() else { return };
        // Agents take a leading `/` or `$` for a command of their own.
        let lead = if prompt.trim_start().starts_with(['/', '$']) { "Your task:\n" } else { "" };
        let refusals: String = self.refusals.drain(..).collect();
        self.connection.request(&PromptRequest::new(session.clone(), vec![format!("{lead}{prompt}{refusals}").into()]));
        self.reply.clear();
        (self.stage, self.trouble, self.is_cancelled, self.has_system_error) = (Stage::Turn, None, false, false);
    }

    fn end_turn(&mut self, answer: Result<Value, Trouble>) {
        let usage = answer.as_ref().ok().and_then(|answer| TurnUsage::deserialize(&answer["usage"]).ok());
        let answer = answer.and_then(parse::<PromptResponse>);
        if !self.follower.has_logs() {
            let account = self.spending.settle(usage.as_ref());
            self.events.extend(account.map(AgentEvent::Activity));
            if answer.is_ok() && !self.is_cancelled && self.spending.is_first_silent_turn() {
                let notice = "The agent reports no usage, so only the bounds on turns and time can stop it.";
                self.events.push_back(AgentEvent::Notice(notice.into()));
            }
        }
        let reply = std::mem::take(&mut self.reply);
        self.events.push_back(match (self.trouble.take(), answer) {
            (Some(trouble), _) | (None, Err(trouble)) => AgentEvent::Failed(trouble),
            _ if self.has_system_error => AgentEvent::Failed(Trouble::from_provider(None, reply)),
            (_, Ok(answer)) if answer.stop_reason == StopReason::Refusal => {
                AgentEvent::Failed(Trouble::other(format!("the model refused to go on. {reply}")))
            }
            _ => AgentEvent::TurnEnded(TurnEnd { reply, ..TurnEnd::default() }),
        });
        (self.stage, self.calls) = (Stage::Idle, Calls::default());
        self.begin_turn();
    }

    fn read_logs(&mut self) {
        let (Stage::Idle | Stage::Turn, Some(session)) = (&self.stage, &self.session) else { return };
        for event in self.follower.read_on(session) {
            match event {
                AgentEvent::Failed(trouble) if self.stage == Stage::Turn => {
                    self.trouble.get_or_insert(trouble);
                    self.interrupt();
                }
                // Between turns, a call would be taken for the start of one.
                AgentEvent::Failed(_) | AgentEvent::Activity(Activity::Call { .. }) if self.stage == Stage::Idle => {}
                event => self.events.push_back(event),
            }
        }
    }

    fn update(&mut self, notification: SessionNotification) {
        if self.session.as_deref() != Some(&notification.session_id.0) {
            return;
        }
        // What comes while the session opens is replayed history.
        let activity: Vec<Activity> = match notification.update {
            SessionUpdate::UsageUpdate(update) => self.spending.update(&update).into_iter().collect(),
            _ if self.stage != Stage::Turn => return,
            SessionUpdate::AgentMessageChunk(chunk) => return self.add_to_reply(&chunk),
            SessionUpdate::ToolCall(call) => {
                self.reply.clear();
                self.calls.update(call.into())
            }
            SessionUpdate::ToolCallUpdate(update) => self.calls.update(update),
            _ => return,
        };
        if self.stage != Stage::Opening && !self.follower.has_logs() {
            self.events.extend(activity.into_iter().map(AgentEvent::Activity));
        }
    }

    fn add_to_reply(&mut self, chunk: &ContentChunk) {
        let id = chunk.message_id.as_ref().map(ToString::to_string);
        if id.is_some() && id != self.reply_id {
            self.reply.clear();
            self.reply_id = id;
        }
        self.reply.push_str(text_of(&chunk.content).unwrap_or_default());
        if self.reply.len() > 2 * LONGEST_REPLY {
            self.reply = text::clip_start(&self.reply, LONGEST_REPLY);
        }
    }

    fn ask(&mut self, id: Value, request: RequestPermissionRequest) {
        let action = self.calls.asking(request.tool_call);
        let asked = Asked { id, action: action.clone(), options: request.options };
        if self.is_cancelled || self.stage != Stage::Turn {
            return self.choose(&asked, &[]);
        }
        self.events.push_back(AgentEvent::Permission { id: asked.id.to_string(), action });
        self.asked.insert(asked.id.to_string(), asked);
    }

    /// Takes the option of the first of `kinds` that is on offer, else cancels the call.
    fn choose(&mut self, asked: &Asked, kinds: &[PermissionOptionKind]) {
        let option = kinds.iter().find_map(|kind| asked.options.iter().find(|option| option.kind == *kind));
        let outcome = option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
        });
        self.connection.respond(&asked.id, Ok(RequestPermissionResponse::new(outcome)));
    }
}

impl Driver for AcpDriver {
    fn prompt(&mut self, text: &str) {
        if let Stage::Gone(trouble) = &self.stage {
            return self.events.push_back(AgentEvent::Failed(trouble.clone()));
        }
        self.next_prompt = Some(text.to_owned());
        self.begin_turn();
    }

    fn next(&mut self, patience: Duration) -> Option<AgentEvent> {
        let start = Instant::now();
        while self.events.is_empty() {
            let left = patience.saturating_sub(start.elapsed());
            if matches!(self.stage, Stage::Gone(_)) {
                std::thread::sleep(left);
            } else if let Err(mut trouble) = self.listen(left) {
                // No later prompt can succeed, so this must not be waited out.
                if matches!(trouble.kind, TroubleKind::Passing { .. }) {
                    trouble.kind = TroubleKind::Other;
                }
                self.events.push_back(AgentEvent::Failed(trouble.clone()));
                self.stage = Stage::Gone(trouble);
            }
            if start.elapsed() >= patience {
                break;
            }
        }
        self.events.pop_front()
    }

    fn answer(&mut self, id: &str, ruling: Ruling) {
        let Some(asked) = self.asked.remove(id) else { return };
        // Never "always": that would change the user's settings, and hide later calls from us.
        match ruling {
            Ruling::Allow => {
                self.follower.dialect.permitting(&asked.action);
                self.choose(&asked, &[PermissionOptionKind::AllowOnce]);
            }
            Ruling::Deny(why) => {
                let refusal = format!("\n\nRefused: {}\n{why}", text::one_line(&asked.action.to_string(), 200));
                self.refusals.retain(|earlier| *earlier != refusal);
                self.refusals.truncate(4);
                self.refusals.push(refusal);
                self.choose(&asked, &[PermissionOptionKind::RejectOnce]);
            }
        }
    }

    fn interrupt(&mut self) {
        if self.next_prompt.take().is_some() && self.stage != Stage::Turn {
            self.events.push_back(AgentEvent::TurnEnded(TurnEnd::default()));
        }
        if let (Stage::Turn, Some(session)) = (&self.stage, &self.session) {
            if self.trouble.is_none() {
                // A request that is under way is never reported.
                let unknown = Usage { is_lower_bound: true, ..Usage::default() };
                self.events.push_back(AgentEvent::Activity(Activity::Usage(unknown)));
            }
            self.is_cancelled = true;
            self.connection.notify(&CancelNotification::new(session.clone()));
            std::mem::take(&mut self.asked).values().for_each(|asked| self.choose(asked, &[]));
        }
    }
}

fn parse<T: DeserializeOwned>(message: Value) -> Result<T, Trouble> {
    serde_json::from_value(message)
        .map_err(|error| Trouble::other(format!("the agent sent a message that is not valid ACP: {error}")))
}

/// From the stable `configOptions`, else from the older `models`.
fn current_model(session: &Value) -> Option<&str> {
    let option = session["configOptions"].as_array().into_iter().flatten().find(|option| option["category"] == "model");
    option.map_or(&session["models"]["currentModelId"], |option| &option["currentValue"]).as_str()
}
