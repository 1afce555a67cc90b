//! Waiting on a condition instead of on a clock.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long anything may take before the test fails. Generous, so that a loaded machine does not fail it.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls `probe` until it gives a value; `None` once `limit` has passed.
pub(crate) fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = probe() {
            return Some(value);
        }
        if start.elapsed() > limit {
            return None;
        }
        sleep((start.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

/// Waits until `probe` gives a value, and fails the test, naming `what`, if it never does.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(PATIENCE, probe) {
        Some(value) => value,
        None => panic!("waited {PATIENCE:?} in vain for: {what}"),
    }
}

/// Waits until `holds` is true, and fails the test, naming `what`, if it never is.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
