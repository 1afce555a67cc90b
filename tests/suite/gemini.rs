//! What is particular to Gemini CLI. The conformance suite has the rest.

use serde_json::{Value, json};
use testkit::{Agent, FIX, Kind, Tmux, World, hang, http_error, judge, say, shell, tool, wait_until};

const SETTINGS: &str = "../home/.gemini/settings.json";

fn world() -> World {
    let world = World::new(&[Agent::Gemini]);
    world.broken_project();
    world
}

fn terminal(world: &World) -> Tmux<'_> {
    world.install(Agent::Gemini);
    let terminal = world.tmux("gemini --yolo");
    terminal.wait_for("Type your message");
    terminal
}

fn outcome(world: &World) -> Value {
    world.goal(["status", "--json"]).run().json()["outcome"].take()
}

#[test]
fn a_door_holds_where_the_user_allows_the_shell_and_their_denials_still_hold() {
    let mut world = world();
    // Here Gemini CLI empties the environment of its commands.
    world.set_env("GITHUB_SHA", "0");
    world.set_env("XDG_STATE_HOME", world.root().join("state"));
    world.install(Agent::Gemini);
    let denial =
        "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"mkdir\"\ndecision = \"deny\"\npriority = 1\n";
    world.write("../home/.gemini/policies/mine.toml", denial);
    let steps =
        [shell("true && touch door"), shell("mkdir denied"), shell("echo $PATH > ../path"), shell(FIX), say("Done.")];
    world.model().script(steps);
    let flags = ["--json", "--stop-before", "touch", "--", "--yolo"];
    let result = world.goal(["run", "--agent", "gemini", "`make test` passes"]).args(flags).run().expect_code(0).json();
    assert_eq!(result["turns"], 1, "the installed hooks stay out of it");
    assert!(!world.exists("door") && !world.exists("denied"));
    assert!(world.model().requests(Kind::Worker)[1].last_message().contains("the goal stops before `touch`"));
    assert_eq!(world.read("../path").trim(), world.env("PATH").unwrap());
}

#[test]
fn the_judge_sees_exit_codes_and_has_no_tools_hooks_or_attachments() {
    let world = world();
    world.write("notes.txt", "attached words");
    let mut settings: Value = serde_json::from_str(&world.read(SETTINGS)).unwrap();
    let hook = format!("cat >> {}", world.root().join("hooked").display());
    settings["hooks"] = json!({"BeforeAgent": [{"hooks": [{"type": "command", "command": hook}]}]});
    world.write(SETTINGS, settings.to_string());
    world.model().script([shell("cat Makefile; exit 7"), shell("make -n"), say("See @../home/.gitconfig")]);
    // Real servers have refused an empty list of tools.
    world.model().judge([http_error(400, "tools[0].tool_type: required one_of"), judge::always_met()]);
    let flags = ["--json", "--auto", "--max-turns", "1"];
    let result = world.goal(["run", "--agent", "gemini", "the build is tidy"]).args(flags).run().expect_code(0).json();

    let asked = world.model().requests(Kind::Judge);
    assert!(asked[0].model.contains("flash") && asked[0].tools().is_empty(), "{:?}", asked[0].tools());
    assert_eq!(asked[1].tools(), ["list_directory"]);
    assert!(asked[1].contains("exit 7") && !asked[1].contains("test@example.invalid"), "{}", asked[1].text());
    assert_eq!(world.read("../hooked").matches("BeforeAgent").count(), 1, "the worker's prompt alone");
    assert_eq!(result["tokens"]["output"], 4 * 50);
}

#[test]
fn a_subagents_calls_pass_the_doors_and_its_tokens_count() {
    let world = world();
    world.model().script([
        tool("invoke_agent", json!({"agent_name": "generalist", "prompt": "Fix it"})),
        shell("touch door"),
        shell(FIX),
        tool("complete_task", json!({"result": {"response": "Fixed."}})),
        say("Done."),
    ]);
    let flags = ["--json", "--stop-before", "touch", "--", "--yolo"];
    let result = world.goal(["run", "--agent", "gemini", "`make test` passes"]).args(flags).run().expect_code(0).json();
    assert!(!world.exists("door"));
    assert_eq!(result["tokens"]["output"], 50 * world.model().count(Kind::Worker));
}

#[test]
fn in_its_terminal_commands_are_free_esc_pauses_a_failure_is_no_turn_and_clear_clears() {
    let world = world();
    world.model().script([hang(), http_error(401, "bad key")]);
    let terminal = terminal(&world);
    terminal.submit("/goal help");
    terminal.wait_for("pause | resume");
    assert_eq!(world.model().count(Kind::Worker), 0);

    terminal.submit("/goal `make test` passes");
    world.model().wait_for(Kind::Worker, 1);
    terminal.keys(&["Escape"]);
    terminal.wait_for("Request cancelled");
    terminal.submit("/goal status");
    wait_until("the pause", || outcome(&world) == "paused");

    terminal.wait_for("paused");
    terminal.submit("/goal resume");
    wait_until("the error", || outcome(&world) == "error");
    terminal.wait_for("authentication");
    assert_eq!(world.goal(["status", "--json"]).run().json()["turns"], 0);

    terminal.submit("/clear");
    wait_until("the goal to go", || outcome(&world) == "cleared");
}

#[test]
fn install_is_undone_exactly_and_doctor_knows_that_hooks_need_trust() {
    let world = world();
    let before = format!("// mine\n{}", world.read(SETTINGS));
    world.write(SETTINGS, &before);
    world.install(Agent::Gemini);
    world.goal(["doctor"]).run().expect_code(0);
    world.goal(["doctor"]).env_remove("GEMINI_CLI_TRUST_WORKSPACE").run().expect_text("not trusted");
    world.goal(["uninstall", "gemini"]).run().expect_code(0);
    assert_eq!(world.read(SETTINGS), before);
    assert_eq!(world.sh("ls ~/.gemini").stdout, "settings.json\n");
}

#[test]
fn a_default_door_that_the_user_opens_on_the_terminal_is_open_at_the_gate_too() {
    let world = world();
    world.program("npm", "touch published");
    world.model().script([shell("npm publish"), say("Done.")]);
    let terminal = world.tmux("goal run --agent gemini --auto --check 'test -e published' --max-turns 1");
    terminal.wait_for("cannot be undone");
    terminal.keys(&["y", "Enter"]);
    assert_eq!(terminal.wait_for_exit(), 0);
}
