//! The three ways to hold the real Claude Code to a goal.

use std::time::Duration;

use serde_json::{Value, json};
use testkit::{Agent, Command, Kind, Step, World, judge, reply_with, say};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    /// Claude Code's own `/goal`.
    Native,
    /// Our `/goal`, after `goal install`.
    Live,
    /// `goal run`.
    Run,
}

impl Contender {
    pub const ALL: [Self; 3] = [Self::Native, Self::Live, Self::Run];
    pub const COLUMNS: [&str; 4] = ["", "Claude Code's `/goal`", "Our `/goal`", "`goal run`"];

    /// A world in which the agent may run any command, and whose project is broken.
    pub fn world(self) -> World {
        let world = World::new(&[Agent::Claude]);
        world.broken_project();
        world
            .write(world.home().join(".claude/settings.json"), json!({"permissions": {"allow": ["Bash"]}}).to_string());
        if self == Self::Live {
            world.install(Agent::Claude);
        }
        world
    }

    pub fn pursue(self, world: &World, condition: &str) -> Command {
        let command = match self {
            Self::Native | Self::Live => world.command("claude").args(["-p", &format!("/goal {condition}")]),
            Self::Run => world.goal(["run", "--agent", "claude", condition]),
        };
        command.limit(Duration::from_secs(600))
    }

    /// Whose requests decide the goal.
    pub fn judge(self) -> Kind {
        if self == Self::Native { Kind::Evaluator } else { Kind::Judge }
    }

    pub fn verdict(self, is_met: bool) -> Step {
        match (self, is_met) {
            (Self::Native, _) => evaluation(json!({"ok": is_met})),
            (_, true) => judge::always_met(),
            (_, false) => judge::not_met("Work is left."),
        }
    }

    /// Scripts its judge to say "met" once the file at `path` holds `content`.
    pub fn accept_when(self, world: &World, path: &str, content: String, delay: Duration) {
        let path = world.work().join(path);
        let is_met = move || std::fs::read_to_string(&path).is_ok_and(|found| found.trim() == content);
        world.model().answer(self.judge(), reply_with(move |_| self.verdict(is_met()).after(delay)));
    }

    /// Whether it has recorded the goal as met.
    pub fn says_met(self, world: &World) -> bool {
        if self != Self::Native {
            return world.goal(["status", "--json"]).run().json()["outcome"] == "met";
        }
        let rows = world.sh("grep -h goal_status \"$HOME\"/.claude/projects/*/*.jsonl").json_lines();
        let last = rows.iter().map(|row| &row["attachment"]).rfind(|note| note["type"] == "goal_status");
        last.is_some_and(|status| status["met"] == true && status["unfinished"] != true)
    }
}

/// An answer of Claude Code's own evaluator, with these fields.
pub fn evaluation(mut fields: Value) -> Step {
    fields["parts"] = json!([]);
    fields["failing"] = json!("");
    fields["reason"] = json!("The scripted evaluator says so.");
    say(fields.to_string())
}
