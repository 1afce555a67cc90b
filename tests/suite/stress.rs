//! Kills, crowds and a full disk.

use std::time::Duration;

use testkit::{Signal, World, wait_until};

use crate::run::{PASSES, run, status, store, world};

/// Fails differently each time, so that the goal never stalls.
const NEVER: [&str; 4] = ["--check", "cat count; false", "--max-turns", "10000"];

#[test]
fn two_hundred_kills_lose_no_recorded_round_and_never_damage_the_store() {
    let world = world();
    let mut running = run(&world, "echo $turn > count", &NEVER).spawn();
    running.wait_for("turn 1:");
    let (mut seed, mut recorded) = (7u64, 0);
    for kill in 0..200 {
        // Every other kill comes after a whole round, so that a slow machine does not only kill start-ups.
        if kill % 2 == 0 {
            running.wait_for("\nturn ");
        }
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        std::thread::sleep(Duration::from_micros((seed >> 33) % 60_000));
        running.signal(Signal::SIGKILL);
        let output = running.wait();
        output.expect_code(137);
        let announced = output
            .stderr
            .lines()
            .filter_map(|line| line.strip_prefix("turn ")?.split(':').next()?.parse::<u64>().ok())
            .max();
        let summary = status(&world);
        let turns = summary["turns"].as_u64().unwrap();
        assert!(summary["outcome"] == "paused" && turns >= recorded.max(announced.unwrap_or(0)), "{summary}");
        recorded = turns;
        running = world.goal(["resume", "--json"]).spawn();
    }
    running.signal(Signal::SIGKILL);
    running.wait();
    let turns = status(&world)["turns"].as_u64().unwrap();
    let ask = |query| store(&world).query_row(query, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(ask("PRAGMA integrity_check"), "ok");
    assert_eq!(ask("SELECT '' || count(*) FROM rounds WHERE round ->> '$.round.cause' = 'turn'"), turns.to_string());
    println!("{turns} turns recorded across 200 kills");
}

#[test]
fn sixty_four_goals_at_once_keep_apart() {
    let world = World::plain(&[]);
    let start = |goal: u64| {
        world.write(format!("{goal}/count"), "");
        let check = format!("test $(wc -l < count) -ge {}", goal % 3 + 1);
        world.goal(["run", "--json", "--agent-cmd", "echo >> count", "--check", &check]).dir(goal.to_string()).spawn()
    };
    for (goal, running) in (0..64).map(|goal| (goal, start(goal))).collect::<Vec<_>>() {
        assert_eq!(running.wait().expect_code(0).json()["turns"], goal % 3 + 1);
    }
    assert_eq!(world.goal(["list", "--json"]).run().json().as_array().unwrap().len(), 64);
}

#[test]
fn of_many_resumes_at_once_only_one_runs() {
    let world = world();
    run(&world, "[ $turn = 1 ] || sleep 600", &[PASSES, "--max-turns", "1"]).run().expect_code(3);
    let mut resumes: Vec<_> = (0..6).map(|_| world.goal(["resume", "--max-turns", "9"]).spawn()).collect();
    wait_until("all but one are turned away", || {
        resumes.retain_mut(|resume| resume.is_running());
        resumes.len() == 1 && world.exists("../prompt-2")
    });
    assert!(!world.exists("../prompt-3"));
}

#[test]
fn a_full_disk_is_a_clear_error_and_never_met() {
    let world = world();
    let script = format!(
        "mkdir ../disk && mount -t tmpfs -o size=2m tmpfs ../disk && export XDG_STATE_HOME=$PWD/../disk
         export WORKER={}'; cat /dev/zero > ../disk/filler 2>/dev/null; true'
         goal run --agent-cmd \"$WORKER\" --check 'make test'; echo \"exit $?\"
         rm ../disk/filler; goal status; goal resume; echo \"then $?\"",
        shlex::try_quote(testkit::FIX).unwrap()
    );
    let output = world.command("unshare").args(["--user", "--map-root-user", "--mount", "sh", "-c", &script]).run();
    output.expect_text("exit 1").expect_text("disk").expect_text("goal paused").expect_text("then 0");
}
