//! Reads a condition and its flags into a contract, without a model. Pure.

mod annotate;
pub mod checklist;
mod commands;
mod describe;
mod error;
mod flags;
mod lint;
mod phases;
mod placeholders;
mod prose;
mod quantity;
mod reader;
mod scope;
mod settings;
mod templates;
mod terms;
#[cfg(test)]
mod tests;
mod usual;

pub use annotate::annotate;
pub use describe::describe;
pub use error::ContractError;
pub use flags::{BoundFlags, Flags};
pub use lint::{Finding, lint};
pub use quantity::parse_duration;
pub use reader::read;
pub use scope::{Globs, globs};
pub use settings::protected_by;
pub use templates::{Param, TemplateInfo, templates};
pub use terms::*;

/// What the reader may ask about the folder where the goal is set.
pub trait Project {
    /// Whether the shell would find `program`: a built-in, a name on the PATH, or a path.
    fn is_installed(&self, program: &str) -> bool;
    /// Whether a file or folder exists, by its path from the goal's folder.
    fn exists(&self, path: &str) -> bool;
    /// A file's decoded text, by its path from the goal's folder.
    fn read(&self, path: &str) -> Option<String>;
    /// The goal's folder, as a path from the folder whose `goal.toml` [`Project::read`] gives. Empty if it is that one.
    fn folder_below_settings(&self) -> String {
        String::new()
    }
}

/// Where a goal's words come from.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A condition as typed, or a goal file's text.
    Text(String),
    /// No words at all: the `--check` flags are the whole goal.
    Checks,
    /// A template, with its arguments as `KEY=VALUE`.
    Template { name: String, args: Vec<String> },
}
