//! What the user sees: the terminal, and reports.

pub mod report;
mod screen;
mod terminal;

pub use screen::{FRAME, Screen};
pub use terminal::{Stream, closing, json_text, mark, opening, row, status};
