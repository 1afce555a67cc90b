//! Ends a live turn at a bound, as the user would.
//!
//! No reply of a hook can: Codex ignores `continue: false` on tool events, and a model can go on calling tools that
//! are denied. The terminal interface runs its turns in a daemon, which takes an interrupt on its control socket;
//! `codex exec` takes Ctrl+C. Either discards the output of a hook that still runs, so a second process does it.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tungstenite::WebSocket;

use super::items::string;
use super::server::{self, Server};
use crate::engine::Trouble;
use crate::referee::AGENT_PID;

const CONTROL_SOCKET: &str = "app-server-control/app-server-control.sock";
const PATIENCE: Duration = Duration::from_secs(10);
/// For Codex to take in the reply of the hook that has just ended.
const PAUSE: Duration = Duration::from_millis(15);
/// How long a further call is held, so that no request is made while the interrupt is on its way.
const HOLD: Duration = Duration::from_secs(3);

/// In the hook: has the turn in this payload ended once the hook has.
pub fn schedule(payload: &Value, is_repeated: bool) {
    if is_repeated {
        std::thread::sleep(HOLD);
    }
    let Ok(goal) = std::env::current_exe() else { return };
    let thread = payload["agent_id"].as_str().unwrap_or(string(&payload["session_id"]));
    let mut command = Command::new(goal);
    command.args(["assist", "codex", "halt", thread, string(&payload["turn_id"])]);
    // The call is denied in any case.
    let _ = crate::process::start_successor(command);
}

/// In the second process.
pub fn carry_out(thread: &str, turn: &str) -> Result<(), Trouble> {
    let exec = codex_exec();
    let mut daemon = exec.is_none().then(Daemon::connect).flatten();
    // Codex's own goal would start the next turn at once.
    match &mut daemon {
        Some(daemon) => pause_own_goal(thread, &mut |method, params| daemon.call(method, params)),
        None if exec.is_some() => {}
        None => {
            let mut server = Server::start(Path::new("/"), &[])?;
            pause_own_goal(thread, &mut |method, params| server.call(method, params));
        }
    }
    let _ = io::stdin().read(&mut [0]);
    std::thread::sleep(PAUSE);
    if let Some(exec) = exec {
        kill_process(exec, Signal::INT).map_err(|error| Trouble::other(error.to_string()))?;
    } else if let Some(daemon) = &mut daemon {
        daemon.call("turn/interrupt", json!({"threadId": thread, "turnId": turn}))?;
    }
    Ok(())
}

fn pause_own_goal(thread: &str, call: &mut dyn FnMut(&str, Value) -> Result<Value, Trouble>) {
    if call("thread/goal/get", json!({"threadId": thread})).is_ok_and(|answer| answer["goal"]["status"] == "active") {
        let _ = call("thread/goal/set", json!({"threadId": thread, "status": "paused"}));
    }
}

/// The Codex that ran the hook, if it is `codex exec`, which has this one turn to lose. Known on Linux only.
fn codex_exec() -> Option<Pid> {
    let pid: i32 = std::env::var(AGENT_PID).ok()?.parse().ok()?;
    let line = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
    let (program, args) = line.split_once('\0')?;
    let mode = args.split('\0').find(|arg| ["exec", "e", "app-server", "resume", "fork"].contains(arg))?;
    Pid::from_raw(pid).filter(|_| Path::new(program).ends_with("codex") && matches!(mode, "exec" | "e"))
}

/// The app server's protocol again, over a WebSocket.
struct Daemon(WebSocket<UnixStream>);

impl Daemon {
    fn connect() -> Option<Self> {
        // The link's own path may be too long for a socket.
        let stream = UnixStream::connect(super::home()?.join(CONTROL_SOCKET).canonicalize().ok()?).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        let (mut socket, _) = tungstenite::client("ws://localhost/", stream).ok()?;
        for message in server::greeting() {
            socket.send(message.to_string().into()).ok()?;
        }
        Some(Self(socket))
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, Trouble> {
        let lost = |error: tungstenite::Error| Trouble::other(format!("lost Codex's daemon: {error}"));
        self.0.send(server::request(method, params).to_string().into()).map_err(lost)?;
        loop {
            let message = serde_json::from_slice(&self.0.read().map_err(lost)?.into_data()).unwrap_or_default();
            if let Some(outcome) = server::outcome(method, &message) {
                return outcome;
            }
        }
    }
}
