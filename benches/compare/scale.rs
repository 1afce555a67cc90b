//! Hooks and commands on small and large inputs.

use std::cell::RefCell;
use std::io::Read;
use std::time::{Duration, Instant};

use finishline::contract::Globs;
use finishline::evidence::WorkTree;
use finishline::store::{Folders, Record, Store};
use testkit::World;

use crate::measure::{against, ms, peak_memory, race, row, size, table, time};
use crate::session::Session;

const MB: u64 = 1_000_000;

pub fn hooks() {
    const ROUNDS: usize = 200;
    let [idle, busy] = [(); 2].map(|()| Session::new(World::new(&[])));
    busy.time(Session::set_event);
    let first = busy.time(Session::tool_event);
    let [empty, without_goal, tool] = race(
        ROUNDS,
        [&|| time(idle.world.command("/bin/true"), "", 0), &|| idle.time(Session::tool_event), &|| {
            busy.time(Session::tool_event)
        }],
    );
    let [stop] = race(ROUNDS, [&|| busy.time(Session::stop_event)]);
    busy.expect_turns(ROUNDS + 1);
    table(&["", "Time (against an empty process)"]);
    row("An empty process", [ms(empty)]);
    row("A hook, with no goal", [against(without_goal, empty)]);
    row("A tool event, with a goal", [against(tool, empty)]);
    row("A goal's first tool event, which reads the price list (one sample)", [against(first, empty)]);
    row("A stop: two snapshots and a trivial check", [against(stop, empty)]);
}

fn project(files: usize, untracked_mb: u64) -> Session {
    let world = World::new(&[]);
    for n in 0..files {
        world.write(format!("src/part{}/file{n}.rs", n / 100), format!("pub const N: usize = {n};\n"));
    }
    // In the background, git's housekeeping would compete with what is timed.
    world.git(["config", "gc.auto", "0"]);
    let session = Session::new(world);
    for n in 0..untracked_mb / 100 {
        let mut noise = std::fs::File::open("/dev/urandom").expect("open /dev/urandom").take(100 * MB);
        let mut file = std::fs::File::create(session.world.work().join(format!("dump{n}.bin"))).expect("create a file");
        std::io::copy(&mut noise, &mut file).expect("write a large file");
    }
    session.world.sh("sync; sleep 1; git status").expect_code(0);
    session
}

pub fn trees() {
    const ROUNDS: usize = 9;
    table(&["Work tree", "`git status`", "A snapshot", "A stop", "Setting a goal", "`goal check`", "Memory"]);
    for (label, files, untracked_mb) in
        [("100 files", 100, 0), ("100,000 files", 100_000, 0), ("100 files, 1 GB untracked", 100, 1000)]
    {
        let session = project(files, untracked_mb);
        let (world, own) = (&session.world, session.world.root().join("own"));
        let tree = RefCell::new(WorkTree::at(world.work(), world.work(), &own).begin(&own, None).expect("a baseline"));
        let protect = Globs::default();
        let snapshot = || {
            let started = Instant::now();
            tree.borrow_mut().snapshot(&[], &protect).expect("a snapshot");
            started.elapsed()
        };
        let check = || world.goal(["check", "`sh check.sh` passes"]);
        let [set, checked] = race(3, [&|| session.time(Session::set_event), &|| time(check(), "", 7)]);
        let memory = peak_memory(check(), "", 7).max(peak_memory(session.hook(), &session.set_event(), 0));
        let program = which::which_in("git", world.env("PATH"), "/").expect("find git");
        let git = || time(world.command(&program).arg("status"), "", 0);
        let [git, snapshot, stop] = race(ROUNDS, [&git, &snapshot, &|| session.time(Session::stop_event)]);
        let memory = memory.max(peak_memory(session.hook(), &session.stop_event(), 0));
        session.expect_turns(ROUNDS + 2);
        let ours = [snapshot, stop, set, checked].map(|took| against(took, git));
        row(label, [ms(git)].into_iter().chain(ours).chain([size(memory)]));
    }
}

/// Prints the time of `start` on both sessions, and its memory on the large one.
fn compare(label: &str, sessions: &[Session; 2], start: impl Fn(&Session) -> (testkit::Command, String)) {
    let timed = |session| -> Duration {
        let (command, input) = start(session);
        time(command, &input, 0)
    };
    let [small, large] = race(ROUNDS, [&|| timed(&sessions[0]), &|| timed(&sessions[1])]);
    let (command, input) = start(&sessions[1]);
    row(label, [ms(small), against(large, small), size(peak_memory(command, &input, 0))]);
}

const ROUNDS: usize = 21;

fn compare_hooks(sessions: &[Session; 2]) {
    compare("Setting a goal", sessions, |session| (session.hook(), session.set_event()));
    compare("A tool event", sessions, |session| (session.hook(), session.tool_event()));
    compare("A stop", sessions, |session| (session.hook(), session.stop_event()));
    sessions[0].expect_turns(ROUNDS + 1);
    sessions[1].expect_turns(ROUNDS + 2);
}

pub fn transcripts() {
    let sessions = [MB, 100 * MB].map(|bytes| {
        let session = Session::new(World::new(&[]));
        session.grow_to(bytes);
        session
    });
    table(&["Transcript", "1 MB", "100 MB", "Memory at 100 MB"]);
    compare_hooks(&sessions);
    compare("`goal usage`", &sessions, |session| {
        (session.world.goal(["usage"]).arg(&session.transcript), String::new())
    });
}

/// Copies of one real goal with its rounds, each with a folder, as if all were from the last week.
fn with_history(goals: usize) -> Session {
    let session = Session::new(World::new(&[]));
    let run = ["run", "--json", "--max-turns", "3", "--agent-cmd", "date +%N >left.txt", "`sh check.sh` passes"];
    let run = session.world.goal(run).run();
    let home = session.world.home();
    let state = home.join(".local/state/finishline");
    let store = Store::open(&Folders { home: home.into(), state, config: home.into(), data: home.into() });
    let store = store.expect("open the store");
    let record = store.get(run.expect_code(3).json()["id"].as_str().expect("an id")).expect("read the goal");
    let rounds = store.rounds(&record.id).expect("read its rounds");
    for id in (1..goals).map(|n| format!("{n:010x}")) {
        store.insert(&Record { id: id.clone(), ..record.clone() }).expect("store a goal");
        rounds.iter().for_each(|round| store.add_round(&id, round).expect("store a round"));
        store.folders.claim(&id).expect("make its folder");
    }
    store.checkpoint().expect("empty the log");
    session
}

pub fn stored_goals() {
    let sessions = [10, 10_000].map(with_history);
    table(&["Stored goals", "10", "10,000", "Memory at 10,000"]);
    let commands: [&[&str]; 6] = [
        &["status"],
        &["list"],
        &["list", "--json"],
        &["report", "--format", "html"],
        &["lint", "`make test` passes and the README is up to date, or stop after 20 turns"],
        &["templates"],
    ];
    for args in commands {
        let words: Vec<_> = args.iter().copied().filter(|arg| !arg.contains(' ')).collect();
        compare(&format!("`goal {}`", words.join(" ")), &sessions, |session| (session.world.goal(args), String::new()));
    }
    compare_hooks(&sessions);
    compare("`goal pause`", &sessions, |session| {
        session.time(Session::set_event);
        (session.world.goal(["pause"]), String::new())
    });
}
