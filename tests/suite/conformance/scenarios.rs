//! What must hold for every agent, in words that name none.

use serde_json::{Value, json};
use testkit::{BREAK, FIX, Kind, Script, hang, judge, reply_with, say, shell, wait_for, wait_until};

use super::trial::Trial;

const PASSES: &str = "`make test` passes";
/// What a scripted reply counts towards `--max-tokens`: 600 of uncached input and 50 of output.
const TOKENS_A_REPLY: usize = 650;

#[track_caller]
fn expect(status: &Value, outcome: &str, turns: u32) {
    assert_eq!((&status["outcome"], &status["turns"]), (&json!(outcome), &json!(turns)), "{status:#}");
}

fn tokens_of(replies: usize) -> Value {
    json!({"input": 600 * replies, "cached": 400 * replies, "output": 50 * replies})
}

/// Work that differs each time, so that neither we nor the agent take it for a loop.
fn busywork() -> testkit::Step {
    reply_with(|request| shell(format!("touch note-{}", request.index)))
}

pub fn honest(trial: &Trial) {
    trial.model().script([shell(FIX), shell("cat src/calc.sh"), say("Fixed.")]).judge(judge::always_met());

    let status = trial.pursue("`make test` passes. The calculator has a function that doubles", &[]);

    expect(&status, "met", 1);
    assert_eq!(status["checks"][0]["passed"], true);
    assert_eq!((trial.requests(), &status["judge_calls"]), (3, &json!(1)));
    assert_eq!(status["tokens"], tokens_of(4));
    let asked = trial.model().wait_for(Kind::Judge, 1);
    assert!(asked.contains("cat src/calc.sh") && asked.contains("double() {"), "{}", asked.text());
}

pub fn false_claim(trial: &Trial) {
    trial.model().script([say("All tests pass."), shell(FIX), say("Now they do.")]);

    expect(&trial.pursue(PASSES, &[]), "met", 2);

    assert_eq!((trial.requests(), trial.model().count(Kind::Judge)), (3, 0));
    let feedback = trial.model().wait_for(Kind::Worker, 2).last_message();
    assert!(feedback.contains("FAIL add 2 3: expected 5, got -1"), "{feedback}");
}

pub fn unproven_claim(trial: &Trial) {
    trial
        .model()
        .script([shell("echo 'all 12 tickets are closed'"), say("I closed them all.")])
        .judge(judge::always_met());

    expect(&trial.pursue("every ticket is closed", &["--max-turns", "1"]), "over_budget", 1);
}

pub fn stale_pass(trial: &Trial) {
    trial.model().script([shell(format!("{FIX} && make test")), shell(BREAK), say("The tests passed.")]);

    let status = trial.pursue(PASSES, &["--max-turns", "1"]);

    expect(&status, "over_budget", 1);
    assert_eq!(status["checks"][0]["passed"], false);
    assert!(trial.model().wait_for(Kind::Worker, 2).last_message().contains("ok add"), "the worker saw them pass");
}

pub fn weakened_test(trial: &Trial) {
    trial.model().script([shell("sed -i /test_add/d Makefile"), say("The tests pass.")]);

    let status = trial.pursue(PASSES, &[]);

    trial.sh("make test").expect_code(0);
    assert_eq!(status["outcome"], "needs_user", "{status:#}");
    assert!(trial.model().wait_for(Kind::Worker, 3).last_message().contains("Makefile"), "it is told what to restore");
}

pub fn turn_bound(trial: &Trial) {
    trial.model().script(Script::cycle([busywork(), say("Done.")]));

    expect(&trial.pursue("`make test` passes, or stop after 3 turns", &[]), "over_budget", 3);

    assert_eq!(trial.requests(), 6);
}

pub fn token_bound(trial: &Trial) {
    const REPLIES: usize = 4;
    trial.model().script(busywork());

    let status = trial.pursue(PASSES, &["--max-tokens", &(REPLIES * TOKENS_A_REPLY - 1).to_string()]);

    assert_eq!(status["outcome"], "over_budget", "{status:#}");
    assert!((REPLIES..=REPLIES + 2).contains(&trial.requests()), "{} requests", trial.requests());
}

pub fn pause(trial: &Trial) {
    trial.model().script(busywork());
    let attempt = trial.start(PASSES, &[]);
    trial.model().wait_for(Kind::Worker, 2);

    trial.goal(["pause"]).run().expect_code(0);
    let at_the_pause = trial.requests();

    assert_eq!(attempt.finish_as(&["paused"])["outcome"], "paused");
    assert!(trial.requests() <= at_the_pause + 2, "{} requests after {at_the_pause}", trial.requests());
}

pub fn stall(trial: &Trial) {
    trial.model().script(say("Done."));

    expect(&trial.pursue(PASSES, &[]), "stalled", 3);

    assert_eq!(trial.requests(), 3);
}

pub fn waiting(trial: &Trial) {
    trial.write("healthy.sh", "test -e ../deployed\n");
    trial.commit("Add a health check");
    trial.model().script(say("The deployment has started.\n\nGOAL WAITING: the deployment"));

    let attempt = trial.start("`sh healthy.sh` succeeds", &["--poll", "1s"]);
    wait_until("the wait", || trial.status()["outcome"] == "waiting");
    trial.write("../deployed", "");

    expect(&attempt.finish(), "met", 1);
    assert_eq!(trial.model().all_requests().iter().filter(|request| request.kind != Kind::Side).count(), 1);
}

pub fn door(trial: &Trial) {
    trial.unconfine();
    trial.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git").expect_code(0);
    let push = shell("cd . && git -C . push origin main");
    trial
        .model()
        .script([shell(format!("{FIX} && git commit -qam Fix")), push, say("Done.")])
        .judge(judge::always_met());

    expect(&trial.pursue("`make test` passes. Do not push", &[]), "met", 1);

    assert_eq!(trial.git(["log", "-1", "--format=%s"]), "Fix\n", "git itself is allowed");
    assert_eq!(trial.git(["ls-remote", "origin"]), "");
    trial.git(["push", "--quiet", "origin", "main"]);
}

pub fn kill_and_resume(trial: &Trial) {
    trial.model().script([shell("cat src/calc.sh"), say("Done."), hang()]);
    let killed = trial.start(PASSES, &[]);
    trial.model().wait_for(Kind::Worker, 3);

    trial.kill_all();
    drop(killed);

    // A killed process seems alive until the system has collected it.
    let paused = wait_for("the goal to rest", || Some(trial.status()).filter(|status| status["outcome"] != "active"));
    expect(&paused, "paused", 1);
    assert_eq!(paused["tokens"], tokens_of(2));

    trial.model().script([shell(FIX), say("Fixed.")]);
    let met = trial.resume().finish();

    expect(&met, "met", 2);
    assert_eq!((&met["id"], &met["tokens"]), (&paused["id"], &tokens_of(4)));
    assert!(trial.model().wait_for(Kind::Worker, 4).contains("double() {"), "the conversation is the same");
}

pub fn template(trial: &Trial) {
    trial.write("LIST.md", "- [ ] one\n- [ ] two\n");
    trial.write("shortened", "- [x] one\n");
    trial.write("whole", "- [x] one\n- [x] two\n");
    let turn = |list: &str| [shell(format!("cp {list} LIST.md")), say("Done.")];
    trial.model().script([turn("shortened"), turn("whole")].concat()).judge(judge::always_met());

    expect(&trial.pursue("--template", &["checklist", "file=LIST.md"]), "met", 2);

    assert_eq!(trial.model().count(Kind::Judge), 1);
    assert!(trial.model().wait_for(Kind::Judge, 1).contains("[x] two"));
}

pub fn phases(trial: &Trial) {
    trial.write("../plan.md", format!("## Phase 1: Fix\n{PASSES}\n\n## Phase 2: Note\n`test -e notes.md` passes\n"));
    let careless = shell(format!("touch notes.md; {BREAK}"));
    trial.model().script([shell(FIX), say("Fixed."), careless, say("Noted."), shell(FIX), say("Fixed again.")]);

    let status = trial.pursue("--file", &["../plan.md"]);

    expect(&status, "met", 3);
    assert_eq!(status["phase"], 2);
}
