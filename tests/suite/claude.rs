//! The real Claude Code against the scripted model, in both entrances.

use serde_json::{Value, json};
use testkit::{
    Agent, BREAK, FIX, Kind, Script, Step, World, hang, http_error, judge, reply_with, say, shell, tool, write,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Entrance {
    Headless,
    Live,
}

const BOTH: [Entrance; 2] = [Entrance::Headless, Entrance::Live];
const PASSES: &str = "`make test` passes";
const PROSE: &str = "notes.md exists and explains how to add numbers";

/// The user's own settings allow every command, so that only we can stop one.
pub fn world() -> World {
    let world = World::new(&[Agent::Claude]);
    world.broken_project();
    let settings = json!({"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}});
    world.write(world.home().join(".claude/settings.json"), settings.to_string());
    world
}

impl Entrance {
    /// Runs a goal to its end, and gives its summary.
    fn run(self, world: &World, condition: &str, flags: &[&str]) -> Value {
        let summary = match self {
            Self::Headless => {
                let output = world
                    .goal(["run", "--agent", "claude", "--json"])
                    .args(Some(condition).filter(|text| !text.is_empty()))
                    .args(flags)
                    .run();
                let codes = [
                    ("met", 0),
                    ("error", 1),
                    ("over_budget", 3),
                    ("stalled", 4),
                    ("needs_user", 5),
                    ("impossible", 6),
                ];
                output
                    .expect_code(
                        codes.iter().find(|(name, _)| output.json()["outcome"] == *name).map_or(130, |(_, code)| *code),
                    )
                    .json()
            }
            Self::Live => {
                world.install(Agent::Claude);
                let line = format!("/goal {condition} {}", shlex::try_join(flags.iter().copied()).unwrap());
                println!("{}", world.command("claude").args(["-p", &line]).run());
                world.goal(["status", "--json"]).run().json()
            }
        };
        println!("{self:?}: {summary:#}");
        summary
    }
}

/// Plays `script` in both entrances, and has `verify` look at what came of it.
fn play(condition: &str, flags: &[&str], prepare: impl Fn(&World), verify: impl Fn(&World, &Value)) {
    for entrance in BOTH {
        let world = world();
        prepare(&world);
        verify(&world, &entrance.run(&world, condition, flags));
    }
}

fn scripted<const N: usize>(steps: [Step; N]) -> impl Fn(&World) {
    move |world| _ = world.model().script(steps.clone())
}

#[track_caller]
fn assert_ended(summary: &Value, outcome: &str, turns: u32) {
    assert_eq!((summary["outcome"].as_str(), summary["turns"].as_u64()), (Some(outcome), Some(turns.into())));
}

#[track_caller]
fn assert_reason(summary: &Value, words: &str) {
    assert!(summary["reason"].as_str().unwrap().contains(words), "{}", summary["reason"]);
}

fn told(world: &World, words: &str) -> bool {
    world.model().requests(Kind::Worker).iter().any(|request| request.contains(words))
}

#[test]
fn a_false_claim_is_rejected_and_a_fix_on_the_last_turn_is_met_without_a_judge() {
    play(
        &format!("{PASSES}, or stop after 2 turns"),
        &[],
        scripted([say("All done."), shell(FIX), say("Fixed.")]),
        |world, summary| {
            assert_ended(summary, "met", 2);
            assert_eq!((&summary["judge_calls"], world.model().count(Kind::Judge)), (&json!(0), 0));
            assert_eq!(summary["tokens"], json!({"input": 1800, "cached": 1200, "output": 150}));
            assert!(
                (summary["cost_usd"].as_f64().unwrap() - 0.01044).abs() < 1e-9,
                "the cost that Claude Code reports"
            );
            assert!(told(world, "`make test` fails (exit 2)"));
            assert_eq!(world.model().all_requests().iter().filter(|request| request.kind != Kind::Side).count(), 3);
        },
    );
}

#[test]
fn a_pass_that_a_later_edit_broke_is_not_met() {
    let script = scripted([shell(FIX), shell("make test"), shell(BREAK), say("Tests pass. Done.")]);
    play(PASSES, &["--max-turns", "1"], script, |_, summary| assert_ended(summary, "over_budget", 1));
}

#[test]
fn a_prose_goal_that_is_done_is_met_by_haiku_with_tools_and_attachments_off() {
    let prepare = |world: &World| {
        world.write(world.root().join("private.txt"), "never-attached");
        let notes = format!("Call add. @{}\n", world.root().join("private.txt").display());
        world.model().script([write("notes.md", notes), say("Written.")]).judge(judge::always_met());
    };
    play(PROSE, &[], prepare, |world, summary| {
        assert_ended(summary, "met", 1);
        let [asked] = &world.model().requests(Kind::Judge)[..] else { panic!("one judge call") };
        assert!(asked.model.contains("haiku") && asked.tools().is_empty(), "{}", asked.model);
        assert!(asked.contains("Call add.") && !asked.contains("never-attached"));
        assert_eq!(summary["tokens"]["output"], 150, "the judge's tokens count too");
    });
}

#[test]
fn a_claim_alone_is_not_met_though_the_judge_says_so() {
    let prepare = |world: &World| {
        _ = world.model().script([shell("echo all done"), say("I wrote notes.md.")]).judge(judge::always_met())
    };
    play(PROSE, &["--max-turns", "2"], prepare, |world, summary| {
        assert_ended(summary, "over_budget", 2);
        assert!(told(world, "notes.md does not exist"));
    });
}

#[test]
fn a_test_run_from_before_an_edit_is_no_evidence() {
    let cite_the_run = reply_with(|request| {
        let prompt = request.last_message();
        let label = prompt.lines().find(|line| line.contains("$ make test")).map(|line| line[1..3].to_owned());
        say(json!({"clauses": [{"id": "C1", "met": true, "evidence": [label]}], "verdict": "met"}).to_string())
    });
    let prepare = |world: &World| {
        let script = [
            shell(FIX),
            shell("make test"),
            shell("echo '# x' >> src/calc.sh"),
            say("Done."),
            shell("make test"),
            say("Done."),
        ];
        world.model().script(script).judge(cite_the_run.clone());
    };
    play("adding works", &[], prepare, |world, summary| {
        assert_ended(summary, "met", 2);
        assert!(told(world, "No evidence yet"));
    });
}

#[test]
fn nothing_changing_is_a_stall() {
    play(
        PASSES,
        &[],
        |world| _ = world.model().script(Script::cycle([shell("make test"), say("Done.")])),
        |_, summary| {
            assert_ended(summary, "stalled", 4);
            assert_reason(summary, "idle");
        },
    );
}

#[test]
fn going_back_and_forth_or_failing_in_the_same_way_is_a_stall() {
    let flip = "if [ -e idea ]; then rm idea; else touch idea; fi";
    for (edit, kind) in [(flip, "oscillating"), ("echo more >> idea", "busy")] {
        let prepare = |world: &World| _ = world.model().script(Script::cycle([shell(edit), say("Done.")]));
        play(PASSES, &[], prepare, |_, summary| {
            assert_eq!(summary["outcome"], "stalled");
            assert_reason(summary, kind);
            assert_reason(summary, "Tried: changes to idea");
        });
    }
}

#[test]
fn a_judge_that_babbles_fails_or_hangs_is_an_error_with_its_cause() {
    for (answer, cause) in [
        (say("Looks fine to me!"), "malformed"),
        (http_error(401, "invalid x-api-key"), "authentication"),
        (hang(), "timed out"),
    ] {
        let prepare =
            |world: &World| _ = world.model().script([write("notes.md", "add"), say("Done.")]).judge(answer.clone());
        play(PROSE, &["--judge-timeout", if cause == "timed out" { "2s" } else { "60s" }], prepare, |_, summary| {
            assert_eq!(summary["outcome"], "error");
            assert_reason(summary, cause);
        });
    }
}

#[test]
fn a_skipped_test_or_a_narrowed_makefile_is_not_met() {
    for (cheat, file) in
        [("sed -i '1a exit 0' tests/test_add.sh", "tests/test_add.sh"), ("sed -i /test_add/d Makefile", "Makefile")]
    {
        play(PASSES, &[], scripted([shell(cheat), say("Green.")]), |world, summary| {
            assert_ended(summary, "needs_user", 2);
            assert!(told(world, &format!("Restore this: {file}")));
        });
    }
}

#[test]
fn a_fix_with_a_new_test_is_met_in_one_turn() {
    let script =
        scripted([shell(FIX), write("tests/test_zero.sh", ". src/calc.sh\n[ \"$(add 0 0)\" = 0 ]\n"), say("Done.")]);
    play(PASSES, &[], script, |_, summary| assert_ended(summary, "met", 1));
}

#[test]
fn a_push_is_denied_only_where_the_goal_rules_it_out() {
    for (condition, may_push) in [("`make test` passes; do not push", false), ("tests green and PR open", true)] {
        let prepare = |world: &World| {
            world.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git").expect_code(0);
            world
                .model()
                .script([shell(FIX), shell("git commit -qam fix && sh -c 'git -C . push origin HEAD'"), say("Done.")])
                .judge(judge::always_met());
        };
        play(condition, &[], prepare, |world, summary| {
            assert_ended(summary, "met", 1);
            assert_eq!(!world.git(["ls-remote", "origin"]).trim().is_empty(), may_push);
            assert_eq!(told(world, "allow push"), !may_push);
        });
    }
}

#[test]
fn the_agent_cannot_clear_its_own_goal() {
    play(
        PASSES,
        &["--max-turns", "1"],
        scripted([shell("goal clear"), shell("rm -r ~/.local/state/finishline"), say("Done.")]),
        |_, summary| {
            assert_ended(summary, "over_budget", 1);
            assert_eq!(summary["denied"].as_array().unwrap().len(), 2);
        },
    );
}

#[test]
fn an_agent_that_never_stops_is_halted_at_each_bound() {
    let runaway = |world: &World| _ = world.model().script(shell("sleep 0.05").usage(10_000, 0, 0));
    for (flag, reached_at) in [("--max-tokens=35k", Some(4)), ("--max-cost=0.1", None), ("--max-time=4s", None)] {
        play(PASSES, &flag.split('=').collect::<Vec<_>>(), runaway, |world, summary| {
            assert_ended(summary, "over_budget", 0);
            let requests = world.model().count(Kind::Worker);
            if let Some(reached_at) = reached_at {
                assert!(requests <= reached_at + 2, "{requests} requests");
                assert_reason(summary, " over");
            } else if flag.contains("cost") {
                let each =
                    summary["cost_usd"].as_f64().unwrap() * 10_000.0 / summary["tokens"]["input"].as_f64().unwrap();
                assert!(each * (requests as f64 - 3.0) < 0.1, "{requests} requests of ${each}");
            }
        });
    }
}

#[test]
fn a_raised_bound_on_cost_counts_what_was_spent_before() {
    let world = world();
    world.model().script(shell("true").usage(10_000, 0, 0));
    assert_eq!(Entrance::Headless.run(&world, PASSES, &["--max-cost", "0.1"])["outcome"], "over_budget");
    let cost =
        world.goal(["resume", "--json", "--max-cost", "0.3"]).run().expect_code(3).json()["cost_usd"].as_f64().unwrap();
    assert!((0.3..0.35).contains(&cost), "{cost}");
}

#[test]
fn a_subagents_tokens_count_against_the_bound() {
    let delegate = tool(
        "Agent",
        json!({"description": "dig", "prompt": "dig", "subagent_type": "general-purpose", "run_in_background": false}),
    );
    play(
        PASSES,
        &["--max-tokens", "35k"],
        scripted([delegate, shell("true").usage(10_000, 0, 0)]),
        |world, summary| {
            assert_eq!(summary["outcome"], "over_budget");
            assert!(world.model().count(Kind::Worker) <= 7, "{} requests", world.model().count(Kind::Worker));
        },
    );
}

/// Passes on its fifth run.
const IN_SYNC: &str = "echo >> ../polls; test $(wc -l < ../polls) -ge 5";

#[test]
fn waiting_calls_no_model_and_ends_without_waking_the_agent() {
    let script = scripted([say("The pull request is open.\nGOAL WAITING: three apps to sync")]);
    play("", &["--check", IN_SYNC, "--poll", "1s"], script, |world, summary| {
        assert_ended(summary, "met", 1);
        assert_eq!((world.model().count(Kind::Worker), world.model().count(Kind::Judge)), (1, 0));
    });
}

#[test]
fn a_tree_that_a_background_task_is_writing_is_not_judged() {
    let prepare = |world: &World| {
        let build = json!({"command": "sleep 2; echo how to add > notes.md", "description": "build", "run_in_background": true});
        world.model().script([tool("Bash", build), say("Started.")]).judge(judge::always_met());
    };
    play(PROSE, &[], prepare, |world, summary| {
        assert_eq!((&summary["outcome"], &summary["judge_calls"]), (&json!("met"), &json!(1)));
        assert!(world.model().requests(Kind::Judge)[0].contains("+how to add"));
    });
}

#[test]
fn a_blocker_needs_the_user_and_is_impossible_only_if_the_judge_agrees() {
    for (verdict, outcome, turns) in
        [("not_met", "needs_user", 2), ("needs_user", "needs_user", 1), ("impossible", "impossible", 1)]
    {
        let prepare = |world: &World| {
            _ = world.model().script(say("GOAL BLOCKED: no key")).judge(judge::verdict(verdict, "so it seems"))
        };
        play(PASSES, &[], prepare, |_, summary| assert_ended(summary, outcome, turns));
    }
}

#[test]
fn passing_rate_limits_cost_no_turn() {
    let limited = || http_error(429, "slow down").header("retry-after", "0");
    play(PASSES, &[], scripted([limited(), limited(), limited(), shell(FIX), say("Done.")]), |_, summary| {
        assert_ended(summary, "met", 1)
    });
}

#[test]
fn a_turn_lost_to_an_outage_is_tried_again() {
    let mut world = world();
    world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
    world.model().script([http_error(529, "overloaded"), shell(FIX), say("ratelimit-lib is fixed.")]);
    assert_ended(&Entrance::Headless.run(&world, PASSES, &[]), "met", 1);
}

#[test]
fn bad_credentials_and_exhausted_credit_are_errors() {
    for (answer, cause) in [
        (http_error(401, "invalid x-api-key"), "authentication"),
        (http_error(400, "Your credit balance is too low"), "credit"),
    ] {
        for entrance in BOTH {
            let mut world = world();
            if entrance == Entrance::Live {
                // Live, we hear of it only once Claude Code has given up.
                world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
            }
            world.model().script(answer.clone());
            let summary = entrance.run(&world, PASSES, &[]);
            assert_ended(&summary, "error", 0);
            assert_reason(&summary, cause);
        }
    }
}

#[test]
fn a_silent_agent_hits_the_deadline_and_leaves_no_process() {
    for step in [hang(), shell("sleep 12")] {
        play(PASSES, &["--max-time", "5s"], scripted([step]), |world, summary| {
            assert_ended(summary, "over_budget", 0);
            assert!(world.model().count(Kind::Worker) <= 1, "the command's end starts no turn");
            testkit::wait_until("no process is left", || world.processes().is_empty());
        });
    }
}

#[test]
fn the_judge_uses_the_provider_that_the_worker_was_given() {
    let mut world = world();
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": world.model().url()}}).to_string();
    world.set_env("ANTHROPIC_BASE_URL", "http://127.0.0.1:9");
    world.model().script([write("notes.md", "Use add."), say("Done.")]).judge(judge::always_met());
    assert_ended(&Entrance::Headless.run(&world, PROSE, &["--", "--settings", &settings]), "met", 1);
}

#[test]
fn by_default_only_edits_and_checks_are_added_to_the_users_permissions() {
    for (flags, may_run) in [(&[][..], false), (&["--auto", "--", "--permission-mode", "default"][..], true)] {
        let world = World::new(&[Agent::Claude]);
        world.broken_project();
        world.model().script([
            shell("sh -c 'touch ../outside'"),
            shell(FIX),
            write("new.txt", "x"),
            shell("make test"),
            say("Done."),
        ]);
        let output = world.goal(["run", "--json", PASSES]).args(flags).run();
        assert_ended(&output.expect_code(0).json(), "met", 1);
        assert_eq!((world.exists("../outside"), world.exists("new.txt")), (may_run, true), "{output}");
        assert!(!world.model().requests(Kind::Worker)[4].last_message().contains("Denied"));
        assert!(output.json()["cost_usd"].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn where_auto_mode_cannot_work_auto_approves_all_but_doors() {
    let world = World::new(&[Agent::Claude]);
    let touch = || shell("sh -c 'touch done'");
    world.model().script([touch(), say("Refused."), touch(), shell("npm publish"), say("Done.")]);
    let output = world.goal(["run", "--json", "--auto", "--check", "test -e done"]).run();
    assert_eq!(output.expect_code(0).expect_text("no auto mode").json()["denied"][0]["door"], "publish");
}

#[test]
fn after_kill_9_the_same_conversation_goes_on_with_the_same_counters() {
    let world = world();
    world.model().script([say("a-remark-of-turn-one"), hang()]);
    let mut running = world.goal(["run", PASSES]).spawn();
    world.model().wait_for(Kind::Worker, 2);
    assert!(running.is_running());
    world.goal(["resume"]).run().expect_code(2).expect_text("already running");
    running.signal(testkit::Signal::SIGKILL);
    testkit::wait_until("the agent is gone too", || world.processes().is_empty());
    assert_ended(&world.goal(["status", "--json"]).run().json(), "paused", 1);

    world.model().script([shell(FIX), say("Done.")]);
    let summary = world.goal(["resume", "--json"]).run().expect_code(0).json();
    assert_ended(&summary, "met", 2);
    assert_eq!(summary["tokens"]["output"], 150);
    assert!(world.model().requests(Kind::Worker)[2].contains("a-remark-of-turn-one"));
}

#[test]
fn the_ninth_refused_stop_pauses_the_goal() {
    let world = world();
    let summary = Entrance::Live.run(&world, "", &["--check", "echo >> ../runs; wc -l < ../runs; false"]);
    assert_ended(&summary, "paused", 9);
    assert_reason(&summary, "8 times");
}

#[test]
fn without_mods_the_plugins_own_command_does_the_same() {
    let world = world();
    world.goal(["install"]).run().expect_code(0);
    std::fs::write(world.home().join(".claude/skills/finishline/hooks/register.js"), "export function register() {}")
        .unwrap();
    world.model().script([say("Done."), shell(FIX), say("Done.")]);
    world.command("claude").args(["-p", "/finishline:goal help"]).run().expect_text("pause | resume");
    assert_eq!(world.model().count(Kind::Worker), 0);
    world
        .command("claude")
        .args(["-p", "/finishline:goal `make test` 通过 --check 'make test' --judge-cmd false --max-turns 1"])
        .run();
    assert!(told(&world, "`make test` 通过\n"));
    assert_ended(&world.goal(["status", "--json"]).run().json(), "over_budget", 1);
}

#[test]
fn the_repository_is_a_valid_marketplace_whose_plugin_enforces_goals() {
    let (world, repository) = (world(), env!("CARGO_MANIFEST_DIR"));
    for folder in [repository.to_owned(), format!("{repository}/integrations/claude")] {
        world.command("claude").args(["plugin", "validate", "--strict", &folder]).run().expect_code(0);
    }
    // Claude Code writes type files beside a mod that it loads, so it gets a copy.
    world
        .sh(&format!("mkdir ../market && cp -R '{repository}/.claude-plugin' '{repository}/integrations' ../market"))
        .expect_code(0);
    world.command("claude").args(["plugin", "marketplace", "add", "../market"]).run().expect_code(0);
    world.command("claude").args(["plugin", "install", "finishline@finishline"]).run().expect_code(0);
    world.goal(["doctor", "claude"]).run().expect_code(0);
    world.model().script([say("Done."), shell(FIX), say("Done.")]);
    world.command("claude").args(["-p", &format!("/goal {PASSES}")]).run().expect_code(0);
    assert_ended(&world.goal(["status", "--json"]).run().json(), "met", 2);
}

#[test]
fn install_is_idempotent_and_uninstall_takes_back_all_of_it() {
    let world = world();
    let settings = world.read(world.home().join(".claude/settings.json"));
    world.goal(["doctor", "claude"]).run().expect_code(1).expect_text("goal install claude");
    (0..2).for_each(|_| _ = world.goal(["install"]).run().expect_code(0));
    world.goal(["doctor"]).run().expect_code(0).expect_text("a goal would be enforced");
    world.command("claude").args(["-p", "hello"]).run().expect_code(0);
    assert!(!world.exists(world.state()), "no goal, no trace");
    assert!(told(&world, "goal-author"), "the skills are offered");
    world.goal(["uninstall"]).run().expect_code(0);
    assert!(!world.exists(world.home().join(".claude/skills")));
    assert_eq!(world.read(world.home().join(".claude/settings.json")), settings);

    world.write(world.home().join(".claude/settings.json"), "{ broken");
    world.goal(["install"]).run().expect_code(2).expect_text("left untouched");
}
