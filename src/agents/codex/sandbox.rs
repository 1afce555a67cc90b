//! Runs a check as Codex runs a command: in its sandbox, with its environment.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::latest;
use super::options::Options;
use super::server::{Server, program};
use crate::process::shell_program;
use crate::referee::Workplace;

/// Takes on the environment of Codex's commands, from the snapshot in `$1` or else from the login shell that runs
/// this. Debian's profile replaces the PATH, so ours, in `$2`, follows it. Then runs the rest.
const ENTER: &str = r#"[ -z "$1" ] || . "$1" >/dev/null 2>&1; export PATH="$PATH:$2"; shift 2; exec "$@""#;

pub fn check(script: &str, workplace: &Workplace) -> Command {
    let sandbox = if workplace.no_sandbox { None } else { sandbox_flags(workplace) };
    let shell =
        std::env::var_os("SHELL").map(PathBuf::from).filter(|shell| shell.ends_with("bash") || shell.ends_with("zsh"));
    let snapshot = shell.as_ref().and(workplace.session.id.as_deref()).and_then(shell_snapshot);
    let shell = shell.unwrap_or_else(|| shell_program().into());
    let mut command = Command::new(if sandbox.is_some() { program() } else { shell.clone() });
    if let Some(flags) = sandbox {
        command.arg("sandbox").args(flags).arg("--").arg(shell);
    }
    command.args([if snapshot.is_some() { "-c" } else { "-lc" }, ENTER, "check"]);
    command.arg(snapshot.unwrap_or_default()).arg(std::env::var_os("PATH").unwrap_or_default());
    command.args([shell_program(), "-c", script]);
    command
}

/// None where Codex itself runs commands with no sandbox. When in doubt, the check is confined.
fn sandbox_flags(workplace: &Workplace) -> Option<Vec<String>> {
    let options = Options::read(workplace.agent_args).ok();
    let mut flags = options.as_ref().map(|options| options.flags(workplace.folder)).unwrap_or_default();
    let recorded = workplace.session.transcript.as_deref().and_then(latest::permission_profile);
    if let (Some(profile), Ok(folder)) = (recorded, url::Url::from_file_path(workplace.folder)) {
        let state = json!({"permissionProfile": profile, "sandboxCwd": folder.as_str()});
        flags.push(format!("--sandbox-state-json={state}"));
        return (profile["type"] != "disabled").then_some(flags);
    }
    // No turn has begun yet, so the settings tell what the first will get.
    let settings = read_settings(workplace.folder, &flags).unwrap_or_default();
    let sandbox = settings["sandbox_mode"].as_str().or(settings["default_permissions"].as_str()).unwrap_or_default();
    if matches!(sandbox, "" | "read-only" | ":read-only") && !options.is_some_and(|options| options.names_a_sandbox()) {
        flags.push(r#"--config=sandbox_mode="workspace-write""#.to_owned());
    }
    (!matches!(sandbox, "danger-full-access" | ":danger-full-access")).then_some(flags)
}

fn read_settings(folder: &Path, flags: &[String]) -> Option<Value> {
    Some(Server::start(folder, flags).ok()?.call("config/read", json!({"cwd": folder})).ok()?["config"].take())
}

/// The file in which Codex keeps the user's shell environment for this session: `ID.TIME.sh`.
fn shell_snapshot(session: &str) -> Option<PathBuf> {
    let snapshots = super::home()?.join("shell_snapshots").read_dir().ok()?.flatten();
    let own =
        snapshots.filter(|entry| entry.file_name().to_string_lossy().starts_with(session)).map(|entry| entry.path());
    own.filter(|path| path.extension().is_some_and(|extension| extension == "sh")).max()
}
