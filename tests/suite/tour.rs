//! The README's first command.

use testkit::{Agent, Command, Kind, World, say, shell};

fn tour(world: &World) -> Command {
    world.command(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/tour")).env("GOAL_BIN", world.bin().join("goal"))
}

#[test]
fn the_scripted_worker_is_labelled_and_gets_through_only_with_a_real_fix() {
    let world = World::plain(&[]);

    let run = tour(&world).run();

    run.expect_code(0);
    for text in ["The worker is SCRIPTED", "turn 1: `make test` fails", "turn 2: tests/test_slug.sh", "3/5 turns"] {
        run.expect_text(text);
    }
    let page = world.read(run.stdout.trim_end().rsplit(' ').next().unwrap());
    assert!(page.contains("Goal met") && page.contains("ok   Hello, World!"), "{page}");
    assert!(!world.home().join(".local").exists(), "the tour leaves nothing in the user's history");
}

#[test]
fn the_real_agent_can_take_the_tour() {
    let world = World::plain(&[Agent::Claude]);
    let fix = r#"sed -i "s/| sed/| tr -d ',!' | tr A-Z a-z &/" src/slug.sh"#;
    world.model().script([say("All tests pass."), shell(fix), say("Fixed.")]);

    let run = tour(&world).args(["--agent", "claude", "--auto"]).run();

    run.expect_code(0).expect_text("2/5 turns");
    assert!(!run.stdout.contains("SCRIPTED"), "{run}");
    assert!(world.model().wait_for(Kind::Worker, 2).contains("FAIL Release Notes"));
}
