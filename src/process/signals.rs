//! Turns Ctrl+C and its kin into a flag, so that a goal can pause and end its processes first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub fn catch_interrupts() {
    INTERRUPTED.get_or_init(|| {
        let flag = Arc::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            // Only forbidden signals fail to register.
            let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
        }
        flag
    });
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}
