//! `gemini --acp`, with its session file for evidence and usage, and a gate in front of its shell.
//!
//! Over ACP, Gemini CLI runs no tool hooks. A policy that made it ask would outrank some of the user's own denials,
//! and hide which commands they allow. So doors are applied by a `bash` of our own, after its permissions have spoken.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{NAME, folder, settings_in, transcript};
use crate::agents::{acp, setup};
use crate::driver::{AgentEvent, Driver, Launch};
use crate::engine::{Action, Trouble};
use crate::text::digest;

const GATE: &str = include_str!("../../../integrations/gemini/bash.sh");
/// Holds a digest of the command that was just permitted, so that a door which the user opened for it stays open.
const PERMITTED: &str = "gemini/permitted";

pub fn start(launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
    if launch.args.iter().any(|arg| ["-s", "--sandbox", "--sandbox=true"].contains(&arg.as_str())) {
        return Err(Trouble::other("with `--sandbox`, doors would only seem to hold; set GEMINI_SANDBOX=true instead"));
    }
    let mut command = Command::new(NAME);
    command.arg("--acp").args(launch.args).env_remove("GEMINI_CLI");
    if !is_sandboxed(launch.folder) {
        let path = gated_path(launch).map_err(|error| Trouble::other(format!("cannot set up the doors: {error}")))?;
        command.env("PATH", path);
    }
    let permitted = Some(launch.scratch.join(PERMITTED));
    acp::start(command, SessionFiles { permitted, ..SessionFiles::default() }, launch)
}

/// In its sandbox the gate is out of reach.
pub fn is_sandboxed(project: &Path) -> bool {
    let is_asked = std::env::var("GEMINI_SANDBOX").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    is_asked
        || [folder(), project.join(".gemini")].iter().map(|folder| settings_in(folder)).any(|settings| {
            let sandbox = &settings["tools"]["sandbox"];
            *sandbox == true
                || sandbox.is_string()
                || sandbox["enabled"] == true
                || settings["security"]["toolSandboxing"] == true
        })
}

/// Writes the gate, and gives a PATH that starts with it.
fn gated_path(launch: &Launch) -> Result<OsString, Box<dyn std::error::Error>> {
    let folder = launch.scratch.join("gemini");
    let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    // On GitHub Actions, Gemini CLI empties the environment of its commands, and the gate must still find the store.
    let mut variables = String::new();
    for name in ["XDG_STATE_HOME", "XDG_CONFIG_HOME"] {
        variables += &format!("{name}={} ", quote(Path::new(&std::env::var_os(name).unwrap_or_default()))?);
    }
    let setup = format!(
        "folder={}\nbash={}\ngate() {{ {variables}FINISHLINE_PERMITTED={} {}; }}",
        quote(&folder)?,
        quote(&which::which("bash")?)?,
        quote(&launch.scratch.join(PERMITTED))?,
        setup::gate_command(NAME, launch.goal_id)?,
    );
    setup::write(&folder.join("bash"), &GATE.replacen("# SETUP", &setup, 1))?;
    std::fs::set_permissions(folder.join("bash"), PermissionsExt::from_mode(0o700))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)))?)
}

/// The command that the gate asks about, without the bookkeeping that Gemini CLI wraps it in. None if it may pass.
pub fn gated_command() -> Result<Option<String>, String> {
    let script = std::env::var_os("FINISHLINE_SCRIPT").ok_or("the gate was given no command")?;
    let script = script.to_string_lossy();
    let unwrapped = script.split_once("\"$_bgpids_file\"' EXIT\n").and_then(|(_, rest)| rest.rsplit_once("\n)\n"));
    let command = unwrapped.map_or(&*script, |(command, _)| command);
    let note = std::env::var_os("FINISHLINE_PERMITTED").unwrap_or_default();
    let is_permitted = std::fs::read_to_string(&note).is_ok_and(|permitted| permitted == digest(command.as_bytes()));
    Ok(if is_permitted && std::fs::remove_file(note).is_ok() { None } else { Some(command.to_owned()) })
}

#[derive(Default)]
pub struct SessionFiles {
    found: Vec<PathBuf>,
    permitted: Option<PathBuf>,
}

impl acp::Dialect for SessionFiles {
    fn logs(&mut self, session: &str) -> Vec<PathBuf> {
        if self.found.is_empty() {
            self.found = transcript::of_session(session);
        }
        let subagents = self.found.first().map(|main| transcript::of_subagents(main));
        [self.found.clone(), subagents.unwrap_or_default()].concat()
    }

    fn permitting(&self, action: &Action) {
        if let (Action::Shell(command), Some(note)) = (action, &self.permitted) {
            // Without the note, the gate decides.
            let _ = std::fs::write(note, digest(command.trim().as_bytes()));
        }
    }

    fn read_line(&self, line: &[u8], events: &mut Vec<AgentEvent>) {
        let mut activity = Vec::new();
        transcript::read_line(line, &mut activity);
        events.extend(acp::work_among(activity));
    }
}
