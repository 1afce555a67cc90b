//! Our hooks in `settings.json`, the `/goal` command and the skills.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{NAME, folder_in, settings_in};
use crate::agents::setup::{self, Diagnosis, Installation, SIGNATURE, STOP_TIMEOUT_SECONDS, Settings, SetupError};

pub const COMMAND: &str = include_str!("../../../integrations/gemini/goal.toml");
/// The session file tells what tools gave, so no hook is needed after them.
const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterAgent", "SessionEnd"];
const REINSTALL: &str = "run: goal install gemini";

fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    [setup::skills_in(&folder.join("skills")), vec![(folder.join("commands/goal.toml"), COMMAND.into())]].concat()
}

fn hook(installation: &Installation, event: &str) -> Value {
    // Setting a goal takes a snapshot, which is slow in a large tree.
    let seconds = if event == "AfterAgent" { STOP_TIMEOUT_SECONDS } else { 600 };
    let command = installation.hook_command(NAME);
    json!({"hooks": [{"name": SIGNATURE, "type": "command", "command": command, "timeout": seconds * 1000}]})
}

pub fn install(installation: &Installation) -> Result<Vec<String>, SetupError> {
    let folder = folder_in(&installation.home);
    let settings = Settings::open(&folder.join("settings.json"))?;
    EVENTS.iter().try_for_each(|event| settings.set_hook(event, &hook(installation, event)))?;
    setup::place(&files(&folder))?;
    settings.save(installation)?;
    Ok(vec!["Restart Gemini CLI. It runs hooks only in folders that you trust.".into()])
}

pub fn uninstall(installation: &Installation) -> Result<(), SetupError> {
    let folder = folder_in(&installation.home);
    let settings = Settings::open(&folder.join("settings.json"))?;
    settings.remove_hooks(installation)?;
    setup::take_back(&files(&folder), &folder)
}

pub fn diagnose(installation: &Installation) -> Vec<Diagnosis> {
    let folder = folder_in(&installation.home);
    let settings = match Settings::open(&folder.join("settings.json")) {
        Ok(settings) => settings,
        Err(error) => return vec![Diagnosis::fault("its settings cannot be read", error.to_string())],
    };
    if !EVENTS.iter().all(|event| settings.has_hook(event, &hook(installation, event))) {
        return vec![Diagnosis::fault("the hooks are missing, or call another copy of this program", REINSTALL)];
    }
    let here = std::env::current_dir().unwrap_or_default();
    let (user, project) = (settings.value(), settings_in(&here.join(".gemini")));
    let is_off = |settings: &Value| {
        let hooks = &settings["hooksConfig"];
        hooks["enabled"] == false || hooks["disabled"].as_array().is_some_and(|names| names.contains(&SIGNATURE.into()))
    };
    let own_command = here.join(".gemini/commands/goal.toml");
    let faults = [
        (!setup::are_placed(&files(&folder)), "the command or the skills are missing or out of date", REINSTALL),
        (
            is_off(&user) || is_off(&project),
            "the hooks are turned off",
            "remove that from `hooksConfig` in its settings.json",
        ),
        (
            !is_trusted(&here, &folder, &user),
            "this folder is not trusted, so no hook runs here",
            "trust it with /permissions in Gemini CLI",
        ),
        (
            here.join(".gemini") != folder && own_command.exists(),
            "this project has a /goal of its own",
            "rename .gemini/commands/goal.toml",
        ),
    ];
    let found: Vec<_> =
        faults.iter().filter(|fault| fault.0).map(|(_, finding, remedy)| Diagnosis::fault(*finding, *remedy)).collect();
    if found.is_empty() { vec![Diagnosis::fine("the hooks and /goal are installed")] } else { found }
}

/// The rule for the nearest folder decides.
fn is_trusted(here: &Path, folder: &Path, settings: &Value) -> bool {
    if let Some(said) = std::env::var("GEMINI_CLI_TRUST_WORKSPACE").ok().and_then(|value| value.parse().ok()) {
        return said;
    }
    let rules = Settings::open(&folder.join("trustedFolders.json")).map(|rules| rules.value()).unwrap_or_default();
    let covers_here = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        here.starts_with(path.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(path))
    };
    let nearest = rules.as_object().into_iter().flatten().filter(covers_here).max_by_key(|(path, _)| path.len());
    settings["security"]["folderTrust"]["enabled"] == false || nearest.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
