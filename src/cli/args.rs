//! The command line.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args, Parser, Subcommand};

use crate::agents;
use crate::contract::{BoundFlags, Flags};
use crate::judge::JudgeFlags;
use crate::referee::GoalArgs;
use crate::ui::report::Format;

const EXIT_CODES: &str = "Exit codes: 0 met, 1 error, 2 refused, 3 over budget, 4 stalled, 5 needs you, 6 impossible, \
7 not met (check), 130 paused or cleared";

/// Keeps a coding agent working until a condition is verified, and never past its bounds
#[derive(Debug, Parser)]
#[command(name = "goal", version, after_help = EXIT_CODES, args_conflicts_with_subcommands = true, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub status: StatusArgs,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start an agent and keep it working until the condition is verified
    #[command(after_help = EXIT_CODES)]
    Run(Box<RunArgs>),
    /// Verify a condition once, with no agent
    Check(Box<CheckArgs>),
    /// Show how a condition is read, and its weaknesses; runs nothing
    Lint {
        #[command(flatten)]
        goal: Box<GoalArgs>,
        #[command(flatten)]
        output: Output,
    },
    /// Show a goal's state, time, turns, tokens, cost and last reason
    Status(StatusArgs),
    /// End a goal for good
    #[command(visible_aliases = &crate::referee::live::CLEAR_WORDS[1..])]
    Clear(Target),
    /// Stop a goal, keeping its counters
    Pause(Target),
    /// Go on with a goal, with the same counters and baseline
    Resume(Box<ResumeArgs>),
    /// Change a goal's condition or flags, keeping its counters and baseline
    Edit(Box<EditArgs>),
    /// Keep the changes that weaken the tests
    Accept(Target),
    /// Open a door
    Allow {
        /// The start of a command, or a door's name, after the goal's ID if one is needed [default: the door denied last]
        #[arg(value_name = "CMD", allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// List all goals on this machine, newest first
    List(Output),
    /// Print what happened to a goal: each clause with its evidence, spend by turn, changed files
    Report {
        #[command(flatten)]
        target: Target,
        /// What to print
        #[arg(long, value_enum, default_value = "md")]
        format: Format,
    },
    /// Delete the history of goals that are not running
    Forget {
        /// The goal to delete
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Delete every goal that is not running
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// List the templates: built in, and those of goal.toml
    Templates(Output),
    /// Add up the tokens of a Claude Code, Codex or Gemini CLI session file
    Usage {
        /// The session file
        transcript: PathBuf,
        #[command(flatten)]
        output: Output,
    },
    /// Add /goal to your agents
    Install(WhichAgent),
    /// Take /goal out of your agents
    Uninstall(WhichAgent),
    /// Say for each agent whether a goal would really be enforced
    Doctor {
        #[command(flatten)]
        agent: WhichAgent,
        #[command(flatten)]
        output: Output,
    },
    /// Print a shell's completions, as in: source <(goal completions bash)
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page, as in: goal man | man -l -
    Man,
    /// What the agents' hooks call, with the event on stdin; always exits 0
    Hook {
        #[arg(value_parser = agent_names())]
        agent: String,
    },
    /// A helper process that an agent's integration starts
    #[command(hide = true)]
    Assist {
        #[arg(value_parser = agent_names())]
        agent: String,
        args: Vec<String>,
    },
}

fn agent_names() -> PossibleValuesParser {
    PossibleValuesParser::new(agents::ALL.iter().map(|agent| agent.name()))
}

#[derive(Debug, Clone, Copy, Args)]
pub struct Output {
    /// Print one JSON value; progress goes to stderr
    #[arg(long, help_heading = None::<&str>)]
    pub json: bool,
}

#[derive(Debug, Args)]
pub struct Target {
    /// The goal [default: the latest of this work tree]
    pub id: Option<String>,
}

#[derive(Debug, Args)]
pub struct WhichAgent {
    /// The agent [default: all that are installed]
    #[arg(value_parser = agent_names())]
    pub agent: Option<String>,
}

#[derive(Debug, Args)]
pub struct StatusArgs {
    #[command(flatten)]
    pub target: Target,
    /// Keep showing it until it ends, and exit with its code
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Agent")]
pub struct WorkerArgs {
    /// The agent that works [default: the first that is installed]
    #[arg(long, value_parser = agent_names(), group = "worker")]
    pub agent: Option<String>,
    /// Work through a shell command that speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", group = "worker", value_parser = NonEmptyStringValueParser::new())]
    pub acp_cmd: Option<String>,
    /// Work through a shell command, run once a turn with the prompt on stdin
    #[arg(long, value_name = "CMD", group = "worker", value_parser = NonEmptyStringValueParser::new())]
    pub agent_cmd: Option<String>,
    /// Use the agent's own auto mode, or approve all but doors where it has none
    #[arg(long)]
    pub auto: bool,
    /// Run checks outside the agent's sandbox
    #[arg(long)]
    pub no_sandbox: bool,
    /// Arguments for the agent
    #[arg(last = true, value_name = "AGENT ARGS")]
    pub agent_args: Vec<String>,
}

#[derive(Debug, Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub judge: JudgeFlags,
    #[command(flatten)]
    pub worker: WorkerArgs,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub goal: GoalArgs,
    /// The revision that the work tree is compared with
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub since: String,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub judge: JudgeFlags,
}

#[derive(Debug, Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub target: Target,
    /// Say this to the agent, such as the answer that it needs
    #[arg(long, short, value_name = "TEXT")]
    pub message: Option<String>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub bounds: BoundFlags,
    #[command(flatten)]
    pub judge: JudgeFlags,
    #[command(flatten)]
    pub worker: WorkerArgs,
}

#[derive(Debug, Args)]
pub struct EditArgs {
    /// The new condition, after the goal's ID if one is needed
    #[arg(value_name = "CONDITION")]
    pub words: Vec<String>,
    /// Read the new condition from a file
    #[arg(long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Flags,
}
