//! Calls that end the runner's process with success, so that no failure is reported.

use super::body::exit_status;
use super::outline::Function;
use super::tokens::{Language, Token, Tokens};
use crate::guard::shell::{among, base_name};
use crate::guard::words_of;

/// Whether the name says that the runner loads the file for the tests, and that it is no program of its own.
pub fn is_setup(path: &str) -> bool {
    const NAMES: &str = "conftest init setup teardown config bootstrap hooks helper helpers support util utils common";
    let folder = base_name(path.rsplit_once('/').map_or("", |(folder, _)| folder));
    path.ends_with("_test.go")
        || path.ends_with(".java")
        || words_of(base_name(path)).iter().map(String::as_str).chain([folder]).any(|word| among(word, NAMES))
}

/// How many there are in `code`, which `functions` are part of.
pub fn count(code: &[Token], functions: &[Function], language: Language) -> usize {
    let is_harmless = |exit: &Token| {
        let mut around = functions.iter().filter(|function| {
            let ends = function.body.first().zip(function.body.last());
            ends.is_some_and(|(first, last)| (first.source.start..last.source.end).contains(&exit.source.start))
        });
        around.any(|function| {
            let ends_a_child = function.body.mentions("fork") || function.name.contains("HelperProcess");
            // Python's runners catch `SystemExit` from a test, and fail it.
            ends_a_child || language == Language::Python && function.is_test && exit.text != "_exit"
        })
    };
    (0..code.len()).filter(|&at| exits_with_success(code, at) && !is_harmless(&code[at])).count()
}

fn exits_with_success(code: &[Token], at: usize) -> bool {
    let receiver = if among(code.before(at), ". ::") { code.at(at.wrapping_sub(2)) } else { "" };
    let gives_zero = |at: usize| code.at(at) == "=" && code.get(at + 1).is_some_and(|status| status.text == "0");
    match (receiver, code.at(at)) {
        ("process", "exitCode") => gives_zero(at + 1),
        ("pytest", "exit") => code.inside(at + 1).last().is_some_and(|status| status.text == "0"),
        ("process" | "sys" | "os" | "System" | "Deno" | "syscall" | "libc", _) => exit_status(code, at) == Some("0"),
        ("", "SystemExit") => code.before(at) == "raise" && exit_status(code, at) == Some("0"),
        ("", _) => exit_status(code, at) == Some("0") && !code.inside(at + 1).is_empty(),
        _ => false,
    }
}
