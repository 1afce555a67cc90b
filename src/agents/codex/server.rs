//! A connection to `codex app-server`: JSON-RPC, one message a line.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::items::string;
use crate::engine::{Trouble, TroubleKind};
use crate::process::{Heard, Peer};
use crate::referee::INERT;

/// For a question that involves no model.
const PROMPTLY: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(50);
/// Codex needs about 15 ms to save its session and end the commands that it started.
const FAREWELL: Duration = Duration::from_millis(500);

/// Codex's program. Inside its hooks, the PATH has a link to the very one that runs, which the desktop app and the
/// editor extensions do not install as `codex`.
pub fn program() -> PathBuf {
    let linked = which::which("apply_patch").ok().and_then(|link| link.canonicalize().ok());
    linked.filter(|program| program.ends_with("codex")).unwrap_or_else(|| "codex".into())
}

/// A request whose id is its method, since we never have two of a kind to tell apart.
pub fn request(method: &str, params: Value) -> Value {
    json!({"id": method, "method": method, "params": params})
}

/// The messages that open a connection. Codex handles requests in order, so none has to wait for the answer.
pub fn greeting() -> [Value; 2] {
    let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
    [request("initialize", hello), json!({"method": "initialized"})]
}

/// The outcome of our request, if `message` answers it.
pub fn outcome(method: &str, message: &Value) -> Option<Result<Value, Trouble>> {
    (message["id"] == method && message.get("method").is_none()).then(|| match message.get("error") {
        Some(error) => Err(Trouble::other(format!("Codex refused {method}: {}", string(&error["message"])))),
        None => Ok(message["result"].clone()),
    })
}

pub struct Server {
    pub peer: Peer,
}

impl Server {
    pub fn start(folder: &Path, flags: &[String]) -> Result<Self, Trouble> {
        let mut command = Command::new(program());
        command.arg("app-server").args(flags).current_dir(folder).env(INERT, "1");
        let mut peer = Peer::start(command).map_err(|error| Trouble::other(error.to_string()))?;
        greeting().iter().for_each(|message| peer.send(message));
        Ok(Self { peer })
    }

    pub fn send(&mut self, method: &str, params: Value) {
        self.peer.send(&request(method, params));
    }

    /// Sends a request that involves no model, and waits for its answer.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value, Trouble> {
        let start = Instant::now();
        self.send(method, params);
        let answer = self.until(&|| start.elapsed() > PROMPTLY, &mut |message| outcome(method, message));
        answer.unwrap_or_else(|| Err(Trouble::other(format!("Codex did not answer {method}"))))
    }

    /// Offers each message to `take` until it gives an outcome; None if `give_up` says so first.
    pub fn until<T>(
        &mut self,
        give_up: &dyn Fn() -> bool,
        take: &mut dyn FnMut(&Value) -> Option<Result<T, Trouble>>,
    ) -> Option<Result<T, Trouble>> {
        while !give_up() {
            let outcome = match self.peer.listen(TICK) {
                Heard::Line(line) => serde_json::from_slice(&line).ok().and_then(|message| take(&message)),
                Heard::Exited(how) => Some(Err(exited(&how))),
                Heard::Oversized | Heard::Silence => None,
            };
            if outcome.is_some() {
                return outcome;
            }
        }
        None
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.peer.hang_up(FAREWELL);
    }
}

pub fn exited(how: &str) -> Trouble {
    Trouble::other(format!("Codex ended early, with {how}"))
}

/// Why a turn failed. `resets` is when a used-up limit of the account ends, where Codex has said so.
pub fn trouble(error: &Value, resets: Option<jiff::Timestamp>) -> Trouble {
    let message = error["message"].as_str().unwrap_or("Codex gave no reason");
    let info = &error["codexErrorInfo"];
    let details = info.as_object().and_then(|variant| variant.values().next());
    let status = details.and_then(|details| details["httpStatusCode"].as_u64()?.try_into().ok());
    let kind = match string(info) {
        "usageLimitExceeded" if resets.is_some() || message.contains("usage limit") => TroubleKind::Passing { resets },
        "rateLimitExceeded" | "serverOverloaded" | "internalServerError" | "flexUnavailable" => {
            TroubleKind::Passing { resets }
        }
        "usageLimitExceeded" => TroubleKind::Credit,
        name if name.ends_with("SpendLimitExceeded") => TroubleKind::Credit,
        "unauthorized" => TroubleKind::Credentials,
        // The variants with details are all failures to connect.
        _ if details.is_some() && status.is_none() => TroubleKind::Passing { resets: None },
        _ => return Trouble::from_provider(status, message),
    };
    Trouble { kind, message: message.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codexs_errors_are_told_apart() {
        let kind = |info: Value, message| trouble(&json!({"codexErrorInfo": info, "message": message}), None).kind;
        let passing = TroubleKind::Passing { resets: None };
        assert_eq!(kind(json!("usageLimitExceeded"), "You’ve hit your usage limit."), passing);
        assert_eq!(kind(json!("usageLimitExceeded"), "Quota exceeded."), TroubleKind::Credit);
        assert_eq!(kind(json!({"httpConnectionFailed": {"httpStatusCode": 401}}), ""), TroubleKind::Credentials);
        assert_eq!(kind(json!({"responseStreamDisconnected": {"httpStatusCode": null}}), ""), passing);
        assert_eq!(kind(json!("other"), "bad request"), TroubleKind::Other);
    }
}
