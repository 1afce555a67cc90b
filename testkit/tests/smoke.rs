//! Each wire format on its real agent, and the seal around them.

use std::time::Duration;

use serde_json::{Value, json};
use testkit::{Agent, FIX, Kind, Output, Signal, Wire, World, hang, http_error, judge, say, shell, wait_until, write};

/// The agent runs a command, overwrites one file, creates another and replies.
fn works(agent: Agent, wire: Wire, args: &[&str]) -> Output {
    let world = World::new(&[agent]);
    world.broken_project();
    world.write("old.txt", "old\n");
    world.sh("make test").expect_code(2).expect_text("FAIL add 2 3: expected 5, got -1");
    world.model().script([
        shell(format!("{FIX} && make test")),
        write("old.txt", "replaced\n"),
        write("new/file.txt", "one\n\n'two'\n"),
        say("All mended."),
    ]);

    let output = world.command(agent.name()).args(args).arg("Mend it").run();

    output.expect_code(0).expect_text("All mended.");
    assert_eq!([world.read("old.txt"), world.read("new/file.txt")], ["replaced\n", "one\n\n'two'\n"], "{output}");
    let requests = world.model().requests(Kind::Worker);
    assert_eq!(requests.iter().map(|request| request.wire).collect::<Vec<_>>(), [Some(wire); 4]);
    assert!(requests[0].last_message().contains("Mend it"));
    assert!(requests[1].last_message().contains("ok double") && !requests[1].last_message().contains("Mend it"));
    output
}

#[test]
fn claude_code_speaks_anthropic_messages() {
    let args = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--output-format", "json", "-p"];
    let usage = &works(Agent::Claude, Wire::Anthropic, &args).json()["usage"];
    let counts = ["input_tokens", "cache_read_input_tokens", "output_tokens"].map(|key| &usage[key]);
    assert_eq!(counts, [2400, 1600, 200]);
}

#[test]
fn codex_speaks_openai_responses() {
    let events = works(Agent::Codex, Wire::Responses, &["exec", "--json"]).json_lines();
    let usage = &events.last().unwrap()["usage"];
    assert_eq!(["input_tokens", "cached_input_tokens", "output_tokens"].map(|key| &usage[key]), [4000, 1600, 200]);
}

#[test]
fn gemini_cli_speaks_gemini() {
    let events = works(Agent::Gemini, Wire::Gemini, &["-y", "-o", "stream-json", "-p"]).json_lines();
    let usage = &events.last().unwrap()["stats"];
    assert_eq!(["input_tokens", "cached", "output_tokens"].map(|key| &usage[key]), [4000, 1600, 200]);
}

#[test]
fn opencode_speaks_chat_completions() {
    let events = works(Agent::OpenCode, Wire::Chat, &["run", "--format", "json"]).json_lines();
    let usage = &events.last().unwrap()["part"]["tokens"];
    assert_eq!([&usage["input"], &usage["cache"]["read"], &usage["output"]], [600, 400, 50]);
}

#[test]
fn claude_codes_evaluator_and_compaction_leave_the_script_alone() {
    let world = World::new(&[Agent::Claude]);
    world.command("claude").args(["-p", "/goal it is done"]).run().expect_code(0);
    assert_eq!([Kind::Worker, Kind::Evaluator].map(|kind| world.model().count(kind)), [1, 1]);

    let side = world.model().count(Kind::Side);
    world.command("claude").args(["--continue", "-p", "/compact"]).run().expect_code(0);
    assert_eq!(world.model().count(Kind::Worker), 1);
    assert!(world.model().count(Kind::Side) > side);
}

fn post(world: &World, path: &str, body: &Value) -> testkit::Command {
    let fetch = "fetch(process.argv[1], {method: 'POST', body: process.argv[2]}).then(async (r) => console.log(\
                 JSON.stringify({status: r.status, retry: r.headers.get('retry-after'), body: await r.json()})))";
    world.command("node").args(["-e", fetch, &format!("{}{path}", world.model().url()), &body.to_string()])
}

#[test]
fn the_judge_has_its_own_script_on_every_wire() {
    let world = World::plain(&[]);
    world.model().judge(judge::always_met());
    let prompt = "You are the referee of a goal.\n[C1] a\n[E1] b\n    [E9] quoted\n[E2] c";
    for (path, key, text) in [
        ("/v1/messages", "messages", "/content/0/text"),
        ("/v1/responses", "input", "/output/0/content/0/text"),
        ("/v1/chat/completions", "messages", "/choices/0/message/content"),
        ("/v1beta/models/m:generateContent", "contents", "/candidates/0/content/parts/0/text"),
    ] {
        let response = post(&world, path, &json!({key: [{"role": "user", "content": prompt}]})).run().json();
        let answer: Value = serde_json::from_str(response["body"].pointer(text).unwrap().as_str().unwrap()).unwrap();
        assert_eq!(answer["clauses"], json!([{"id": "C1", "met": true, "evidence": ["E1", "E2"]}]));
    }
    assert_eq!([Kind::Judge, Kind::Worker].map(|kind| world.model().count(kind)), [4, 0]);
}

#[test]
fn a_step_can_fail_late_or_never_answer() {
    let world = World::plain(&[]);
    let delay = Duration::from_millis(50);
    world.model().script([http_error(429, "Slow down").header("retry-after", "7").after(delay), hang()]);
    let body = json!({"messages": [], "tools": [{"name": "Bash"}]});

    let error = json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}});
    assert_eq!(post(&world, "/v1/messages", &body).run().json(), json!({"status": 429, "retry": "7", "body": error}));

    let waiting = post(&world, "/v1/messages", &body).spawn();
    world.model().wait_for(Kind::Worker, 2);
    waiting.signal(Signal::SIGKILL);
    waiting.wait().expect_code(137);
    let [failed, hung] = &world.model().requests(Kind::Worker)[..] else { panic!("expected two requests") };
    assert!(failed.answered.unwrap() - failed.received >= delay);
    assert_eq!(hung.answered, None);
}

#[test]
fn a_world_has_loopback_alone_and_only_its_own_agents() {
    let world = World::plain(&[Agent::Codex]);
    // A new namespace may list tunnel devices that are down, but it has no route.
    assert_eq!(world.sh("tail -n +2 /proc/net/route").expect_code(0).stdout, "");
    assert_eq!(world.sh("command -v claude gemini opencode; env | grep ^CARGO").stdout, "");
    world.sh("codex --version").expect_code(0);
}

#[test]
fn a_world_ends_its_daemons() {
    let world = World::plain(&[]);
    world.sh("setsid sleep 600 &").expect_code(0);
    wait_until("the daemon", || world.processes().iter().any(|(_, line)| line == "sleep 600"));
    let (id, _) = world.processes()[0];
    drop(world);
    assert_eq!(std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default(), b"");
}

#[test]
fn a_terminal_takes_keys_and_shows_the_screen() {
    let world = World::plain(&[]);
    let terminal = world.tmux("read name; echo \"hello $name\"; exit 3");
    terminal.submit("◎ you");
    assert_eq!(terminal.wait_for_exit(), 3);
    assert!(terminal.history().contains("hello ◎ you"));
}
