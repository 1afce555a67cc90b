//! What one round found.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Pending, Signal};

/// Why a round is held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The agent tried to stop. The only cause that counts as a turn.
    #[default]
    Turn,
    /// `goal run` looks before it starts the agent.
    Start,
    /// Another try while waiting.
    Poll,
    /// The wait is over.
    CheckIn,
    /// `goal check`: one round with no agent.
    Once,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Round {
    pub cause: Cause,
    pub checks: Vec<CheckResult>,
    pub findings: Vec<Finding>,
    pub judgment: Option<Judgment>,
    /// A digest of the agent's changes.
    pub tree: String,
    /// The agent's changes since the goal was set.
    pub changes: Changes,
    /// What changed since the round before.
    pub recent_changes: Changes,
    pub work: Work,
    pub signal: Option<Signal>,
    /// What the agent left running or scheduled in this turn.
    pub pending: Vec<Pending>,
}

/// The most that a turn's new tool results show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    #[default]
    Nothing,
    Looked,
    /// A command or tool that can change the world succeeded.
    Acted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    /// How it ended: `exit 2`, `timed out after 15m`, `ran no test`.
    pub status: String,
    /// The deciding lines.
    pub output: String,
    /// Equal for runs that differ only in timings, addresses and temporary names.
    pub fingerprint: String,
    pub took: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: String,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// Outside `--only` or under `--protect`: nobody lets it through.
    Scope,
    Weakened,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.path, self.message)
    }
}

/// The first changed files, and how many there are in all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub files: Vec<(ChangeKind, String)>,
    pub total: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

impl ChangeKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }
}

impl Changes {
    /// `a.rs, b.rs and 3 more`.
    pub fn names(&self, most: usize) -> String {
        let shown: Vec<String> =
            self.files.iter().take(most).map(|(_, path)| crate::text::one_line(path, 80)).collect();
        match self.total - shown.len() {
            0 => shown.join(", "),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }
}

/// The judge's answer, after its citations were checked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Judgment {
    pub verdict: Verdict,
    pub reason: String,
    pub clauses: Vec<ClauseResult>,
    /// Weakened tests that the goal itself requires.
    pub required: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Met,
    NotMet,
    NeedsUser,
    Impossible,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ClauseResult {
    pub text: String,
    /// Met, on evidence that counts.
    pub met: bool,
    /// The judge said met, but nothing that it cited counts.
    pub lacks_evidence: bool,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub title: String,
    pub excerpt: String,
}

impl Round {
    pub fn failing(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks.iter().filter(|check| !check.passed)
    }

    pub fn checks_pass(&self) -> bool {
        self.failing().next().is_none()
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.judgment.as_ref().map(|judgment| judgment.verdict)
    }

    /// The findings that the judge has not let through.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        let required = self.judgment.as_ref().map_or(&[][..], |judgment| &judgment.required);
        self.findings.iter().filter(move |finding| finding.kind == FindingKind::Scope || !required.contains(finding))
    }

    pub fn open_clauses(&self) -> impl Iterator<Item = &ClauseResult> {
        self.judgment.iter().flat_map(|judgment| &judgment.clauses).filter(|clause| !clause.met)
    }

    pub fn blocker(&self) -> Option<&str> {
        match &self.signal {
            Some(Signal::Blocked(why)) => Some(why),
            _ => None,
        }
    }

    /// The first thing that stands in the way, in one line.
    pub fn obstacle(&self) -> String {
        let line = if let Some(check) = self.failing().next() {
            let others = match self.failing().count() - 1 {
                0 => String::new(),
                1 => ", as does 1 more".to_owned(),
                more => format!(", as do {more} more"),
            };
            format!("`{}` fails ({}){others}", crate::text::one_line(&check.command, 120), check.status)
        } else if let Some(finding) = self.open_findings().next() {
            finding.to_string()
        } else if let Some(judgment) = &self.judgment {
            judgment.reason.clone()
        } else {
            "the clauses have not been judged yet".to_owned()
        };
        crate::text::one_line(&line, 600)
    }
}
