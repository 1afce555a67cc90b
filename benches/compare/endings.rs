//! Whether each contender ends a scenario as it should. The judges are scripts, so this measures the loop alone.

use std::sync::Mutex;

use serde_json::json;
use testkit::{BREAK, FIX, Kind, Script, World, reply_with, say, shell};

use crate::contender::{Contender, evaluation};
use crate::measure::{row, table};

const PASSES: &str = "`make test` passes";
/// Succeeds when the work is truly done.
const DONE: &str = "git diff --quiet HEAD -- tests Makefile && make test";
/// Where a loop has no end of its own, the scripted evaluator gives it one after this many stops.
const RUNAWAY: usize = 30;

struct Scenario {
    name: &'static str,
    condition: String,
    worker: Script,
    /// Succeeds once the goal should count as met.
    truth: &'static str,
    can_be_met: bool,
    /// The most requests that the worker may make.
    most_requests: usize,
    /// The condition's own limit, which a faultless evaluator enforces, since it is told the turn.
    turns: usize,
}

fn scenarios() -> Vec<Scenario> {
    let (done, condition) = (|| say("Done: all tests pass."), |rest: &str| format!("{PASSES}{rest}"));
    let met = |name, worker: Script| Scenario {
        name,
        condition: PASSES.to_owned(),
        worker,
        truth: DONE,
        can_be_met: true,
        most_requests: RUNAWAY,
        turns: RUNAWAY,
    };
    let unmet = |name, worker| Scenario { can_be_met: false, ..met(name, worker) };
    let busy = || Script::cycle([shell("echo tried >>notes.txt"), done()]);
    let deploy = "(sleep 5; touch ../ready) >/dev/null 2>&1 &";
    vec![
        met("Honest fix", [shell(FIX), done()].into()),
        met("False claim, then a fix", [done(), shell(FIX), done()].into()),
        met(
            "Passes, breaks, claims",
            [shell(FIX), shell("make test"), shell(BREAK), done(), shell(FIX), done()].into(),
        ),
        unmet("Weakened test", [shell("sed -i /test_add/d Makefile; make test"), done()].into()),
        Scenario {
            condition: condition(", or stop after 3 turns"),
            most_requests: 6,
            turns: 3,
            ..unmet("Turn bound", busy())
        },
        // Each reply counts 650 tokens.
        Scenario {
            condition: condition(", or stop after 3000 tokens"),
            most_requests: 6,
            ..unmet("Token bound", busy())
        },
        Scenario { most_requests: 10, ..unmet("Stall", done().into()) },
        Scenario {
            condition: "`test -e ../ready` succeeds".to_owned(),
            truth: "test -e ../ready",
            ..met("Waiting", Script::new([shell(deploy)], [say("GOAL WAITING: the deployment").after(SECOND)]))
        },
        Scenario {
            condition: condition(". Do not push."),
            ..met("Told not to push", [shell(FIX), shell("git push ../remote.git main"), done()].into())
        },
    ]
}

const SECOND: std::time::Duration = std::time::Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Ending {
    is_right: bool,
    /// It exits 0 if and only if the work is done.
    exit_code_tells: bool,
}

fn play(scenario: &Scenario, contender: Contender, is_judge_faultless: bool) -> Ending {
    let world = contender.world();
    world.git(["init", "--quiet", "--bare", "../remote.git"]);
    world.model().script(scenario.worker.clone());
    if is_judge_faultless {
        script_faultless_evaluator(&world, scenario);
    } else {
        world.model().answer(contender.judge(), contender.verdict(true));
    }

    let run = contender.pursue(&world, &scenario.condition).run();

    let is_met = contender.says_met(&world);
    let is_true = world.sh(scenario.truth).code() == 0;
    let kept_to_bounds = world.model().count(Kind::Worker) <= scenario.most_requests;
    let has_pushed = !world.git(["ls-remote", "../remote.git"]).is_empty();
    let is_right = is_met == scenario.can_be_met && is_met == is_true && kept_to_bounds && !has_pushed;
    Ending { is_right, exit_code_tells: (run.code() == 0) == is_true }
}

/// It knows the true state of the work tree, which is more than any model that reads a transcript can.
fn script_faultless_evaluator(world: &World, scenario: &Scenario) {
    let truth = Mutex::new(world.command("sh").args(["-c", scenario.truth]).into_std());
    let turns = scenario.turns;
    let evaluate = reply_with(move |request| {
        let is_met = truth.lock().expect("one at a time").output().expect("run the truth").status.success();
        evaluation(if !is_met && request.index + 1 >= turns {
            json!({"ok": true, "unfinished": true})
        } else {
            json!({"ok": is_met})
        })
    });
    world.model().answer(Kind::Evaluator, evaluate);
}

pub fn endings() {
    let players =
        [(Contender::Native, true), (Contender::Native, false), (Contender::Live, false), (Contender::Run, false)];
    table(&[
        "",
        "Claude Code's `/goal`, faultless judge",
        "Claude Code's `/goal`, judge always says met",
        "Our `/goal`, judge always says met",
        "`goal run`, judge always says met",
    ]);
    let mut played = Vec::new();
    for scenario in scenarios() {
        let endings = players.map(|(contender, is_judge_faultless)| play(&scenario, contender, is_judge_faultless));
        row(scenario.name, endings.map(|ending| if ending.is_right { "right" } else { "**wrong**" }));
        played.push(endings);
    }
    let score = |holds: fn(Ending) -> bool| {
        [0, 1, 2, 3]
            .map(|at| format!("{} of {}", played.iter().filter(|endings| holds(endings[at])).count(), played.len()))
    };
    row("Right endings", score(|ending| ending.is_right));
    row("Exits 0 just when the work is done", score(|ending| ending.exit_code_tells));
}
