//! A goal goes from one real agent to the next.

use testkit::{Agent, FIX, Kind, World, say, shell};

use crate::run::PASSES;

#[test]
fn each_agent_takes_over_with_the_contract_and_the_last_feedback() {
    let world = World::new(&Agent::ALL);
    world.broken_project();
    world.model().script([say("Done.")]);
    world.goal(["run", "--agent", "claude", PASSES, "--max-turns", "1"]).run().expect_code(3);

    for (turn, agent) in (2..).zip([Agent::Gemini, Agent::OpenCode, Agent::Codex, Agent::Claude]) {
        world.model().script([say("Done.")]);
        let resume = world.goal(["resume", "--json", "--agent", agent.name(), "--max-turns", &turn.to_string()]);

        assert_eq!(resume.run().expect_code(3).json()["turns"], turn);
        let told = world.model().wait_for(Kind::Worker, turn);
        assert!(told.contains(PASSES) && told.contains("expected 5, got -1"), "{agent:?}: {}", told.text());
    }

    world.model().script([shell(FIX), say("Fixed.")]);
    let summary = world.goal(["resume", "--json", "--agent", "codex", "--max-turns", "6"]).run().expect_code(0).json();
    assert_eq!(summary["turns"], 6);
}
