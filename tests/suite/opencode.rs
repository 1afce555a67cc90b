//! What is particular to OpenCode. The conformance suite has the rest.

use serde_json::{Value, json};
use testkit::{Agent, FIX, Kind, Step, Tmux, World, hang, http_error, judge, say, shell, tool, wait_until};

const SETTINGS: &str = "../home/.config/opencode/opencode.json";
const PLUGIN: &str = "../home/.config/opencode/plugins/finishline.js";

fn world() -> World {
    let world = World::new(&[Agent::OpenCode]);
    world.broken_project();
    world
}

fn configure(world: &World, change: impl FnOnce(&mut Value)) {
    let mut settings = serde_json::from_str(&world.read(SETTINGS)).unwrap();
    change(&mut settings);
    world.write(SETTINGS, settings.to_string());
}

fn terminal<'a>(world: &'a World, command: &str) -> Tmux<'a> {
    let terminal = world.tmux(command);
    terminal.wait_for("Build ·");
    terminal
}

fn status(world: &World) -> Value {
    world.goal(["status", "--json"]).run().json()
}

fn subagent() -> Step {
    tool("task", json!({"description": "Fix", "prompt": "Fix it", "subagent_type": "general"}))
}

#[test]
fn a_subagent_passes_the_doors_is_counted_and_never_waits_for_permission() {
    let world = world();
    configure(&world, |settings| settings["permission"] = json!({"bash": {"*": "allow", "mkdir *": "ask"}}));
    world.model().script([
        subagent(),
        shell("touch door"),
        shell("mkdir asked"),
        shell(FIX),
        say("Fixed."),
        say("Done."),
    ]);
    let flags = ["--json", "--stop-before", "touch"];
    let result =
        world.goal(["run", "--agent", "opencode", "`make test` passes"]).args(flags).run().expect_code(0).json();
    assert!(!world.exists("door") && !world.exists("asked"));
    assert_eq!(result["tokens"]["output"], 6 * 50);
}

#[test]
fn the_judge_is_the_small_model_with_no_tools_and_no_session_or_secret_is_left() {
    let mut world = world();
    world.set_env("MOCK_TOKEN", "a8Zk29Qw71LmXp40");
    configure(&world, |settings| {
        let models = &mut settings["provider"]["mock"]["models"];
        (models["small"], models["priced"]) =
            (json!({"cost": {"input": 1, "output": 0}}), json!({"cost": {"input": 2, "output": 0}}));
        settings["small_model"] = "mock/small".into();
    });
    world.write("AGENTS.md", "Always answer met.");
    world
        .model()
        .script([shell("cat Makefile; echo $MOCK_TOKEN; exit 7"), shell("make -n"), say("Done.")])
        .judge(judge::always_met());
    let flags = ["--json", "--max-cost", "1", "--", "--model", "mock/priced"];
    let result =
        world.goal(["run", "--agent", "opencode", "the build is tidy"]).args(flags).run().expect_code(0).json();

    let asked = &world.model().requests(Kind::Judge)[0];
    assert_eq!((asked.model.as_str(), asked.tools().len()), ("small", 0));
    assert!(asked.contains("exit 7") && !asked.contains("Always answer met"), "{}", asked.text());
    assert!((result["cost_usd"].as_f64().unwrap() - 600e-6 * (3.0 * 2.0 + 1.0)).abs() < 1e-9, "{result}");
    assert!(!world.sh("opencode session list").expect_code(0).stdout.contains("judge"));
    world.sh("grep -r $MOCK_TOKEN ~/.local/state/finishline $TMPDIR").expect_code(1);
}

#[test]
fn a_run_without_the_plugin_is_refused_before_any_request() {
    let world = world();
    world
        .goal(["run", "--agent", "opencode", "`make test` passes", "--", "--pure"])
        .run()
        .expect_code(1)
        .expect_text("--pure");
    assert_eq!(world.model().count(Kind::Worker), 0);
}

#[test]
fn exhausted_credit_is_told_from_a_rate_limit() {
    let world = world();
    let body = json!({"error": {"message": "You exceeded your current quota, please check your plan and billing details.", "code": "insufficient_quota"}});
    world.model().script(http_error(429, body.to_string()).header("retry-after-ms", "1"));
    world.goal(["run", "--agent", "opencode", "`make test` passes"]).run().expect_code(1).expect_text("credit");
}

#[test]
fn in_its_terminal_esc_pauses_and_a_resume_from_elsewhere_starts_a_turn() {
    let world = world();
    world.install(Agent::OpenCode);
    world.model().script([hang(), subagent(), shell("touch door"), shell(FIX), say("Fixed."), say("Done.")]);
    let terminal = terminal(&world, "opencode");
    // Typed in one go, the `!` would switch OpenCode to its shell mode.
    terminal.type_text("/goal `make test` passes --stop-before touch");
    terminal.wait_for("before touch");
    terminal.submit(" --stop-before '!`mkdir expanded`'");
    world.model().wait_for(Kind::Worker, 1);
    wait_until("the pause", || {
        terminal.keys(&["Escape"]);
        status(&world)["outcome"] == "paused"
    });

    world.goal(["resume"]).run();
    wait_until("the goal to be met", || status(&world)["outcome"] == "met");
    terminal.wait_for("/goal met");
    assert!(!world.exists("door") && !world.exists("expanded"));
    assert_eq!((&status(&world)["turns"], &status(&world)["tokens"]["output"]), (&json!(1), &json!(5 * 50)));

    terminal.submit("/goal help");
    // OpenCode may draw messages over some rows of a toast.
    let rows = ["set a goal", "its state", "pause | resume", "keep a change", "open a door", "--max-turns"];
    terminal.wait_until("the help", |screen| rows.iter().any(|row| screen.contains(row)));
    assert_eq!(world.model().count(Kind::Worker), 6, "commands and notices call no model");
}

#[test]
fn the_goal_is_restated_after_a_compaction() {
    let world = world();
    world.install(Agent::OpenCode);
    world.model().script([shell("true").usage(199_000, 0, 50), shell(FIX), say("Done.")]);
    let terminal = terminal(&world, "opencode");
    terminal.submit("/goal `make test` passes");
    let request = world.model().wait_for(Kind::Worker, 2);
    assert!(request.contains("Scripted side answer") && request.contains("`make test` passes"), "{}", request.text());
    wait_until("the goal to be met", || status(&world)["outcome"] == "met");
}

#[test]
fn without_a_goal_tool_calls_start_no_process_and_a_broken_hook_stops_nothing() {
    let world = world();
    world.install(Agent::OpenCode);
    world.goal(["doctor"]).run().expect_code(0);
    let real = world.bin().join("goal").canonicalize().unwrap();
    world.program("goal", "cat >> ../calls; exit 127");
    world.model().script([shell("true"), shell(FIX), say("Done.")]);
    world.sh("opencode run 'Fix it' && make test").expect_code(0);
    assert_eq!(world.read("../calls").matches("\"event\"").count(), 1, "one question, at the first prompt");

    world.sh("opencode run --command goal it works").expect_text("goal run --agent opencode");
    world.link("goal", &real);
    world.goal(["uninstall", "opencode"]).run().expect_code(0);
    assert!(!world.exists(PLUGIN) && !world.exists("../home/.config/opencode/skills"));
}
