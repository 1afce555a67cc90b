//! Claude Code.

mod driver;
mod hooks;
mod judge;
mod messages;
mod plugin;
mod transcript;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use super::setup::{Diagnosis, Installation, SetupError};
use crate::driver::{Driver, Launch};
use crate::engine::{Activity, Trouble};
use crate::judge::Judge;
use crate::referee::{Abilities, HookCall, HookReply, Host, Workplace};

const DEFAULT_BLOCK_CAP: u32 = 8;

pub struct Claude;

impl Host for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn abilities(&self, is_live: bool) -> Abilities {
        Abilities { doors: true, tokens: true, reports_cost: !is_live, can_ask: true }
    }

    fn judge(&self, workplace: &Workplace) -> Option<Box<dyn Judge>> {
        Some(Box::new(judge::Haiku::new(workplace)))
    }

    fn read_line(&self, line: &[u8], _memo: &mut String, activity: &mut Vec<Activity>) {
        transcript::read_line(line, activity);
    }

    fn subagent_transcripts(&self, transcript: &Path) -> Vec<PathBuf> {
        transcript::of_subagents(transcript)
    }

    fn flushes_late(&self) -> bool {
        true
    }

    fn block_cap(&self) -> Option<u32> {
        let set = std::env::var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").ok().and_then(|cap| cap.parse().ok());
        Some(set.unwrap_or(DEFAULT_BLOCK_CAP)).filter(|cap| *cap > 0)
    }
}

impl Agent for Claude {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn start(&self, launch: &Launch) -> Result<Box<dyn Driver>, Trouble> {
        Ok(Box::new(driver::StreamJson::start(launch)?))
    }

    fn read_hook(&self, payload: &Value) -> Result<Option<HookCall>, String> {
        hooks::read(payload)
    }

    fn write_hook(&self, payload: &Value, reply: &HookReply) -> Option<Value> {
        hooks::write(payload, reply)
    }

    fn wrote(&self, start: &[u8]) -> bool {
        transcript::is_claudes(start)
    }

    fn install(&self, installation: &Installation) -> Result<Vec<String>, SetupError> {
        plugin::install(installation)
    }

    fn uninstall(&self, installation: &Installation) -> Result<(), SetupError> {
        plugin::uninstall(installation)
    }

    fn diagnose(&self, installation: &Installation) -> Vec<Diagnosis> {
        plugin::diagnose(installation)
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
