//! `opencode acp`, with the plugin for what ACP leaves out: every tool call beforehand, and each request's usage.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{NAME, OWN_SETTINGS, events, own_settings, plugin, set};
use crate::agents::{acp, setup};
use crate::driver::{AgentEvent, Driver, Launch};
use crate::engine::{Trouble, TroubleKind};

pub fn start(launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
    let unwritten = |error: &dyn std::error::Error| Trouble::other(format!("cannot set up the plugin: {error}"));
    let script = launch.scratch.join("opencode.js");
    // Tool output may hold secrets, so the log is not kept with the goal.
    let private = PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().permissions(private).tempdir().map_err(|error| unwritten(&error))?;
    let log = folder.path().join("events.jsonl");
    let gate = setup::gate_command(NAME, launch.goal_id).map_err(|error| unwritten(&error))?;
    let subagents = if launch.auto { "once" } else { "reject" };
    let text =
        plugin(&json!({"command": ["/bin/sh", "-c", gate], "log": log.to_string_lossy(), "subagents": subagents}));
    setup::write(&script, &text).map_err(|error| unwritten(&error))?;

    let mut settings = own_settings()?;
    let mut plugins = settings["plugin"].as_array().cloned().unwrap_or_default();
    plugins.push(script.to_string_lossy().into());
    settings["plugin"] = plugins.into();
    // Otherwise each refused call ends the turn.
    set(&mut settings, "experimental", "continue_loop_on_deny", true.into());
    let args = move_to_settings(launch.args, &mut settings);

    let mut command = Command::new(NAME);
    command.arg("acp").args(args).env(OWN_SETTINGS, settings.to_string());
    acp::start(command, PluginLog { log, _folder: folder }, launch)
}

/// `opencode acp` lacks the flags for model and agent that its other commands have. Gives the remaining arguments.
fn move_to_settings<'a>(args: &'a [String], settings: &mut Value) -> Vec<&'a str> {
    let (mut args, mut rest) = (args.iter().map(String::as_str), Vec::new());
    while let Some(arg) = args.next() {
        let (flag, value) = arg.split_once('=').map_or((arg, None), |(flag, value)| (flag, Some(value)));
        match flag {
            "-m" | "--model" => settings["model"] = value.or_else(|| args.next()).into(),
            "--agent" => settings["default_agent"] = value.or_else(|| args.next()).into(),
            _ => rest.push(arg),
        }
    }
    rest
}

struct PluginLog {
    log: PathBuf,
    _folder: tempfile::TempDir,
}

impl acp::Dialect for PluginLog {
    fn logs(&mut self, _session: &str) -> Vec<PathBuf> {
        vec![self.log.clone()]
    }

    fn read_line(&self, line: &[u8], found: &mut Vec<AgentEvent>) {
        let event: Value = serde_json::from_slice(line).unwrap_or_default();
        let error = &event["properties"]["error"];
        if let Some(message) = event["properties"]["status"]["message"].as_str() {
            // OpenCode retries by itself, also where that cannot help.
            let trouble = Trouble::from_provider(None, message);
            found.push(match trouble.kind {
                TroubleKind::Credit | TroubleKind::Credentials => AgentEvent::Failed(trouble),
                _ => AgentEvent::Notice(format!("OpenCode retries: {}", crate::text::one_line(message, 200))),
            });
        } else if error.is_object() && event["properties"]["sessionID"].is_string() && !events::is_overflow(error) {
            found.extend(events::trouble(error).map(AgentEvent::Failed));
        } else {
            found.extend(acp::work_among(events::activity(&event)));
        }
    }

    fn check_ready(&self) -> Result<(), Trouble> {
        let fault =
            "OpenCode did not load the plugin that enforces doors and bounds; leave out --pure and OPENCODE_PURE";
        if self.log.exists() { Ok(()) } else { Err(Trouble::other(fault)) }
    }
}
