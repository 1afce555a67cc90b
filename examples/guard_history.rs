//! Runs the guard on weakened tests over a repository's commits, as if each were an agent's work.
//!
//! `cargo run --release --example guard_history -- REPOSITORY [COMMITS] [REVISION]`
//!
//! It takes the latest commits that are no merges and change a file that the guard watches.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use finishline::guard::weakened::{self, Change, Context};
use finishline::text;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let repository = args.next().ok_or("usage: guard_history REPOSITORY [COMMITS] [REVISION]")?;
    let wanted: usize = args.next().map_or(Ok(100), |count| count.parse())?;
    let revision = args.next().unwrap_or("HEAD".to_owned());
    let git = |args: &[&str]| {
        let output = Command::new("git").arg("-C").arg(&repository).args(args).output().ok()?;
        output.status.success().then(|| text::decode(&output.stdout))
    };
    let log = git(&["log", "--no-merges", "--min-parents=1", "--format=%h %s", &revision]).ok_or("git log failed")?;

    let (mut flagged, mut times) = (0, Vec::new());
    for line in log.lines() {
        let commit = line.split(' ').next().unwrap_or(line);
        let read_before = |path: &str| git(&["cat-file", "blob", &format!("{commit}^:{path}")]);
        let read_after = |path: &str| git(&["cat-file", "blob", &format!("{commit}:{path}")]);
        let paths =
            git(&["diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit]).ok_or("git diff-tree failed")?;
        let watched = paths.split_terminator('\0').filter(|path| weakened::watches(path, &[]));
        let changes: Vec<_> = watched
            .map(|path| Change { path: path.to_owned(), before: read_before(path), after: read_after(path) })
            .collect();
        if changes.is_empty() {
            continue;
        }
        let start = Instant::now();
        let found = weakened::find(&changes, &Context { checks: &[], folder: "", read_before: &read_before });
        times.push(start.elapsed());
        if !found.is_empty() {
            flagged += 1;
            println!("{}", text::one_line(line, 100));
            found
                .iter()
                .for_each(|weakening| println!("    {}: {}", text::one_line(&weakening.path, 200), weakening.message));
        }
        if times.len() >= wanted {
            break;
        }
    }
    times.sort();
    let percentile =
        |percent: usize| times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or(Duration::ZERO);
    println!(
        "{flagged} of {} flagged; median {:.1?}, 95th percentile {:.1?}, most {:.1?}",
        text::count(times.len(), "commit"),
        percentile(50),
        percentile(95),
        percentile(100)
    );
    Ok(())
}
