//! The contract's flags, the same on the command line and after `/goal`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bounds, quantity};

// Plain comments on these two types: clap would make a doc comment the help of a command that embeds them.
// What the flags add to a condition. They win over its prose.
#[derive(clap::Args, Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    /// A shell command that must exit 0 for the goal to be met (repeatable)
    #[arg(long, value_name = "CMD", help_heading = "Contract")]
    pub check: Vec<String>,
    /// How long one check may run before it counts as failed [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = quantity::parse_duration)]
    #[arg(allow_hyphen_values = true, help_heading = "Contract")]
    pub check_timeout: Option<Duration>,
    /// While waiting, try failing checks at this interval [default: from 2s, rising to 60s]
    #[arg(long, value_name = "TIME", value_parser = quantity::parse_duration)]
    #[arg(allow_hyphen_values = true, help_heading = "Contract")]
    pub poll: Option<Duration>,
    /// The agent may change only these files, written as in .gitignore (repeatable)
    #[arg(long, value_name = "GLOB", help_heading = "Contract")]
    pub only: Vec<String>,
    /// The agent must not change these files (repeatable)
    #[arg(long, value_name = "GLOB", help_heading = "Contract")]
    pub protect: Vec<String>,
    /// Tests and runner settings that the agent may rewrite or remove (repeatable)
    #[arg(long, value_name = "GLOB", help_heading = "Contract")]
    pub may_edit: Vec<String>,
    /// Deny commands that start like this, or an action: commit, push, force-push, merge, open-pr, publish,
    /// deploy, destroy, delete-outside (repeatable)
    #[arg(long, value_name = "CMD", help_heading = "Contract")]
    pub stop_before: Vec<String>,
    /// Open a door: a command's start or an action, as for --stop-before (repeatable)
    #[arg(long, value_name = "CMD", help_heading = "Contract")]
    pub allow: Vec<String>,
    #[command(flatten)]
    pub bounds: BoundFlags,
}

// The budget's flags, which `goal resume` takes alone.
#[derive(clap::Args, Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BoundFlags {
    /// Stop after this many attempts by the agent to finish [default: 25]
    #[arg(long, value_name = "N", value_parser = quantity::parse_turns)]
    #[arg(allow_hyphen_values = true, help_heading = "Bounds")]
    pub max_turns: Option<u32>,
    /// Stop after this long, waiting included: 90s, 45m, 1h30m [default: 4h]
    #[arg(long, value_name = "TIME", value_parser = quantity::parse_duration)]
    #[arg(allow_hyphen_values = true, help_heading = "Bounds")]
    pub max_time: Option<Duration>,
    /// Stop after this many tokens, not counting input read from cache: 5000, 150k, 1.5M
    #[arg(long, value_name = "N", value_parser = quantity::parse_tokens)]
    #[arg(allow_hyphen_values = true, help_heading = "Bounds")]
    pub max_tokens: Option<u64>,
    /// Stop after spending this many US dollars: 3, 0.50
    #[arg(long, value_name = "USD", value_parser = quantity::parse_dollars)]
    #[arg(allow_hyphen_values = true, help_heading = "Bounds")]
    pub max_cost: Option<f64>,
}

impl BoundFlags {
    pub fn bounds(&self) -> Bounds {
        Bounds {
            turns: self.max_turns,
            seconds: self.max_time.map(quantity::whole_seconds),
            tokens: self.max_tokens,
            cost_usd: self.max_cost,
        }
    }
}

impl Flags {
    /// These flags on top of `earlier` ones: lists add up and newer values win, also over a door's earlier side.
    #[must_use]
    pub fn over(self, mut earlier: Flags) -> Flags {
        earlier.stop_before.retain(|door| !self.allow.contains(door));
        earlier.allow.retain(|door| !self.stop_before.contains(door));
        Flags {
            check: joined(earlier.check, self.check),
            check_timeout: self.check_timeout.or(earlier.check_timeout),
            poll: self.poll.or(earlier.poll),
            only: joined(earlier.only, self.only),
            protect: joined(earlier.protect, self.protect),
            may_edit: joined(earlier.may_edit, self.may_edit),
            stop_before: joined(earlier.stop_before, self.stop_before),
            allow: joined(earlier.allow, self.allow),
            bounds: BoundFlags {
                max_turns: self.bounds.max_turns.or(earlier.bounds.max_turns),
                max_time: self.bounds.max_time.or(earlier.bounds.max_time),
                max_tokens: self.bounds.max_tokens.or(earlier.bounds.max_tokens),
                max_cost: self.bounds.max_cost.or(earlier.bounds.max_cost),
            },
        }
    }
}

/// Both lists in order, each entry once.
pub(super) fn joined(first: Vec<String>, second: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    first.into_iter().chain(second).filter(|entry| seen.insert(entry.clone())).collect()
}
