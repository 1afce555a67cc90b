//! The plugin and the skills. OpenCode finds both by their folders, so no settings change.

use std::path::PathBuf;

use serde_json::json;

use super::{NAME, plugin, settings_folder};
use crate::agents::setup::{self, Diagnosis, Installation, SetupError};

fn files(installation: &Installation) -> Vec<(PathBuf, String)> {
    let folder = settings_folder(&installation.home);
    let plugin = plugin(&json!({"command": [installation.binary.to_string_lossy(), "hook", NAME]}));
    [vec![(folder.join("plugins/finishline.js"), plugin)], setup::skills_in(&folder.join("skills"))].concat()
}

pub fn install(installation: &Installation) -> Result<Vec<String>, SetupError> {
    setup::place(&files(installation))?;
    Ok(vec!["Restart OpenCode.".into()])
}

pub fn uninstall(installation: &Installation) -> Result<(), SetupError> {
    setup::take_back(&files(installation), &settings_folder(&installation.home))
}

pub fn diagnose(installation: &Installation) -> Vec<Diagnosis> {
    vec![if !setup::are_placed(&files(installation)) {
        Diagnosis::fault(
            "the plugin is missing, out of date, or calls another copy of this program",
            "run: goal install opencode",
        )
    } else if std::env::var("OPENCODE_PURE").is_ok_and(|value| ["1", "true"].contains(&value.as_str())) {
        Diagnosis::fault("OPENCODE_PURE turns plugins off", "unset it")
    } else {
        Diagnosis::fine("the plugin is installed")
    }]
}
