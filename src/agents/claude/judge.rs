//! Haiku on Claude Code's own login.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{messages, text};
use crate::engine::{Trouble, Usage};
use crate::judge::{Answer, Judge, Question};
use crate::referee::{INERT, Workplace};

/// The flags of the worker that may choose its provider or login.
const PROVIDER_FLAGS: [&str; 2] = ["--settings", "--setting-sources"];

pub struct Haiku {
    folder: PathBuf,
    flags: Vec<String>,
}

impl Haiku {
    pub fn new(workplace: &Workplace) -> Self {
        let args = workplace.agent_args;
        let flags = args.iter().enumerate().filter_map(|(at, arg)| {
            let joined = if arg.contains('=') { arg.clone() } else { format!("{arg}={}", args.get(at + 1)?) };
            PROVIDER_FLAGS.contains(&joined.split_once('=')?.0).then_some(joined)
        });
        Self { folder: workplace.folder.to_owned(), flags: flags.collect() }
    }
}

impl Judge for Haiku {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        let mut claude = Command::new("claude");
        // `--bare` would be smaller still, but it cannot use a subscription's login.
        claude.args([
            "-p",
            "--safe-mode",
            "--model",
            "haiku",
            "--tools",
            "",
            "--no-session-persistence",
            "--strict-mcp-config",
        ]);
        claude.args([
            "--disable-slash-commands",
            "--output-format",
            "json",
            "--system-prompt",
            "Answer with JSON only.",
        ]);
        // An `@path` in quoted output would attach that file. Retries are ours, so that their cause is not lost.
        claude.envs([(INERT, "1"), ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"), ("CLAUDE_CODE_MAX_RETRIES", "0")]);
        claude.args(&self.flags).env_remove("CLAUDECODE").current_dir(&self.folder);
        let output = question.put_to(claude)?;
        let printed: Value = serde_json::from_str(&output.stdout.text())
            .map_err(|_| Trouble::other(format!("claude: {}", output.complaint())))?;
        // With `verbose` in the user's settings, all events come as a list.
        let result = printed.as_array().and_then(|events| events.last()).unwrap_or(&printed);
        if result["is_error"] == true || !output.succeeded() {
            return Err(messages::trouble("", result["api_error_status"].as_u64(), text(&result["result"])));
        }
        let (tokens, cost_usd) = messages::totals(&result["modelUsage"]);
        Ok(Answer { text: text(&result["result"]), usage: Some(Usage { tokens, cost_usd, ..Usage::default() }) })
    }
}
