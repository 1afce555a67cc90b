//! What the loop costs: bytes to the judge, time between turns, and model calls while waiting.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;
use testkit::{Agent, Kind, Script, World, say, shell};

use crate::contender::Contender;
use crate::measure::{against, median, ms, peak_memory, race, row, size, table};

const TURNS: usize = 20;
const PROSE: &str = "every module has been reviewed";
/// Trivial, and its count falls with each turn, so that the goal does not end as stalled.
const CHECKED: &str = "`sh check.sh` passes";

fn write_check(world: &World, turns: usize) {
    let check = format!("read turn <turn.txt\necho \"$(({turns} - turn)) failed\"\n[ \"$turn\" = {turns} ]\n");
    world.write("check.sh", check);
    world.write("turn.txt", "0\n");
    world.commit("Add a check");
}

/// Each turn runs `commands` commands that edit a file and print `output` bytes, then stops.
fn script_work(world: &World, turns: usize, commands: usize, output: usize) {
    write_check(world, turns);
    let turn = |turn| {
        let command =
            move |n| format!("echo {turn} >turn.txt; seq -f 'module {turn}.{n}: line %g' 999 | head -c {output}");
        (0..commands).map(move |n| shell(command(n))).chain([say("Done.")])
    };
    world.model().script((1..=turns).flat_map(turn).collect::<Vec<_>>());
}

/// From the last byte of each reply that ends a turn to the arrival of the worker's next request.
fn gaps(world: &World, turns: usize, commands: usize) -> Vec<Duration> {
    let requests = world.model().requests(Kind::Worker);
    assert_eq!(requests.len(), turns * (commands + 1), "the worker did not follow its script");
    let gap = |turn: usize| {
        let next = turn * (commands + 1);
        requests[next].received.saturating_duration_since(requests[next - 1].answered.expect("it was answered"))
    };
    (1..turns).map(gap).collect()
}

fn play(contender: Contender, condition: &str, turns: usize, commands: usize, judge_takes: Duration) -> World {
    let world = contender.world();
    script_work(&world, turns, commands, 4096);
    contender.accept_when(&world, "turn.txt", turns.to_string(), judge_takes);
    let run = contender.pursue(&world, condition).run();
    assert!(contender.says_met(&world), "{run}");
    world
}

pub fn judge_bytes() {
    let sent = |contender: Contender, condition| -> Vec<u64> {
        let world = play(contender, condition, TURNS, 5, Duration::ZERO);
        world.model().requests(contender.judge()).iter().map(|request| request.bytes as u64).collect()
    };
    let totals = |sent: &[Vec<u64>; 3]| {
        let totals = sent.each_ref().map(|bytes| bytes.iter().sum::<u64>());
        totals.map(|total| match total {
            _ if total == 0 || total == totals[0] => size(total),
            _ => format!("{} ({:.1}x fewer)", size(total), totals[0] as f64 / total as f64),
        })
    };
    table(&Contender::COLUMNS);
    let prose = Contender::ALL.map(|contender| sent(contender, PROSE));
    row("Prose goal, in all", totals(&prose));
    for turn in [1, 10, TURNS] {
        row(&format!("Prose goal, at turn {turn}"), prose.each_ref().map(|bytes| size(bytes[turn - 1])));
    }
    row("Goal of checks alone, in all", totals(&Contender::ALL.map(|contender| sent(contender, CHECKED))));
}

/// The median gap of each contender, over three sessions that take turns.
fn median_gaps(condition: &str, turns: usize, commands: usize, judge_takes: Duration) -> [Duration; 3] {
    let session = |contender| gaps(&play(contender, condition, turns, commands, judge_takes), turns, commands);
    let sessions = [(); 3].map(|()| Contender::ALL.map(session));
    [0, 1, 2].map(|at| median(sessions.iter().flat_map(|gaps| gaps[at].clone()).collect()))
}

pub fn between_turns() {
    let beside_native = |gaps: [Duration; 3]| [ms(gaps[0]), against(gaps[1], gaps[0]), against(gaps[2], gaps[0])];
    let (instant, second) = (Duration::ZERO, Duration::from_secs(1));
    table(&Contender::COLUMNS);
    row("A trivial check fails; instant judge", beside_native(median_gaps(CHECKED, TURNS, 5, instant)));
    row("Prose goal; instant judge", beside_native(median_gaps(PROSE, TURNS, 5, instant)));
    let both = format!("{CHECKED}; {PROSE}");
    row("A trivial check fails; the judge takes 1 s", beside_native(median_gaps(&both, 6, 1, second)));
    row("Prose goal; the judge takes 1 s", beside_native(median_gaps(PROSE, 6, 1, second)));
}

/// Claude Code in one long-lived process, given its next prompt the moment that a turn ends.
fn unrefereed_gaps() -> Vec<Duration> {
    let world = Contender::Native.world();
    script_work(&world, TURNS, 1, 100);
    let args = ["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"];
    let mut claude = world.command("claude").args(args).into_std();
    let mut claude = claude.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("start Claude Code");
    let mut lines = BufReader::new(claude.stdout.take().expect("piped")).lines().map_while(Result::ok);
    for _ in 0..TURNS {
        let prompt = format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": "Go on."}}));
        claude.stdin.as_mut().expect("piped").write_all(prompt.as_bytes()).expect("send a prompt");
        lines.find(|line| line.contains(r#""type":"result""#)).expect("the turn ends");
    }
    claude.wait().expect("Claude Code ends with its input");
    gaps(&world, TURNS, 1)
}

pub fn other_agents() {
    let driven = |agent: Agent, flags: &[&str]| {
        let world = World::new(&[agent]);
        script_work(&world, TURNS, 1, 100);
        world.goal(["run", "--auto", "--agent", agent.name(), CHECKED]).args(flags).run().expect_code(0);
        median(gaps(&world, TURNS, 1))
    };
    table(&["From a turn's end to the next request, a trivial check included", "Time"]);
    let [alone, claude] = race(3, [&|| median(unrefereed_gaps()), &|| driven(Agent::Claude, &[])]);
    row("Claude Code alone, prompted at once", [ms(alone)]);
    row("`goal run --agent claude`", [format!("{} (we add {})", ms(claude), ms(claude.saturating_sub(alone)))]);
    row("`goal run --agent codex --no-sandbox`", [ms(driven(Agent::Codex, &["--no-sandbox"]))]);
    for agent in [Agent::Codex, Agent::Gemini, Agent::OpenCode] {
        row(&format!("`goal run --agent {}`", agent.name()), [ms(driven(agent, &[]))]);
    }
}

/// Model calls from the end of the first turn until what is awaited happens, and the time from then to the end.
fn wait(contender: Contender) -> (usize, Duration) {
    const WAIT: Duration = Duration::from_secs(60);
    // Without a delay, a loop that polls through the model would make thousands of calls.
    const MODEL_TAKES: Duration = Duration::from_secs(2);
    let world = contender.world();
    let turn = [shell("test -e ../ready"), say("GOAL WAITING: the deployment")];
    world.model().script(Script::cycle(turn.map(|step| step.after(MODEL_TAKES))));
    contender.accept_when(&world, "../ready", String::new(), MODEL_TAKES);

    let running = contender.pursue(&world, "`test -e ../ready` succeeds").spawn();
    world.model().wait_for(Kind::Worker, 2);
    std::thread::sleep(MODEL_TAKES + WAIT);
    let calls = world.model().count(Kind::Worker) - 2 + world.model().count(contender.judge());
    world.write("../ready", "");
    let happened = Instant::now();
    let run = running.wait();
    let noticed = happened.elapsed();
    assert!(contender.says_met(&world), "{run}");
    (calls, noticed)
}

pub fn waiting() {
    let waits = Contender::ALL.map(|contender| std::thread::spawn(move || wait(contender)));
    let waits = waits.map(|thread| thread.join().expect("the wait ends"));
    table(&Contender::COLUMNS);
    row("Model calls in 60 s of waiting", waits.map(|(calls, _)| calls));
    row("From the event to \"met\"", waits.map(|(_, noticed)| format!("{:.0} s", noticed.as_secs_f64())));
}

pub fn memory() {
    table(&["Our own process", "Peak memory"]);
    let world = Contender::Run.world();
    script_work(&world, TURNS, 5, 4096);
    Contender::Run.accept_when(&world, "turn.txt", TURNS.to_string(), Duration::ZERO);
    row("`goal run`, 20 turns of a prose goal", [size(peak_memory(Contender::Run.pursue(&world, PROSE), "", 0))]);

    script_work(&world, TURNS, 5, 4096);
    Contender::Run.accept_when(&world, "turn.txt", TURNS.to_string(), Duration::ZERO);
    let api = ["--judge", "anthropic:claude-haiku-4-5", "--judge-url", &world.model().url()];
    row("The same with `--judge`", [size(peak_memory(Contender::Run.pursue(&world, PROSE).args(api), "", 0))]);

    let flood = world.goal(["check", "--check", "yes 'a line of output' | head -c 1000000000"]);
    row("A check that prints 1 GB", [size(peak_memory(flood, "", 0))]);
}
