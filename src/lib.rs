//! `/goal` for every coding agent. `docs/architecture.md` explains the modules; each imports only
//! from those listed before it there.

pub mod agents;
pub mod cli;
pub mod contract;
pub mod driver;
pub mod engine;
pub mod evidence;
pub mod guard;
pub mod judge;
pub mod process;
pub mod referee;
pub mod store;
pub mod text;
pub mod ui;

/// Property tests run the same few cases every time.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 256,
        rng_seed: proptest::test_runner::RngSeed::Fixed(20_270_102),
        failure_persistence: None,
        ..Default::default()
    }
}
