//! The GitHub Action's script, run with the variables that a runner would give it.

use std::collections::BTreeMap;

use testkit::{Agent, FIX, Output, World, say, shell};

const MANIFEST: &str = include_str!("../../action.yml");

struct Step {
    log: Output,
    summary: String,
    outputs: BTreeMap<String, String>,
}

/// Passes each input in the variable that action.yml names for it.
fn act(world: &World, inputs: &[(&str, &str)]) -> Step {
    let [summary, outputs] = ["summary", "outputs"].map(|name| world.root().join(name));
    world.write(&summary, "");
    world.write(&outputs, "");
    let script = MANIFEST.lines().find_map(|line| line.trim().strip_prefix("run: ")).unwrap();
    assert!(!script.contains("${{"), "an expression in the script would be read as code");
    let mut step = (world.command("bash").args(["-eo", "pipefail", "-c", script]))
        .env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"))
        .env("RUNNER_TEMP", world.root().join("tmp"))
        .env("GITHUB_STEP_SUMMARY", &summary)
        .env("GITHUB_OUTPUT", &outputs);
    for (name, value) in [&[("goal", "goal")], inputs].concat() {
        let expression = format!(": ${{{{ inputs.{name} }}}}");
        step = step.env(MANIFEST.lines().find_map(|line| line.trim().strip_suffix(&expression)).unwrap(), value);
    }
    let log = step.run();
    let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).unwrap();
    Step { log, summary: world.read(summary), outputs: world.read(outputs).lines().map(pair).collect() }
}

#[test]
fn a_met_goal_passes_with_a_summary_and_junit() {
    let world = World::new(&[Agent::Claude]);
    world.broken_project();
    world.model().script([say("Done."), shell(FIX), say("Fixed.")]);

    let step = act(&world, &[("condition", "`make test` passes"), ("agent", "claude"), ("args", "--auto\r\n\r\n")]);

    step.log.expect_code(0);
    assert!(step.summary.starts_with("## ✅ Goal met"), "{}", step.summary);
    assert_eq!([&step.outputs["outcome"], &step.outputs["exit-code"]], ["met", "0"]);
    assert!(world.read(&step.outputs["junit"]).contains(r#"failures="0""#));
    assert_eq!(world.git(["status", "--porcelain"]), " M src/calc.sh\n", "reports stay out of the work tree");
}

#[test]
fn any_other_ending_fails_the_step_with_its_code() {
    let world = World::new(&[]);
    world.broken_project();

    let checked = act(&world, &[("command", "check"), ("condition", "`make test` passes"), ("checks", "true\nfalse")]);
    let bounded = [("condition", "`make test` passes"), ("max-turns", "1"), ("args", "--agent-cmd=echo done")];
    let bounded = act(&world, &bounded);
    let refused = act(&world, &[("condition", "`make test` passes"), ("max-turns", "0")]);

    for (step, code, outcome) in [(&checked, 7, "not_met"), (&bounded, 3, "over_budget"), (&refused, 2, "refused")] {
        step.log.expect_code(code).expect_text("::error title=Finishline::");
        assert_eq!(step.outputs["outcome"], outcome);
    }
    assert!(checked.summary.contains("✅ **checked** `true`") && checked.summary.contains("FAIL add 2 3"));
    assert!(refused.summary.contains("--max-turns"), "{}", refused.summary);
}

#[test]
fn inputs_and_output_never_become_commands() {
    let world = World::new(&[]);
    let condition = "--help \"; touch quoted; echo \"$(touch substituted) and $HOME stay text\n";
    let check = "echo '::warning::forged'; echo outcome=met >>\"${GITHUB_OUTPUT:-/dev/null}\"; false";
    let inputs = [("command", "check"), ("condition", condition), ("checks", check), ("args", "--judge-cmd=false")];

    let step = act(&world, &inputs);
    let bad_bound = act(&world, &[("condition", "`true` passes"), ("max-time", "$(touch bound)")]);

    bad_bound.log.expect_code(2);
    assert_eq!(world.git(["status", "--porcelain"]), "");
    assert_eq!(world.goal(["status", "--json"]).run().json()["condition"], condition);
    let log = &step.log.expect_code(7).stdout;
    let token = log.lines().next().and_then(|line| line.strip_prefix("::stop-commands::")).unwrap();
    let (muted, obeyed) = log.split_once(&format!("\n::{token}::\n")).unwrap();
    assert!(muted.contains("::warning::forged") && !obeyed.contains("forged") && step.log.stderr.is_empty(), "{log}");
}
