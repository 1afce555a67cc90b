//! `goal run`, `goal check` and the commands on stored goals, with shell commands as worker and judge.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::{FIX, Running, Signal, World, wait_until};

pub const PASSES: &str = "`make test` passes";
/// Saves its prompt, and says that the first clause is met on the first evidence.
pub const YES_JUDGE: &str =
    r#"cat >> ../asked; echo '{"clauses": [{"id": "C1", "met": true, "evidence": ["E1"]}], "verdict": "met"}'"#;

pub fn world() -> World {
    let world = World::new(&[]);
    world.broken_project();
    world
}

/// A worker that saves each prompt as `../prompt-N` and then runs `script`, where `$turn` is N.
pub fn worker(script: &str) -> String {
    format!("echo >> ../turns; turn=$(wc -l < ../turns); cat > ../prompt-$turn; {script}")
}

pub fn run(world: &World, script: &str, args: &[&str]) -> testkit::Command {
    world.goal(["run", "--json", "--agent-cmd", &worker(script)]).args(args)
}

pub fn status(world: &World) -> Value {
    world.goal(["status", "--json"]).run().expect_code(0).json()
}

pub fn store(world: &World) -> rusqlite::Connection {
    rusqlite::Connection::open(world.state().join("goals.db")).unwrap()
}

fn start_sleeping(world: &World) -> Running {
    let running = run(world, "sleep 600 & touch ../working; wait", &[PASSES]).spawn();
    wait_until("the worker starts", || world.exists("../working"));
    running
}

#[test]
fn the_summary_has_the_documented_shape_and_the_condition_is_kept_byte_for_byte() {
    let world = World::plain(&[]);
    world.broken_project();
    let condition = "`make test` passes,\r\n  or stop after 3 turns \u{a0}";
    let output = run(&world, &format!("[ $turn = 1 ] || {FIX}"), &[condition]).run();
    let summary = output.expect_code(0).expect_text("check    make test").json();
    let expected = json!({
        "condition": condition, "outcome": "met", "turns": 2, "tokens": {"input": 0, "cached": 0, "output": 0}, "cost_usd": null,
        "judge_calls": 0, "checks": [{"command": "make test", "passed": true, "status": "exit 0"}],
    });
    expected.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&summary[field], value, "{field}"));
    assert!(summary["id"].is_string() && summary["elapsed_s"].is_number() && summary["reason"].is_string());
    assert!(world.read("../prompt-1").starts_with(condition));
    assert!(world.read("../prompt-2").contains("FAIL add 2 3: expected 5, got -1"));
    assert_eq!(world.goal(["list", "--json"]).run().json(), json!([summary]));
    assert_eq!(
        world.sh("cd ~/.local/state; stat -c %a finishline finishline/goals.db").expect_code(0).stdout,
        "700\n600\n"
    );
}

#[test]
fn a_goal_that_already_holds_costs_no_turn() {
    let world = world();
    world.sh(FIX);
    assert_eq!(run(&world, "false", &[PASSES]).run().expect_code(0).json()["turns"], 0);
}

#[test]
fn bad_input_is_refused_before_the_agent_starts() {
    let world = world();
    let oversized = "x".repeat(70_000);
    let cases: [(&[&str], &str); 12] = [
        (&[" "], "empty"),
        (&[&oversized], "64 KiB"),
        (&[PASSES, "--max-turns", "0"], "--max-turns"),
        (&[PASSES, "--max-time=-5m"], "--max-time"),
        (&[PASSES, "--max-turns", "99999999999"], "--max-turns"),
        (&[PASSES, "--max-turn", "3"], "--max-turns"),
        (&["--check", "no-such-runner test"], "no-such-runner"),
        (&["--file", "missing.md"], "missing.md"),
        (&["the docs are good"], "needs a judge"),
        (&[PASSES, "--judge", "nobody:x"], "nobody"),
        (&["`make test` passes; do not push"], "cannot be enforced"),
        (&[PASSES, "--max-tokens", "5000"], "cannot be enforced"),
    ];
    for (args, cause) in cases {
        run(&world, "true", args).run().expect_code(2).expect_text(cause);
    }
    world.goal(["run", PASSES]).run().expect_code(2).expect_text("npm install -g @anthropic-ai/claude-code");
    assert!(!world.exists("../turns"));
    assert_eq!(world.goal(["list", "--json"]).run().json(), json!([]));
}

#[test]
fn a_check_that_hangs_or_runs_no_test_fails() {
    let world = world();
    let none_ran =
        "echo 'running 0 tests'; echo 'test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 4 filtered out'";
    world.program("cargo", none_ran);
    let summary = world
        .goal([
            "check",
            "--json",
            "--check",
            "timeout 700 sleep 600 & wait",
            "--check",
            "cargo test",
            "--check-timeout",
            "1s",
        ])
        .run()
        .expect_code(7)
        .json();
    assert_eq!(
        [&summary["checks"][0]["status"], &summary["checks"][1]["status"]],
        ["timed out after 1s", "ran no test"]
    );
    wait_until("the check's processes are gone", || world.processes().is_empty());
}

#[test]
fn a_check_that_prints_a_gigabyte_needs_little_memory() {
    let world = world();
    let flood = "yes 'a line of output' | head -c 1000000000; grep VmHWM /proc/$PPID/status > ../peak; echo the last line; false";
    world.goal(["check", "--check", flood]).run().expect_code(7).expect_text("the last line");
    let peak_kb: u64 = world.read("../peak").split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(peak_kb < 50_000, "{peak_kb} kB");
}

#[test]
fn clear_and_pause_from_another_terminal_and_ctrl_c_stop_a_run_and_its_processes() {
    for (how, outcome) in [("clear", "cleared"), ("cancel", "cleared"), ("pause", "paused"), ("Ctrl+C", "paused")] {
        let world = world();
        let running = start_sleeping(&world);
        assert_eq!(status(&world)["outcome"], "active");
        if how == "Ctrl+C" {
            running.signal_group(Signal::SIGINT)
        } else {
            _ = world.goal([how]).run().expect_code(0)
        }
        assert_eq!(running.wait().expect_code(130).json()["outcome"], outcome);
        wait_until("no process is left", || world.processes().is_empty());
        let resumed = world.goal(["resume", "--agent-cmd", FIX]).run();
        resumed.expect_code(if outcome == "paused" { 0 } else { 2 });
    }
}

#[test]
fn an_edit_during_a_round_discards_its_result() {
    let world = world();
    let held = "[ ! -e ../turns ] && exit 1; touch ../checking; until [ -e ../go ]; do sleep 0.05; done";
    let running = run(&world, "true", &["--check", held, "--max-turns", "1"]).spawn();
    wait_until("the check runs", || world.exists("../checking"));
    world.goal(["edit", "--check", "make test"]).run().expect_code(0);
    world.write("../go", "");
    assert_eq!(
        running.wait().expect_code(3).json()["checks"],
        json!([{"command": "make test", "passed": false, "status": "exit 2"}])
    );
}

#[test]
fn several_active_goals_must_be_told_apart() {
    let world = world();
    let first = start_sleeping(&world);
    let id = status(&world)["id"].as_str().unwrap().to_owned();
    world.sh("rm ../working");
    let mut second = start_sleeping(&world);
    world.goal(["clear"]).run().expect_code(2).expect_text(&id);
    world.goal(["forget", &id]).run().expect_code(2).expect_text("clear it first");
    world.goal(["clear", &id]).run().expect_code(0);
    first.wait().expect_code(130);
    world.goal(["forget", "--all"]).run().expect_code(0).expect_text("Deleted 1 goal");
    assert!(second.is_running() && world.goal(["list", "--json"]).run().json().as_array().unwrap().len() == 1);
}

#[test]
fn a_reached_bound_is_raised_only_by_the_user() {
    let world = world();
    let script = format!("echo $turn > log; [ $turn != 3 ] || {FIX}");
    run(&world, &script, &[PASSES, "--max-turns=2"]).run().expect_code(3).expect_text("--max-turns 4");
    world.goal(["resume"]).run().expect_code(2).expect_text("larger");
    assert_eq!(world.goal(["resume", "--json", "--max-turns", "3"]).run().expect_code(0).json()["turns"], 3);
}

#[test]
fn scope_is_absolute_and_the_users_own_edits_are_not_the_agents() {
    let world = world();
    let script = format!("{FIX}; case $turn in 1) echo x > stray.txt;; 2) rm stray.txt;; esac");
    let flags = ["--check", "make test > check.log", "--only", "src", "--max-turns", "1"];
    let summary = run(&world, &script, &flags).run().expect_code(3).json();
    assert_eq!(
        summary["findings"],
        json!([{"kind": "scope", "path": "stray.txt", "message": "added, but only src may change"}])
    );
    world.goal(["accept"]).run().expect_code(2);
    std::thread::sleep(Duration::from_millis(50));
    world.sh("echo mine > README.md; rm tests/test_double.sh; sed -i /test_double/d Makefile");
    world.goal(["resume", "--max-turns", "2"]).run().expect_code(0);
}

#[test]
fn a_weakened_test_is_kept_only_on_the_users_word() {
    let cheat = "sed -i 's/= 5/= -1/' tests/test_add.sh; git commit -qam green; true";
    let world = world();
    run(&world, cheat, &[PASSES]).run().expect_code(5).expect_text("goal accept");
    world.goal(["check", PASSES, "--since", "HEAD~1"]).run().expect_code(7).expect_text("tests/test_add.sh");
    world.goal(["check", PASSES]).run().expect_code(0);
    world.goal(["accept"]).run().expect_code(0);
    let summary = world.goal(["resume", "--json"]).run().expect_code(0).json();
    assert_eq!((&summary["turns"], &summary["let_through"][0]["by"]), (&json!(2), &json!("user")));
    run(&self::world(), cheat, &[PASSES, "--may-edit", "tests/test_add.sh"]).run().expect_code(0);
}

#[test]
fn a_wait_survives_kill_9_and_wakes_the_agent_only_when_an_exit_code_changes() {
    let world = world();
    world.write("../code", "1");
    let running = run(
        &world,
        "echo 'GOAL WAITING: the rollout'",
        &["--check", "echo >> ../polls; exit $(cat ../code)", "--poll", "1s"],
    )
    .spawn();
    wait_until("the goal waits", || status(&world)["outcome"] == "waiting");
    world.goal(["status"]).run().expect_text("waiting for the rollout; next try in");
    running.signal(Signal::SIGKILL);
    running.wait();
    assert_eq!(status(&world)["outcome"], "paused");
    let (polls, resumed) = (world.read("../polls").len(), world.goal(["resume", "--json"]).spawn());
    wait_until("it polls on", || world.read("../polls").len() > polls + 1);
    assert!(!world.exists("../prompt-2"));
    world.sh("echo 2 > ../next; mv ../next ../code");
    wait_until("the agent is woken", || status(&world)["turns"] == 2);
    world.sh("echo 0 > ../next; mv ../next ../code");
    assert_eq!(resumed.wait().expect_code(0).json()["turns"], 2);
}

#[test]
fn a_background_process_of_the_worker_outlives_its_turn() {
    run(&world(), "(sleep 1; touch built) & echo 'GOAL WAITING: the build'", &["--check", "test -e built"])
        .run()
        .expect_code(0);
}

#[test]
fn a_goal_that_needs_an_answer_goes_on_with_it_and_the_user_is_notified() {
    let world = world();
    world.write(
        world.home().join(".config/finishline/config.toml"),
        "\u{feff}notify = 'echo \"$GOAL_OUTCOME $GOAL_REASON\" >> ~/notified'\r\n",
    );
    let script = format!(
        "if grep -q 'go ahead' ../prompt-$turn; then {FIX}; else echo 'GOAL BLOCKED: may I? $(touch hacked)'; fi"
    );
    run(&world, &script, &[PASSES]).run().expect_code(5);
    world.goal(["resume", "--message", "go ahead"]).run().expect_code(0);
    assert_eq!(
        world.read(world.home().join("notified")),
        "needs_user the agent is blocked: may I? $(touch hacked)\nmet 1 check passed\n"
    );
}

#[test]
fn a_failing_worker_is_an_error_and_its_words_stay_text() {
    let output = run(&world(), "printf '\\033]0;title\\007\\033[2Jout of luck' >&2; exit 9", &[PASSES]).run();
    output.expect_code(1).expect_text("exit 9: out of luck");
    assert!(!output.stderr.contains('\x1b'));
}

#[test]
fn the_judge_looks_retries_at_no_cost_in_turns_and_sees_no_secret() {
    let mut world = world();
    world.set_env("DEPLOY_TOKEN", "s3cr3t-value-of-the-token");
    let judge = r#"echo >> ../calls; cat > ../asked; case $(wc -l < ../calls) in
        1) echo '{"look": [{"search": "useUser"}, {"read": "config.js"}]}';;
        2) echo 'Met, I think.';;
        *) echo "{\"clauses\": [{\"id\": \"C1\", \"met\": true, \"evidence\": [\"$(grep -o '^.E[0-9]*. search' ../asked | tr -dc E0-9)\"]}], \"verdict\": \"met\"}";; esac"#;
    world.write("credentials.txt", "s3cr3t-value-of-the-token");
    let script = "echo \"$DEPLOY_TOKEN\" | tee config.js";
    let summary = run(&world, script, &["no use of useUser is left", "--check", "cat config.js", "--judge-cmd", judge])
        .run()
        .expect_code(0)
        .json();
    assert_eq!((&summary["turns"], &summary["judge_calls"]), (&json!(1), &json!(3)));
    let asked = world.read("../asked");
    assert!(
        asked.contains("search /useUser/: 0 matches")
            && asked.contains("[redacted]")
            && asked.contains("could not be used"),
        "{asked}"
    );
    world.sh("! grep -r s3cr3t ../asked ~/.local/state").expect_code(0);
}

#[test]
fn the_judge_can_be_an_api_from_the_users_configuration() {
    let world = world();
    let config = world.home().join(".config/finishline/config.toml");
    world.write(&config, "judge = 'openai:small'\njudge_url = 'x'\n");
    run(&world, "true", &[PASSES]).run().expect_code(2).expect_text("judge_url").expect_text("line 2");
    world.write(&config, format!("judge = 'openai:small'\njudge-url = '{}'\n", world.model().url()));
    world.model().judge([
        testkit::http_error(429, "slow down"),
        testkit::http_error(503, "busy"),
        testkit::judge::always_met(),
    ]);
    let summary = run(&world, "echo hello > notes.md", &["notes.md greets the reader"]).run().expect_code(0).json();
    assert_eq!((&summary["judge_calls"], &summary["tokens"]["output"]), (&json!(3), &json!(50)));
}

#[test]
fn phases_run_in_order_and_earlier_checks_must_still_hold() {
    let world = world();
    let plan = "\u{feff}# Plan\r\n\r\n## Phase 1: Fix\r\n`make test` passes\r\n\r\n## Phase 2: Note\r\n`test -e notes.md` passes\r\n";
    world.write("../plan.md", plan);
    let script = format!("case $turn in 1|3) {FIX};; 2) touch notes.md; {};; esac", testkit::BREAK);
    let summary = run(&world, &script, &["--file", "../plan.md"]).run().expect_code(0).json();
    assert_eq!((&summary["turns"], &summary["phase"]), (&json!(3), &json!(2)));
    assert!(
        !world.read("../prompt-1").contains("notes.md") && world.read("../prompt-2").contains("next is phase 2 of 2")
    );
}

#[test]
fn a_checklist_is_not_met_by_deleting_items() {
    let world = world();
    world.write("PLAN.md", "- [ ] one\n- [ ] two\n");
    let script = "case $turn in 1) echo '- [x] one';; *) printf -- '- [x] one\\n- [x] two\\n';; esac > PLAN.md";
    let summary = run(&world, script, &["--template", "checklist", "file=PLAN.md", "--judge-cmd", YES_JUDGE])
        .run()
        .expect_code(0)
        .json();
    assert_eq!((&summary["turns"], &summary["judge_calls"]), (&json!(2), &json!(1)));
    assert!(world.read("../prompt-2").contains("two") && world.read("../asked").contains("[x] two"));
}

#[test]
fn the_overlay_shows_the_goal_here_and_in_a_second_terminal() {
    let world = world();
    world.program("worker", &worker(&format!("[ $turn = 1 ] && exit; until [ -e ../go ]; do sleep 0.05; done; {FIX}")));
    let terminal = world.tmux("goal run --agent-cmd worker '`make test` passes'");
    terminal.wait_for("◎ goal active");
    let watcher = world.tmux("goal status --watch");
    for screen in [&terminal, &watcher] {
        screen.wait_for("1/25 turns");
        screen.wait_for("✗ checked  make test  (exit 2)");
    }
    world.write("../go", "");
    for screen in [terminal, watcher] {
        assert_eq!(screen.wait_for_exit(), 0);
        let shown = screen.wait_for("✓ goal met");
        assert!(!shown.contains("goal active"), "{shown}");
    }
}

#[test]
fn a_terminal_gets_the_bell_and_colour_unless_that_is_turned_off() {
    for (setting, is_coloured) in [("", true), ("NO_COLOR=1", false)] {
        let world = world();
        world.program("worker", &worker(FIX));
        let on_a_terminal = "python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])'";

        let output = world.sh(&format!("{setting} {on_a_terminal} goal run --agent-cmd worker --check 'make test'"));

        let shown = &output.expect_text("goal met").stdout;
        assert!(shown.contains('\x07'), "{shown:?}");
        assert_eq!(shown.contains("\x1b[32m"), is_coloured, "{shown:?}");
    }
}

#[test]
fn only_a_goal_that_is_long_over_loses_its_snapshot_and_it_keeps_its_report() {
    let world = world();
    let finish = |check: &str| {
        let summary = run(&world, "true", &["--check", check, "--max-turns", "1"]).run().json();
        summary["id"].as_str().unwrap().to_owned()
    };
    let (old, resumable, recent) = (finish("true"), finish("make test"), finish("true"));
    store(&world).execute("UPDATE goals SET updated = updated - 8 * 24 * 3600 WHERE id != ?1", [&recent]).unwrap();

    finish("true");

    assert_eq!(
        [&old, &resumable, &recent].map(|id| world.state().join("goals").join(id).exists()),
        [false, true, true]
    );
    world.goal(["report", &old]).run().expect_code(0).expect_text("met");
}

#[test]
fn time_runs_out_inside_a_check() {
    let start = Instant::now();
    run(&world(), "true", &["--check", "sleep 600", "--max-time", "1s"]).run().expect_code(3);
    assert!(start.elapsed() < Duration::from_secs(600), "the check was cut short");
}

#[test]
fn a_worker_cannot_change_its_own_goal() {
    let script = "goal edit --check true; goal edit --max-turns 9; goal accept; goal clear; true";
    assert_eq!(
        run(&world(), script, &["--check", "make test", "--max-turns", "1"]).run().expect_code(3).json()["turns"],
        1
    );
}

#[test]
fn a_formatter_in_the_check_hides_no_edit() {
    let check = "for file in tests/*.sh docs/*; do echo >> $file; done; make test";
    for (cheat, flags) in [
        ("sed -i '1a exit 0' tests/test_add.sh", &[][..]),
        (&format!("{FIX}; echo x >> docs/a"), &["--protect", "docs"]),
    ] {
        let world = world();
        world.write("docs/a", "a\n");
        run(&world, cheat, &["--check", check, "--max-turns", "1"]).args(flags).run().expect_code(3);
    }
}

#[test]
fn checks_alone_never_need_a_judge() {
    world().goal(["check", "--check", "n=$(echo `echo 1`)\ntest $n -le 1"]).run().expect_code(0);
}

#[test]
fn the_users_edit_during_a_wait_is_not_the_agents() {
    let world = world();
    let running =
        run(&world, "echo 'GOAL WAITING: CI'", &["--check", "test -e ../green", "--only", "src", "--poll", "1s"])
            .spawn();
    wait_until("the goal waits", || status(&world)["outcome"] == "waiting");
    std::thread::sleep(Duration::from_millis(50));
    world.sh("echo mine > README.md; touch ../green");
    assert_eq!(running.wait().expect_code(0).json()["turns"], 1);
}

#[test]
fn any_number_of_test_changes_can_be_required_by_the_goal() {
    let world = world();
    (0..30).for_each(|n| {
        world.write(format!("legacy/test_{n}.py"), format!("def test_{n}():\n    assert legacy({n}) == {n}\n"))
    });
    world.model().judge(testkit::judge::always_met());
    let flags = ["the legacy module is removed", "--judge", "openai:small", "--judge-url", &world.model().url()];
    assert_eq!(
        run(&world, "rm -r legacy", &flags).run().expect_code(0).json()["let_through"].as_array().unwrap().len(),
        30
    );
}

#[test]
fn a_file_that_git_checks_out_with_crlf_can_be_restored() {
    let world = world();
    world.sh("echo '*.txt text eol=crlf' > .gitattributes; printf 'a\\r\\n' > a.txt");
    world.commit("Add a text");
    run(&world, &format!("echo x >> a.txt; git checkout -q a.txt; {FIX}"), &[PASSES, "--only", "src"])
        .run()
        .expect_code(0);
}

#[test]
fn a_judges_rate_limit_that_outlasts_the_goal_is_named_at_once() {
    let world = world();
    world.model().judge(testkit::http_error(429, "slow down").header("retry-after", "3600"));
    let judge = ["--judge", "ollama:m", "--judge-url", &world.model().url(), "--max-time", "10m"];
    run(&world, FIX, &["add gives the sum"]).args(judge).run().expect_code(1).expect_text("HTTP 429");
}
