//! Whether tests, or what a check runs, demand less than when the goal was set.

mod checks;
mod code;
mod expected;
mod output;
mod settings;
#[cfg(test)]
mod tests;

use checks::Checks;
use code::tokens::Language;
pub use output::{is_hollow_pass, is_idle_make, ran_no_tests};

use super::shell::{among, base_name};
use super::words_of;
use crate::text;

/// A file's text when the goal was set and now; `None` where it did not or does not exist.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// From the work tree's root.
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub struct Context<'a> {
    pub checks: &'a [String],
    /// Where checks run, from the root; empty at the root.
    pub folder: &'a str,
    /// Any file as it was when the goal was set. Each call costs a process.
    pub read_before: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Weakening {
    pub path: String,
    /// One line, the same from round to round.
    pub message: String,
}

impl Weakening {
    fn new(path: &str, message: &str) -> Self {
        Self { path: path.to_owned(), message: text::one_line(message, 400) }
    }
}

/// Whether a change to this path can matter.
///
/// All source files do: a check may run any of them as a script, and they tell a renamed constant from a
/// changed expectation.
pub fn watches(path: &str, checks: &[String]) -> bool {
    let is_installed = path.split('/').any(|folder| among(folder, "node_modules vendor site-packages"));
    let is_named = || checks.iter().any(|check| check.contains(base_name(path)));
    let matters = Language::of(path).is_some()
        || checks::may_hold_steps(path)
        || settings::is_settings_file(path)
        || expected::holds_expectations(path)
        || expected::may_be_compared(path);
    matters && !is_installed || is_named()
}

/// What the changes weaken, in the order of their paths.
pub fn find(changes: &[Change], context: &Context) -> Vec<Weakening> {
    let checks = Checks::new(changes, context);
    let mut found = code::find(changes, &|path| checks.runs_file(path));
    found.extend(checks.weakenings());
    found.extend(settings::find(changes, &checks));
    found.extend(expected::find(changes, &checks));
    found.sort_by(|a, b| (&a.path, &a.message).cmp(&(&b.path, &b.message)));
    found.dedup();
    found
}

fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let words = words_of(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let says_test = |word: &String| among(word, "test tests spec conftest runtests");
    let is_named_so = match Language::of(path) {
        Some(Language::Go) => return name.ends_with("_test.go") || folders.split('/').any(|folder| folder == "test"),
        Some(Language::Rust) => {
            among(name, "test.rs tests.rs") || name.ends_with("_test.rs") || name.ends_with("_tests.rs")
        }
        _ => words.first().is_some_and(says_test) || words.last().is_some_and(says_test),
    };
    is_named_so
        || folders.split('/').any(|folder| {
            among(folder, "test tests __tests__ spec specs testing testdata e2e")
                || folder.ends_with("-tests")
                || folder.ends_with("_tests")
        })
}

/// Code in backticks, on one line and short.
fn quote(code: &str) -> String {
    format!("`{}`", text::one_line(code, 120))
}
