//! JSON-RPC over a child's pipes. The protocol's crate gives the messages; [`Peer`] bounds lines and ends processes.

use std::process::Command;
use std::time::{Duration, Instant};

use agent_client_protocol::JsonRpcMessage;
use agent_client_protocol::v1::schema::{Error, ErrorCode};
use serde::Serialize;
use serde_json::{Value, json};

use crate::engine::{Trouble, TroubleKind};
use crate::process::{Heard, Peer};

/// An unreadable line may have been the answer that we wait for, or a question that the agent waits on.
const SILENCE_AFTER_LOSS: Duration = Duration::from_secs(60);
const TIME_TO_SAVE: Duration = Duration::from_millis(300);

pub enum Incoming {
    /// To our latest request.
    Answer(Result<Value, Trouble>),
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
}

pub struct Connection {
    peer: Peer,
    latest_request: u64,
    is_waiting: bool,
    /// When the last line came, if it could not be read.
    lost_at: Option<Instant>,
}

impl Connection {
    pub fn open(command: Command) -> Result<Self, Trouble> {
        let peer = Peer::start(command).map_err(|error| Trouble::other(error.to_string()))?;
        Ok(Self { peer, latest_request: 0, is_waiting: false, lost_at: None })
    }

    pub fn request(&mut self, message: &(impl JsonRpcMessage + Serialize)) {
        self.latest_request += 1;
        (self.is_waiting, self.lost_at) = (true, None);
        self.send(json!({"id": self.latest_request, "method": message.method(), "params": message}));
    }

    pub fn notify(&mut self, message: &(impl JsonRpcMessage + Serialize)) {
        self.send(json!({"method": message.method(), "params": message}));
    }

    pub fn respond(&mut self, id: &Value, answer: Result<impl Serialize, Error>) {
        self.send(match answer {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) => json!({"id": id, "error": error}),
        });
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.peer.send(&message);
    }

    /// None for silence, and for a line that is passed over. An error is final.
    pub fn receive(&mut self, patience: Duration) -> Result<Option<Incoming>, Trouble> {
        match self.peer.listen(patience) {
            Heard::Line(line) => return Ok(self.read(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}'))),
            Heard::Exited(how) => return Err(Trouble::other(format!("the agent ended unexpectedly ({how})"))),
            Heard::Oversized => self.lost_at = Some(Instant::now()),
            Heard::Silence if self.is_waiting && self.lost_at.is_some_and(|at| at.elapsed() > SILENCE_AFTER_LOSS) => {
                return Err(Trouble::other("the agent sent a garbled or oversized message, and then fell silent"));
            }
            Heard::Silence => {}
        }
        Ok(None)
    }

    fn read(&mut self, line: &str) -> Option<Incoming> {
        // Banners and log lines are no messages, so nothing was lost with them.
        if !line.trim_start().starts_with('{') {
            return None;
        }
        let message = serde_json::from_str::<Value>(line).ok();
        self.lost_at = message.is_none().then(Instant::now);
        let mut message = message?;
        let [id, method, params, result, error] =
            ["id", "method", "params", "result", "error"].map(|key| message[key].take());
        match method {
            Value::String(method) if id.is_null() => Some(Incoming::Notification { method, params }),
            Value::String(method) => Some(Incoming::Request { id, method, params }),
            _ if self.is_waiting && id == self.latest_request => {
                self.is_waiting = false;
                Some(Incoming::Answer(if error.is_null() { Ok(result) } else { Err(trouble(&error)) }))
            }
            _ => None,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.hang_up(TIME_TO_SAVE);
    }
}

fn trouble(error: &Value) -> Trouble {
    let Ok(Error { code, mut message, data, .. }) = serde_json::from_value(error.clone()) else {
        return Trouble::other(error.to_string());
    };
    if let Some(data) = data {
        message = format!("{message} {data}");
    }
    // Gemini CLI gives the provider's HTTP status as the code.
    let status = u16::try_from(i32::from(code)).ok();
    match Trouble::from_provider(status, message) {
        Trouble { kind: TroubleKind::Other, message } if code == ErrorCode::AuthRequired => {
            Trouble { kind: TroubleKind::Credentials, message }
        }
        trouble => trouble,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_classified_by_code_or_wording() {
        let kind = |code: i32, message: &str| trouble(&json!({"code": code, "message": message})).kind;
        assert_eq!(kind(429, "Try again later."), TroubleKind::Passing { resets: None });
        assert_eq!(kind(-32000, "Log in first"), TroubleKind::Credentials);
        assert_eq!(kind(-32603, "Internal error: Overloaded"), TroubleKind::Passing { resets: None });
        assert_eq!(kind(-32603, "Internal error"), TroubleKind::Other);
    }
}
