//! Finishline beside Claude Code's own `/goal`, on the real Claude Code with a scripted model.
//!
//! `scripts/bench [SECTION]...` prints Markdown tables; `docs/performance.md` has the method.

mod contender;
mod endings;
mod loops;
mod measure;
mod scale;
mod session;

use std::process::ExitCode;

const SECTIONS: [(&str, fn()); 10] = [
    ("judge", loops::judge_bytes),
    ("turns", loops::between_turns),
    ("agents", loops::other_agents),
    ("waiting", loops::waiting),
    ("endings", endings::endings),
    ("hooks", scale::hooks),
    ("trees", scale::trees),
    ("transcripts", scale::transcripts),
    ("store", scale::stored_goals),
    ("memory", loops::memory),
];

fn main() -> ExitCode {
    // Cargo adds `--bench`.
    let asked: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = asked.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no section `{unknown}`; choose among: {}", names.join(", "));
        return ExitCode::from(2);
    }
    for (name, run) in SECTIONS.iter().filter(|(name, _)| asked.is_empty() || asked.iter().any(|one| one == name)) {
        let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        println!("\n## {name} (load before it: {})", load.split(' ').next().unwrap_or_default());
        run();
    }
    ExitCode::SUCCESS
}
