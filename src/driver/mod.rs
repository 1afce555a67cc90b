//! The headless loop of `goal run`, and the trait that agents implement for it.

mod protocol;
mod run;

pub use protocol::{AgentEvent, Driver, Launch, Ruling};
pub use run::{Console, Starter, drive};
