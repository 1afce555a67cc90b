//! Clocks, memory readings and tables.

use std::fmt::Display;
use std::io::{Seek, Write};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use testkit::Command;

/// Starts `command` with `input` waiting in a file, so that no thread of ours competes with it.
fn start(command: Command, input: &str) -> (Instant, Child) {
    let mut file = tempfile::tempfile().expect("create a file for input");
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).expect("write the input");
    let mut command = command.into_std();
    // A search of the PATH makes Rust fork, which takes longer the more memory the benchmark holds.
    assert!(std::path::Path::new(command.get_program()).is_absolute());
    command.stdin(file).stdout(Stdio::null()).stderr(Stdio::null());
    (Instant::now(), command.spawn().expect("start the command"))
}

/// From start to exit. Any other exit code than `code` fails the benchmark.
#[track_caller]
pub fn time(command: Command, input: &str, code: i32) -> Duration {
    let (started, mut child) = start(command, input);
    let status = child.wait().expect("wait for the command");
    let took = started.elapsed();
    assert_eq!(status.code(), Some(code), "the timed command ended in another way than expected");
    took
}

/// The peak resident bytes of the process itself, without the agent, git or checks that it starts.
#[track_caller]
pub fn peak_memory(command: Command, input: &str, code: i32) -> u64 {
    let (started, mut child) = start(command, input);
    let path = format!("/proc/{}/status", child.id());
    let mut peak = 0;
    loop {
        // The kernel keeps the high-water mark, so only the last reading matters.
        let status = std::fs::read_to_string(&path).unwrap_or_default();
        let reading =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        peak = reading.unwrap_or(peak);
        if let Some(status) = child.try_wait().expect("wait for the command") {
            assert_eq!(status.code(), Some(code), "the measured command ended in another way than expected");
            return peak * 1024;
        }
        std::thread::sleep((started.elapsed() / 200).min(Duration::from_millis(2)));
    }
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

/// The median of each contender, taken in turns so that a change in the machine's load hits them alike.
pub fn race<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let samples: Vec<[Duration; N]> = (0..=rounds).map(|_| contenders.map(|run| run())).collect();
    // The first round only warms the caches.
    std::array::from_fn(|at| median(samples[1..].iter().map(|round| round[at]).collect()))
}

pub fn ms(duration: Duration) -> String {
    match duration.as_secs_f64() * 1e3 {
        ms @ ..100.0 => format!("{ms:.1} ms"),
        ms => format!("{ms:.0} ms"),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0 => "0".to_owned(),
        1..1_000_000 => format!("{:.0} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `12.0 ms (1.5x)`.
pub fn against(duration: Duration, reference: Duration) -> String {
    let ratio = duration.div_duration_f64(reference);
    format!("{} ({ratio:.digits$}x)", ms(duration), digits = if ratio < 0.1 { 3 } else { 1 })
}

pub fn table(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(label: &str, cells: impl IntoIterator<Item = impl Display>) {
    println!("| {label} | {} |", cells.into_iter().map(|cell| cell.to_string()).collect::<Vec<_>>().join(" | "));
}
