//! Installs the plugin. Claude Code loads one from the user's skills folder, so no settings file is changed.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use super::items;
use crate::agents::setup::{self, Diagnosis, Installation, STOP_TIMEOUT_SECONDS, Settings, SetupError};
use crate::process::Run;

const MANIFEST: &str = include_str!("../../../integrations/claude/.claude-plugin/plugin.json");
const COMMAND: &str = include_str!("../../../integrations/claude/commands/goal.md");
const MOD: &str = include_str!("../../../integrations/claude/hooks/register.js");
const FIRST_VERSION_WITH_MODS: [u32; 3] = [2, 1, 287];

fn settings_folder(installation: &Installation) -> PathBuf {
    installation.folder("CLAUDE_CONFIG_DIR", ".claude")
}

fn plugin_folder(installation: &Installation) -> PathBuf {
    settings_folder(installation).join("skills/finishline")
}

fn hooks(installation: &Installation) -> String {
    let command = installation.hook_command("claude");
    let hook = |timeout: u64| json!([{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]);
    let hooks = json!({
        "SessionStart": hook(30), "UserPromptSubmit": hook(600), "PreToolUse": hook(60),
        "Stop": hook(STOP_TIMEOUT_SECONDS), "StopFailure": hook(30), "SessionEnd": hook(10),
    });
    format!("{:#}\n", json!({"modules": ["./register.js"], "hooks": hooks}))
}

fn files(installation: &Installation) -> Vec<(PathBuf, String)> {
    let folder = plugin_folder(installation);
    let program = format!("const GOAL = {};", json!(installation.binary.to_string_lossy()));
    let own = [
        (".claude-plugin/plugin.json", MANIFEST.to_owned()),
        ("commands/goal.md", COMMAND.to_owned()),
        ("hooks/hooks.json", hooks(installation)),
        ("hooks/register.js", MOD.replace("const GOAL = \"goal\";", &program)),
    ];
    own.into_iter()
        .map(|(path, text)| (folder.join(path), text))
        .chain(setup::skills_in(&folder.join("skills")))
        .collect()
}

fn settings(installation: &Installation) -> Result<Value, SetupError> {
    Settings::open(&settings_folder(installation).join("settings.json")).map(|settings| settings.value())
}

pub fn install(installation: &Installation) -> Result<Vec<String>, SetupError> {
    let hooks_are_off = settings(installation)?["disableAllHooks"] == true;
    setup::place(&files(installation))?;
    Ok(hooks_are_off
        .then(|| "Your settings have disableAllHooks, so no goal is enforced until you remove it.".to_owned())
        .into_iter()
        .collect())
}

pub fn uninstall(installation: &Installation) -> Result<(), SetupError> {
    let folder = plugin_folder(installation);
    // Claude Code writes these beside each mod that it loads.
    if std::fs::read_to_string(folder.join(".claude-plugin/plugin.json"))
        .is_ok_and(|manifest| manifest.contains(setup::SIGNATURE))
    {
        let _ = std::fs::remove_dir_all(folder.join(".claude-plugin/types"));
        let _ = std::fs::remove_file(folder.join("tsconfig.json"));
    }
    setup::take_back(&files(installation), &installation.home)
}

pub fn diagnose(installation: &Installation) -> Vec<Diagnosis> {
    let ask = |args: &[&str]| {
        let mut claude = Command::new("claude");
        claude.args(args);
        Run::within(Duration::from_secs(60)).run(claude).map(|output| output.stdout.text()).unwrap_or_default()
    };
    let listed: Value = serde_json::from_str(&ask(&["plugin", "list", "--json"])).unwrap_or_default();
    let ours: Vec<&Value> =
        items(&listed).filter(|plugin| super::text(&plugin["id"]).starts_with("finishline@")).collect();
    let from_marketplace =
        ours.iter().any(|plugin| plugin["id"] != "finishline@skills-dir" && plugin["enabled"] == true);
    let mut found = vec![match ours.first() {
        _ if from_marketplace && which::which("goal").is_err() => {
            Diagnosis::fault("the plugin cannot find `goal`", "put it on the PATH")
        }
        _ if from_marketplace => Diagnosis::fine("the plugin is installed from a marketplace"),
        _ if !setup::are_placed(&files(installation)) => {
            Diagnosis::fault("the plugin is missing or out of date", "goal install claude")
        }
        Some(plugin) if plugin["enabled"] == true => Diagnosis::fine("the plugin is installed and enabled"),
        Some(plugin) => {
            Diagnosis::fault("the plugin is disabled", format!("claude plugin enable {}", super::text(&plugin["id"])))
        }
        None => Diagnosis::fault(
            "Claude Code does not load the plugin",
            "update Claude Code, or ask whoever manages its settings to allow it",
        ),
    }];
    let projects = ["settings.json", "settings.local.json"].map(|name| PathBuf::from(".claude").join(name));
    for path in projects.into_iter().chain([settings_folder(installation).join("settings.json")]) {
        match Settings::open(&path).map(|settings| settings.value()) {
            Ok(settings) if settings["disableAllHooks"] == true => found.push(Diagnosis::fault(
                "hooks are turned off",
                format!("remove disableAllHooks from {}", path.display()),
            )),
            Ok(_) => {}
            Err(error) => found.push(Diagnosis::fault(error.to_string(), "mend that file")),
        }
    }
    let version: Vec<u32> = ask(&["--version"]).split([' ', '.']).map_while(|part| part.parse().ok()).collect();
    if version[..] < FIRST_VERSION_WITH_MODS[..] {
        found.push(Diagnosis::fine("this version has no mods, so type /finishline:goal; /goal is Claude Code's own"));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marketplaces_hooks_are_those_that_install_writes() {
        let expected = hooks(&Installation { home: PathBuf::new(), binary: "goal".into(), data: PathBuf::new() });
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/integrations/claude/hooks/hooks.json");
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(path, &expected).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected, "run the tests with UPDATE=1");
        assert!(MANIFEST.contains(env!("CARGO_PKG_VERSION")));
    }
}
