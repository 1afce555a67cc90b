//! OpenAI's Codex: hooks and a skill when live, its app server when driven.

mod driver;
mod gate;
mod halt;
mod hooks;
mod install;
mod items;
mod judge;
mod latest;
mod options;
mod rollout;
mod sandbox;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::Agent;
use super::setup::{Diagnosis, Installation, SetupError};
use crate::driver::{Driver, Launch};
use crate::engine::{Activity, Trouble};
use crate::judge::Judge;
use crate::referee::{Abilities, Effect, HookCall, HookReply, Host, Workplace};

const HOME_VARIABLE: &str = "CODEX_HOME";
const HOME_FOLDER: &str = ".codex";

pub struct Codex;

/// Codex's own folder.
fn home() -> Option<PathBuf> {
    let chosen = std::env::var_os(HOME_VARIABLE).filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(HOME_FOLDER)))
}

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn command(&self) -> &'static str {
        hooks::COMMAND
    }

    fn abilities(&self, _is_live: bool) -> Abilities {
        Abilities { doors: true, tokens: true, reports_cost: false, can_ask: false }
    }

    fn judge(&self, workplace: &Workplace) -> Option<Box<dyn Judge>> {
        Some(Box::new(judge::CodexJudge::new(workplace)))
    }

    fn check(&self, script: &str, workplace: &Workplace) -> Command {
        sandbox::check(script, workplace)
    }

    fn read_line(&self, line: &[u8], memo: &mut String, activity: &mut Vec<Activity>) {
        rollout::read_line(line, memo, activity);
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        rollout::subagents(transcript)
    }
}

impl Agent for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
        Ok(Box::new(driver::CodexDriver::start(launch)?))
    }

    fn read_hook(&self, payload: &Value) -> Result<Option<HookCall>, String> {
        hooks::read(payload)
    }

    fn write_hook(&self, payload: &Value, reply: &HookReply) -> Option<Value> {
        if matches!(reply.effect, Effect::Halt(_)) {
            // The user is told of an ending once, so a halt with no notice is not the first.
            halt::schedule(payload, reply.notice.is_none());
        }
        hooks::write(payload, reply)
    }

    fn assist(&self, args: &[String]) -> Result<(), Trouble> {
        match args {
            [task, socket] if task == "relay" => {
                gate::relay(Path::new(socket)).map_err(|error| Trouble::other(error.to_string()))
            }
            [task, thread, turn] if task == "halt" => halt::carry_out(thread, turn),
            _ => Err(Trouble::other("this command is for goal's own use")),
        }
    }

    fn wrote(&self, start: &[u8]) -> bool {
        rollout::is_rollout(start)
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
