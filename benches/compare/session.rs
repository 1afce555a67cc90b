//! Calls the hook as Claude Code would, with a session file in its format, so that a hook can be timed alone.

use std::cell::Cell;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use testkit::{Command, World};

use crate::measure::time;

const REPLY: &str = "Done.";
const COMMAND: &str = "cargo test --workspace 2>&1 | tail -n 80 && git status --short";

pub struct Session {
    pub world: World,
    pub transcript: PathBuf,
    rows: Cell<usize>,
}

impl Session {
    pub fn new(world: World) -> Self {
        // Fails with another count each time, so that the goal neither ends nor stalls.
        world.write("check.sh", "read left <left.txt\necho \"$left failed\"\nexit 1\n");
        world.write("left.txt", "1000000\n");
        world.commit("Add a check");
        let transcript = world.root().join("session.jsonl");
        world.write(&transcript, "");
        Self { world, transcript, rows: Cell::new(0) }
    }

    pub fn hook(&self) -> Command {
        self.world.goal(["hook", "claude"])
    }

    fn event(&self, name: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = json!(name);
        fields["session_id"] = json!("452e1cbc-7d5b-46fe-a182-ad1176776f8d");
        fields["transcript_path"] = json!(self.transcript);
        fields["cwd"] = json!(self.world.work());
        fields["permission_mode"] = json!("acceptEdits");
        fields.to_string()
    }

    fn append(&self, rows: impl IntoIterator<Item = Value>) {
        let mut file = BufWriter::new(File::options().append(true).open(&self.transcript).expect("open the session"));
        rows.into_iter().for_each(|row| writeln!(file, "{row}").expect("write the session"));
    }

    fn said(&self, block: Value) -> Value {
        let id = format!("msg_{}", self.rows.replace(self.rows.get() + 1));
        let usage = json!({"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 50});
        let message =
            json!({"id": id, "role": "assistant", "model": "claude-haiku-4-5", "content": [block], "usage": usage});
        json!({"type": "assistant", "sessionId": "s", "timestamp": jiff::Timestamp::now(), "message": message})
    }

    /// A command, and its 4 KB of output.
    fn call(&self) -> [Value; 2] {
        let n = self.rows.get();
        let (id, output) = (format!("toolu_{n}"), format!("test module_{n:06}::case ... ok\n").repeat(128));
        let input = json!({"command": format!("cargo test module_{n}")});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        [
            self.said(json!({"type": "tool_use", "id": id, "name": "Bash", "input": input})),
            json!({"type": "user", "sessionId": "s", "message": {"role": "user", "content": [result]}}),
        ]
    }

    pub fn grow_to(&self, bytes: u64) {
        while self.transcript.metadata().expect("measure the session").len() < bytes {
            self.append((0..20).flat_map(|_| self.call()));
        }
    }

    /// The user sets a goal, which replaces the one before.
    pub fn set_event(&self) -> String {
        self.event("UserPromptSubmit", json!({"prompt": "/finishline:goal `sh check.sh` passes --max-turns 1000"}))
    }

    /// One command has ended and the next is about to run.
    pub fn tool_event(&self) -> String {
        self.append(self.call());
        self.event(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": COMMAND}, "tool_use_id": "next"}),
        )
    }

    /// The agent has run a command and edited a file, and tries to stop.
    pub fn stop_event(&self) -> String {
        self.append(self.call().into_iter().chain([self.said(json!({"type": "text", "text": REPLY}))]));
        self.world.write("left.txt", format!("{}\n", 1_000_000 - self.rows.get()));
        self.event("Stop", json!({"last_assistant_message": REPLY, "background_tasks": [], "session_crons": []}))
    }

    pub fn time(&self, event: fn(&Self) -> String) -> Duration {
        time(self.hook(), &event(self), 0)
    }

    /// A hook always exits 0, so this is what shows that the timed ones did their work.
    pub fn expect_turns(&self, turns: usize) {
        let status = self.world.goal(["status", "--json"]).run().json();
        assert!(
            status["outcome"] == "active" && status["turns"] == turns && status["tokens"]["output"] != 0,
            "{status}"
        );
    }
}
