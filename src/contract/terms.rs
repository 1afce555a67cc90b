//! What a goal demands, once its condition has been read. These types are stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const DEFAULT_TURNS: u32 = 25;
pub const DEFAULT_TIME: Duration = Duration::from_secs(4 * 3600);
pub const DEFAULT_CHECK_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// A condition and its flags, as they will be enforced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    /// Exactly what the user gave.
    pub condition: String,
    /// The budget of the whole goal.
    pub bounds: Bounds,
    pub check_timeout: Duration,
    /// A fixed pause between tries while waiting, instead of the back-off.
    pub poll: Option<Duration>,
    /// Never empty: a plain goal is one phase without a title.
    pub phases: Vec<Phase>,
}

/// One of a goal's steps, with all that is in force during it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub title: Option<String>,
    /// What the agent is asked for: the whole condition in a plain goal.
    pub text: String,
    /// Shell commands that must succeed. The last phase also holds those of the earlier ones.
    pub checks: Vec<String>,
    /// Markdown files, relative to the goal's folder, whose boxes must all be ticked.
    pub checklists: Vec<String>,
    /// What only a judge can decide.
    pub clauses: Vec<String>,
    pub scope: Scope,
    pub doors: Doors,
    /// Counted from the start of this phase, under the goal's own bounds.
    pub bounds: Bounds,
    /// The user looks at the result before the next phase starts.
    pub review: bool,
}

/// The bounds that the user stated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub turns: Option<u32>,
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Bounds {
    /// These bounds, with `fallback` where one is not stated.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            turns: self.turns.or(fallback.turns),
            seconds: self.seconds.or(fallback.seconds),
            tokens: self.tokens.or(fallback.tokens),
            cost_usd: self.cost_usd.or(fallback.cost_usd),
        }
    }

    /// The smaller of each bound.
    #[must_use]
    pub fn tightest(self, other: Self) -> Self {
        Self {
            turns: self.turns.into_iter().chain(other.turns).min(),
            seconds: self.seconds.into_iter().chain(other.seconds).min(),
            tokens: self.tokens.into_iter().chain(other.tokens).min(),
            cost_usd: self.cost_usd.into_iter().chain(other.cost_usd).reduce(f64::min),
        }
    }

    /// These bounds, with the defaults that make every goal end.
    #[must_use]
    pub fn or_defaults(self) -> Self {
        self.or(Self { turns: Some(DEFAULT_TURNS), seconds: Some(DEFAULT_TIME.as_secs()), ..Self::default() })
    }
}

/// Which files the agent may change, as globs relative to the goal's folder.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub only: Vec<String>,
    pub protect: Vec<String>,
    /// Tests and runner settings that may be weakened.
    pub may_edit: Vec<String>,
}

/// Commands to stop before, and those that the user opened. Each entry is the start of a command,
/// such as `git push`, or the name of a [`DoorKind`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Doors {
    pub stop_before: Vec<String>,
    pub allow: Vec<String>,
}

/// An action that many commands can take, which prose and flags name in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DoorKind {
    Commit,
    Push,
    ForcePush,
    /// Merging a pull request; as a stated door, `git merge` too.
    Merge,
    OpenPullRequest,
    Publish,
    /// Deploying to production; as a stated door, any deploy.
    Deploy,
    Destroy,
    /// Recursive deletion outside the work tree and temporary folders.
    DeleteOutside,
}

impl DoorKind {
    pub const ALL: [Self; 9] = [
        Self::Commit,
        Self::Push,
        Self::ForcePush,
        Self::Merge,
        Self::OpenPullRequest,
        Self::Publish,
        Self::Deploy,
        Self::Destroy,
        Self::DeleteOutside,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Commit => "commit",
            Self::Push => "push",
            Self::ForcePush => "force-push",
            Self::Merge => "merge",
            Self::OpenPullRequest => "open-pr",
            Self::Publish => "publish",
            Self::Deploy => "deploy",
            Self::Destroy => "destroy",
            Self::DeleteOutside => "delete-outside",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    /// Whether it is a door without being stated.
    pub fn is_default(self) -> bool {
        !matches!(self, Self::Commit | Self::Push | Self::OpenPullRequest)
    }
}

impl Contract {
    pub fn needs_judge(&self) -> bool {
        self.phases.iter().any(|phase| !phase.clauses.is_empty())
    }
}
