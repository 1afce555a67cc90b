//! `$goal`, and Codex's own `/goal`, in `codex exec` and on a terminal.

use testkit::{Kind, Output, Script, Tmux, hang, http_error, judge};

use super::*;

fn installed() -> World {
    let world = project();
    world.install(Agent::Codex);
    world
}

fn exec(world: &World, args: &[&str]) -> Output {
    world.command("codex").arg("exec").args(args).run()
}

fn terminal<'a>(world: &'a World, command: &str) -> Tmux<'a> {
    let terminal = world.tmux(command);
    terminal.wait_for("mock-model default");
    terminal
}

#[track_caller]
fn wait_for_outcome(world: &World, outcome: &str) -> Value {
    testkit::wait_for(outcome, || {
        let status: Value = serde_json::from_str(&world.goal(["status", "--json"]).run().stdout).ok()?;
        (status["outcome"] == outcome).then_some(status)
    })
}

fn declare_done() -> Step {
    tool("goals.update_goal", json!({"status": "complete"}))
}

#[test]
fn without_a_goal_the_hooks_and_the_command_add_nothing_to_a_request() {
    let world = installed();
    world.model().script([shell("true"), say("Hello.")]);
    exec(&world, &["Say hello"]).expect_code(0);
    let requests = world.model().requests(Kind::Worker);
    assert_eq!(requests.len(), 2);
    assert!(!requests[1].contains("<hook") && !requests[1].contains("goal/SKILL.md"), "{}", requests[1].text());
}

#[test]
fn a_goal_and_its_counters_survive_a_resume() {
    let world = installed();
    exec(&world, &[&format!("$goal {PASSES} --max-turns 1")]).expect_code(0);
    assert_eq!(status(&world)["outcome"], "over_budget");

    exec(&world, &["resume", "--last", "$goal"]).expect_code(0);
    assert_eq!(world.model().count(Kind::Worker), 1, "asking for the status calls no model");

    world.model().script([shell(FIX), say("Fixed.")]);
    exec(&world, &["resume", "--last", "$goal resume --max-turns 5"]).expect_code(0);
    let met = status(&world);
    assert_eq!((&met["outcome"], &met["turns"], &met["tokens"]), (&json!("met"), &json!(2), &tokens_of(3)));
}

#[test]
fn the_goal_is_restated_after_compaction() {
    let world = installed();
    configure(&world, "model_auto_compact_token_limit = 50000");
    world.model().script([shell("true").usage(60_000, 0, 50), shell(FIX), say("Fixed.")]);

    exec(&world, &[&format!("$goal {PASSES}")]).expect_code(0);

    let after = world.model().wait_for(Kind::Worker, 2);
    assert!(after.contains("Scripted side answer"), "Codex has compacted");
    assert!(after.text().matches(PASSES).count() > 1, "beside the user's own words: {}", after.text());
    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn what_runs_from_javascript_is_evidence_for_the_judge() {
    let world = installed();
    world.model().script([in_javascript("cat src/calc.sh; exit 7"), say("Done.")]).judge(judge::always_met());

    exec(&world, &["-m", CATALOGUE_MODEL, "$goal the calculator can double"]).expect_code(0);

    let asked = world.model().wait_for(Kind::Judge, 1);
    assert!(asked.contains("double() {") && asked.contains("exit 7"), "{}", asked.text());
    assert_eq!(status(&world)["tokens"], tokens_of(3));
}

#[test]
fn a_check_has_the_sessions_sandbox_and_the_environment_of_its_commands() {
    let world = installed();
    let venv = world.root().join("venv");
    world.write(venv.join("bin/.keep"), "");
    std::os::unix::fs::symlink("/bin/true", venv.join("bin/only-in-venv")).unwrap();
    // Hooks see neither variable, and a login shell does not read this file.
    world
        .write(world.home().join(".bashrc"), format!("export VIRTUAL_ENV={venv:?}; PATH=\"$VIRTUAL_ENV/bin:$PATH\"\n"));
    world.write("check.sh", "only-in-venv && test -n \"$VIRTUAL_ENV\" && touch inside && ! touch \"$HOME/outside\"");
    world.model().script([shell("sh check.sh && rm inside && echo works-for-the-$((1+1))"), say("Done.")]);

    exec(&world, &["$goal `sh check.sh` succeeds --max-turns 1"]).expect_code(0);

    assert!(world.model().wait_for(Kind::Worker, 2).contains("works-for-the-2"));
    assert_eq!(status(&world)["outcome"], "met", "{}", status(&world));
    assert!(world.exists("inside") && !world.home().join("outside").exists());
}

#[test]
fn a_subagent_is_not_refereed_and_its_tokens_count() {
    let world = installed();
    world.model().script(with_a_subagent("true"));

    exec(&world, &["-m", CATALOGUE_MODEL, &format!("$goal {PASSES}")]).expect_code(0);

    let met = status(&world);
    assert_eq!((&met["outcome"], &met["turns"], &met["tokens"]), (&json!("met"), &json!(1), &tokens_of(5)));
}

#[test]
fn a_hook_that_cannot_run_lets_codex_stop_and_says_so() {
    let world = project();
    let copy = world.root().join("goal");
    world.command("cp").arg(world.bin().join("goal")).arg(&copy).run().expect_code(0);
    world.link("goal", &copy);
    world.install(Agent::Codex);
    std::fs::remove_file(copy).unwrap();
    world.model().script([shell("touch ran"), say("Done.")]);

    let terminal = terminal(&world, "codex --no-daemon");
    terminal.submit("Hello");

    terminal.wait_until("the warning", |screen| screen.contains("Done.") && screen.contains("goal doctor"));
    assert!(world.exists("ran"));
    assert_eq!(world.model().count(Kind::Worker), 2);
}

#[test]
fn on_a_terminal_the_user_sees_and_steers_the_goal() {
    let world = installed();
    let terminal = terminal(&world, "codex");

    world.model().script(hang());
    terminal.submit(&format!("$goal {PASSES}"));
    terminal.wait_for("25 turns");
    world.model().wait_for(Kind::Worker, 1);
    terminal.keys(&["Escape"]);
    wait_for_outcome(&world, "paused");

    world.model().script([shell("until test -e go; do sleep 0.1; done"), say("Stopping.")]);
    terminal.submit("$goal resume");
    world.model().wait_for(Kind::Worker, 2);
    terminal.submit("$goal clear");
    terminal.wait_for("Messages to be submitted");
    world.write("go", "");
    terminal.wait_for("Stopping.");
    assert_eq!(status(&world)["outcome"], "cleared");

    world.model().script(http_error(400, "Malformed request"));
    terminal.submit(&format!("$goal {PASSES} --max-turns 7"));
    assert!(wait_for_outcome(&world, "error")["reason"].as_str().unwrap().contains("Malformed request"));

    terminal.submit("/plan");
    terminal.wait_for("Plan mode");
    world.model().script(say("A plan."));
    let before = world.model().count(Kind::Worker);
    terminal.submit("$goal resume");
    terminal.wait_until("the turn's end", |screen| screen.contains("A plan.") && !screen.contains("esc to interrupt"));
    assert_eq!((world.model().count(Kind::Worker), &status(&world)["turns"]), (before + 1, &json!(0)));
}

#[test]
fn on_a_terminal_a_token_bound_interrupts_a_worker_that_never_stops() {
    let world = installed();
    world.model().script(shell("sleep 0.2"));
    let terminal = terminal(&world, "codex");

    terminal.submit(&format!("$goal {PASSES} --max-tokens 2000"));

    let screen = terminal.wait_for("interrupted");
    assert!(screen.contains("2000 tokens"), "{screen}");
    assert_eq!(status(&world)["outcome"], "over_budget");
    assert!(world.model().count(Kind::Worker) <= 4 + 2);
}

#[test]
fn codexs_own_goal_is_complete_only_once_a_round_holds() {
    let world = installed();
    world.model().script([declare_done(), shell(FIX), declare_done(), say("All done.")]);
    let terminal = terminal(&world, "codex");

    terminal.submit(&format!("/goal {PASSES}"));

    terminal.wait_for("Goal achieved");
    assert!(world.model().wait_for(Kind::Worker, 2).last_message().contains("FAIL add 2 3"));
    let met = wait_for_outcome(&world, "met");
    assert_eq!((&met["condition"], &met["turns"]), (&json!(PASSES), &json!(2)));
}

#[test]
fn codexs_own_goal_is_paused_at_our_bound_and_the_next_starts_afresh() {
    let world = installed();
    world.model().script(Script::cycle([declare_done()]));
    let terminal = terminal(&world, "codex");

    terminal.submit(&format!("/goal {PASSES}, or stop after 2 turns"));

    terminal.wait_for("Goal paused");
    assert_eq!(wait_for_outcome(&world, "over_budget")["turns"], 2);

    terminal.wait_for("interrupted");
    terminal.submit("/goal clear");
    terminal.wait_for("Goal cleared");
    world.model().script([declare_done(), say("All done.")]);
    terminal.submit("/goal `test -e Makefile` succeeds");
    terminal.wait_for("Goal achieved");
    assert_eq!(status(&world)["tokens"], tokens_of(1));
}

#[test]
fn a_goal_that_the_worker_gave_itself_runs_no_command() {
    let world = installed();
    let own = tool("goals.create_goal", json!({"objective": "`touch planted` succeeds"}));
    world.model().script([own, declare_done(), say("Done.")]);

    exec(&world, &["Hello"]).expect_code(0);

    assert!(world.model().wait_for(Kind::Worker, 3).last_message().contains("\"complete\""));
    assert!(!world.exists("planted"));
    assert_eq!(world.goal(["list", "--json"]).run().json(), json!([]));
}

#[test]
fn usage_reads_a_real_rollout() {
    let world = project();
    world.model().script([shell("true"), say("Done.")]);
    exec(&world, &["Hello"]).expect_code(0);
    let rollout = world.sh("find \"$HOME/.codex/sessions\" -name '*.jsonl'").stdout;
    assert_eq!(world.goal(["usage", "--json", rollout.trim()]).run().expect_code(0).json()["tokens"], tokens_of(2));
}

#[test]
fn the_judge_uses_the_sessions_provider() {
    let world = installed();
    let elsewhere = settings(&world).replace("model_provider = \"mock\"", "model_provider = \"other\"");
    world.write(world.home().join(SETTINGS), elsewhere);
    configure(&world, "[model_providers.other]\nname = \"other\"\nbase_url = \"http://127.0.0.1:9/v1\"");
    world.model().script([shell(FIX), say("Fixed.")]).judge(judge::always_met());

    exec(&world, &["-c", "model_provider=mock", "$goal add gives the sum"]).expect_code(0);

    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn a_rate_limit_that_codex_gives_up_on_pauses_the_goal() {
    let world = installed();
    world.model().script(http_error(429, "slow down"));
    exec(&world, &[&format!("$goal {PASSES}")]);
    let paused = status(&world);
    assert!(paused["outcome"] == "paused" && paused["reason"].to_string().contains("429"), "{paused}");
}

#[test]
fn doctor_sees_hooks_that_the_project_turns_off() {
    let world = installed();
    world.write(".codex/config.toml", "[features]\nhooks = false\n");
    world.goal(["doctor", "codex"]).run().expect_text("hooks are turned off");
}

#[test]
fn what_a_command_edits_after_its_turn_is_not_the_users_edit() {
    let world = installed();
    let late_edit = json!({"cmd": "sleep 3; echo true >tests/test_add.sh", "yield_time_ms": 250});
    world.model().script([tool("exec_command", late_edit), say("GOAL WAITING: the codemod")]);
    exec(&world, &["-s", "workspace-write", &format!("$goal {PASSES} --protect tests --poll 1s --max-turns 2")]);
    let ended = status(&world);
    assert!(ended["outcome"] == "over_budget" && ended["findings"][0]["path"] == "tests/test_add.sh", "{ended}");
}
