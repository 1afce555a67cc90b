//! A scripted model server and sealed real agents, for tests and benchmarks.
//!
//! ```no_run
//! use testkit::{Agent, Kind, World, judge, say, shell};
//!
//! let world = World::new(&[Agent::Claude]);
//! world.broken_project();
//! world.model().script([say("Done."), shell(testkit::FIX), say("Fixed.")]);
//! world.model().judge(judge::always_met());
//!
//! let run = world.goal(["run", "--json", "--auto", "`make test` passes"]).run();
//!
//! assert_eq!(run.expect_code(0).json()["turns"], 2);
//! assert_eq!(world.model().count(Kind::Judge), 0);
//! ```
//!
//! Everything here panics on failure, with what a test's author needs to see.

mod agent;
mod command;
mod model;
mod network;
mod tmux;
mod wait;
mod world;

pub use agent::Agent;
pub use command::{Command, Output, Running};
pub use model::Model;
pub use model::judge;
pub use model::request::{Kind, Request, Wire};
pub use model::script::{Script, Step, Usage, hang, http_error, reply_with, say, shell, tool, write};
pub use nix::sys::signal::Signal;
pub use tmux::Tmux;
pub use wait::{PATIENCE, wait_for, wait_until};
pub use world::{BREAK, FIX, World};
