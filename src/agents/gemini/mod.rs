//! Gemini CLI: live through hooks and a custom command, headless through ACP.

mod driven;
mod hooks;
mod install;
mod judge;
mod transcript;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use super::setup::{Diagnosis, Installation, Settings, SetupError};
use crate::driver::{Driver, Launch};
use crate::engine::{Activity, Trouble};
use crate::judge::Judge;
use crate::referee::{Abilities, HookCall, HookReply, Host, Workplace};

const NAME: &str = "gemini";

pub struct Gemini;

/// Where Gemini CLI keeps its settings and sessions.
fn folder_in(home: &Path) -> PathBuf {
    let moved = std::env::var_os("GEMINI_CLI_HOME").filter(|path| !path.is_empty());
    moved.map_or_else(|| home.to_owned(), PathBuf::from).join(".gemini")
}

fn folder() -> PathBuf {
    folder_in(&std::env::home_dir().unwrap_or_default())
}

/// The settings in this `.gemini` folder, or null.
fn settings_in(folder: &Path) -> Value {
    Settings::open(&folder.join("settings.json")).map(|settings| settings.value()).unwrap_or_default()
}

impl Host for Gemini {
    fn name(&self) -> &'static str {
        NAME
    }

    fn continues_after_failure(&self) -> bool {
        true
    }

    fn abilities(&self, is_live: bool) -> Abilities {
        let doors = is_live || !driven::is_sandboxed(Path::new("."));
        Abilities { doors, tokens: true, reports_cost: false, can_ask: is_live }
    }

    fn judge(&self, workplace: &Workplace) -> Option<Box<dyn Judge>> {
        Some(Box::new(judge::OwnLogin { project: workplace.folder.to_owned() }))
    }

    fn read_line(&self, line: &[u8], _memo: &mut String, activity: &mut Vec<Activity>) {
        transcript::read_line(line, activity);
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        transcript::of_subagents(transcript)
    }
}

impl Agent for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
        driven::start(launch)
    }

    fn read_hook(&self, payload: &Value) -> Result<Option<HookCall>, String> {
        hooks::read(payload)
    }

    fn write_hook(&self, payload: &Value, reply: &HookReply) -> Option<Value> {
        hooks::write(payload, reply)
    }

    fn wrote(&self, start: &[u8]) -> bool {
        transcript::is_ours(start)
    }

    fn read_transcript(&self, file: &mut dyn Read, sink: &mut dyn FnMut(Activity)) -> std::io::Result<()> {
        transcript::read_whole(file, sink)
    }

    fn install(&self, installation: &Installation) -> Result<Vec<String>, SetupError> {
        install::install(installation)
    }

    fn uninstall(&self, installation: &Installation) -> Result<(), SetupError> {
        install::uninstall(installation)
    }

    fn diagnose(&self, installation: &Installation) -> Vec<Diagnosis> {
        install::diagnose(installation)
    }
}
