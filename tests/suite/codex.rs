//! What is particular to Codex, on the real Codex. What every agent must do is in `conformance`.

mod driven;
mod live;
mod setup;

use serde_json::{Value, json};
use testkit::{Agent, FIX, Step, World, reply_with, say, shell, tool};

const SETTINGS: &str = ".codex/config.toml";
const HOOKS: &str = ".codex/hooks.json";
const PASSES: &str = "`make test` passes";
const ALLOW_EVERYTHING: &str = "sandbox_mode = \"danger-full-access\"\napproval_policy = \"never\"";
/// One of Codex's own models, all of which reach their tools through JavaScript.
const CATALOGUE_MODEL: &str = "gpt-6.2-sol";

fn project() -> World {
    let world = World::new(&[Agent::Codex]);
    world.broken_project();
    world
}

fn settings(world: &World) -> String {
    world.read(world.home().join(SETTINGS))
}

/// Adds top-level keys, or tables, to the user's settings.
fn configure(world: &World, toml: &str) {
    let before = settings(world);
    let after = if toml.starts_with('[') { format!("{before}\n{toml}\n") } else { format!("{toml}\n{before}") };
    world.write(world.home().join(SETTINGS), after);
}

fn in_javascript(command: &str) -> Step {
    tool("exec", json!(format!("text(await tools.exec_command({}))", json!({"cmd": command}))))
}

/// Five requests: the worker starts a subagent, which runs `command`, and mends the project once that has replied.
fn with_a_subagent(command: &'static str) -> [Step; 2] {
    let task = json!({"task_name": "helper", "message": "Help.", "fork_turns": "none"});
    let helped = "grep -rqs 'last_agent_message\":\"[H]elped' ../home/.codex/sessions";
    let steps =
        reply_with(move |request| match (request.contains(PASSES), request.contains("yield_time_ms\":30000")) {
            (false, false) => shell(command),
            (false, true) => say("Helped."),
            (true, false) => shell(format!("until {helped}; do sleep 0.1; done; {FIX}")),
            (true, true) => say("Done."),
        });
    [tool("collaboration.spawn_agent", task), steps]
}

fn status(world: &World) -> Value {
    world.goal(["status", "--json"]).run().json()
}

/// The totals of this many scripted replies.
fn tokens_of(requests: usize) -> Value {
    json!({"input": 600 * requests, "cached": 400 * requests, "output": 50 * requests})
}
