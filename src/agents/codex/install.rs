//! Puts our hooks and skills into Codex's folder, and asks Codex whether it would run them.
//!
//! Codex runs a hook only once the user has trusted it. That step is theirs, so nothing here writes `config.toml`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::items::{list, string};
use super::server::{Server, program};
use crate::agents::setup::{self, Diagnosis, Installation, STOP_TIMEOUT_SECONDS, Settings, SetupError};
use crate::process::Run;
use crate::referee::INERT;

const HOOKS_FILE: &str = "hooks.json";
const REINSTALL: &str = "run `goal install codex`";
const TRUST: &str = "start `codex` and trust the Finishline hooks when it asks, or in `/hooks`";

/// Each event with its time-out in seconds. A prompt may take a first snapshot, and `update_goal` a whole round.
const EVENTS: [(&str, u64); 7] = [
    ("SessionStart", 60),
    ("UserPromptSubmit", STOP_TIMEOUT_SECONDS),
    ("PreToolUse", STOP_TIMEOUT_SECONDS),
    ("PostModelRequest", 60),
    ("Stop", STOP_TIMEOUT_SECONDS),
    // The most that Codex allows for these two.
    ("Interrupt", 3),
    ("SessionEnd", 3),
];

fn folder(installation: &Installation) -> PathBuf {
    installation.folder(super::HOME_VARIABLE, super::HOME_FOLDER)
}

fn skills(installation: &Installation) -> Vec<(PathBuf, String)> {
    let folder = folder(installation).join("skills");
    let command = [
        ("goal/SKILL.md", include_str!("../../../integrations/codex/skill/SKILL.md")),
        ("goal/agents/openai.yaml", include_str!("../../../integrations/codex/skill/agents/openai.yaml")),
    ];
    let command = command.map(|(path, text)| (folder.join(path), text.to_owned()));
    command.into_iter().chain(setup::skills_in(&folder)).collect()
}

/// Codex gives this to the user's own shell, which may be fish.
fn command(installation: &Installation) -> String {
    format!("exec /bin/sh -c '{}'", installation.hook_command("codex").replace('\'', r"'\''"))
}

fn group(installation: &Installation, event: &str, timeout: u64) -> Value {
    let mut hook = json!({"type": "command", "command": command(installation), "timeout": timeout});
    if matches!(event, "SessionStart" | "UserPromptSubmit") {
        // Codex otherwise replaces a long goal with the path of a file.
        hook["additionalContextLimit"] = 0.into();
    }
    json!({"hooks": [hook]})
}

pub fn install(installation: &Installation) -> Result<Vec<String>, SetupError> {
    let hooks = Settings::open(&folder(installation).join(HOOKS_FILE))?;
    EVENTS.iter().try_for_each(|(event, timeout)| hooks.set_hook(event, &group(installation, event, *timeout)))?;
    setup::place(&skills(installation))?;
    hooks.save(installation)?;
    let advice = |fault: Diagnosis| Some(format!("{}: {}", fault.finding, fault.remedy?));
    let left = advice(ask_codex(installation));
    Ok(left
        .into_iter()
        .chain(["In Codex, type `$goal CONDITION`. Its own `/goal` is refereed too".to_owned()])
        .collect())
}

pub fn uninstall(installation: &Installation) -> Result<(), SetupError> {
    let hooks = Settings::open(&folder(installation).join(HOOKS_FILE))?;
    hooks.remove_hooks(installation)?;
    setup::take_back(&skills(installation), &folder(installation))
}

pub fn diagnose(installation: &Installation) -> Vec<Diagnosis> {
    let hooks = match Settings::open(&folder(installation).join(HOOKS_FILE)) {
        Ok(hooks) => hooks,
        Err(error) => return vec![Diagnosis::fault(error.to_string(), format!("mend the file, then {REINSTALL}"))],
    };
    if !EVENTS.iter().all(|(event, timeout)| hooks.has_hook(event, &group(installation, event, *timeout))) {
        return vec![Diagnosis::fault("the hooks are missing, or are another version's", REINSTALL)];
    }
    let skill = match setup::are_placed(&skills(installation)) {
        true => Diagnosis::fine("the `$goal` skill is installed"),
        false => Diagnosis::fault("the skills are missing, or are another version's", REINSTALL),
    };
    vec![ask_codex(installation), skill, try_sandbox()]
}

/// Codex's own view of the hooks, which takes in its settings and those of its administrator.
fn ask_codex(installation: &Installation) -> Diagnosis {
    // A project's settings can turn hooks off.
    let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
    let question = json!({"cwds": [here.to_string_lossy()]});
    let listed = Server::start(&here, &[]).and_then(|mut server| server.call("hooks/list", question));
    let listed = match &listed {
        Ok(listed) => &listed["data"][0],
        Err(trouble) => return Diagnosis::fault(trouble.to_string(), format!("update or mend Codex, then {TRUST}")),
    };
    let command = command(installation);
    let ours: Vec<_> = list(&listed["hooks"]).iter().filter(|hook| hook["command"] == command.as_str()).collect();
    if ours.len() < EVENTS.len() {
        let errors = list(&listed["errors"]).iter().map(|error| &error["message"]);
        return match errors.chain(list(&listed["warnings"])).next() {
            Some(problem) => {
                Diagnosis::fault(format!("Codex does not load the hooks: {}", string(problem)), "mend that")
            }
            None => Diagnosis::fault(
                "hooks are turned off in Codex",
                "run `codex features enable hooks`, and see the project's .codex/config.toml",
            ),
        };
    }
    if !ours.iter().all(|hook| matches!(string(&hook["trustStatus"]), "trusted" | "managed")) {
        Diagnosis::fault("Codex skips the hooks until you trust them", TRUST)
    } else if ours.iter().any(|hook| hook["enabled"] == false) {
        Diagnosis::fault("some of the hooks are switched off", "switch them on in Codex's `/hooks`")
    } else {
        Diagnosis::fine("the hooks are installed and trusted")
    }
}

fn try_sandbox() -> Diagnosis {
    let mut probe = std::process::Command::new(program());
    probe.args(["sandbox", "--", "true"]).current_dir("/").env(INERT, "1");
    let cause = match Run::within(std::time::Duration::from_secs(60)).run(probe) {
        Ok(output) if output.succeeded() => return Diagnosis::fine("checks can run in Codex's sandbox"),
        Ok(output) => output.complaint(),
        Err(error) => error.to_string(),
    };
    let remedy = "mend it as `codex doctor` advises, or set goals with --no-sandbox";
    Diagnosis::fault(format!("Codex's sandbox does not start, so checks would fail: {cause}"), remedy)
}
