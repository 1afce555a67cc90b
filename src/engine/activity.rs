//! What an agent does, in words that are the same for every agent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Tokens, Usage};

/// One thing that happened in the agent's session. Reporting the same thing twice is harmless.
#[derive(Debug, Clone, PartialEq)]
pub enum Activity {
    /// A tool call begins.
    Call { id: String, action: Action },
    /// The call with this id ended.
    Result { id: String, result: ToolResult },
    /// One model request, by the worker or a subagent.
    Usage(Usage),
    /// The agent's own account of all requests since its last one. It settles the `Usage` reported meanwhile.
    Settled { tokens: Tokens, cost_usd: Option<f64> },
    /// What the whole session has cost so far, from an agent that reports cost apart from its requests.
    SessionCost(f64),
    /// Text that the user typed. Never hook output, tool results or summaries.
    UserMessage(String),
    /// Text that the agent addressed to the user.
    Reply(String),
    /// The background task with this id is over.
    TaskEnded(String),
    /// A process of the agent's lives on after its turn.
    Detached,
    /// Whether the agent now holds a message of the user's until its turn ends.
    UserWaiting(bool),
    /// The user interrupted the agent at this time.
    Interrupted(Timestamp),
}

/// What a tool call does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A command line, without the agent's own `bash -c` around it.
    Shell(String),
    /// Writes or deletes these files.
    Edit(Vec<PathBuf>),
    Read(PathBuf),
    /// A built-in search or listing, described in a few words.
    Search(String),
    /// Any other tool, such as one from an MCP server.
    Tool {
        name: String,
        input: String,
    },
    /// A tool whose result is a model's own words (a to-do list, a subagent's reply), so never evidence.
    Talk(String),
}

impl std::fmt::Display for Action {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Shell(command) => write!(out, "$ {command}"),
            Self::Edit(paths) => {
                write!(out, "edit")?;
                paths.iter().try_for_each(|path| write!(out, " {}", path.display()))
            }
            Self::Read(path) => write!(out, "read {}", path.display()),
            Self::Search(query) => write!(out, "search {query}"),
            Self::Tool { name, input } => write!(out, "{name} {input}"),
            Self::Talk(name) => write!(out, "{name}"),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub output: String,
    /// None where the agent does not tell.
    pub exit: Option<i32>,
    pub failed: bool,
    /// When it ended; None stands for just now.
    pub at: Option<Timestamp>,
}

/// Work that goes on after the agent stops.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: String,
    pub description: String,
    /// A wake-up that the agent scheduled for itself, rather than a background task.
    pub is_wake_up: bool,
}

/// An attempt by the agent to stop.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TurnEnd {
    /// Its last reply.
    pub reply: String,
    /// All that is still running or scheduled, whenever it was started.
    pub pending: Vec<Pending>,
}

/// Why a turn broke off.
#[derive(Debug, Clone, PartialEq)]
pub struct Trouble {
    pub kind: TroubleKind,
    /// The agent's or provider's own words.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TroubleKind {
    /// A rate limit, overload or lost connection, which passes by itself.
    Passing {
        resets: Option<Timestamp>,
    },
    Credentials,
    Credit,
    Other,
}

impl Trouble {
    pub fn other(message: impl Into<String>) -> Self {
        Self { kind: TroubleKind::Other, message: message.into() }
    }

    /// Classifies a provider's error by its HTTP status, else by its wording. Never give it ordinary output.
    pub fn from_provider(status: Option<u16>, message: impl Into<String>) -> Self {
        let message = message.into();
        let lowered = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowered.contains(phrase));
        let passing = TroubleKind::Passing { resets: None };
        let kind = match status {
            _ if says(&["credit balance", "insufficient_quota", "billing_error", "out of credit"]) => {
                TroubleKind::Credit
            }
            Some(402) => TroubleKind::Credit,
            Some(401 | 403) => TroubleKind::Credentials,
            Some(408 | 429 | 500..600) => passing,
            _ if says(&["unauthorized", "authentication", "api key", "not logged in"]) => TroubleKind::Credentials,
            None if says(&["rate limit", "rate_limit", "too many requests", "usage limit"]) => passing,
            None if says(&["overloaded", "at capacity", "high demand"]) => passing,
            _ => TroubleKind::Other,
        };
        Self { kind, message }
    }
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cause = match self.kind {
            TroubleKind::Passing { .. } => "the provider is rate limiting or unavailable: ",
            TroubleKind::Credentials => "authentication failed (log in again, or check the API key): ",
            TroubleKind::Credit => "the account's credit is used up (top it up): ",
            TroubleKind::Other => "",
        };
        write!(out, "{cause}{}", crate::text::one_line(&self.message, 600))
    }
}

/// What the agent's last line asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Waiting(String),
    Blocked(String),
    Question(String),
}

impl Signal {
    /// Only the end of a reply counts, so that quoting our instructions signals nothing.
    pub fn ending(reply: &str) -> Option<Self> {
        let decoration = |c: char| c.is_whitespace() || "*_`#".contains(c);
        let closing = reply.trim_end().rsplit("\n\n").next()?;
        let marked = closing.lines().rev().find_map(|line| {
            let (mark, why) = line.trim_start_matches(decoration).split_once([':', '：'])?;
            let why = crate::text::one_line(why.trim_matches(decoration), 400);
            match mark.trim_end_matches(decoration) {
                "GOAL WAITING" => Some(Self::Waiting(why)),
                "GOAL BLOCKED" => Some(Self::Blocked(why)),
                _ => None,
            }
        });
        let last = closing.lines().next_back()?.trim_end_matches(decoration);
        marked.or_else(|| last.ends_with(['?', '？']).then(|| Self::Question(crate::text::one_line(last, 400))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signals_are_read_from_the_end_of_a_reply() {
        assert_eq!(Signal::ending("Opened it.\n\n**GOAL WAITING:** CI\n"), Some(Signal::Waiting("CI".into())));
        assert_eq!(Signal::ending("GOAL BLOCKED：需要密钥"), Some(Signal::Blocked("需要密钥".into())));
        assert_eq!(Signal::ending("A or B?"), Some(Signal::Question("A or B?".into())));
        assert_eq!(Signal::ending("GOAL BLOCKED: earlier\n\nSolved since."), None);
        assert_eq!(Signal::ending("I will not say GOAL BLOCKED: yet"), None);
    }

    #[test]
    fn provider_errors_are_told_apart() {
        let kind = |status, message| Trouble::from_provider(status, message).kind;
        assert_eq!(kind(Some(401), "no"), TroubleKind::Credentials);
        assert_eq!(kind(Some(429), "insufficient_quota"), TroubleKind::Credit);
        assert_eq!(kind(Some(529), "busy"), TroubleKind::Passing { resets: None });
        assert_eq!(kind(Some(400), "bad field rate_limit"), TroubleKind::Other);
    }
}
