//! How a user sets, follows and resumes a goal in each agent and entrance. The scenarios know none of this.

use std::ops::Deref;

use serde_json::{Value, json};
use testkit::{Agent, Command, Kind, Running, Tmux, World, wait_for};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrance {
    Headless,
    Live,
}

/// A broken project and one agent, whose own settings let it run commands.
pub struct Trial {
    world: World,
    agent: Agent,
    entrance: Entrance,
}

impl Deref for Trial {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Trial {
    pub fn new(agent: Agent, entrance: Entrance) -> Self {
        let world = World::new(&[agent]);
        world.broken_project();
        let trial = Self { world, agent, entrance };
        match agent {
            Agent::Claude => trial.set(".claude/settings.json", "permissions", json!({"allow": ["Bash"]})),
            Agent::Gemini => trial.set(".gemini/settings.json", "tools", json!({"allowed": ["run_shell_command"]})),
            Agent::Codex | Agent::OpenCode => {}
        }
        // Also when headless, where the installed hooks must keep out of the way.
        trial.install(agent);
        trial
    }

    fn set(&self, file: &str, key: &str, value: Value) {
        let path = self.home().join(file);
        let mut settings = std::fs::read(&path).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
        settings[key] = value;
        self.write(path, settings.to_string());
    }

    /// Takes away the agent's sandbox, if it has one.
    pub fn unconfine(&self) {
        if self.agent == Agent::Codex {
            let path = self.home().join(".codex/config.toml");
            let allowed = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"\n";
            self.write(&path, allowed.to_owned() + &self.read(&path));
        }
    }

    /// How many requests the worker has made.
    pub fn requests(&self) -> usize {
        self.model().count(Kind::Worker)
    }

    /// Sets a goal and waits for its end.
    #[track_caller]
    pub fn pursue(&self, condition: &str, flags: &[&str]) -> Value {
        self.start(condition, flags).finish()
    }

    pub fn start(&self, condition: &str, flags: &[&str]) -> Attempt<'_> {
        match self.entrance {
            Entrance::Headless => self.spawn(self.goal(["run", "--agent", self.agent.name(), condition]).args(flags)),
            Entrance::Live => self.type_command(format!("{condition} {}", flags.join(" ")).trim_end(), false),
        }
    }

    pub fn resume(&self) -> Attempt<'_> {
        match self.entrance {
            Entrance::Headless => self.spawn(self.goal(["resume"])),
            Entrance::Live => self.type_command("resume", true),
        }
    }

    fn spawn(&self, command: Command) -> Attempt<'_> {
        Attempt { trial: self, process: Process::Plain(command.spawn()) }
    }

    /// Types `/goal TEXT` in a new session, or in the last one again.
    fn type_command(&self, text: &str, again: bool) -> Attempt<'_> {
        let (args, resume): (&[&str], &[&str]) = match self.agent {
            Agent::Claude => (&["-p"], &["--continue"]),
            Agent::Codex => (&["exec"], &["resume", "--last"]),
            Agent::Gemini => (&[], &["--resume", "latest"]),
            // `opencode run` ends with its first turn, whatever a plugin does.
            Agent::OpenCode => {
                let terminal = self.tmux(if again { "opencode --continue" } else { "opencode" });
                terminal.wait_for("Build ·");
                terminal.submit(&format!("/goal {text}"));
                return Attempt { trial: self, process: Process::Terminal(terminal) };
            }
        };
        let command = self.command(self.agent.name()).args(args).args(if again { resume } else { &[] });
        self.spawn(match self.agent {
            Agent::Codex => command.arg(format!("$goal {text}")),
            Agent::Gemini => command.arg(format!("--prompt=/goal {text}")),
            _ => command.arg(format!("/goal {text}")),
        })
    }

    /// What `goal status` says in a second terminal; null before there is a goal.
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.goal(["status", "--json"]).run().stdout).unwrap_or_default()
    }
}

/// An agent at work on a goal.
pub struct Attempt<'a> {
    trial: &'a Trial,
    process: Process<'a>,
}

enum Process<'a> {
    Plain(Running),
    Terminal(Tmux<'a>),
}

impl Attempt<'_> {
    /// Waits until the agent has stopped, and gives the goal's status.
    #[track_caller]
    pub fn finish(self) -> Value {
        self.finish_as(&["met", "over_budget", "stalled", "needs_user", "error"])
    }

    /// Like [`Attempt::finish`], where a terminal's goal is to come to one of these `outcomes`.
    #[track_caller]
    pub fn finish_as(self, outcomes: &[&str]) -> Value {
        let trial = self.trial;
        match self.process {
            Process::Plain(running) => {
                let output = running.wait();
                eprintln!("{output}");
                let status = trial.status();
                if trial.entrance == Entrance::Headless {
                    let codes = [("met", 0), ("over_budget", 3), ("stalled", 4), ("needs_user", 5), ("paused", 130)];
                    let expected = codes.iter().find(|(outcome, _)| status["outcome"] == *outcome);
                    assert_eq!(Some(output.code()), expected.map(|(_, code)| *code), "{status:#}");
                }
                status
            }
            Process::Terminal(terminal) => {
                let is_over = |status: &Value| outcomes.iter().any(|outcome| status["outcome"] == *outcome);
                wait_for("the goal's end", || Some(trial.status()).filter(is_over));
                eprintln!("{}", terminal.wait_until("the agent to stop", |screen| !screen.contains("esc interrupt")));
                trial.status()
            }
        }
    }
}
