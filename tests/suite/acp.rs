//! `--acp-cmd`, on an agent that misbehaves to order and on a real one.

use serde_json::{Value, json};
use testkit::{Agent, FIX, Kind, World, judge, say, shell};

/// Writes the agent, whose prompts go as `turns` say, and gives its command.
fn agent(world: &World, turns: &[Value]) -> String {
    let history = [&ran("make old")[..], &[context(90_000), json!({"result": {}})]].concat();
    let play = json!({
        "initialize": [[{"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}}]],
        "session/new": [[{"result": {"sessionId": "s"}}]],
        "session/load": [history],
        "session/prompt": turns,
        "session/cancel": [[]],
    });
    world.write("../agent.mjs", include_str!("acp/agent.mjs"));
    world.write("../play", play.to_string());
    "node ../agent.mjs ../play".into()
}

fn received(world: &World) -> Vec<Value> {
    world.read("../play.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn ran(command: &str) -> [Value; 1] {
    [json!({"update": {
        "sessionUpdate": "tool_call", "toolCallId": command, "title": command, "kind": "execute", "status": "completed",
        "rawOutput": {"output": "fine", "exit_code": 0},
    }})]
}

fn context(used: u64) -> Value {
    json!({"update": {"sessionUpdate": "usage_update", "used": used, "size": 1_000_000}})
}

fn end_turn() -> Value {
    let usage = json!({"inputTokens": 600, "cachedReadTokens": 400, "outputTokens": 50, "totalTokens": 1050});
    json!({"result": {"stopReason": "end_turn", "usage": usage}})
}

fn run(world: &World, turns: &[Value], flags: &[&str]) -> testkit::Output {
    world.goal(["run", "--json", "--check", "test -e done", "--acp-cmd", &agent(world, turns)]).args(flags).run()
}

#[test]
fn noise_is_passed_over() {
    let world = World::new(&[]);
    let turn = json!([
        {"line": "Welcome!"}, {"line": "{\"torn\":"}, {"line": "[1]"}, {"line": "{", "times": 9_000_000},
        {"stderr": "flood", "times": 2_000_000},
        {"update": {"sessionUpdate": "from_the_future"}},
        {"method": "fs/read_text_file", "params": {"sessionId": "s", "path": "/"}},
        {"touch": "done"}, end_turn(),
    ]);
    let result = run(&world, &[turn], &[]).expect_code(0).json();
    assert_eq!(result["tokens"], json!({"input": 600, "cached": 400, "output": 50}));
    assert!(received(&world).iter().any(|message| message["error"]["code"] == -32601));
}

#[test]
fn an_early_exit_is_an_error_even_where_the_check_would_pass() {
    let world = World::new(&[]);
    let turn = json!([{"touch": "done"}, {"stderr": "out of memory"}, {"exit": 9}]);
    run(&world, &[turn], &[]).expect_code(1).expect_text("exit 9").expect_text("out of memory");
}

#[test]
fn permission_options_are_chosen_by_kind_and_never_for_always() {
    let world = World::new(&[]);
    let asks = |command: &str| {
        let options = ["allow_always", "reject_always", "reject_once", "allow_once"]
            .map(|kind| json!({"optionId": format!("the {kind}"), "name": "Yes", "kind": kind}));
        let call = json!({"toolCallId": command, "kind": "execute", "rawInput": {"command": command}});
        json!({"method": "session/request_permission", "params": {"sessionId": "s", "toolCall": call, "options": options}})
    };
    let turns =
        [json!([asks("test -e done"), asks("make deploy"), end_turn()]), json!([{"touch": "done"}, end_turn()])];
    run(&world, &turns, &[]).expect_code(0);
    let received = received(&world);
    let chosen: Vec<_> =
        received.iter().filter_map(|message| message["result"]["outcome"]["optionId"].as_str()).collect();
    assert_eq!(chosen, ["the allow_once", "the reject_once"]);
    assert!(received.last().unwrap().to_string().contains("Refused: $ make deploy"));
}

#[test]
fn a_growing_context_reaches_the_token_bound_inside_a_turn() {
    let world = World::new(&[]);
    let endless_turn = (1..10).map(|request| context(request * 1000)).collect();
    run(&world, &[endless_turn], &["--max-tokens", "3000"]).expect_code(3);
    assert_eq!(received(&world).last().unwrap()["method"], "session/cancel");
}

#[test]
fn replayed_history_is_neither_evidence_nor_usage() {
    let world = World::new(&[]);
    let judge = "cat > ../question; echo '{\"clauses\":[{\"id\":\"C1\",\"met\":false}],\"verdict\":\"not_met\",\"reason\":\"no\"}'";
    let turn = json!([{"touch": "done"}, ran("make new")[0], end_turn()]);
    run(&world, &[turn], &["the build is tidy", "--max-turns", "1", "--judge-cmd", judge]).expect_code(3);
    let result = world.goal(["resume", "--json", "--max-turns", "2"]).run().expect_code(3).json();
    assert!(received(&world).iter().any(|message| message["method"] == "session/load"));
    assert_eq!(result["tokens"]["input"], 1200);
    let question = world.read("../question");
    assert!(question.contains("make new") && !question.contains("make old"), "{question}");
}

#[test]
fn a_stated_door_is_refused_because_it_cannot_be_enforced() {
    let world = World::new(&[]);
    run(&world, &[json!([end_turn()])], &["--stop-before", "git push"])
        .expect_code(2)
        .expect_text("cannot be enforced");
}

#[test]
fn a_real_agent_is_driven_through_the_protocol_alone() {
    let world = World::new(&[Agent::Gemini]);
    world.broken_project();
    world.model().script([say("Done."), shell(FIX), say("Fixed.")]).judge(judge::always_met());
    let run = world.goal(["run", "--json", "--auto", "--acp-cmd", "gemini --acp", "`make test` passes"]).run();
    let result = run.expect_code(0).json();
    assert_eq!((&result["turns"], world.model().count(Kind::Worker)), (&json!(2), 3));
    assert_eq!(result["tokens"], json!({"input": 1800, "cached": 1200, "output": 150}));
}

#[test]
fn cost_that_is_told_during_a_turn_is_bounded_there() {
    let world = World::new(&[]);
    let told = |dollars: u64| {
        let mut update = context(1000 * dollars);
        update["update"]["cost"] = json!({"amount": dollars, "currency": "USD"});
        update
    };
    let endless = json!([told(1), told(2), told(3), told(4)]);
    run(&world, &[endless], &["--max-cost", "2.5"]).expect_code(3);
    let finished = json!([told(1), told(2), {"touch": "done"}, end_turn()]);
    assert_eq!(run(&world, &[finished], &["--max-cost", "2.5"]).expect_code(0).json()["cost_usd"], 2.0);
}
