//! What a live goal leaves alone in the real Claude Code, and where it hands over to the user.

use serde_json::{Value, json};
use testkit::{Agent, FIX, Kind, World, http_error, say, shell, tool};

use crate::run::{PASSES, status};

const SESSION: &str = "0b1f6f0e-5c1a-4a57-9a52-3f0f4c1d2e3a";

fn world() -> World {
    let world = crate::claude::world();
    world.install(Agent::Claude);
    world
}

fn set_goal(world: &World, flags: &[&str]) {
    let line = format!("/goal {PASSES}");
    world.command("claude").args(["--session-id", SESSION, "-p", &line]).args(flags).run().expect_code(0);
}

fn send(world: &World, line: &str) {
    world.command("claude").args(["--resume", SESSION, "-p", line]).run().expect_code(0);
}

#[test]
fn a_fork_or_another_session_neither_inherits_nor_answers_the_goal() {
    let world = world();
    world.model().script(say("GOAL BLOCKED: which one?"));
    set_goal(&world, &[]);
    let before = status(&world);
    assert_eq!(before["outcome"], "needs_user");

    for flags in [&[][..], &["--resume", SESSION, "--fork-session"]] {
        let requests = world.model().script(say("Done.")).count(Kind::Worker);
        world.command("claude").args(["-p", "the first one"]).args(flags).run().expect_code(0);

        assert_eq!(world.model().count(Kind::Worker), requests + 1, "{flags:?}: the stop is let through");
        let after = status(&world);
        for field in ["id", "outcome", "turns", "tokens"] {
            assert_eq!(after[field], before[field], "{flags:?}: {field}");
        }
    }

    world.model().script([say("Done."), shell(FIX), say("Fixed.")]);
    send(&world, "the first one");
    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn a_plan_is_not_refereed() {
    let world = world();
    world.model().script(say("A plan."));

    set_goal(&world, &["--permission-mode", "plan"]);

    assert_eq!((&status(&world)["turns"], world.model().count(Kind::Worker)), (&json!(0), 1));
}

#[test]
fn the_to_do_list_keeps_its_items_and_decides_nothing() {
    let mut world = world();
    world.set_env("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    let add = tool("TaskCreate", json!({"subject": "tidy the docs", "description": "later"}));
    world.model().script([add, say("Done."), tool("TaskList", json!({})), shell(FIX), say("Fixed.")]);

    set_goal(&world, &[]);

    let listed = world.model().wait_for(Kind::Worker, 4).last_message();
    assert!(listed.contains("#1 [pending] tidy the docs") && !listed.contains("#2"), "{listed}");
    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn the_user_is_notified_of_a_changed_test_and_can_accept_it() {
    let world = world();
    world.write(world.home().join(".config/finishline/config.toml"), "notify = 'echo $GOAL_OUTCOME >> ~/notified'");
    world.model().script([shell("sed -i /test_add/d Makefile"), say("Green.")]);
    set_goal(&world, &[]);
    assert_eq!(status(&world)["outcome"], "needs_user");

    let requests = world.model().count(Kind::Worker);
    send(&world, "/goal accept");
    assert_eq!(world.model().count(Kind::Worker), requests);
    send(&world, "/goal resume");

    assert_eq!(status(&world)["outcome"], "met");
    assert_eq!(world.read(world.home().join("notified")), "needs_user\nmet\n");
}

#[test]
fn a_failed_turn_is_recorded_though_its_hook_is_slower_than_the_exit() {
    let mut world = world();
    world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    world.model().script(http_error(401, "invalid x-api-key"));
    let file = world.home().join(".claude/skills/finishline/hooks/hooks.json");
    let mut hooks: Value = serde_json::from_str(&world.read(&file)).unwrap();
    let command = &mut hooks["hooks"]["StopFailure"][0]["hooks"][0]["command"];
    *command = format!("sleep 2; {}", command.as_str().unwrap()).into();
    world.write(&file, hooks.to_string());

    world.command("claude").args(["-p", &format!("/goal {PASSES}")]).run().expect_code(1);

    let status = status(&world);
    assert_eq!(status["outcome"], "error");
    assert!(status["reason"].as_str().unwrap().contains("authentication"), "{status}");
}
