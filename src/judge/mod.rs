//! Asks a model whether the clauses hold, and believes it only as far as it cites evidence.

pub mod absent;
mod api;
mod backend;
mod choice;
mod findings;
mod hearing;
mod prompt;
pub mod verdict;

pub use api::ApiJudge;
pub use backend::{Answer, Judge, Question};
pub use choice::{CommandJudge, JudgeChoice, JudgeFlags};
pub use findings::questions_about;
pub use hearing::{DEFAULT_TIMEOUT, Hearing, Unheard};
pub use prompt::Case;
