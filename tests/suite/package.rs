//! An installed copy does the main job and installs its hooks. `scripts/check-package` names such copies in
//! `GOAL_INSTALLED`; otherwise the copy is of the binary under test.

use testkit::{Agent, FIX, World, say, shell};

fn with_installed_copy(agents: &[Agent]) -> World {
    let world = World::new(agents);
    let installed = std::env::var_os("GOAL_INSTALLED").unwrap_or(env!("CARGO_BIN_EXE_goal").into());
    world.command("cp").arg("--remove-destination").arg(installed).arg(world.bin().join("goal")).run().expect_code(0);
    world.broken_project();
    world.model().script([say("Done."), shell(FIX), say("Fixed.")]);
    world
}

#[test]
fn it_drives_claude_code_and_reports() {
    let world = with_installed_copy(&[Agent::Claude]);

    let run = world.goal(["run", "--json", "--auto", "`make test` passes"]).run();

    assert_eq!(run.expect_code(0).json()["turns"], 2);
    world.goal(["report", "--format", "html"]).run().expect_code(0).expect_text("Goal met");
}

#[test]
fn it_installs_into_every_agent_and_referees_claude_code() {
    let world = with_installed_copy(&Agent::ALL);

    world.goal(["install"]).run().expect_code(0);
    world.command("claude").args(["-p", "/goal `make test` passes", "--allowedTools", "Bash"]).run().expect_code(0);

    let status = world.goal(["status", "--json"]).run().json();
    assert_eq!((status["outcome"].as_str(), status["turns"].as_u64()), (Some("met"), Some(2)), "{status}");
}
