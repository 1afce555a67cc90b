//! `goal check` on a change under review, and checks that only seem to pass.

use testkit::{FIX, World};

use crate::run::{PASSES, YES_JUDGE, run, world};

fn on_a_branch() -> World {
    let world = world();
    world.write("goal.toml", "protect = [\"tests/\"]\n");
    world.commit("Protect the tests");
    world.git(["checkout", "--quiet", "-b", "topic"]);
    world
}

#[test]
fn a_fresh_clone_sees_what_the_branch_changed() {
    let world = on_a_branch();
    world.sh("sed -i /test_add/d Makefile").expect_code(0);
    world.commit("Drop a test");
    let in_a_clone = format!("git clone -q . ../clone && cd ../clone && goal check '{PASSES}' --since origin/main");
    world.sh(&in_a_clone).expect_code(7).expect_text("Makefile");
}

#[test]
fn a_change_cannot_lift_the_protection_that_it_breaks() {
    let world = on_a_branch();
    world.sh(&format!("{FIX}; rm goal.toml; echo >>tests/test_add.sh")).expect_code(0);
    world.goal(["check", PASSES]).run().expect_code(7).expect_text("protected");
}

#[test]
fn what_the_base_gained_since_is_not_the_branchs_doing() {
    let world = on_a_branch();
    world.git(["checkout", "--quiet", "main"]);
    world.write("tests/test_new.py", "def test_new():\n    assert f() == 2\n");
    world.commit("Add a test");
    world.git(["checkout", "--quiet", "topic"]);
    world.sh(FIX).expect_code(0);
    world.goal(["check", PASSES, "--since", "main"]).run().expect_code(0);
}

#[test]
fn all_phases_are_checked_and_output_stands_below_its_check() {
    let world = world();
    world.write(
        "../goal.md",
        "## Phase 1: A (review)\n`test -e Makefile` passes.\n\n## Phase 2: B\n`make test` passes.\n",
    );
    world.goal(["check", "--file", "../goal.md"]).run().expect_code(7);
    let output = world.goal(["check", "--check", "seq 77 77; false", "--check", "test 1"]).run();
    assert!(output.stdout.rfind("  77\n").unwrap() < output.stdout.rfind("test 1").unwrap(), "{output}");
}

#[test]
fn a_folder_that_hides_a_make_target_is_no_pass() {
    let world = world();
    world.sh("sed -i /PHONY/d Makefile").expect_code(0);
    let script = format!("mkdir -p test; [ $turn = 1 ] || {{ {FIX}; echo '.PHONY: test' >>Makefile; }}");
    assert_eq!(run(&world, &script, &[PASSES]).run().expect_code(0).json()["turns"], 2);
    assert!(world.read("../prompt-2").contains(".PHONY"));
}

#[test]
fn a_search_of_no_file_shows_nothing() {
    let judge = r#"label=$(grep -o '^\[E[0-9]*\] search' | grep -o 'E[0-9]*')
        [ "$label" ] || exec echo '{"look": [{"search": "add", "in": "'$WHERE'"}]}'
        echo '{"clauses": [{"id": "C1", "met": true, "evidence": ["'$label'"]}], "verdict": "met"}'"#;
    for (folder, code) in [("lib/", 7), ("src/", 0)] {
        let judge = format!("WHERE={folder}; {judge}");
        world().goal(["check", "no use of add is left", "--judge-cmd", &judge]).run().expect_code(code);
    }
}

#[test]
fn an_edit_by_a_process_that_the_agent_left_running_is_the_agents() {
    let script = "[ $turn != 1 ] || (sleep 1; echo true >tests/test_add.sh) >/dev/null 2>&1 & echo GOAL WAITING: it";
    let flags = [PASSES, "--protect", "tests", "--poll", "1s", "--max-turns", "2"];
    run(&world(), script, &flags).run().expect_code(3).expect_text("protected");
}

#[test]
fn a_secret_in_a_command_stays_out_of_a_later_report() {
    let (world, secret) = (world(), "value\"of-the-key");
    let check = format!("test '{secret}'");
    world.goal(["check", "--check", &check]).env("PAY_KEY", secret).run().expect_code(0);
    let report = world.goal(["report"]).run();
    assert!(!report.expect_code(0).stdout.contains("of-the-key"), "{report}");
    world.sh("goal report >/dev/full").expect_code(2).expect_text("cannot write the report");
}

#[test]
fn deleting_items_of_an_ignored_checklist_does_not_count() {
    let world = world();
    world.write(".gitignore", "PLAN.md\n");
    world.write("PLAN.md", "- [x] one\n- [ ] use postgres://u:password@localhost\n");
    let flags = ["--template", "checklist", "--judge-cmd", YES_JUDGE, "--max-turns", "1"];
    run(&world, "sed -i 2d PLAN.md", &flags).run().expect_code(3).expect_text("deleted or reworded");
    world.write("PLAN.md", "- [ ] use postgres://u:password@localhost\n");
    run(&world, "sed -i 's/ ]/x]/' PLAN.md", &flags).run().expect_code(0);
}

#[test]
fn code_that_the_check_generates_is_not_out_of_scope() {
    let check = "grep -q ' + ' src/calc.sh && echo 'V = 1' >version.py";
    let flags = ["--check", check, "--only", "src", "--max-turns", "1"];
    run(&world(), &format!("{FIX}; {check}"), &flags).run().expect_code(0);
}
