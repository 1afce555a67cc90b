//! `/goal` in the real Claude Code's own interface, on a terminal.

use serde_json::json;
use testkit::{FIX, Kind, Tmux, World, hang, http_error, say, shell, tool, wait_until};

use crate::run::{PASSES, status};

fn world() -> World {
    let world = crate::claude::world();
    // With a mode in the settings, Claude Code offers to change it.
    world.write(world.home().join(".claude/settings.json"), json!({"permissions": {"allow": ["Bash"]}}).to_string());
    world.goal(["install"]).run().expect_code(0);
    world
}

fn open<'a>(world: &'a World, command: &str) -> Tmux<'a> {
    let terminal = world.tmux(&format!("{command} --permission-mode acceptEdits"));
    terminal.wait_for("accept edits on");
    terminal
}

const INDICATOR: &str = "finishline: ◎ /goal active";

fn wait_for_indicator(terminal: &Tmux, counters: &str) {
    terminal.wait_until("the indicator", |screen| {
        screen.lines().any(|line| line.contains(INDICATOR) && line.contains(counters))
    });
}

fn outcome_becomes(world: &World, outcome: &str) {
    wait_until(&format!("the goal is {outcome}"), || status(world)["outcome"] == outcome);
}

#[test]
fn the_indicator_is_drawn_and_commands_act_in_the_middle_of_a_turn() {
    let world = world();
    world.model().script([say("Done."), hang()]);
    let terminal = open(&world, "claude");
    terminal.submit(&format!("/goal {PASSES} --max-turns 9"));
    terminal.wait_for("check    make test");
    world.model().wait_for(Kind::Worker, 2);
    wait_for_indicator(&terminal, "1/9 turns · 650 tokens");
    terminal.submit("/goal status");
    terminal.wait_for("✗ checked  make test");
    terminal.submit("/goal clear");
    terminal.wait_for("Goal cleared.");
    assert_eq!((&status(&world)["outcome"], world.model().count(Kind::Worker)), (&json!("cleared"), 2));
}

#[test]
fn esc_pauses_and_the_user_resumes_from_here_or_another_terminal() {
    let world = world();
    world.model().script([hang(), say("GOAL BLOCKED: no"), say("GOAL BLOCKED: no"), shell(FIX), say("Done.")]);
    let terminal = open(&world, "claude");
    terminal.submit(&format!("/goal {PASSES}"));
    world.model().wait_for(Kind::Worker, 1);
    terminal.keys(&["Escape"]);
    terminal.wait_for("/goal paused");
    // Long enough for a mod's first hook to have run out of time.
    std::thread::sleep(std::time::Duration::from_secs(12));
    terminal.submit("/goal resume");
    terminal.wait_for("/goal needs you");
    world.goal(["resume"]).run().expect_code(0);
    terminal.wait_for("✓ /goal met");
}

#[test]
fn the_goal_survives_compaction_and_resume_and_goes_with_clear() {
    let world = world();
    world.model().script(say("GOAL BLOCKED: which one?"));
    let terminal = open(&world, "claude");
    terminal.submit(&format!("/goal {PASSES}"));
    terminal.wait_for("/goal needs you");
    terminal.submit("/compact");
    terminal.wait_for("Compacted");
    world.model().script(hang());
    terminal.submit("the first one");
    assert!(world.model().wait_for(Kind::Worker, 3).contains(PASSES), "the goal is restated");
    world.kill_all();
    outcome_becomes(&world, "paused");

    let resumed = open(
        &world,
        &format!("claude --resume \"$(basename {}/.claude/projects/*/*.jsonl .jsonl)\"", world.home().display()),
    );
    wait_for_indicator(&resumed, "2/25 turns");
    resumed.submit("/clear");
    outcome_becomes(&world, "cleared");
    resumed.wait_until("the indicator to go", |screen| !screen.contains(INDICATOR));
}

#[test]
fn a_message_typed_during_a_wait_gets_through_and_an_outage_is_waited_out() {
    let mut world = world();
    world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    world.model().script([say("GOAL WAITING: CI"), http_error(529, "overloaded"), shell(FIX), say("Done.")]);
    let terminal = open(&world, "claude");
    terminal.submit(&format!("/goal {PASSES}"));
    terminal.wait_for("◎ /goal waiting");
    terminal.submit("no need to wait");
    terminal.wait_for("✓ /goal met");
    assert_eq!(status(&world)["turns"], 2);
}

#[test]
fn the_agents_own_wake_up_is_waited_for_and_its_turn_is_refereed() {
    let world = world();
    let wake_up = tool("CronCreate", json!({"cron": "* * * * *", "prompt": "look at CI again", "recurring": false}));
    world.model().script([wake_up, say("I will look again."), say("Done."), shell(FIX), say("Fixed.")]);
    let terminal = open(&world, "claude");
    terminal.submit(&format!("/goal {PASSES}"));
    let woken = world.model().wait_for(Kind::Worker, 3).last_message();
    assert!(woken.contains("look at CI again") && !woken.contains("expected 5"), "{woken}");
    terminal.wait_for("✓ /goal met");
    assert_eq!(status(&world)["turns"], 3);
}
