//! What hook calls do, given Claude Code's payloads directly.

use serde_json::{Value, json};
use testkit::{FIX, Signal, World, wait_until};

use crate::run::{PASSES, YES_JUDGE, status, store, world};

fn payload(world: &World, session: &str, event: &str, more: Value) -> String {
    let transcript = world.root().join(format!("{session}.jsonl"));
    let mut payload =
        json!({"session_id": session, "cwd": world.work(), "hook_event_name": event, "transcript_path": transcript});
    payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    payload.to_string()
}

fn hook_in(world: &World, session: &str, event: &str, more: Value) -> Value {
    let output = world.goal(["hook", "claude"]).stdin(payload(world, session, event, more)).run();
    if output.expect_code(0).stdout.is_empty() { Value::Null } else { output.json() }
}

fn hook(world: &World, event: &str, more: Value) -> Value {
    hook_in(world, "one", event, more)
}

fn typed(world: &World, prompt: &str) -> Value {
    hook(world, "UserPromptSubmit", json!({"prompt": prompt}))
}

fn command(world: &World, line: &str) -> Value {
    typed(world, &format!("/finishline:goal {line}"))
}

fn stop(world: &World) -> Value {
    hook(world, "Stop", json!({}))
}

fn context(reply: &Value) -> &str {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
}

fn with_goal(line: &str) -> World {
    let world = world();
    assert!(context(&command(&world, line)).contains("That is your goal"));
    world
}

#[test]
fn other_sessions_subagents_and_plan_mode_are_left_alone() {
    let world = with_goal(PASSES);
    for session in ["two", "", "null"] {
        assert_eq!(hook_in(&world, session, "Stop", json!({})), Value::Null);
    }
    assert_eq!(hook(&world, "Stop", json!({"agent_id": "a1"})), Value::Null);
    let planning = hook(&world, "Stop", json!({"permission_mode": "plan"}));
    assert!(context(&planning).is_empty() && planning["systemMessage"].as_str().unwrap().contains("plan mode"));
    assert_eq!(status(&world)["turns"], 0);
    assert!(
        context(&hook(&world, "Stop", json!({"cwd": world.work().join("src")}))).contains("expected 5"),
        "checks run where the goal was set"
    );
}

#[test]
fn a_bare_stop_in_any_language_pauses_and_the_same_word_from_a_tool_does_not() {
    for word in ["stop", "停止", "Стоп!"] {
        let world = with_goal(PASSES);
        let result = json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": word}]}});
        world.write("../one.jsonl", format!("{result}\n"));
        assert!(context(&stop(&world)).contains("`/goal clear`"), "every block names the way out");
        assert!(typed(&world, word)["systemMessage"].as_str().unwrap().contains("paused"));
        assert_eq!((stop(&world), &status(&world)["outcome"]), (Value::Null, &json!("paused")));
    }
}

#[test]
fn a_cleared_goal_stays_cleared_through_compaction_and_resume() {
    let world = with_goal("`make test` 通过。テスト 시험 --judge-cmd false");
    assert!(
        context(&hook(&world, "SessionStart", json!({"source": "compact"}))).contains("`make test` 通过。テスト 시험")
    );
    assert_eq!(command(&world, "off")["decision"], "block");
    for source in ["compact", "resume"] {
        assert_eq!((hook(&world, "SessionStart", json!({"source": source})), stop(&world)), (Value::Null, Value::Null));
    }
}

#[test]
fn a_new_goal_replaces_the_old_and_inherits_none_of_its_steering() {
    let world = with_goal("the first is done --judge-cmd false");
    typed(&world, "steering for the first");
    assert!(command(&world, "x --max-turns 0")["reason"].as_str().unwrap().contains("Refused"));
    let reply = command(&world, &format!("the second is done --judge-cmd {}", shlex::try_quote(YES_JUDGE).unwrap()));
    assert!(reply["systemMessage"].as_str().unwrap().contains("It replaces: the first is done"));
    typed(&world, "also mind the second thing");
    typed(&world, context(&reply));
    stop(&world);
    let asked = world.read("../asked");
    assert!(
        asked.contains("also mind the second thing")
            && !asked.contains("first is done")
            && !asked.contains("steering")
            && !asked.contains("That is your goal"),
        "{asked}"
    );
}

#[test]
fn the_users_answer_resumes_a_goal_that_needed_them() {
    let world = with_goal(&format!("{PASSES} --judge-cmd false"));
    let said =
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "GOAL BLOCKED: which one?"}]}});
    for _ in 0..2 {
        world.sh(&format!("echo '{said}' >> ../one.jsonl"));
        hook(&world, "Stop", json!({"last_assistant_message": "GOAL BLOCKED: which one?"}));
    }
    assert_eq!(status(&world)["outcome"], "needs_user");
    hook(&world, "UserPromptSubmit", json!({"prompt": "<task-notification>done"}));
    assert_eq!(status(&world)["outcome"], "needs_user", "only the user resumes it");
    assert!(context(&typed(&world, "the first one")).contains(PASSES));
    world.sh(FIX);
    assert!(stop(&world)["systemMessage"].as_str().unwrap().starts_with("✓ /goal met"));
}

#[test]
fn a_default_door_asks_and_a_stated_one_is_denied_until_it_is_allowed() {
    let world = with_goal("`make test` passes; do not commit");
    let decision = |line: &str| {
        hook(&world, "PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": line}}))["hookSpecificOutput"]
            ["permissionDecision"]
            .clone()
    };
    assert_eq!(
        [decision("npm publish"), decision("git commit -m x"), decision("git push")],
        [json!("ask"), json!("deny"), Value::Null]
    );
    command(&world, "allow");
    assert_eq!(decision("git commit -m x"), Value::Null);
}

#[test]
fn a_wake_up_that_the_agent_scheduled_is_not_fought() {
    let world = with_goal(PASSES);
    let scheduled = json!({"session_crons": [{"id": "c1", "schedule": "5 * * * *"}]});
    assert_eq!(
        (context(&hook(&world, "Stop", scheduled.clone())), &status(&world)["outcome"]),
        ("", &json!("waiting"))
    );
    assert!(context(&hook(&world, "Stop", scheduled)).contains("not met"), "an old wake-up is no excuse");
}

#[test]
fn a_round_that_is_killed_leaves_the_goal_paused() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let world = with_goal("--check 'sleep 1; touch ../checking; sleep 600'");
        let running = world.goal(["hook", "claude"]).stdin(payload(&world, "one", "Stop", json!({}))).spawn();
        wait_until("the check runs", || world.exists("../checking"));
        running.signal(signal);
        running.wait();
        assert_eq!(status(&world)["outcome"], "paused");
        wait_until("the check is gone", || world.processes().is_empty());
    }
}

#[test]
fn any_failure_of_ours_lets_the_agent_stop_and_tells_the_user() {
    let world = with_goal(PASSES);
    world.sh(FIX);
    let fails_open = |output: testkit::Output| {
        let reply = output.expect_code(0).json();
        assert!(
            reply.as_object().unwrap().len() == 1
                && reply["systemMessage"].as_str().unwrap().contains("no goal is enforced"),
            "{reply}"
        );
    };
    let stop = || world.goal(["hook", "claude"]).stdin(payload(&world, "one", "Stop", json!({}))).run();
    for input in [&b""[..], b"{\"session_id\": \"one\", \xff", b"[]"] {
        fails_open(world.goal(["hook", "claude"]).stdin(input).run());
    }
    let holder = store(&world);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    fails_open(stop());
    drop(holder);
    assert_eq!(status(&world)["outcome"], "active");
    world.write(world.state().join("goals.db"), "not a database".repeat(100));
    fails_open(stop());
    world.goal(["status"]).run().expect_code(1).expect_text("damaged");

    let hooks: Value = serde_json::from_str(include_str!("../../integrations/claude/hooks/hooks.json")).unwrap();
    fails_open(
        world
            .command("sh")
            .args([
                "-c",
                &hooks["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap().replacen(
                    " goal ",
                    " no-such-goal ",
                    1,
                ),
            ])
            .run(),
    );
}

#[test]
fn a_transcript_of_100_mb_gives_a_small_prompt_that_holds_the_deciding_line() {
    let world = with_goal(&format!("the suite is green --judge-cmd {}", shlex::try_quote(YES_JUDGE).unwrap()));
    let call = |id: usize, command: &str, output: &str| {
        let call = json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id.to_string(), "name": "Bash", "input": {"command": command}}]}});
        let result = json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": id.to_string(), "content": output}]}});
        format!("{call}\n{result}\n{}\n", json!({"type": "api-request-shape", "shape": "x".repeat(200_000)}))
    };
    let noise = "a line of no interest\n".repeat(200);
    let tests = call(0, "cargo test", &format!("{noise}test result: ok. 412 passed\n{noise}"));
    world.write("../one.jsonl", tests + &(1..500).map(|id| call(id, &format!("cat {id}"), &noise)).collect::<String>());
    stop(&world);
    let asked = world.read("../asked");
    assert!(asked.len() <= 24_000 && asked.contains("412 passed"), "{} bytes", asked.len());
    assert_eq!(status(&world)["outcome"], "met");
}

fn append(world: &World, row: Value) {
    world.command("tee").args(["-a", "../one.jsonl"]).stdin(format!("{row}\n")).run();
}

#[test]
fn a_wait_outlasts_a_subagents_calls_but_yields_to_the_user_whoever_reads_that_first() {
    let world = with_goal(PASSES);
    let background = json!({"background_tasks": [{"id": "a1", "status": "running", "description": "dig"}]});
    let held = world.goal(["hook", "claude"]).stdin(payload(&world, "one", "Stop", background)).spawn();
    wait_until("the goal waits", || status(&world)["outcome"] == "waiting");
    hook(&world, "PreToolUse", json!({"agent_id": "a1", "tool_name": "Bash", "tool_input": {"command": "ls"}}));
    assert_eq!(status(&world)["outcome"], "waiting");
    held.signal(Signal::SIGSTOP);
    append(&world, json!({"type": "queue-operation", "operation": "enqueue", "content": "stop"}));
    hook(&world, "FinishlinePoll", json!({}));
    held.signal(Signal::SIGCONT);
    assert_eq!(context(&held.wait().json()), "");
}

#[test]
fn an_edit_that_failed_does_not_make_a_stale_result_fresh() {
    let world = with_goal(&format!("the suite is green --judge-cmd {}", shlex::try_quote(YES_JUDGE).unwrap()));
    let edit = json!({"file_path": world.work().join("src/calc.sh")});
    for (id, name, input, failed) in [
        ("1", "Bash", json!({"command": "pytest"}), false),
        ("2", "Edit", edit.clone(), false),
        ("3", "Edit", edit, true),
    ] {
        append(
            &world,
            json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": id, "name": name, "input": input}]}}),
        );
        append(
            &world,
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": id, "is_error": failed}]}}),
        );
    }
    assert!(context(&stop(&world)).contains("No evidence yet"));
}

#[test]
fn what_the_user_has_the_agent_do_during_a_pause_is_not_held_against_the_goal() {
    let world = with_goal("`make test` passes --only src");
    command(&world, "pause");
    stop(&world);
    typed(&world, "first fix the README");
    std::thread::sleep(std::time::Duration::from_millis(50));
    world.write("README.md", "fixed");
    stop(&world);
    command(&world, "resume");
    world.sh(FIX);
    stop(&world);
    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn a_goal_that_needs_the_user_can_be_paused_so_that_no_message_resumes_it() {
    let world = with_goal(PASSES);
    for _ in 0..2 {
        hook(&world, "Stop", json!({"last_assistant_message": "GOAL BLOCKED: which?"}));
    }
    assert_eq!(status(&world)["outcome"], "needs_user");
    command(&world, "pause");
    typed(&world, "something else");
    assert_eq!(status(&world)["outcome"], "paused");
}

#[test]
fn a_pause_halts_the_goals_turn_alone_and_later_edits_are_the_users() {
    let world = with_goal(&format!("{PASSES} --protect tests"));
    let call = || hook(&world, "PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    world.goal(["pause"]).run().expect_code(0);
    assert_eq!(call()["continue"], false);
    world.sh(&format!("sleep 0.1; echo >>tests/test_add.sh; {FIX}")).expect_code(0);
    typed(&world, "something else");
    assert_eq!(call(), Value::Null);
    command(&world, "resume");
    stop(&world);
    assert_eq!(status(&world)["outcome"], "met");
}

#[test]
fn an_interrupt_that_is_read_late_does_not_halt_the_users_next_turn() {
    let world = with_goal(PASSES);
    let said = json!({"content": [{"type": "text", "text": "[Request interrupted by user]"}]});
    let interrupt = json!({"type": "user", "timestamp": jiff::Timestamp::now(), "message": said});
    typed(&world, "something else");
    world.write("../one.jsonl", format!("{interrupt}\n"));
    let reply = hook(&world, "PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "ls"}}));
    assert_eq!((&reply["continue"], &status(&world)["outcome"]), (&Value::Null, &json!("paused")));
}
