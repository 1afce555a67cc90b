//! Shows a driven Codex's tool calls to the driver before they run.
//!
//! Approval requests cannot do that: Codex makes none where its settings allow a command, and a command that is
//! approved leaves the sandbox. So the run gets a hook of its own, which relays each call over a socket.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::hooks;
use super::items::{list, string};
use crate::driver::Ruling;
use crate::engine::{Action, Trouble};

/// A hook that times out lets its call run, and this one may be waiting for the user.
const TIMEOUT_SECONDS: u32 = 30 * 24 * 60 * 60;
/// The relay has the whole call in hand before it connects.
const READ_PATIENCE: Duration = Duration::from_secs(5);

pub struct Gate {
    listener: UnixListener,
    command: String,
    waiting: HashMap<String, UnixStream>,
    calls: u64,
    /// A temporary folder, since the path of a socket may have about 100 bytes only.
    _folder: TempDir,
}

impl Gate {
    pub fn open() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("goal")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let socket = folder.path().join("gate");
        let listener = UnixListener::bind(&socket)?;
        listener.set_nonblocking(true)?;
        let goal = std::env::current_exe()?;
        // Exit code 2 with a message blocks the call, so nothing runs unseen if the relay fails.
        let script = r#""$0" assist codex relay "$1" || { echo "goal cannot be asked about this call" >&2; exit 2; }"#;
        let words = ["/bin/sh", "-c", script, &goal.to_string_lossy(), &socket.to_string_lossy()];
        let command = shlex::try_join(words).map_err(io::Error::other)?;
        Ok(Self { listener, command, waiting: HashMap::new(), calls: 0, _folder: folder })
    }

    /// The flag that gives Codex the hook.
    pub fn flag(&self) -> String {
        let command = toml::Value::from(self.command.as_str());
        format!(
            r#"--config=hooks.PreToolUse=[{{hooks=[{{type="command",command={command},timeout={TIMEOUT_SECONDS}}}]}}]"#
        )
    }

    /// The thread settings that trust this hook, and no other, for this run alone. `listed` answers `hooks/list`.
    pub fn trust(&self, listed: &Value) -> Result<Value, Trouble> {
        let own = list(&listed["data"][0]["hooks"]).iter().find(|hook| hook["command"] == self.command.as_str());
        let own = own.ok_or_else(|| {
            Trouble::other(
                "Codex's hooks are turned off, so no command could be stopped before it runs. Add `-- --enable hooks`, \
                 or ask whoever manages Codex's settings to allow them",
            )
        })?;
        Ok(json!({"hooks.state": {string(&own["key"]): {"trusted_hash": own["currentHash"]}}}))
    }

    /// Whether any call has come this way.
    pub fn is_used(&self) -> bool {
        self.calls > 0
    }

    /// A call that has arrived, with the id to answer it by. One that cannot be read is dropped, which blocks it.
    pub fn arrival(&mut self) -> Option<(String, Action)> {
        let (mut stream, _) = self.listener.accept().ok()?;
        stream.set_nonblocking(false).and_then(|()| stream.set_read_timeout(Some(READ_PATIENCE))).ok()?;
        let payload: Value = serde_json::from_reader(io::BufReader::new(&mut stream)).ok()?;
        self.calls += 1;
        let id = format!("gate {}", self.calls);
        self.waiting.insert(id.clone(), stream);
        Some((id, hooks::action(&payload)))
    }

    /// Does nothing for an id that is not the gate's.
    pub fn answer(&mut self, id: &str, ruling: &Ruling) {
        let reply = match ruling {
            Ruling::Allow => json!({}),
            Ruling::Deny(reason) => hooks::denial(reason),
        };
        if let Some(mut stream) = self.waiting.remove(id) {
            // A hook that has gone was interrupted along with its call.
            let _ = stream.write_all(reply.to_string().as_bytes());
        }
    }
}

/// The hook's end: passes standard input to the driver, and its ruling to standard output.
pub fn relay(socket: &Path) -> io::Result<()> {
    let (mut call, mut ruling) = (Vec::new(), Vec::new());
    io::stdin().read_to_end(&mut call)?;
    let mut stream = UnixStream::connect(socket)?;
    stream.write_all(&call)?;
    stream.shutdown(Shutdown::Write)?;
    if stream.read_to_end(&mut ruling)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    io::stdout().write_all(&ruling)
}
