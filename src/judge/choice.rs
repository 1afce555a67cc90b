//! Which judge a goal uses.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Answer, Judge, Question};
use crate::engine::Trouble;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Judge")]
pub struct JudgeFlags {
    /// Judge through an API: anthropic, openai, gemini or ollama [default: a small model on the agent's own login]
    #[arg(long, value_name = "PROVIDER:MODEL")]
    pub judge: Option<String>,
    /// The address of the judge's API, for a proxy or a compatible server
    #[arg(long, value_name = "URL", requires = "judge")]
    pub judge_url: Option<String>,
    /// Judge through a shell command, which reads the prompt on stdin and prints the answer
    #[arg(long, value_name = "CMD", conflicts_with = "judge", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub judge_cmd: Option<String>,
    /// How long the judge may take for one answer [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = crate::contract::parse_duration)]
    pub judge_timeout: Option<Duration>,
}

/// Stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JudgeChoice {
    Api {
        model: String,
        url: Option<String>,
    },
    Command(String),
    /// A small model on the login of the agent with this name.
    Login(String),
}

impl JudgeFlags {
    pub fn choice(&self) -> Option<JudgeChoice> {
        let api = self.judge.clone().map(|model| JudgeChoice::Api { model, url: self.judge_url.clone() });
        api.or_else(|| self.judge_cmd.clone().map(JudgeChoice::Command))
    }
}

impl std::fmt::Display for JudgeChoice {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Api { model, .. } => write!(out, "{model}"),
            Self::Command(command) => write!(out, "`{command}`"),
            Self::Login(agent) => write!(out, "a small model on your {agent} login"),
        }
    }
}

/// `--judge-cmd`.
pub struct CommandJudge<F: Fn() -> std::process::Command>(pub F);

impl<F: Fn() -> std::process::Command> Judge for CommandJudge<F> {
    fn ask(&self, question: &Question) -> Result<Answer, Trouble> {
        let output = question.put_to(self.0())?;
        match output.succeeded() {
            true => Ok(Answer { text: output.stdout.text(), usage: None }),
            false => Err(Trouble::other(output.complaint())),
        }
    }
}
